/* Bills the machines, and keeps the figures and the series of the outcome. */
#pragma once

#include "core/sim/play/player.h"

struct meter *meter_open(struct player *player);
/* Counts the time from now to `until`, during which nothing changes. */
void meter_run(struct player *player, double until);
void meter_finish(struct player *player);
