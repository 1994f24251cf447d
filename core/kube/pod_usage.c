#include "core/kube/pod_usage.h"

#include "core/cluster/vpa/vpa.h"
#include "core/cluster/vpa/webhook_lease.h"
#include "core/kube/queries.h"
#include "core/net/timer.h"

/* From this many namespaces, one list of the whole cluster is cheaper, unless it is too long to come in time. */
enum { FEWEST_TO_SHARE = 20 };

struct usage_fetch {
    struct queries *queries;
    VEC(struct query *) lists;
    int awaited;
    usage_fetched *done;
    void *context;
    struct timer gather;
};

void follow_sizing_rules(struct informer *informer, const struct settings *settings)
{
    if (informer_follows(informer, KIND_LIMIT_RANGE))
        return;
    informer_follow(informer, KIND_LIMIT_RANGE, false);
    /* For buffers the connection follows them already, and two lists of one kind would remove each other's objects. */
    if (!settings_use_buffers(settings))
        informer_follow(informer, KIND_QUOTA, false);
    informer_follow_some(informer, KIND_WEBHOOK_LEASE, "metadata.name=" RIVAL_WEBHOOK_LEASE);
}

static void gather(void *context)
{
    struct usage_fetch *fetch = context, ended = *fetch;
    struct readings *all = readings_new();

    vec_each (list, &fetch->lists) {
        const struct readings *part = query_answer(*list)->readings;

        arena_defer(&all->arena, readings_release, readings_retain(part));
        if (!all->problem)
            all->problem = part->problem;
        map_each (entry, &part->pods)
            map_put(&all->pods, entry->key, entry->value);
    }
    usage_fetch_cancel(fetch);
    ended.done(ended.context, all);
}

/* The query that is answering is still in use, so the fetch is finished from the loop. */
static void on_answered(void *asker)
{
    struct usage_fetch *fetch = asker;

    if (!--fetch->awaited)
        timer_start(&fetch->gather, 0);
}

static struct usage_fetch *open_fetch(struct kube *kube, const struct settings *settings, usage_fetched *done,
                                      void *context, struct error *err)
{
    struct queries *queries = queries_open(kube, settings, on_answered, err);

    if (!queries)
        return NULL;
    struct usage_fetch *fetch = mem_zeroed(sizeof *fetch);
    *fetch = (struct usage_fetch){.queries = queries, .done = done, .context = context};
    timer_prepare(&fetch->gather, kube_loop(kube), gather, fetch);
    return fetch;
}

struct usage_fetch *usage_fetch_everywhere(struct kube *kube, const struct settings *settings, usage_fetched *done,
                                           void *context, struct error *err)
{
    struct usage_fetch *fetch = open_fetch(kube, settings, done, context, err);

    if (fetch) {
        vec_push(&fetch->lists, query_ask(fetch->queries, QUERY_POD_USAGE, pod_usage_path(NULL, NULL), fetch));
        fetch->awaited = 1;
    }
    return fetch;
}

struct usage_fetch *usage_fetch_start(struct kube *kube, const struct cluster *cluster, const struct settings *settings,
                                      bool all, usage_fetched *done, void *context, struct error *err)
{
    struct usage_fetch *fetch = open_fetch(kube, settings, done, context, err);
    SCOPED(arena) scratch = {0};

    if (!fetch)
        return NULL;
    struct queries *queries = fetch->queries;
    string_list namespaces = vpa_namespaces(&scratch, cluster, all, MODE_OFF);
    if (namespaces.count >= FEWEST_TO_SHARE && cluster->objects[KIND_POD].count <= MOST_PODS_IN_ONE_LIST)
        vec_push(&fetch->lists, query_ask(queries, QUERY_POD_USAGE, pod_usage_path(&scratch, NULL), fetch));
    else
        vec_each (namespace, &namespaces)
            vec_push(&fetch->lists, query_ask(queries, QUERY_POD_USAGE, pod_usage_path(&scratch, *namespace), fetch));
    fetch->awaited = fetch->lists.count;
    return fetch;
}

void usage_fetch_cancel(struct usage_fetch *fetch)
{
    if (!fetch)
        return;
    vec_each (list, &fetch->lists)
        query_release(*list, fetch);
    vec_free(&fetch->lists);
    queries_close(fetch->queries);
    timer_stop(&fetch->gather);
    free(fetch);
}

static void settle(struct kube *kube, const struct informer *informer)
{
    while (!informer_settled(informer))
        ev_run(kube_loop(kube), EVRUN_ONCE);
}

static void keep_readings(void *cluster, struct readings *readings)
{
    ((struct cluster *)cluster)->readings = readings;
}

bool read_sizing_once(struct kube *kube, struct cluster *cluster, const struct settings *settings, struct error *err)
{
    struct informer *informer = informer_open(kube, cluster, NULL, NULL);

    informer_follow(informer, KIND_VPA, false);
    settle(kube, informer);
    if (cluster->objects[KIND_VPA].count) {
        informer_follow(informer, KIND_CHECKPOINT, false);
        follow_sizing_rules(informer, settings);
        settle(kube, informer);
    }
    informer_close(informer);
    if (!cluster->objects[KIND_VPA].count)
        return true;
    if (!usage_fetch_start(kube, cluster, settings, true, keep_readings, cluster, err))
        return false;
    while (!cluster->readings)
        ev_run(kube_loop(kube), EVRUN_ONCE);
    return true;
}
