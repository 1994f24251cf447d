/* An observation is made in passes. Each pass asks for all that it can know to ask for, and is run again when an
 * answer comes, until one finds nothing missing. */
#include "core/kube/observer.h"

#include <string.h>

#include "core/base/text.h"
#include "core/cluster/selector_text.h"
#include "core/cluster/vpa/vpa.h"
#include "core/kube/prometheus.h"
#include "core/kube/queries.h"

#define CUSTOM_GROUP "custom.metrics.k8s.io"

/* From this many autoscalers on resource metrics, one list of a namespace's usage is cheaper than one for each. */
enum { FEWEST_TO_SHARE = 4 };
/* A selector is repeated in the request for each metric, and servers refuse long URLs anyway. */
enum { MAX_SELECTOR_BYTES = 32 * 1024 };

struct observer {
    struct observer_env env;
    struct informer *informer;
    const char *only_key; /* set by observer_open_beside, and then the informer is borrowed */
    struct queries *queries;
    struct map inquiries; /* by the autoscaler's id */
    struct arena scratch; /* for one pass */
};

enum usage_scope { SCOPE_TARGET, SCOPE_NAMESPACE, SCOPE_CLUSTER };

struct inquiry {
    struct observer *observer;
    struct observation *observation;
    enum usage_scope scope;
    VEC(struct query *) queries;
    struct query **metric_queries; /* by metric, once it has been asked for; each is also in `queries` */
    bool lacking;                  /* in this pass: some answer has not come */
    const char *problem;           /* in this pass: why the last lookup found nothing */
};

static struct query *find_query(struct inquiry *inquiry, enum query_kind kind, const char *text)
{
    vec_each (asked, &inquiry->queries)
        if (query_is(*asked, kind, text))
            return *asked;
    const char *namespace = inquiry->observation->hpa->object.namespace;
    struct query *query = query_ask_for(inquiry->observer->queries, namespace, kind, text, inquiry);
    vec_push(&inquiry->queries, query);
    return query;
}

/* The answer to a query, or NULL until it has come. */
static const struct answer *await_answer(struct inquiry *inquiry, const struct query *query)
{
    inquiry->lacking |= !query_answer(query);
    return query_answer(query);
}

static const struct answer *ask(struct inquiry *inquiry, enum query_kind kind, const char *text)
{
    return await_answer(inquiry, find_query(inquiry, kind, text));
}

/* This lookup, and the lookups built on it, find nothing while they wait. On failure they also set `problem`. */
static const cJSON *discover(struct inquiry *inquiry, const char *path)
{
    const struct answer *answer = ask(inquiry, QUERY_DISCOVERY, path);

    inquiry->problem = answer ? answer->problem : NULL;
    return answer ? answer->body : NULL;
}

struct resource {
    const char *root; /* "/apis/apps/v1" */
    const char *name; /* "deployments" */
    bool namespaced;
};

static bool find_in_version(struct inquiry *inquiry, const char *root, const char *kind, struct resource *found)
{
    json_each (entry, json_at(discover(inquiry, root), "resources")) {
        const char *name = json_text(entry, "name");

        if (name && !strchr(name, '/') && text_equal(json_text(entry, "kind"), kind)) {
            *found = (struct resource){root, name, json_true(entry, "namespaced")};
            return true;
        }
    }
    return false;
}

/* The version in a reference plays no part: a group lists its own, the preferred one first. */
static struct resource find_resource(struct inquiry *inquiry, const struct reference *reference)
{
    struct arena *arena = &inquiry->observer->scratch;
    const char *group = kube_path(arena, "/apis/%s", reference->group);
    struct resource found = {0};

    if (!*reference->group && find_in_version(inquiry, "/api/v1", reference->kind, &found))
        return found;
    json_each (entry, *reference->group ? json_at(discover(inquiry, group), "versions") : NULL) {
        const char *version = json_text(entry, "version");
        if (version && find_in_version(inquiry, kube_path(arena, "/apis/%s/%s", reference->group, version),
                                       reference->kind, &found))
            return found;
    }
    if (!inquiry->problem)
        inquiry->problem =
            arena_printf(arena, "the API group \"%s\" has no kind %s", reference->group, reference->kind);
    return found;
}

static const char *custom_metrics_root(struct inquiry *inquiry, const char *namespace)
{
    const cJSON *group = discover(inquiry, "/apis/" CUSTOM_GROUP);
    const char *version = json_text(group, "preferredVersion.version");

    if (!group)
        return NULL;
    return kube_path(&inquiry->observer->scratch, "/apis/" CUSTOM_GROUP "/%s/namespaces/%s",
                     text_equal(version, "v1beta1") ? "v1beta1" : "v1beta2", namespace);
}

