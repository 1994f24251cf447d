/* Carries a plan out on the simulated world, by the same rules of core/plan as core/act follows. */
#pragma once

#include "core/sim/play/player.h"

void apply_plan(struct player *player, const struct plan *plan);
