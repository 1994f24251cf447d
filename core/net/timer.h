/* One-shot timers on the event loop, and the delays between retries. */
#pragma once

#include <ev.h>

struct timer {
    ev_timer watcher;
    struct ev_loop *loop;
    void (*expired)(void *context);
};

void timer_prepare(struct timer *timer, struct ev_loop *loop, void (*expired)(void *context), void *context);
/* Replaces any earlier setting. The callback may free the timer. */
void timer_start(struct timer *timer, double seconds);
void timer_stop(struct timer *timer);

/* From 0 up to 1; differs between processes. */
double random_fraction(void);
/* Between half of `seconds` and all of it, so that waits which began together do not end together. */
double jittered(double seconds);
/* `first` seconds after no earlier failure, doubling up to `longest`, less up to a quarter at random. */
double backoff_delay(int earlier_failures, double first, double longest);
