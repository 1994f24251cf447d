/* Gives a Fleet's new Nodes their labels and taints, for clouds that cannot pass them to the kubelet. Such a Node
 * registers with TAINT_FLEET_STARTUP, which comes off in the same write, so no pod lands on it before. */
#pragma once

#include "core/act/nodes/actor.h"

void fleet_labels_follow(struct actor *actor, const struct plan *plan);
