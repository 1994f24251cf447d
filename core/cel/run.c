#include "core/cel/run.h"

#include <string.h>

void *cel_allocate(struct cel_run *run, int64_t size)
{
    return cel_spend(run, size + CEL_STEP) ? arena_alloc_unzeroed(run->arena, (size_t)size) : NULL;
}

struct cel_value *cel_allocate_values(struct cel_run *run, int64_t count)
{
    return cel_allocate(run, MIN_OF(count, INT32_MAX) * (int64_t)sizeof(struct cel_value));
}

struct cel_value cel_fail(struct cel_run *run, const char *format, ...)
{
    if (run->budget < 0)
        return cel_too_costly(run);
    const char *cause = ARENA_FORMAT_ARGUMENTS(run->arena, format);
    cel_spend(run, CEL_STEP + (int64_t)strlen(cause));
    return (struct cel_value){.type = CEL_ERROR, .length = run->offset, .text = cause};
}

struct cel_value cel_too_costly(const struct cel_run *run)
{
    return (struct cel_value){
        .type = CEL_ERROR, .length = run->offset, .text = "the cost limit of 1000000 is exceeded"};
}

bool cel_locate_error(struct error *err, const char *source, int offset)
{
    int line = 1, column = 1;

    for (int i = 0; i < offset; i++) {
        line += source[i] == '\n';
        column = source[i] == '\n' ? 1 : column + ((source[i] & 0xc0) != 0x80);
    }
    return line > 1 ? error_prefix(err, "line %d, column %d", line, column) : error_prefix(err, "column %d", column);
}
