/* How a command ends. */
#pragma once

#include "core/base/error.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1, /* the work failed */
    EXIT_USAGE = 2,  /* a wrong call, or unreadable input */
};

/* Logs the error, and returns `status`. */
enum exit_status fail_with(enum exit_status status, const struct error *err);
/* Logs the formatted text as an error, and returns `status`. */
enum exit_status fail_saying(enum exit_status status, const char *format, ...) PRINTF_LIKE(2);
