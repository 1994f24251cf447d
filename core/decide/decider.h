/* Runs a decision in a child. If the child dies in a hook, that hook has failed, and the decision runs again
 * without it. */
#pragma once

#include "core/decide/decide.h"
#include "core/policy/child.h"

/* Zero it first. What `input` points at must stay valid until the plan has come. */
struct decider {
    struct decision_input input;
    struct child child;
    struct arena arena;
    policy_error_list overruns; /* the hooks that ended a child of this decision */
    int overrun_subject;        /* the `subject` of the first such child */
};

enum decider_status {
    DECIDER_DONE,
    DECIDER_AGAIN, /* a new child is running */
    DECIDER_FAILED,
};

[[nodiscard]] bool decider_start(struct decider *decider, const struct decision_input *input, struct error *err);
/* How long a child may take on the wall clock. Generous, as it may be starved of CPU. */
double decider_deadline(const struct decider *decider);
/* Waits up to `seconds` for the child, whose `ended` descriptor says when that will not block. */
enum decider_status decider_collect(struct decider *decider, double seconds, struct error *err);
/* After DECIDER_DONE, and until decider_free. */
const struct plan *decider_plan(const struct decider *decider);
void decider_free(struct decider *decider);

/* All of it, blocking. NULL on failure; call decider_free either way. */
const struct plan *decider_run(struct decider *decider, const struct decision_input *input, struct error *err);
