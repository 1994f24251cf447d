#include "core/config/exit_status.h"

#include "core/base/arena.h"
#include "core/base/log.h"

enum exit_status fail_with(enum exit_status status, const struct error *err)
{
    log_error("%s", err->message);
    return status;
}

enum exit_status fail_saying(enum exit_status status, const char *format, ...)
{
    SCOPED(arena) scratch = {0};

    log_error("%s", ARENA_FORMAT_ARGUMENTS(&scratch, format));
    return status;
}
