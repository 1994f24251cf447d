#include "core/base/error.h"

#include <stdarg.h>
#include <stdio.h>

bool error_set(struct error *err, const char *format, ...)
{
    struct error fresh; /* the arguments may point into `err` */
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    *err = fresh;
    return false;
}

bool error_prefix(struct error *err, const char *format, ...)
{
    struct error place;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(place.message, sizeof place.message, format, arguments);
    va_end(arguments);
    return error_set(err, "%s: %s", place.message, err->message);
}