static const struct workload *find_scale(struct inquiry *inquiry, const char **path)
{
    const struct observer *observer = inquiry->observer;
    const struct hpa *hpa = inquiry->observation->hpa;
    const char *namespace = hpa->object.namespace;
    struct arena *arena = &inquiry->observer->scratch;
    enum kind kind = scale_kind_of(&hpa->target);

    if (kind != KIND_SCALE) {
        *path = arena_printf(arena, "%s/scale", informer_path(arena, kind, namespace, hpa->target.name));
    } else {
        struct resource resource = find_resource(inquiry, &hpa->target);
        if (resource.name && !resource.namespaced)
            inquiry->problem = arena_printf(arena, "a %s is in no namespace", hpa->target.kind);
        if (!resource.namespaced)
            return NULL;
        *path =
            arena_printf(arena, "%s%s", resource.root,
                         kube_path(arena, "/namespaces/%s/%s/%s/scale", namespace, resource.name, hpa->target.name));
    }
    if (informer_kind_state(kind == KIND_DEPLOYMENT ? observer->informer : observer->env.informer, kind) ==
        WATCH_CURRENT) {
        const struct workload *known = scale_find(observer->env.cluster, hpa);
        if (!known)
            inquiry->problem = arena_printf(arena, "there is no %s %s", hpa->target.kind, hpa->target.name);
        return known;
    }
    const struct answer *answer = ask(inquiry, QUERY_SCALE, *path);
    inquiry->problem = answer ? answer->problem : NULL;
    return answer && !answer->problem ? answer->scale : NULL;
}

static const char *with_selector(struct arena *arena, const char *path, const char *parameter,
                                 const struct selector *selector)
{
    if (!selector->requirements.count)
        return path;
    return arena_printf(arena, "%s%c%s", path, strchr(path, '?') ? '&' : '?',
                        kube_path(arena, "%s=%s", parameter, selector_to_query(arena, selector)));
}

static const char *custom_path(struct inquiry *inquiry, const struct hpa_metric *metric, const struct selector *pods)
{
    struct arena *arena = &inquiry->observer->scratch;
    const struct reference *object = &metric->described;
    const char *root = custom_metrics_root(inquiry, inquiry->observation->hpa->object.namespace), *rest;

    if (!root)
        return NULL;
    if (metric->source == SOURCE_PODS) {
        rest = with_selector(arena, kube_path(arena, "/pods/*/%s", metric->name), "labelSelector", pods);
    } else if (text_equal(object->kind, "Namespace") && !*object->group) {
        rest = kube_path(arena, "/metrics/%s", metric->name);
    } else {
        const char *resource = find_resource(inquiry, object).name;
        if (!resource)
            return NULL;
        rest = kube_path(arena, "/%s%s%s/%s/%s", resource, *object->group ? "." : "", object->group, object->name,
                         metric->name);
    }
    return with_selector(arena, arena_printf(arena, "%s%s", root, rest), "metricLabelSelector", &metric->series);
}

static struct query *ask_prometheus(struct inquiry *inquiry, const struct hpa_metric *metric)
{
    struct observer *observer = inquiry->observer;
    struct error err;
    const char *expression = prometheus_expression(queries_prometheus(observer->queries), &observer->scratch,
                                                   inquiry->observation->hpa->object.namespace, metric, &err);

    if (expression)
        return find_query(inquiry, metric->template ? QUERY_PROMETHEUS_TEMPLATE : QUERY_PROMETHEUS, expression);
    inquiry->problem = arena_strdup(&observer->scratch, err.message);
    return NULL;
}

static bool is_too_long(const struct selector *selector)
{
    size_t bytes = 0;

    vec_each (requirement, &selector->requirements) {
        bytes += strlen(requirement->key) + 1;
        for (int i = 0; i < requirement->values.count && bytes <= MAX_SELECTOR_BYTES; i++)
            bytes += strlen(requirement->values.items[i]) + 1;
        if (bytes > MAX_SELECTOR_BYTES)
            return true;
    }
    return false;
}

/* NULL while it waits for discovery, or with `problem` set if the metric cannot be asked for. */
static struct query *ask_for_metric(struct inquiry *inquiry, const struct hpa_metric *metric,
                                    const struct selector *pods)
{
    struct arena *arena = &inquiry->observer->scratch;
    const char *namespace = inquiry->observation->hpa->object.namespace, *path;

    if (is_too_long(&metric->series) || (metric->source == SOURCE_PODS && is_too_long(pods))) {
        inquiry->problem = arena_printf(arena, "a selector is longer than %d KiB", MAX_SELECTOR_BYTES >> 10);
        return NULL;
    }
    switch (metric->source) {
    case SOURCE_PROMETHEUS:
        return ask_prometheus(inquiry, metric);
    case SOURCE_EXTERNAL:
        path = kube_path(arena, "/apis/external.metrics.k8s.io/v1beta1/namespaces/%s/%s", namespace, metric->name);
        return find_query(inquiry, QUERY_EXTERNAL, with_selector(arena, path, "labelSelector", &metric->series));
    case SOURCE_PODS:
    case SOURCE_OBJECT:
        path = custom_path(inquiry, metric, pods);
        return path ? find_query(inquiry, QUERY_CUSTOM, path) : NULL;
    default:
        path = pod_usage_path(arena, inquiry->scope == SCOPE_CLUSTER ? NULL : namespace);
        if (inquiry->scope == SCOPE_TARGET && !is_too_long(pods))
            path = with_selector(arena, path, "labelSelector", pods);
        return find_query(inquiry, QUERY_POD_USAGE, path);
    }
}

