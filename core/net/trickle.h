/* Lets a burst through, and then so many a second. */
#pragma once

#include <stdbool.h>

/* A zeroed struct has its whole burst left. */
struct trickle {
    double spent, counted_at;
};

/* Whether one more may pass at `now`, in seconds on any one clock. */
bool trickle_take(struct trickle *trickle, double now, double burst, double per_second);
