#include "core/cli/cost/cost.h"
#include "core/cli/ask.h"
#include "core/cli/commands.h"

enum exit_status command_cost(struct options *options)
{
    SCOPED(source) source = {.wants_usage = true, .wants_prices = true};

    return ask_or_compute(options, "/api/v1/cost", &source, cost_print, NULL);
}
