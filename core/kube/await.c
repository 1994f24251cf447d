#include "core/kube/await.h"

#include "core/kube/queries.h"

/* Concurrency is low because each concurrent request needs a connection, and so a TLS handshake, of its own. */
enum { MOST_AT_ONCE = 4, TIMEOUT_SECONDS = 15 };

struct pending {
    struct kube_exchange *exchange;
    struct arena *arena;
    int *in_flight;
};

static void on_reply(void *context, const struct kube_reply *reply)
{
    const struct pending *pending = context;

    pending->exchange->status = reply->status;
    if (reply->ok)
        pending->exchange->answer = json_copy(pending->arena, reply->body);
    else
        pending->exchange->message = arena_strdup(pending->arena, reply->message);
    --*pending->in_flight;
}

void kube_await_all(struct kube *kube, struct arena *arena, struct kube_exchange *exchanges, int count)
{
    struct pending *pending = arena_array(arena, struct pending, count);
    int *in_flight = arena_new(arena, int);

    for (int i = 0; i < count; i++) {
        struct kube_request request = {.method = exchanges[i].body ? "POST" : "GET",
                                       .path = exchanges[i].path,
                                       .body = exchanges[i].body,
                                       .lane = KUBE_LANE_URGENT,
                                       .timeout = TIMEOUT_SECONDS,
                                       .once = true};
        pending[i] = (struct pending){&exchanges[i], arena, in_flight};
        ++*in_flight;
        kube_send(kube, &request, on_reply, &pending[i]);
        while (*in_flight >= (i + 1 < count ? MOST_AT_ONCE : 1))
            ev_run(kube_loop(kube), EVRUN_ONCE);
    }
}

struct kube_exchange kube_await(struct kube *kube, struct arena *arena, const char *path)
{
    struct kube_exchange exchange = {.path = path};

    kube_await_all(kube, arena, &exchange, 1);
    return exchange;
}

static void ignore_answer(void *)
{
}

struct readings *kube_await_usage(struct kube *kube, const struct settings *settings)
{
    struct error ignored;
    struct queries *queries = queries_open(kube, settings, ignore_answer, &ignored);

    if (!queries)
        return NULL;
    struct query *query = query_ask(queries, QUERY_POD_USAGE, pod_usage_path(NULL, NULL), NULL);
    while (!query_answer(query))
        ev_run(kube_loop(kube), EVRUN_ONCE);
    struct readings *usage = (struct readings *)readings_retain(query_answer(query)->readings);
    query_release(query, NULL);
    queries_close(queries);
    return usage;
}
