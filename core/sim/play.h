/* Plays a scenario in virtual time, through the same decisions as the daemon. */
#pragma once

#include "core/decide/decider.h"
#include "core/sim/scenario.h"

struct play_summary {
    double node_hours, cost; /* the cost is NaN if some price was unknown */
    int first_nodes, peak_nodes, last_nodes;
    int added, removed, evictions;
    double median_wait, longest_wait; /* seconds, over the pods that got a node */
    int still_pending;
};

/* `at` is seconds from the start; `actor` is a word such as "load" or "scale-up". */
typedef void play_narrator(void *context, double at, const char *actor, const char *text);

struct play {
    struct scenario *scenario;
    struct cluster *cluster;
    const struct settings *settings;
    const struct policy_set *policies;
    play_narrator *narrate;
    void *context;
};

/* Fails if a policy does not load, or a decision cannot be made. */
[[nodiscard]] bool play_scenario(const struct play *play, struct play_summary *summary, struct error *err);
