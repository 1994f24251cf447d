#include "core/cli/commands.h"
#include "core/cli/cost/ledger.h"
#include "core/cli/output.h"
#include "core/cli/verdict.h"

enum exit_status command_cost(struct options *options)
{
    struct source source = {.wants_usage = true};
    struct verdict verdict = {0};
    enum exit_status status = source_open(&source, options);

    if (status == EXIT_DONE)
        status = source_decide(&source, options, options->settings.policies, &verdict);
    if (status == EXIT_DONE) {
        struct ledger ledger = ledger_draw_up(&options->arena, &source.cluster, verdict.plan);

        if (options_want_json(options))
            print_json(ledger_to_json(&options->arena, &ledger));
        else
            ledger_print_table(&options->arena, &ledger, source.cluster.readings);
    }
    verdict_free(&verdict);
    source_close(&source);
    return status;
}
