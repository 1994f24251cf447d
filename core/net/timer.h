/* One-shot timers on the event loop, and the delays between retries. */
#pragma once

#include <ev.h>
#include <stdbool.h>

struct timer {
    ev_timer watcher;
    struct ev_loop *loop;
    void (*expired)(void *context);
};

void timer_prepare(struct timer *timer, struct ev_loop *loop, void (*expired)(void *context), void *context);
/* Restarts the timer if it is running. The callback may free the timer. */
void timer_start(struct timer *timer, double seconds);
void timer_stop(struct timer *timer);
/* For a command that waits: runs the loop until any event has been handled. False once the steady clock is past
 * `deadline`. */
bool loop_step(struct ev_loop *loop, double deadline);

/* A random number in [0, 1), which differs between processes. */
double random_fraction(void);
/* Between half of `seconds` and all of it, so that waits which began together do not end together. */
double jittered(double seconds);
/* Exponential backoff: `first` seconds, doubled for each earlier failure up to `longest`, minus up to 25% of jitter. */
double backoff_delay(int earlier_failures, double first, double longest);
