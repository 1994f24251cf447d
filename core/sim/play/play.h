/* Plays a scenario in virtual time, through the same decisions as the daemon. */
#pragma once

#include "core/plan/history.h"
#include "core/policy/overrun.h"
#include "core/sim/play/outcome.h"
#include "core/sim/scenario/scenario.h"

/* Describes a decision about nodes, before it is carried out. The text, in `arena`, is copied to the outcome's frames.
 */
typedef const char *play_describer(struct arena *arena, const struct world *world, const struct history *history,
                                   const struct plan *plan);

struct play {
    struct scenario *scenario;
    const struct settings *settings;
    const struct policy_set *policies;
    overrun_list overruns;      /* the hook calls that ended earlier attempts at this play */
    VEC(int) overrun_decisions; /* for each overrun, the number of the decision from which it counts */
    play_describer *describe;   /* may be NULL */
};

/* It runs policy code and uses the scenario up, so it must be called in a child: see runs.h. */
struct outcome *play_scenario(const struct play *play, struct arena *out);
