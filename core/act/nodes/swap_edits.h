/* Writes the marks of swaps (swap.h). A swap that buys nodes for several old ones is marked only once a dry run has
 * shown that their pods can be evicted. */
#pragma once

#include "core/act/nodes/actor.h"

void swap_edits_start(struct actor *actor, const struct plan *plan);
