/* What core/act/swap.c does to a real cluster. The orders and removals of a swap are carried out like any others. */
#pragma once

#include "core/sim/player.h"

void apply_swaps(struct player *player, const struct plan *plan);
