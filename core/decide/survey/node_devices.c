#include "core/decide/survey/node_devices.h"

#include <math.h>
#include <string.h>

#include "core/fit/device_needs.h"
#include "core/fit/devices.h"

/* The API does not say what a device is, but the drivers of NVIDIA, AMD and Intel are all named gpu.VENDOR.com. */
static bool is_gpu_driver(const char *driver)
{
    return driver && strstr(driver, "gpu");
}

bool slices_have_driver(const struct slice_list *slices, const char *driver)
{
    for (int i = 0; slices && i < slices->count; i++)
        if (slices->items[i]->driver == driver)
            return true;
    return false;
}

bool slices_have_gpus(const struct slice_list *slices)
{
    for (int i = 0; slices && i < slices->count; i++)
        if (is_gpu_driver(slices->items[i]->driver))
            return true;
    return false;
}

int slices_count_pools(const struct slice_list *slices, const char *driver)
{
    int count = 0;

    for (int i = 0; slices && i < slices->count; i++) {
        bool is_first = slices->items[i]->driver == driver;

        for (int j = 0; is_first && j < i; j++)
            is_first = slices->items[j]->driver != driver || slices->items[j]->pool != slices->items[i]->pool;
        count += is_first;
    }
    return count;
}

static bool is_usable(const struct device_pool *pool)
{
    return !pool->incomplete && !pool->invalid;
}

static bool is_allocated(const struct device_info *info)
{
    return info->holders || info->sharers;
}

/* The spans of one pool on one node. */
struct pool_spans {
    const struct device_span *first, *end;
};

static double counter_share(struct pool_spans pool, const struct device_counter *counter)
{
    double consumed = 0;

    for (const struct device_span *span = pool.first; span < pool.end; span++)
        for (const struct device_info *info = span->devices; info < span->devices + span->count; info++)
            for (int i = 0; is_allocated(info) && i < info->device->consumes.count; i++) {
                const struct device_counter *use = &info->device->consumes.items[i];

                if (use->set == counter->set && use->name == counter->name)
                    consumed += (double)use->value;
            }
    return counter->value > 0 ? fmin(1, consumed / (double)counter->value) : 0;
}

/* The mean over the pool's parts of how full each is. A part is a counter set, which is as full as its fullest
 * counter, or a device that consumes no counter. */
static double pool_share(struct pool_spans pool)
{
    double sum = 0;
    int parts = 0;

    for (const struct device_span *span = pool.first; span < pool.end; span++) {
        const device_counter_list *counters = &span->slice->counters;
        bool is_new_slice = span == pool.first || span[-1].slice != span->slice;
        double fullest = 0;

        for (int i = 0; is_new_slice && i < counters->count; i++) {
            fullest = fmax(fullest, counter_share(pool, &counters->items[i]));
            if (i + 1 == counters->count || counters->items[i + 1].set != counters->items[i].set) {
                sum += fullest;
                parts++;
                fullest = 0;
            }
        }
        for (const struct device_info *info = span->devices; info < span->devices + span->count; info++)
            if (!info->device->consumes.count) {
                sum += is_allocated(info);
                parts++;
            }
    }
    return parts ? sum / parts : NAN;
}

/* The share of the fullest pool. Drivers of network cards and the like publish on every node, which is no reason to
 * stop judging nodes by their CPU and memory. So a pool that is not of GPUs counts only while it is in use. */
static double fullest_pool(const device_span_list *spans)
{
    const struct device_span *end = spans->items + spans->count;
    double fullest = NAN;

    for (struct pool_spans pool = {spans->items, spans->items}; pool.first < end; pool.first = pool.end) {
        while (pool.end < end && pool.end->pool == pool.first->pool)
            pool.end++;
        double share = is_usable(pool.first->pool) ? pool_share(pool) : NAN;
        if (share > 0 || is_gpu_driver(pool.first->pool->driver))
            fullest = fmax(fullest, share);
    }
    return fullest;
}

/* Placing the pods allocates the claims that the input has no allocation for, as in manifests and simulations.
 * Lifting one frees its devices: what a DaemonSet takes on every node is no reason to keep any. */
static void place_device_users(const struct decision *decision, struct snapshot *snapshot,
                               const struct known_node *node)
{
    struct node_info *node_info = snapshot_add_node(snapshot, node->facts.node, NULL, false);

    node_pods_each (pod, node->pods) {
        if (!devices_needs_of(snapshot, pod))
            continue;
        struct pod_info *pod_info = snapshot_place(snapshot, node_info, pod, snapshot_pod_class(snapshot, pod));
        if (pod_belongs_to_node(pod) || decision_is_expendable(decision, pod))
            snapshot_lift(snapshot, pod_info);
    }
}

static const struct slice_list *list_slices(struct arena *arena, const device_span_list *spans)
{
    struct slice_list slices = {0};

    vec_each (span, spans)
        if (span->slice->nodes.name && is_usable(span->pool))
            vec_add(arena, &slices, span->slice);
    return slices.count ? arena_copy(arena, &slices, sizeof slices) : NULL;
}

void survey_devices(const struct decision *decision, struct known_node *nodes)
{
    const struct cluster *cluster = decision->cluster;

    for (int i = 0; i < decision->nodes.count; i++)
        nodes[i].device_share = NAN;
    if (!cluster->objects[KIND_RESOURCE_SLICE].count || !devices_are_readable(cluster))
        return;
    SCOPED(arena) scratch = {0};
    struct snapshot *snapshot = snapshot_new(&scratch, cluster);
    const struct device_inventory *inventory = &devices_state(snapshot)->inventory;

    for (struct known_node *node = nodes; node < nodes + decision->nodes.count; node++) {
        const struct local_devices *local = map_get(&inventory->local_by_node, node->facts.node->object.name);

        if (!local)
            continue;
        place_device_users(decision, snapshot, node);
        node->facts.slices = list_slices(decision->arena, &local->spans);
        node->device_share = fullest_pool(&local->spans);
    }
}
