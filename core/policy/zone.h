/* IANA time zones, from the system's tzdata. */
#pragma once

#include "core/base/error.h"

/* Seconds east of UTC at `instant`. It switches libc's zone until the next tzset, so call it only in a child. */
[[nodiscard]] bool zone_offset(const char *zone, double instant, long *offset, struct error *err);
