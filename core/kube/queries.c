#include "core/kube/queries.h"

#include <string.h>

#include "core/base/json_stream.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/kube/fair_queue.h"
#include "core/kube/prometheus.h"
#include "core/net/timer.h"

/* A request that has taken this long makes way for the next, and waits in the slow queue next time. */
static const double PROMPT_SECONDS = 0.5;
static const double SLOW_MEMORY_SECONDS = 3600;

/* In the place of a namespace, for a query that several of them need. */
#define EVERYONE ""

/* The two versions have the same fields, and a metrics server may serve either or both. */
#define USAGE_V1BETA1 "/apis/metrics.k8s.io/v1beta1"
#define USAGE_V1 "/apis/metrics.k8s.io/v1"

struct slow_mark {
    double at;
    char text[];
};

struct queries {
    struct kube *kube;
    const struct settings *settings;
    struct prometheus *prometheus;
    query_answered *answered;
    struct map shared[QUERY_KINDS];          /* by text */
    struct fair_queue lines[QUERY_KINDS][2]; /* [1] is for queries that have been slow */
    struct map slow_marks;
    struct timer wake;
    bool usage_from_v1; /* the version of pods' usage to try first */
};

struct query {
    struct queries *queries;
    enum query_kind kind;
    int references;
    VEC(void *) askers; /* still waiting */
    enum { WAITING, RUNNING, OVERDUE, ANSWERED } state;
    bool usage_from_v1;
    const char *usage_failure; /* why the first version gave no answer; NULL until then */
    struct fair_queue *line;
    struct fair_entry place;
    struct timer overdue;
    struct kube_call *call;
    struct http_call *prometheus_call;
    struct json_stream *stream;
    struct arena arena;
    struct answer answer;
    char text[];
};

const char *pod_usage_path(struct arena *arena, const char *namespace)
{
    return namespace ? kube_path(arena, USAGE_V1BETA1 "/namespaces/%s/pods", namespace) : USAGE_V1BETA1 "/pods";
}

static void leave_line(struct query *query)
{
    fair_queue_remove(query->line, &query->place);
    timer_stop(&query->overdue);
    timer_start(&query->queries->wake, 0);
}

static void on_overdue(void *context)
{
    struct query *query = context;
    leave_line(query);
    query->state = OVERDUE;
    map_add_keyed(&query->queries->slow_marks, struct slow_mark, text, query->text)->at = clock_steady();
}

static void end_transfer(struct query *query)
{
    leave_line(query);
    query->state = ANSWERED;
    if (query->stream)
        json_stream_free(query->stream);
    free(query->stream);
    query->stream = NULL;
    query->call = NULL;
    query->prometheus_call = NULL;
}

static void finish(void *context, const char *problem)
{
    struct query *query = context;
    struct readings *readings = query->answer.readings;

    if (query->state == RUNNING)
        free(map_remove(&query->queries->slow_marks, query->text));
    query->answer.problem = arena_strdup(readings ? &readings->arena : &query->arena, problem);
    if (readings)
        readings->problem = query->answer.problem;
    end_transfer(query);

    query->references++;
    while (query->askers.count)
        query->queries->answered(query->askers.items[--query->askers.count]);
    query_release(query, NULL);
}

static bool take_item(void *context, const struct document *document, struct error *)
{
    static const char *const item_kinds[QUERY_KINDS] = {
        [QUERY_POD_USAGE] = "PodMetrics", [QUERY_CUSTOM] = "MetricValue", [QUERY_EXTERNAL] = "ExternalMetricValue"};
    const struct query *query = context;

    if (document->list)
        readings_add(query->answer.readings, item_kinds[query->kind], document->value);
    return true;
}

static bool on_bytes(void *context, const char *bytes, size_t length, struct error *err)
{
    return json_stream_feed(((struct query *)context)->stream, bytes, length, err);
}

static kube_done on_reply;

