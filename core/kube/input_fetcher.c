#include "core/kube/input_fetcher.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/log.h"
#include "core/base/repeats.h"
#include "core/base/times.h"
#include "core/cluster/config_map.h"
#include "core/kube/prometheus.h"
#include "core/net/timer.h"

struct input_feed {
    struct arena arena;
    struct input_fetcher *fetcher;
    struct input_declaration input; /* only the fields that name the source */
    int subscribers;

    char *value, *error; /* `value` is JSON, or NULL for none */
    char *published;     /* the PolicyInput as last put, or NULL before the first answer or failure */
    bool known;          /* the source has answered, with a value or without */
    bool current;        /* its last answer still holds */
    double observed_at;

    struct watch *watch;
    bool listing, listed; /* a list is under way; it has had the ConfigMap */
    bool warned;
    struct http_call *call;
    struct timer poll;
};

struct input_subscription {
    struct input_fetcher *fetcher;
    VEC(struct input_feed *) feeds;
    struct timer check;
    void (*ready)(void *context); /* NULL once it has been called */
    void *context;
};

struct input_fetcher {
    struct kube *kube;
    struct cluster *cluster;
    const struct settings *settings;
    struct prometheus *prometheus; /* NULL until the first query */
    struct map feeds;              /* by source */
    VEC(struct input_subscription *) subscriptions;
    informer_changed *changed;
    void *context;
};

/* Puts the feed's state in the cluster, if it has changed. A current value carries no time, so an unchanged answer
 * causes no decision. */
static void publish(struct input_feed *feed)
{
    struct input_fetcher *fetcher = feed->fetcher;
    SCOPED(arena) scratch = {0};
    const cJSON *value = json_try_parse(&scratch, feed->value);
    cJSON *json = policy_input_manifest(&scratch, feed->input.source, value);

    json_put_text(&scratch, json, "error", feed->error);
    if (!feed->current)
        json_put_text(&scratch, json, "observedAt", timestamp_format(&scratch, feed->observed_at, 3));
    if (!feed->known)
        json_put_bool(&scratch, json, "unknown", true);
    if (remember_text(&feed->published, json_to_text(&scratch, json))) {
        const void *object = cluster_put(fetcher->cluster, KIND_POLICY_INPUT, json, NULL);

        if (fetcher->changed)
            fetcher->changed(fetcher->context, KIND_POLICY_INPUT, object);
        vec_each (subscription, &fetcher->subscriptions)
            timer_start(&(*subscription)->check, 0);
    }
}

static void publish_config_map(struct input_feed *feed)
{
    SCOPED(arena) scratch = {0};

    /* While the watch is broken, the value stays as it was last published. */
    if (feed->current && !feed->listing) {
        remember_text(&feed->error, feed->value ? NULL
                                                : arena_printf(&scratch, "ConfigMap %s/%s does not exist",
                                                               feed->input.namespace, feed->input.config_map));
        publish(feed);
    }
}

static void on_list_begun(void *context)
{
    struct input_feed *feed = context;

    feed->listing = true;
    feed->listed = false;
}

static void on_list_done(void *context)
{
    struct input_feed *feed = context;

    feed->listing = false;
    if (!feed->listed)
        remember_text(&feed->value, NULL);
    publish_config_map(feed);
}

static void on_put(void *context, const cJSON *json)
{
    struct input_feed *feed = context;
    SCOPED(arena) scratch = {0};
    const struct config_map *config_map =
        object_read(&(struct reader){.root = json}, json, sizeof *config_map, true, config_map_decode);

    feed->listed = true;
    remember_text(&feed->value, json_to_text(&scratch, labels_to_json(&scratch, config_map->data)));
    object_release(config_map);
    publish_config_map(feed);
}

static void on_removed(void *context, const cJSON *)
{
    struct input_feed *feed = context;

    remember_text(&feed->value, NULL);
    publish_config_map(feed);
}

