#include "core/daemon/clock_guard.h"

#include <math.h>

#include "core/base/times.h"

static const double LEAST_JUMP = 2; /* seconds */

/* The wall clock minus the steady clock; NAN if the process was held up between reading the two. */
static double measure_offset(void)
{
    double before = clock_steady(), wall = clock_wall();
    return clock_steady() - before < LEAST_JUMP / 4 ? wall - before : NAN;
}

static void on_check(struct ev_loop *, ev_check *check, int)
{
    struct clock_guard *guard = check->data;
    double offset = measure_offset(), jump = offset - guard->offset;

    if (isnan(offset))
        return;
    guard->offset = offset;
    if (fabs(jump) >= LEAST_JUMP)
        guard->jumped(guard->context, jump);
}

void clock_guard_start(struct clock_guard *guard, struct ev_loop *loop, void (*jumped)(void *context, double seconds),
                       void *context)
{
    *guard = (struct clock_guard){.offset = measure_offset(), .jumped = jumped, .context = context};
    ev_check_init(&guard->check, on_check);
    ev_set_priority(&guard->check, EV_MAXPRI);
    guard->check.data = guard;
    ev_check_start(loop, &guard->check);
}

void clock_guard_stop(struct clock_guard *guard, struct ev_loop *loop)
{
    ev_check_stop(loop, &guard->check);
}
