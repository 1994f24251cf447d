/* Runs side by side, in words, for the terminal and the report alike. */
#pragma once

#include "core/sim/runs.h"

typedef VEC(string_list) text_rows;

/* A row of titles, then one for each figure: its name, and a cell for each run. Later runs are held against the first.
 */
text_rows compare_runs(struct arena *arena, const struct sim_run *runs, int count);
/* "week: 7d from 2026-01-05T00:00:00Z" */
const char *describe_scenario(struct arena *arena, const struct scenario *scenario);
/* A sentence for each expectation that the outcome misses. */
string_list find_unmet(struct arena *arena, const struct scenario *scenario, const struct outcome *outcome);