static void request_readings(struct query *query)
{
    const char *path = query->text;

    if (query->usage_from_v1)
        path = arena_printf(&query->arena, USAGE_V1 "%s", path + strlen(USAGE_V1BETA1));
    query->call = kube_stream(query->queries->kube, path, query->queries->settings->hpa_metrics_timeout, on_bytes,
                              on_reply, query);
}

static void on_usage_versions(void *context, const struct kube_reply *reply)
{
    struct query *query = context;
    const char *other = query->usage_from_v1 ? "v1beta1" : "v1";

    json_each (entry, json_at(reply->body, "versions"))
        if (text_equal(json_text(entry, "version"), other)) {
            query->usage_from_v1 = !query->usage_from_v1;
            request_readings(query);
            return;
        }
    finish(query,
           reply->status == 404 ? "metrics.k8s.io is not installed; install metrics-server" : query->usage_failure);
}

static void on_reply(void *context, const struct kube_reply *reply)
{
    struct query *query = context;
    struct reader reader = {.root = reply->body};

    /* A version that is not served gives a 404, or a 503 if its APIService is left. Discovery says if the other is. */
    if (query->kind == QUERY_POD_USAGE && (reply->status == 404 || reply->status == 503) && !query->usage_failure) {
        struct kube_request request = {
            .path = "/apis/metrics.k8s.io", .timeout = query->queries->settings->hpa_metrics_timeout, .once = true};

        query->usage_failure = arena_strdup(&query->arena, reply->message);
        query->call = kube_send(query->queries->kube, &request, on_usage_versions, query);
        return;
    }
    if (!reply->ok) {
        finish(query, reply->message);
        return;
    }
    if (query->kind == QUERY_POD_USAGE)
        query->queries->usage_from_v1 = query->usage_from_v1;
    if (query->kind == QUERY_DISCOVERY)
        query->answer.body = json_copy(&query->arena, reply->body);
    else if (query->kind == QUERY_SCALE)
        query->answer.scale = object_read(&reader, reply->body, kinds[KIND_SCALE].size, true, scale_decode);
    else
        reader.failed = !json_stream_finish(query->stream, &reader.error);
    finish(query, reader.failed ? reader.error.message : NULL);
}

static void on_prometheus_reply(void *context, const struct http_reply *reply)
{
    struct query *query = context;
    finish(query, prometheus_read(reply, query->kind == QUERY_PROMETHEUS_TEMPLATE, query->answer.readings));
}

static void on_unsent(void *context)
{
    finish(context, ((const struct query *)context)->answer.problem);
}

static void send_query(struct query *query)
{
    struct queries *queries = query->queries;
    double timeout = queries->settings->hpa_metrics_timeout;
    struct error err;

    query->state = RUNNING;
    timer_start(&query->overdue, PROMPT_SECONDS);
    if (query->kind <= QUERY_SCALE) {
        struct kube_request request = {.path = query->text, .lane = KUBE_LANE_URGENT, .timeout = timeout, .once = true};
        query->call = kube_send(queries->kube, &request, on_reply, query);
        return;
    }
    query->answer.readings = readings_new();
    query->answer.readings->selected = true;
    if (query->kind < QUERY_PROMETHEUS) {
        query->stream = mem_zeroed(sizeof *query->stream);
        *query->stream = (struct json_stream){.sink = take_item, .context = query};
        query->usage_from_v1 = query->kind == QUERY_POD_USAGE && queries->usage_from_v1;
        request_readings(query);
        return;
    }
    query->prometheus_call = prometheus_ask(queries->prometheus, query->text, on_prometheus_reply, query, &err);
    if (query->prometheus_call)
        return;
    query->answer.problem = arena_strdup(&query->arena, err.message);
    timer_stop(&query->overdue);
    timer_prepare(&query->overdue, kube_loop(queries->kube), on_unsent, query);
    timer_start(&query->overdue, 0);
}

static void send_what_may_go(void *context)
{
    struct queries *queries = context;
    int most = MAX_OF(queries->settings->hpa_concurrent_syncs, 1);

    for (enum query_kind kind = 0; kind < QUERY_KINDS; kind++)
        for (struct fair_queue *line = queries->lines[kind]; line < queries->lines[kind] + 2; line++)
            for (struct query *next; line->running < most && (next = fair_queue_start(line));)
                send_query(next);
}

