#include "core/net/timer.h"

#include <math.h>
#include <stdint.h>
#include <sys/random.h>

#include "core/base/times.h"

static void on_expiry(struct ev_loop *, ev_timer *watcher, int)
{
    ((struct timer *)watcher)->expired(watcher->data);
}

void timer_prepare(struct timer *timer, struct ev_loop *loop, void (*expired)(void *context), void *context)
{
    ev_timer_init(&timer->watcher, on_expiry, 0, 0);
    timer->watcher.data = context;
    timer->loop = loop;
    timer->expired = expired;
}

void timer_start(struct timer *timer, double seconds)
{
    ev_timer_stop(timer->loop, &timer->watcher);
    ev_now_update(timer->loop);
    ev_timer_set(&timer->watcher, fmax(seconds, 0), 0);
    ev_timer_start(timer->loop, &timer->watcher);
}

void timer_stop(struct timer *timer)
{
    ev_timer_stop(timer->loop, &timer->watcher);
}

static void do_nothing(void *)
{
}

bool loop_step(struct ev_loop *loop, double deadline)
{
    struct timer wake_up;

    timer_prepare(&wake_up, loop, do_nothing, NULL);
    timer_start(&wake_up, deadline - clock_steady());
    ev_run(loop, EVRUN_ONCE);
    timer_stop(&wake_up);
    return clock_steady() < deadline;
}

double random_fraction(void)
{
    uint32_t bits;
    return getrandom(&bits, sizeof bits, GRND_NONBLOCK) == sizeof bits ? ldexp(bits, -32) : 0.5;
}

double jittered(double seconds)
{
    return seconds * (1 - random_fraction() / 2);
}

double backoff_delay(int earlier_failures, double first, double longest)
{
    return fmin(first * exp2(earlier_failures), longest) * (1 - random_fraction() / 4);
}
