/* Which lines of policies their specs have run. */
#pragma once

#include "core/policy/set.h"

struct coverage {
    const struct policy_file *file;
    int line_count;
    bool *reached; /* by line number */
};
typedef VEC(struct coverage) coverage_list;

/* Watches the set's own policies and modules in every Lua state that this process or its children make from now on.
 * `out` is a child's shared arena. */
coverage_list coverage_start(struct arena *out, const struct policy_set *set);
/* Adds the files that `run` loaded to `total`, with copies in `arena`. */
void coverage_merge(struct arena *arena, coverage_list *total, const coverage_list *run);

struct coverage_summary {
    int reached, executable;
    const char *missed; /* "12, 30-34" */
};
struct coverage_summary coverage_summarize(struct arena *arena, const struct coverage *coverage);
