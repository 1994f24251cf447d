#include "core/cli/cost/cost.h"
#include "core/cli/ask.h"
#include "core/cli/commands.h"

enum exit_status command_cost(struct options *options)
{
    SCOPED(source) source = {.wants_usage = true, .wants_prices = true};
    enum exit_status status;

    if (daemon_answers(options, "/api/v1/cost", &status))
        return status;
    status = source_open(&source, options);
    if (status == EXIT_DONE)
        status = cost_print(options, &source);
    if (status == EXIT_DONE)
        say_computed_here(options);
    return status;
}
