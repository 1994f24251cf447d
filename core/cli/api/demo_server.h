/* `demo --serve`: the page, and the routes that it asks, answered from a simulation that has already been played. */
#pragma once

#include "core/cli/simulation.h"

/* What /api/v1/overview says at one decision, without the keys that never change. */
play_describer demo_describe;
/* Replays the first run, which must have been played with demo_describe, until SIGINT or SIGTERM. Logs its errors. */
[[nodiscard]] enum exit_status demo_serve(const struct simulation *simulation, const char *address);
