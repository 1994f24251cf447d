/* Plays a scenario in virtual time, through the same decisions as the daemon. */
#pragma once

#include "core/policy/set.h"
#include "core/sim/play/outcome.h"
#include "core/sim/scenario/scenario.h"

/* What a play says about itself as it goes, in memory that its parent can read. */
struct play_progress {
    volatile double done; /* from 0 to 1 */
    volatile int decisions;
};

/* A hook that ended an earlier try at this play. It counts as failed from that decision on. */
struct late_overrun {
    struct policy_error error;
    int decision;
};

struct play {
    struct scenario *scenario;
    const struct settings *settings;
    const struct policy_set *policies;
    VEC(struct late_overrun) overruns;
    struct play_progress *progress;
};

/* It runs policy code and uses the scenario up, so it must be called in a child: see runs.h. */
struct outcome *play_scenario(const struct play *play, struct arena *out);