static void on_watch_state(void *context, enum watch_state state, const char *cause)
{
    struct input_feed *feed = context;
    SCOPED(arena) scratch = {0};

    if (feed->current)
        feed->observed_at = clock_wall();
    feed->current = state == WATCH_CURRENT;
    if (feed->current) {
        feed->known = true;
        publish_config_map(feed);
        return;
    }
    if (state == WATCH_FORBIDDEN && !feed->warned)
        log_warning("a policy's input is forbidden: allow list and watch on configmaps/%s in namespace %s; until "
                    "then, the hooks that read it fail",
                    feed->input.config_map, feed->input.namespace);
    feed->warned |= state == WATCH_FORBIDDEN;
    /* An outage passes, and max_age covers it. A lost permission would leave the last value in force for ever. */
    feed->known &= state != WATCH_FORBIDDEN;
    if (!feed->known)
        remember_text(&feed->value, NULL);
    remember_text(&feed->error, arena_printf(&scratch, "ConfigMap %s/%s cannot be read: %s", feed->input.namespace,
                                             feed->input.config_map, cause));
    publish(feed);
}

struct labelled_number {
    const char *label;
    double number;
};

/* Sets `value` to the reply's number, or to its numbers by a label, leaving out those that are not finite. Returns
 * NULL, or what is wrong with the reply. */
static const char *read_answer(const struct http_reply *reply, const char *by, cJSON **value)
{
    struct arena *arena = reply->arena;
    const cJSON *samples;
    const char *fault = prometheus_read_samples(reply, &samples);
    SCOPED(map) seen = {0};
    VEC(struct labelled_number) numbers = {0};

    json_each (sample, fault ? NULL : samples) {
        const char *label = by ? json_entry(sample, "metric", by) : "";
        const char *text = cJSON_GetStringValue(cJSON_GetArrayItem(json_at(sample, "value"), 1));
        char *end = NULL;
        double number = text ? strtod(text, &end) : NAN;

        if (!text || !*text || *end)
            fault = "Prometheus: a sample is not a number";
        else if (!label)
            fault = arena_printf(arena, "a series has no label %.100s", by);
        else if (map_put(&seen, label, sample))
            fault = by ? arena_printf(arena, "several series have the same %.100s; aggregate them in the query", by)
                       : "the query gives several series; aggregate them, or say `by`";
        else if (isfinite(number))
            vec_add(arena, &numbers, (struct labelled_number){label, number});
    }
    vec_sort(&numbers, compare_leading_strings); /* Prometheus answers in any order */
    *value = by ? json_object(arena) : numbers.count ? json_from_number(arena, numbers.items[0].number) : NULL;
    for (int i = 0; by && i < numbers.count; i++)
        json_append(*value, json_from_number(arena, numbers.items[i].number))->string = (char *)numbers.items[i].label;
    return fault;
}

static void note_query_failure(struct input_feed *feed, const char *fault)
{
    if (!feed->warned)
        log_warning("a policy's input cannot be fetched: %.100s: %s", feed->input.query, fault);
    feed->warned = true;
    feed->current = false;
    remember_text(&feed->error, fault);
    publish(feed);
}

static void on_answer(void *context, const struct http_reply *reply)
{
    struct input_feed *feed = context;
    cJSON *value;
    const char *fault = read_answer(reply, feed->input.by, &value);

    feed->call = NULL;
    if (fault) {
        note_query_failure(feed, fault);
        return;
    }
    feed->known = feed->current = true;
    feed->warned = false;
    feed->observed_at = clock_wall();
    remember_text(&feed->value, value ? json_to_text(reply->arena, value) : NULL);
    remember_text(&feed->error, value ? NULL : "the query gives no series");
    publish(feed);
}

static void on_poll(void *context)
{
    struct input_feed *feed = context;
    struct input_fetcher *fetcher = feed->fetcher;
    struct error err;

    if (!*fetcher->settings->prometheus_url) {
        feed->known = true;
        note_query_failure(feed, "there is no --prometheus-url");
        return;
    }
    timer_start(&feed->poll, fetcher->settings->scan_interval);
    if (feed->call) { /* the answer is late, so the last one starts to age */
        feed->current = false;
        if (feed->published)
            publish(feed);
        return;
    }
    if (!fetcher->prometheus)
        fetcher->prometheus = prometheus_open(kube_loop(fetcher->kube), fetcher->settings, &err);
    feed->call =
        fetcher->prometheus ? prometheus_ask(fetcher->prometheus, feed->input.query, on_answer, feed, &err) : NULL;
    if (!feed->call)
        note_query_failure(feed, err.message);
}

