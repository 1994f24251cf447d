/* What the rest of the program asks of the filter for dynamic resource allocation. */
#pragma once

#include "core/fit/snapshot.h"

struct slice_list;

/* Gives an imagined node unused copies of the devices in `slices`, in pools of its own. Call it before placing pods
 * there. `slices` may be NULL; else it must outlive the snapshot, and should be one pointer for all like nodes. */
void devices_give_slices(struct snapshot *snapshot, struct node_info *node_info, const struct slice_list *slices);

/* Whether, on this node, the class gets the extended resource from a DeviceClass and not from a device plugin. */
bool devices_supply(const struct pod_class *pod_class, const struct node *node, const char *resource);

/* The error of a selector on a node that the class's pods would otherwise fit, or NULL. The scheduler then gives up the
 * whole attempt, so the pods stay pending even if another node has their devices. */
const char *devices_scheduler_error(struct snapshot *snapshot, struct pod_class *pod_class);
