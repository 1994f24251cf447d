/* The removal of one node, from its taint to the deletion of its machine:
 *
 *   taint -> delay -> a second verdict -> look -> evict -> look -> delete
 *
 * Each look asks the API server itself, since a watch may lag. Any step may drop the removal and release the node. */
#pragma once

#include "core/act/nodes/actor.h"

/* Starts, confirms and drops removals as the plan says. */
void removals_follow(struct actor *actor, const struct plan *plan);
void removals_drop_all(struct actor *actor, const char *why);
void removals_free(struct actor *actor);
