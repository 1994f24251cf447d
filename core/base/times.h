/* Durations and instants. Both are seconds in a double; instants count from the Unix epoch. */
#pragma once

#include "core/base/arena.h"
#include "core/base/error.h"

/* Go's syntax: "90s", "1h30m", "1.5h", "0". */
[[nodiscard]] bool duration_parse(const char *text, double *seconds, struct error *err);
/* "1h30m", "45s", "250ms". From a minute up, whole seconds. */
const char *duration_format(struct arena *arena, double seconds);

/* RFC 3339, with any fraction and offset. */
[[nodiscard]] bool timestamp_parse(const char *text, double *instant, struct error *err);
/* RFC 3339 in UTC, with `decimals` (0 to 9) digits after the seconds. */
const char *timestamp_format(struct arena *arena, double instant, int decimals);

/* Moves an instant along with a clock that has been set. 0 stands for "never", and stays. */
static inline void instant_shift(double *instant, double seconds)
{
    if (*instant != 0)
        *instant += seconds;
}

/* Seconds since the Unix epoch. Code that decides must not read a clock: it is passed the time. */
double clock_wall(void);
/* Seconds from an arbitrary start; never jumps. */
double clock_steady(void);
