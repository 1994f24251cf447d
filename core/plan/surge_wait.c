#include "core/plan/surge_wait.h"

#include "core/base/text.h"
#include "core/cluster/workload.h"

struct deployment_count {
    int64_t replicas;   /* the sum over its ReplicaSets */
    int live, ready;    /* without the detached pods */
    int detached_ready; /* detached pods that are ready */
};

static struct deployment_count *count_of(struct deployment_counts *counts, const char *namespace, const char *name)
{
    const char *key = arena_printf(&counts->arena, "%s/%s", namespace, name ? name : "");
    return map_ensure(&counts->arena, &counts->by_key, key, struct deployment_count);
}

static void fill(struct deployment_counts *counts)
{
    const struct cluster *cluster = counts->cluster;
    SCOPED(map) by_shape = {.key_size = sizeof(const struct shape *)};

    counts->filled = true;
    map_each_value (const struct workload, replica_set, &cluster->objects[KIND_REPLICA_SET])
        if (replica_set->replicas && text_equal(replica_set->owner_kind, "Deployment"))
            count_of(counts, replica_set->object.namespace, replica_set->owner_name)->replicas += replica_set->replicas;
    map_each_value (const struct pod, pod, &cluster->objects[KIND_POD]) {
        if (!pod_is_live(pod))
            continue;
        struct deployment_count *count = map_get(&by_shape, &pod->shape);
        if (!count) {
            count = count_of(counts, pod->object.namespace, surge_deployment_of(&counts->arena, cluster, pod));
            map_put(&by_shape, &pod->shape, count);
        }
        count->live += !pod->detached;
        *(pod->detached ? &count->detached_ready : &count->ready) += pod->readiness == READINESS_TRUE;
    }
}

void deployment_counts_free(struct deployment_counts *counts)
{
    map_free(&counts->by_key);
    arena_free(&counts->arena);
}

enum surge_step surge_wait_advance(struct surge_wait *wait, struct deployment_counts *counts,
                                   const struct settings *settings, const struct pod *pod, double steady)
{
    const struct cluster *cluster = counts->cluster;

    if (!counts->filled)
        fill(counts);
    const char *name = surge_deployment_of(&counts->arena, cluster, pod);
    const struct deployment_count *count = count_of(counts, pod->object.namespace, name);

    if (wait->started == 0) {
        wait->started = steady;
        wait->ready_before = MAX_OF(1, count->ready + count->detached_ready);
        wait->min_ready_seconds = surge_min_ready_seconds(cluster, pod);
    }
    if (!pod->detached) {
        wait->enough_since = 0;
        if (wait->detached)
            return SURGE_AWAIT_CREATION;
        return surge_obstacle(&counts->arena, cluster, pod) ? SURGE_IMPOSSIBLE : SURGE_DETACH;
    }
    const struct workload *deployment = cluster_find(cluster, KIND_DEPLOYMENT, pod->object.namespace, name);
    int64_t wanted = deployment ? deployment->replicas : count->replicas;
    int64_t needed = cluster->unavailable[KIND_REPLICA_SET] ? wait->ready_before : MIN_OF(wait->ready_before, wanted);

    if (count->ready < needed) {
        wait->enough_since = 0;
        return count->live < needed ? SURGE_AWAIT_CREATION : SURGE_AWAIT_READINESS;
    }
    if (wait->enough_since == 0)
        wait->enough_since = steady;
    return steady - wait->enough_since >= MAX_OF(settings->scan_interval, wait->min_ready_seconds)
               ? SURGE_EVICT
               : SURGE_AWAIT_READINESS;
}
