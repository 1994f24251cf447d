/* Conflicts with other pods over volumes: inline disks, ReadWriteOncePod claims, and a node's CSI drivers with
 * their attach limits. */
#pragma once

#include "core/fit/volume_needs.h"

/* The first half of the filter's `check` and `move_pod`. */
struct fit_result volumes_check_sharing(struct snapshot *snapshot, struct pod_class *pod_class,
                                        const struct node_info *node_info);
void volumes_count_disks(struct snapshot *snapshot, struct pod_move move);
