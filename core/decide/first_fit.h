/* First fit for a run of like pods. A slot that one of them can never fit is not tried for the next. */
#pragma once

#include "core/fit/fit.h"

/* The most CPU and memory that any slot has free, for each stretch of a list. Searches of one list can share this
 * to pass over its full stretches, as long as no slot in it gains room. */
typedef VEC(struct stretch) stretch_list;

/* Zero it once, and start it for each run. Pods may only be added to the layout during a run. */
struct first_fit {
    struct layout *layout;
    struct crowd *crowd;
    const slot_list *slots;  /* may grow meanwhile */
    stretch_list *stretches; /* of `slots`, or NULL; kept from run to run */
    int tried;
    slot_list hopeful; /* tried, and not yet ruled out; in the layout's arena */
};

void first_fit_start(struct first_fit *search, struct layout *layout, struct crowd *crowd, const slot_list *slots);
/* The first slot that takes one more of the crowd, or NULL. */
struct slot *first_fit_next(struct first_fit *search);
/* Gives up the slots tried so far, and `slot` if it is the next. */
void first_fit_move_past(struct first_fit *search, const struct slot *slot);
/* Whether a slot that was tried takes one now. It rules none out, so it may be asked during a what-if. */
bool first_fit_reopened(const struct first_fit *search);
