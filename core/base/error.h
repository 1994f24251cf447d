/* An error is one line for a person: the place, the cause and, where there is one, the remedy. */
#pragma once

#include <stdbool.h>

#include "core/base/memory.h"

struct error {
    char message[768];
};

/* Returns false, so that a failing function can end with `return error_set(...)`. */
bool error_set(struct error *err, const char *format, ...) PRINTF_LIKE(2);
/* Puts the formatted text and ": " in front of the message. Returns false. */
bool error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* For an `err` whose message nobody will read. */
#define IGNORE_ERROR (&(struct error){0})
