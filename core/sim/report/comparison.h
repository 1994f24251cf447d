/* Runs side by side, in words, for the terminal and the report alike. */
#pragma once

#include "core/sim/play/runs.h"

typedef VEC(string_list) text_rows;
/* The first rows are about nodes, and the rest about pods. */
enum { FIGURES_OF_NODES = 6 };

/* A row of titles, then one for each figure: its name, and a cell for each run. Later runs are held against the first.
 */
text_rows compare_runs(struct arena *arena, const struct sim_run *runs, int count);
/* "week: 7d from 2026-01-05T00:00:00Z" */
const char *describe_scenario(struct arena *arena, const struct scenario *scenario);
/* What the groups really ran while a recording was made. The cost is by the prices of `outcome`, or NaN. */
struct recorded_totals {
    double node_hours, cost;
};
struct recorded_totals sum_up_recorded(const struct scenario *scenario, const struct outcome *outcome);
/* The same in a sentence; NULL without a recording. */
const char *describe_recorded(struct arena *arena, const struct scenario *scenario, const struct outcome *outcome);
/* A sentence for each expectation that the outcome misses. */
string_list find_unmet(struct arena *arena, const struct scenario *scenario, const struct outcome *outcome);