static struct input_feed *start_feed(struct input_fetcher *fetcher, const struct input_declaration *input)
{
    static const struct watch_handlers handlers = {on_list_begun, on_list_done,   on_put,
                                                   on_removed,    on_watch_state, NULL};
    struct input_feed *feed = mem_zeroed(sizeof *feed);
    struct arena *arena = &feed->arena;

    feed->fetcher = fetcher;
    feed->observed_at = clock_wall();
    feed->input = (struct input_declaration){.source = arena_strdup(arena, input->source),
                                             .namespace = arena_strdup(arena, input->namespace),
                                             .config_map = arena_strdup(arena, input->config_map),
                                             .query = arena_strdup(arena, input->query),
                                             .by = arena_strdup(arena, input->by)};
    timer_prepare(&feed->poll, kube_loop(fetcher->kube), on_poll, feed);
    if (input->query)
        timer_start(&feed->poll, 0);
    else
        feed->watch = watch_start(fetcher->kube, informer_path(arena, KIND_CONFIG_MAP, input->namespace, NULL),
                                  arena_printf(arena, "metadata.name=%s", input->config_map), &handlers, feed);
    map_put(&fetcher->feeds, feed->input.source, feed);
    return feed;
}

static void stop_feed(struct input_feed *feed)
{
    map_remove(&feed->fetcher->feeds, feed->input.source);
    if (feed->watch)
        watch_stop(feed->watch);
    if (feed->call)
        http_cancel(feed->call);
    timer_stop(&feed->poll);
    free(feed->value);
    free(feed->error);
    free(feed->published);
    arena_free(&feed->arena);
    free(feed);
}

static void check_subscription(void *context)
{
    struct input_subscription *subscription = context;
    void (*ready)(void *context) = subscription->ready;

    vec_each (feed, &subscription->feeds)
        if (!(*feed)->published)
            return;
    subscription->ready = NULL;
    if (ready)
        ready(subscription->context);
}

struct input_subscription *inputs_subscribe(struct input_fetcher *fetcher, const input_declaration_list *inputs,
                                            void (*ready)(void *context), void *context)
{
    struct input_subscription *subscription = mem_zeroed(sizeof *subscription);

    *subscription = (struct input_subscription){.fetcher = fetcher, .ready = ready, .context = context};
    vec_each (input, inputs) {
        struct input_feed *feed = map_get(&fetcher->feeds, input->source);

        feed = feed ? feed : start_feed(fetcher, input);
        feed->subscribers++;
        vec_push(&subscription->feeds, feed);
    }
    vec_push(&fetcher->subscriptions, subscription);
    timer_prepare(&subscription->check, kube_loop(fetcher->kube), check_subscription, subscription);
    timer_start(&subscription->check, 0);
    return subscription;
}

static void end_subscription(struct input_subscription *subscription, bool removes_values)
{
    struct input_fetcher *fetcher = subscription->fetcher;

    vec_each (feed, &subscription->feeds) {
        if (--(*feed)->subscribers)
            continue;
        if (removes_values)
            cluster_remove(fetcher->cluster, KIND_POLICY_INPUT, (*feed)->input.source);
        stop_feed(*feed);
    }
    vec_each (each, &fetcher->subscriptions)
        if (*each == subscription)
            *each = *vec_last(&fetcher->subscriptions);
    fetcher->subscriptions.count--;
    timer_stop(&subscription->check);
    vec_free(&subscription->feeds);
    free(subscription);
}

void inputs_unsubscribe(struct input_subscription *subscription)
{
    if (subscription)
        end_subscription(subscription, true);
}

struct input_fetcher *input_fetcher_open(struct kube *kube, struct cluster *cluster, const struct settings *settings,
                                         informer_changed *changed, void *context)
{
    struct input_fetcher *fetcher = mem_zeroed(sizeof *fetcher);

    *fetcher = (struct input_fetcher){kube, cluster, settings, .changed = changed, .context = context};
    cluster->inputs_are_fetched = true;
    return fetcher;
}

void input_fetcher_close(struct input_fetcher *fetcher)
{
    if (!fetcher)
        return;
    while (fetcher->subscriptions.count)
        end_subscription(*vec_last(&fetcher->subscriptions), false);
    if (fetcher->prometheus)
        prometheus_close(fetcher->prometheus);
    vec_free(&fetcher->subscriptions);
    map_free(&fetcher->feeds);
    free(fetcher);
}
