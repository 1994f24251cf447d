#include "core/cluster/pod_sums.h"

/* These limits keep a sum quick to update, and far from overflow. */
static bool is_modest(const struct resources *requests)
{
    enum { MOST_OTHERS = 8 };
    const int64_t largest = (int64_t)1 << 40;
    bool modest = requests->cpu <= largest && requests->memory <= largest && requests->others.count <= MOST_OTHERS;

    for (int i = 0; modest && i < requests->others.count; i++)
        modest = requests->others.items[i].value <= largest;
    return modest;
}

/* An inline disk can conflict with another on the node, and a pod that has not started may yet bind its claims. */
static bool holds_storage(const struct pod *pod)
{
    bool runs = pod->phase == POD_RUNNING && !pod->never_applied;

    return vec_any(volume, &pod->shape->volumes,
                   volume->source == VOLUME_DISK || (volume->source != VOLUME_LOCAL && !runs));
}

/* A pod with a negative priority may be expendable, which depends on a flag. */
bool pod_is_summed(const struct pod *pod)
{
    const struct shape *shape = pod->shape;

    return *pod->node && pod_is_live(pod) && !pod->object.problem && !(pod->daemonset && pod->mirror) &&
           shape->priority >= 0 && is_modest(&shape->requests) && !shape->resource_claims.count &&
           !(shape->family->anti_affinity.count && shape->family->has_cross_namespace_affinity) && !holds_storage(pod);
}

static struct resources *sum_for(struct node_pods *on_node, const struct pod *pod)
{
    return &on_node->sums[pod->daemonset ? SUM_OF_DAEMONSETS : pod->mirror ? SUM_OF_MIRRORS : SUM_OF_WORKLOADS];
}

/* The maps' keys and the names in a sum are interned strings, which the pods that are counted there keep alive. */
static void *entry_for(struct map *map, const char *key, size_t size)
{
    void *entry = map_get(map, key);

    if (!entry)
        map_put(map, key, entry = mem_zeroed(size));
    return entry;
}

void pod_sums_add(struct pod_sums *sums, struct pod *pod)
{
    struct node_pods *on_node = entry_for(&sums->by_node, pod->node, sizeof *on_node);

    pod->next = on_node->first;
    if (pod->next)
        pod->next->previous = pod;
    on_node->first = pod;
    if (!pod_is_summed(pod)) {
        on_node->unsummed += !pod_finished(pod);
        return;
    }
    resources_add(NULL, sum_for(on_node, pod), &pod->shape->requests, 1);

    struct namespace_pods *in_namespace = entry_for(&sums->by_namespace, pod->object.namespace, sizeof *in_namespace);
    pod->place_in_namespace = in_namespace->pods.count;
    vec_push(&in_namespace->pods, pod);
    in_namespace->with_anti_affinity += pod->shape->family->anti_affinity.count > 0;
}

static void subtract(struct resources *sum, const struct resources *requests)
{
    int kept = 0;

    resources_add(NULL, sum, requests, -1);
    vec_each (amount, &sum->others)
        if (amount->value)
            sum->others.items[kept++] = *amount;
    sum->others.count = kept;
    if (!kept)
        vec_free(&sum->others);
}

static void leave_namespace(struct pod_sums *sums, const struct pod *pod)
{
    struct namespace_pods *in_namespace = map_get(&sums->by_namespace, pod->object.namespace);
    struct pod *last = in_namespace->pods.items[--in_namespace->pods.count];

    last->place_in_namespace = pod->place_in_namespace;
    in_namespace->pods.items[last->place_in_namespace] = last;
    in_namespace->with_anti_affinity -= pod->shape->family->anti_affinity.count > 0;
    if (in_namespace->pods.count)
        return;
    vec_free(&in_namespace->pods);
    free(map_remove(&sums->by_namespace, pod->object.namespace));
}

void pod_sums_remove(struct pod_sums *sums, const struct pod *pod)
{
    struct node_pods *on_node = map_get(&sums->by_node, pod->node);

    if (pod_is_summed(pod)) {
        subtract(sum_for(on_node, pod), &pod->shape->requests);
        leave_namespace(sums, pod);
    } else {
        on_node->unsummed -= !pod_finished(pod);
    }
    if (pod->next)
        pod->next->previous = pod->previous;
    *(pod->previous ? &pod->previous->next : &on_node->first) = pod->next;
    if (!on_node->first)
        free(map_remove(&sums->by_node, pod->node));
}
