/* Plays one scenario several ways at once. Each play has a child to itself, where its policies run without a fork for
 * each decision. If a hook ends the child, the play starts over, and the call that overran fails
 * from the same decision on. */
#pragma once

#include "core/policy/child.h"
#include "core/sim/play/play.h"

/* The caller sets `play` (but not its overruns), `policies` and `flags`, and zeroes the rest. */
struct sim_run {
    const char *title;
    string_list policies; /* the names of those that were chosen */
    const char *flags;    /* the flags that only this run has, or NULL */
    struct play play;

    const struct outcome *outcome; /* until sim_run_free */
    struct child child;
    struct arena arena;
};

/* Told now and then how much of the work is done, from 0 to 1. */
typedef void progress_listener(double done);

/* Fails if a policy does not load. `listener` may be NULL. */
[[nodiscard]] bool sim_runs_play(struct sim_run *runs, int count, progress_listener *listener, struct error *err);
void sim_run_free(struct sim_run *run);
