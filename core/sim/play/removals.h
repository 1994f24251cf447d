/* Takes the removals of core/plan/removal.h through their phases in the simulated world. Writes and calls to the cloud
 * succeed at once here, so a removal waits only for the delay after its taint, for a decision, and for its pods. */
#pragma once

#include "core/sim/play/player.h"

/* Begins, confirms and drops removals as the plan says. */
void apply_removals(struct player *player, const struct plan *plan);
/* Moves the removals on. Returns the next time at which one has a step due; infinity for never. */
double advance_removals(struct player *player);
