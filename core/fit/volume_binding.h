/* Whether a node can reach a pod's volumes, or be given ones for its unbound claims. Placing a pod binds
 * those claims in the snapshot, so that the volumes and capacity that they take are gone for other pods. */
#pragma once

#include "core/fit/volume_needs.h"

/* The second half of the filter's `check` and `move_pod`. */
struct fit_result volumes_check_binding(struct snapshot *snapshot, const struct volumes_class *needs,
                                        const struct node_info *node_info);
void volumes_move_claims(struct snapshot *snapshot, struct pod_move move);
struct claim_binding *volumes_binding_of(struct snapshot *snapshot, const struct claim *claim);
