/* Messages on stderr, one line each whatever the arguments hold. Never pass a credential. */
#pragma once

#include <stdbool.h>

#include "core/base/memory.h"

enum log_format {
    LOG_FORMAT_COMMAND, /* "autoscaler: warning: ...", for one-shot commands; the default */
    LOG_FORMAT_TEXT,
    LOG_FORMAT_JSON,
};

void log_configure(enum log_format format, int verbosity);
bool log_wants(int verbosity);

void log_error(const char *format, ...) PRINTF_LIKE(1);
void log_warning(const char *format, ...) PRINTF_LIKE(1);
void log_info(const char *format, ...) PRINTF_LIKE(1);
/* Shown from --v=`verbosity`: 1 waits and retries, 2 each decision, 4 each node and pod, 6 each request. */
void log_detail(int verbosity, const char *format, ...) PRINTF_LIKE(2);
