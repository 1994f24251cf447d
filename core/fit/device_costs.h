/* What a pod's devices take of its node's CPU, memory and other allocatable resources, by their
 * nodeAllocatableResources. It depends on which devices the pod gets, so it is not among the pod's requests. Costs are
 * lists in thousandths, in which a resource stands once. */
#pragma once

#include "core/fit/device_pools.h"

/* `entry` names the claim in the shape's spec.resourceClaims, or is NULL for an extended resource. */
void device_costs_add(struct arena *arena, amounts *costs, struct device_grant grant, const struct shape *shape,
                      const char *entry);
/* Why the node has no room for the costs beside the shape's requests, or NULL. */
const char *device_costs_misfit(const amounts *costs, const struct shape *shape, struct node_info *node_info);
/* Takes the costs from the node's room (`sign` is 1), or gives them back (-1). */
void device_costs_charge(const amounts *costs, const struct shape *shape, struct node_info *node_info, int sign);
/* Whether the device stands for node resources itself, so that its claim can serve only one pod. */
bool device_is_mapped(const struct device *device);
