/* The runs as one HTML page, with no script and nothing to fetch. */
#pragma once

#include "core/sim/play/runs.h"

void report_render(struct buffer *out, const struct scenario *scenario, const struct sim_run *runs, int count);
