/* Plays a scenario's steps, and follows the curves that they have started. */
#pragma once

#include "core/sim/play/player.h"

struct timeline *timeline_open(struct player *player);
/* Does what is due, and returns when there is more. */
double timeline_advance(struct player *player);
