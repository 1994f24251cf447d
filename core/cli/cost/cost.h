/* The work of `autoscaler cost`, which the daemon does too when it is asked. */
#pragma once

#include "core/source/source.h"

/* Decides, and prints the report. Logs its errors. It is a source_printer that takes no name. */
[[nodiscard]] enum exit_status cost_print(struct options *options, const struct source *source, const char *);