static const struct readings *keep_readings(struct inquiry *inquiry, const struct answer *answer)
{
    struct readings *readings = answer ? (struct readings *)readings_retain(answer->readings) : readings_new();

    if (!answer)
        readings->problem = arena_strdup(&readings->arena, inquiry->problem);
    arena_defer(&inquiry->observation->arena, readings_release, readings);
    return readings;
}

/* With `keep`, it also fills in the observation. Pass `keep` only once no answer is lacking. */
static void make_pass(struct inquiry *inquiry, bool keep)
{
    struct observation *observation = inquiry->observation;
    const struct hpa *hpa = observation->hpa;
    const char *path = NULL;
    const struct workload *scale = hpa->object.problem ? NULL : find_scale(inquiry, &path);

    if (keep) {
        observation->problem = scale ? NULL : arena_strdup(&observation->arena, inquiry->problem);
        observation->scale_path = arena_strdup(&observation->arena, path);
        observation->scale = object_retain(scale);
        arena_defer(&observation->arena, object_release, scale);
    }
    if (!scale || (scale->replicas && scale->replicas < hpa->min_replicas) || scale->replicas > hpa->max_replicas ||
        !scale_selects_pods(scale))
        return;
    for (int i = 0; i < hpa->metrics.count; i++) {
        const struct hpa_metric *metric = &hpa->metrics.items[i];

        if (metric->problem || (!scale->replicas && metric_is_per_pod(metric)))
            continue;
        struct query **query = &inquiry->metric_queries[i];
        if (!*query)
            *query = ask_for_metric(inquiry, metric, &scale->pods);
        const struct answer *answer = *query ? await_answer(inquiry, *query) : NULL;
        if (keep)
            observation->readings[i] = keep_readings(inquiry, answer);
    }
}

/* Returns the inquiry's observation. */
static struct observation *end_inquiry(struct inquiry *inquiry)
{
    struct observation *observation = inquiry->observation;

    vec_each (query, &inquiry->queries)
        query_release(*query, inquiry);
    vec_free(&inquiry->queries);
    free((void *)inquiry->metric_queries);
    free(inquiry);
    return observation;
}

static void advance(void *context)
{
    struct inquiry *inquiry = context;
    struct observer *observer = inquiry->observer;

    arena_reset(&observer->scratch);
    inquiry->lacking = false;
    make_pass(inquiry, false);
    if (inquiry->lacking)
        return;
    make_pass(inquiry, true);
    map_remove(&observer->inquiries, inquiry->observation->hpa->id);
    observer->env.observed(observer->env.context, end_inquiry(inquiry));
}

struct observer *observer_open(const struct observer_env *env, struct error *err)
{
    struct queries *queries = queries_open(env->kube, env->settings, advance, err);

    if (!queries)
        return NULL;
    struct observer *observer = mem_zeroed(sizeof *observer);
    *observer = (struct observer){*env, informer_open(env->kube, env->cluster, NULL, NULL), .queries = queries};
    informer_follow(observer->informer, KIND_POD_AUTOSCALER, false);
    return observer;
}

struct observer *observer_open_beside(const struct observer *first, const char *key,
                                      void (*observed)(void *context, struct observation *observation), void *context)
{
    struct error ignored;
    struct queries *queries = queries_open(first->env.kube, first->env.settings, advance, &ignored);

    if (!queries)
        return NULL;
    struct observer *observer = mem_zeroed(sizeof *observer);
    *observer = (struct observer){first->env, first->informer, .only_key = key, .queries = queries};
    observer->env.observed = observed;
    observer->env.context = context;
    return observer;
}

void observer_cancel(struct observer *observer)
{
    map_each (entry, &observer->inquiries)
        observation_free(end_inquiry(entry->value));
    map_free(&observer->inquiries);
}

void observer_close(struct observer *observer)
{
    if (!observer)
        return;
    observer_cancel(observer);
    queries_close(observer->queries);
    if (!observer->only_key)
        informer_close(observer->informer);
    arena_free(&observer->scratch);
    free(observer);
}

