#include "core/base/log.h"

#include <stdio.h>

#include "core/base/colour.h"
#include "core/base/json.h"
#include "core/base/system_clock.h"
#include "core/base/text.h"
#include "core/base/times.h"

static enum log_format chosen_format;
static int chosen_verbosity;
static struct log_subject {
    const char *node, *pod, *group;
} next_subject;

void log_configure(enum log_format format, int verbosity)
{
    chosen_format = format;
    chosen_verbosity = verbosity;
}

bool log_wants(int verbosity)
{
    return verbosity <= chosen_verbosity;
}

void log_next_is_about(const char *node, const char *pod, const char *group)
{
    next_subject = (struct log_subject){node, pod, group};
}

static void write_line(const char *level, int verbosity, const char *format, va_list arguments)
{
    SCOPED(arena) arena = {0};
    SCOPED(buffer) line = {0};
    const char *message = arena_vprintf(&arena, format, arguments);

    if (chosen_format == LOG_FORMAT_JSON) {
        cJSON *entry = json_object(&arena);
        json_put_number(&arena, entry, "ts", (double)(int64_t)(clock_system() * 1000));
        json_put_text(&arena, entry, "level", level);
        json_put_number(&arena, entry, "v", verbosity);
        json_put_text(&arena, entry, "msg", message);
        json_put_text(&arena, entry, "node", next_subject.node);
        json_put_text(&arena, entry, "pod", next_subject.pod);
        json_put_text(&arena, entry, "group", next_subject.group);
        json_print(&line, entry);
    } else {
        if (chosen_format == LOG_FORMAT_TEXT)
            buffer_printf(&line, "%s %-7s ", timestamp_format(&arena, clock_system(), 3), level);
        else if (text_equal(level, "warning"))
            buffer_printf(&line, "autoscaler: %swarning:%s ", colour_code(stderr, COLOUR_YELLOW),
                          colour_code(stderr, COLOUR_PLAIN));
        else
            buffer_add_text(&line, "autoscaler: ");
        buffer_add_printable(&line, message);
    }
    next_subject = (struct log_subject){0};
    buffer_add_char(&line, '\n');
    fwrite(line.bytes, 1, line.length, stderr);
}

#define WRITE_LINE(level, verbosity)                     \
    do {                                                 \
        va_list arguments;                               \
        va_start(arguments, format);                     \
        write_line(level, verbosity, format, arguments); \
        va_end(arguments);                               \
    } while (0)

void log_error(const char *format, ...)
{
    WRITE_LINE("error", 0);
}

void log_warning(const char *format, ...)
{
    WRITE_LINE("warning", 0);
}

void log_info(const char *format, ...)
{
    WRITE_LINE("info", 0);
}

void log_detail(int verbosity, const char *format, ...)
{
    if (log_wants(verbosity))
        WRITE_LINE("info", verbosity);
    next_subject = (struct log_subject){0};
}
