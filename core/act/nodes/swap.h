/* The swap of a node for cheaper or newer ones:
 *
 *   mark -> order -> wait until the new nodes are ready -> removal (removal.h)
 *     \________\_________\___________________________________\___ undo
 *
 * Its only state is the mark, an annotation on the node (core/cluster/swap_mark.h). Each decision reads that and plans
 * the next step, which is an order, a removal or a change of the mark. So a swap outlives the process at any step. */
#pragma once

#include "core/act/nodes/actor.h"

/* Tells of what has become of each swap and of interrupted nodes. */
void swaps_follow(struct actor *actor, const struct plan *plan);
void swaps_free(struct actor *actor);
