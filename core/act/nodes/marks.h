/* Keeps the nodes that are not being removed in line with the plan. It writes their soft taints, takes off deletion
 * taints that an earlier process left, and records their timers for the next leader (core/plan/resume.h). */
#pragma once

#include "core/act/nodes/actor.h"

void marks_follow(struct actor *actor, const struct plan *plan);
/* The `write` of the actor's soft_tainter. */
void marks_write_soft_taint(void *actor, const struct plan *plan, const struct plan_node *node, bool tainted);
