/* A second set of policies that decides on the same input and acts on nothing. What differs is logged and counted. */
#pragma once

#include "core/cli/daemon/policy_feed.h"
#include "core/cli/daemon/repeats.h"

/* Set up `feed`, and zero the rest. */
struct shadow {
    struct policy_feed feed;
    struct history history; /* for its own ctx.state alone */
    struct job job;
    const struct plan *plan;
    bool awaits_active;    /* the active decision that it was started with has yet to end */
    struct decider active; /* that decision, once it has */
    struct repeats differences;
};

/* Starts beside an active decision, unless the last shadow decision is still running. */
void shadow_start(struct shadow *shadow, const struct decision_input *input);
/* Offers the finished active decision. If it is wanted it is moved out, and `decider` is left zeroed. */
void shadow_offer(struct shadow *shadow, struct decider *decider);
/* Forgets the comparison that is under way. */
void shadow_cancel(struct shadow *shadow);
void shadow_close(struct shadow *shadow);
