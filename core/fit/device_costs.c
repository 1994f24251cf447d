#include "core/fit/device_costs.h"

#include <math.h>

#include "core/base/text.h"
#include "core/cluster/node.h"

void device_costs_add(struct arena *arena, amounts *costs, struct device_grant grant, const struct shape *shape,
                      const char *entry)
{
    vec_each (cost, &grant.device->device->node_costs) {
        double units = cost->capacity.name ? (double)grant_consumes(grant, cost->capacity) / 1000 : 1;
        double total = MAX_OF(units, 0) * (double)cost->mapped + (double)cost->per_pod;

        vec_each (claim, &shape->resource_claims)
            total += claim->name == entry ? claim->containers * (double)cost->per_container : 0;
        vec_add(arena, costs, (struct amount){cost->resource, (int64_t)MIN_OF(ceil(total), 0x1p62)});
    }
    amounts_sort(costs);
}

/* In the units of `struct resources`. The caps are beyond any node, and keep the sum over its pods from overflowing. */
static int64_t whole_amount(const struct amount *cost)
{
    return text_equal(cost->name, "cpu") ? MIN_OF(cost->value, INT32_MAX)
                                         : (MIN_OF(cost->value, INT64_C(1) << 57) + 999) / 1000;
}

/* NULL if the node does not have the resource. */
static int64_t *room_for(struct node_info *node_info, const char *name)
{
    const amounts *offered = &node_info->node->allocatable.others;
    const struct amount *other = amounts_find(offered, name);

    if (other)
        return &node_info->free_others.items[other - offered->items];
    return text_equal(name, "cpu") ? &node_info->free_cpu : text_equal(name, "memory") ? &node_info->free_memory : NULL;
}

/* A pod-level request already holds the devices' share, so it must cover that beside the containers. */
static bool is_covered(const struct amount *cost, const struct amount *pod_level, const struct shape *shape)
{
    int64_t left = pod_level->value;

    vec_each (container, &shape->containers) {
        const struct amount *request = amounts_find(&container->requests, cost->name);

        left -= request ? MIN_OF(request->value, left) : 0;
    }
    return cost->value <= left;
}

const char *device_costs_misfit(const amounts *costs, const struct shape *shape, struct node_info *node_info)
{
    vec_each (cost, costs) {
        const struct amount *pod_level = amounts_find(&shape->pod_level_requests, cost->name);
        const int64_t *room = room_for(node_info, cost->name);

        if (pod_level && !is_covered(cost, pod_level, shape))
            return "the pod-level requests do not cover what its devices take of the node";
        if (!pod_level && cost->value &&
            (!room || whole_amount(cost) > *room ||
             resources_get(&shape->requests, cost->name) > *room - whole_amount(cost)))
            return "Insufficient node resources for the pod together with its devices";
    }
    return NULL;
}

void device_costs_charge(const amounts *costs, const struct shape *shape, struct node_info *node_info, int sign)
{
    vec_each (cost, costs) {
        int64_t *room = room_for(node_info, cost->name);

        if (room && !amounts_find(&shape->pod_level_requests, cost->name))
            *room -= sign * whole_amount(cost);
    }
}

bool device_is_mapped(const struct device *device)
{
    vec_each (cost, &device->node_costs)
        if (cost->mapped)
            return true;
    return false;
}