/* A cluster with nothing for us to scale is asked for nothing more, and so needs no wider role. */
bool observer_settle(struct observer *observer)
{
    const struct map *objects = observer->env.cluster->objects;
    bool all_hpas = observer->env.all_hpas;

    if (!informer_follows(observer->informer, KIND_HPA) &&
        (all_hpas || objects[KIND_POD_AUTOSCALER].count ||
         vpa_any_ours(observer->env.cluster, observer->env.settings->own_vpas, MODE_OFF)))
        informer_follow(observer->informer, KIND_HPA, false);
    if ((objects[KIND_POD_AUTOSCALER].count || (all_hpas && objects[KIND_HPA].count)) &&
        !informer_follows(observer->informer, KIND_DEPLOYMENT))
        informer_follow(observer->informer, KIND_DEPLOYMENT, false);
    return informer_settled(observer->informer);
}

bool observer_trusts(const struct observer *observer, enum kind kind)
{
    bool hpas_current = informer_kind_state(observer->informer, KIND_HPA) == WATCH_CURRENT;

    if (kind == KIND_HPA)
        return hpas_current && observer->env.all_hpas;
    /* Where HPAs cannot be read at all, the decision touches no target and says why. */
    return informer_kind_state(observer->informer, kind) == WATCH_CURRENT &&
           (hpas_current || observer->env.cluster->unavailable[KIND_HPA]);
}

static bool reads_usage(const struct hpa *hpa)
{
    return vec_any(metric, &hpa->metrics, metric->source <= SOURCE_CONTAINER_RESOURCE);
}

/* Counts, by namespace, the autoscalers that read their pods' usage. Returns whether they cover most pods, across
 * enough namespaces for one list of the whole cluster's to be the cheapest. */
static bool count_usage_readers(struct arena *arena, const struct cluster *cluster, const hpa_list *hpas,
                                struct map *counts)
{
    int64_t pods = 0;

    vec_each (hpa, hpas) {
        if (!reads_usage(*hpa))
            continue;
        const struct workload *scale = scale_find(cluster, *hpa);
        int *count = map_ensure(arena, counts, (*hpa)->object.namespace, int);
        ++*count;
        pods += scale ? scale->replicas : 0;
    }
    return counts->count >= FEWEST_TO_SHARE &&
           cluster->objects[KIND_POD].count <= MIN_OF(2 * pods, MOST_PODS_IN_ONE_LIST);
}

void observer_start(struct observer *observer)
{
    SCOPED(arena) arena = {0};
    SCOPED(map) counts = {0};
    hpa_list all = hpa_list_all(&arena, observer->env.cluster), due = {0};

    queries_expire(observer->queries);
    vec_each (hpa, &all)
        if (observer_trusts(observer, (*hpa)->kind) && !map_get(&observer->inquiries, (*hpa)->id) &&
            (!observer->only_key || text_equal((*hpa)->object.key, observer->only_key)))
            vec_add(&arena, &due, *hpa);
    bool whole_cluster = count_usage_readers(&arena, observer->env.cluster, &due, &counts);
    vec_each (hpa, &due) {
        const int *neighbours = map_get(&counts, (*hpa)->object.namespace);
        struct inquiry *inquiry = mem_zeroed(sizeof *inquiry);

        *inquiry = (struct inquiry){.observer = observer, .observation = observation_new(*hpa), .scope = SCOPE_TARGET};
        inquiry->metric_queries = mem_zeroed((size_t)(*hpa)->metrics.count * sizeof(struct query *));
        if (whole_cluster)
            inquiry->scope = SCOPE_CLUSTER;
        else if (neighbours && *neighbours >= FEWEST_TO_SHARE)
            inquiry->scope = SCOPE_NAMESPACE;
        map_put(&observer->inquiries, (*hpa)->id, inquiry);
        advance(inquiry);
    }
}

int observer_under_way(const struct observer *observer)
{
    return (int)observer->inquiries.count;
}

static void collect(void *context, struct observation *observation)
{
    vec_push((observation_list *)context, observation);
}

static int compare_observations(const void *left, const void *right)
{
    return compare_hpas(&(*(struct observation *const *)left)->hpa, &(*(struct observation *const *)right)->hpa);
}

bool observe_once(const struct observer_env *env, observation_list *observations, struct error *err)
{
    struct observer_env own = *env;

    own.observed = collect;
    own.context = observations;
    struct observer *observer = observer_open(&own, err);
    if (!observer)
        return false;
    while (!observer_settle(observer))
        ev_run(kube_loop(env->kube), EVRUN_ONCE);
    observer_start(observer);
    while (observer_under_way(observer))
        ev_run(kube_loop(env->kube), EVRUN_ONCE);
    observer_close(observer);
    vec_sort(observations, compare_observations);
    return true;
}