struct queries *queries_open(struct kube *kube, const struct settings *settings, query_answered *answered,
                             struct error *err)
{
    struct prometheus *prometheus = prometheus_open(kube_loop(kube), settings, err);

    if (!prometheus)
        return NULL;
    struct queries *queries = mem_zeroed(sizeof *queries);
    *queries = (struct queries){.kube = kube, .settings = settings, .prometheus = prometheus, .answered = answered};
    for (enum query_kind kind = 0; kind < QUERY_KINDS; kind++)
        for (int slow = 0; slow < 2; slow++)
            fair_queue_init(&queries->lines[kind][slow]);
    timer_prepare(&queries->wake, kube_loop(kube), send_what_may_go, queries);
    return queries;
}

void queries_close(struct queries *queries)
{
    for (enum query_kind kind = 0; kind < QUERY_KINDS; kind++) {
        map_free(&queries->shared[kind]);
        for (int slow = 0; slow < 2; slow++)
            fair_queue_free(&queries->lines[kind][slow]);
    }
    map_free_values(&queries->slow_marks);
    timer_stop(&queries->wake);
    prometheus_close(queries->prometheus);
    free(queries);
}

const struct prometheus *queries_prometheus(const struct queries *queries)
{
    return queries->prometheus;
}

void queries_expire(struct queries *queries)
{
    double now = clock_steady();

    for (enum query_kind kind = 0; kind < QUERY_KINDS; kind++)
        map_each_backwards (entry, &queries->shared[kind])
            if (((const struct query *)entry->value)->state == ANSWERED)
                map_remove(&queries->shared[kind], entry->key);
    map_each_backwards (entry, &queries->slow_marks)
        if (((const struct slow_mark *)entry->value)->at < now - SLOW_MEMORY_SECONDS)
            free(map_remove(&queries->slow_marks, entry->key));
}

struct query *query_ask(struct queries *queries, enum query_kind kind, const char *text, void *asker)
{
    return query_ask_for(queries, EVERYONE, kind, text, asker);
}

struct query *query_ask_for(struct queries *queries, const char *namespace, enum query_kind kind, const char *text,
                            void *asker)
{
    struct query *query = map_get(&queries->shared[kind], text);

    if (!query) {
        query = map_add_keyed(&queries->shared[kind], struct query, text, text);
        query->queries = queries;
        query->kind = kind;
        query->line = &queries->lines[kind][map_get(&queries->slow_marks, text) != NULL];
        timer_prepare(&query->overdue, kube_loop(queries->kube), on_overdue, query);
        fair_queue_add(query->line, &query->place, namespace, query);
        timer_start(&queries->wake, 0);
    } else if (query->state == WAITING && !text_is_any(fair_entry_tenant(&query->place), namespace, EVERYONE)) {
        fair_queue_remove(query->line, &query->place);
        fair_queue_add(query->line, &query->place, EVERYONE, query);
    }
    query->references++;
    if (query->state != ANSWERED)
        vec_push(&query->askers, asker);
    return query;
}

void query_release(struct query *query, void *asker)
{
    struct map *shared = &query->queries->shared[query->kind];

    for (int i = query->askers.count - 1; i >= 0 && query->state != ANSWERED; i--)
        if (query->askers.items[i] == asker)
            query->askers.items[i] = query->askers.items[--query->askers.count];
    if (--query->references)
        return;
    if (map_get(shared, query->text) == query)
        map_remove(shared, query->text);
    kube_cancel(query->call);
    http_cancel(query->prometheus_call);
    end_transfer(query);
    readings_release(query->answer.readings);
    object_release(query->answer.scale);
    arena_free(&query->arena);
    vec_free(&query->askers);
    free(query);
}

bool query_is(const struct query *query, enum query_kind kind, const char *text)
{
    return query->kind == kind && text_equal(query->text, text);
}

const struct answer *query_answer(const struct query *query)
{
    return query->state == ANSWERED ? &query->answer : NULL;
}
