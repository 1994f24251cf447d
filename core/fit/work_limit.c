#include "core/fit/work_limit.h"

enum { STEPS_FOR_OWN_POD = 5000, STEPS_FOR_NODE = 4000, STEPS_FOR_ANY_POD = 50 };

const char WORK_LIMIT_REACHED[] =
    "node(s) were not tried, as the scheduling rules of the pod's namespace passed the limit on work in one decision";

struct work_limits *work_limits_new(struct arena *arena, const struct cluster *cluster)
{
    struct work_limits *all = arena_new(arena, struct work_limits);

    *all = (struct work_limits){.arena = arena, .cluster = cluster};
    map_free_with(arena, &all->by_namespace);
    return all;
}

struct work_limit *work_limit_of(struct work_limits *all, const char *namespace)
{
    struct work_limit *limit = map_ensure(all->arena, &all->by_namespace, namespace, struct work_limit);
    int64_t nodes = all->cluster->objects[KIND_NODE].count, pods = all->cluster->objects[KIND_POD].count;

    if (!limit->all)
        *limit =
            (struct work_limit){STEPS_FOR_NODE * MAX_OF(nodes, LEAST_NODES_FOR_WORK) + STEPS_FOR_ANY_POD * pods, all};
    return limit;
}

void work_limits_count_pods(struct work_limits *all)
{
    all->pods_counted = true;
    map_each (entry, &all->cluster->objects[KIND_POD])
        work_limit_of(all, ((const struct object *)entry->value)->namespace)->steps_left += STEPS_FOR_OWN_POD;
}
