/* Keeps the taints of nodes that are not being removed in line with the plan: soft taints on the unneeded ones, and
 * nothing left behind by an earlier process. */
#pragma once

#include "core/act/nodes/actor.h"

void marks_follow(struct actor *actor, const struct plan *plan);
void marks_free(struct actor *actor);
