#include <errno.h>
#include <stdio.h>

#include "core/base/log.h"
#include "core/base/output.h"
#include "core/base/text.h"
#include "core/cli/commands.h"
#include "core/cli/simulation.h"
#include "core/sim/report/comparison.h"
#include "core/sim/report/report.h"

static void print_as_json(struct arena *arena, const struct simulation *simulation, bool narrate)
{
    const struct scenario *scenario = &simulation->scenario;
    cJSON *root = json_object(arena);

    json_put_text(arena, root, "scenario", scenario->name);
    json_put_time(arena, root, "start", scenario->start);
    json_put_number(arena, root, "seconds", scenario->duration);
    if (scenario->recorded_groups.count) {
        struct recorded_totals totals = sum_up_recorded(scenario, simulation->runs.items[0].outcome);
        json_put_figure(arena, root, "recorded.cost", totals.cost);
        json_put_figure(arena, root, "recorded.nodeHours", totals.node_hours);
    }
    vec_each (run, &simulation->runs) {
        cJSON *entry = json_add_object(arena, root, "runs");
        string_list unmet = find_unmet(arena, scenario, run->outcome);

        json_put(arena, entry, "policies", json_from_texts(arena, &run->policies));
        json_put_text(arena, entry, "flags", run->flags);
        outcome_to_json(arena, entry, run->outcome);
        json_put(arena, entry, "unmet", json_from_texts(arena, &unmet));
        if (narrate)
            json_put(arena, entry, "decisions", journal_to_json(arena, run->outcome));
    }
    print_json(root);
}

static void print_as_table(struct arena *arena, const struct simulation *simulation, bool narrate)
{
    const struct scenario *scenario = &simulation->scenario;
    text_rows rows = compare_runs(arena, simulation->runs.items, simulation->runs.count);
    struct table table = {.arena = arena};
    string_list expectations = {0};

    vec_add(arena, &expectations, "Expectations");
    vec_each (run, &simulation->runs) {
        int unmet = find_unmet(arena, scenario, run->outcome).count;

        vec_add(arena, &expectations,
                unmet ? arena_printf(arena, "%d of %d unmet", unmet, scenario->expected.count) : "met");
        if (!narrate)
            continue;
        print_line("With %s", run->title);
        print_journal(arena, run->outcome);
        putchar('\n');
    }
    if (scenario->expected.count)
        vec_add(arena, &rows, expectations);
    vec_each (row, &rows) {
        vec_add(arena, row, NULL);
        table_add_row(&table, row->items);
    }
    print_line("%s", describe_scenario(arena, scenario));
    putchar('\n');
    table_print(&table, "  ");
    if (scenario->recorded_groups.count)
        printf("\n%s\n", describe_recorded(arena, scenario, simulation->runs.items[0].outcome));
}

static bool write_report(const char *path, const struct simulation *simulation)
{
    SCOPED(buffer) page = {0};
    FILE *file = fopen(path, "we");

    report_render(&page, &simulation->scenario, simulation->runs.items, simulation->runs.count);
    bool written = file && fwrite(page.bytes, 1, page.length, file) == page.length;
    if ((file && fclose(file) != 0) || !written) {
        log_error("--report: cannot write %s: %s", path, strerror(errno));
        written = false;
    }
    return written;
}

/* Reports policy errors and unmet expectations. Expectations apply only to the first run, not to --against runs. */
static enum exit_status check_results(struct options *options, const struct simulation *simulation)
{
    string_list unmet = find_unmet(&options->arena, &simulation->scenario, simulation->runs.items[0].outcome);
    bool policy_failed = false;

    fflush(stdout);
    vec_each (run, &simulation->runs)
        vec_each (error, &run->outcome->policy_errors) {
            log_warning("%s failed: %s", hook_names[error->hook], error->message);
            policy_failed = true;
        }
    vec_each (sentence, &unmet)
        log_error("%s", *sentence);
    return unmet.count || (policy_failed && options->strict) ? EXIT_FAILED : EXIT_DONE;
}

enum exit_status command_simulate(struct options *options)
{
    SCOPED(simulation) simulation = {0};
    struct scenario_input input = {0};

    for (int i = 1; i < options->words.count; i++)
        vec_add(&options->arena, &input.paths, options->words.items[i]);
    vec_each (path, &options->files)
        vec_add(&options->arena, &input.paths, *path);
    if (!input.paths.count)
        return fail_saying(EXIT_USAGE, "simulate needs a scenario or a recording; see `autoscaler help simulate`");
    /* Otherwise the mistake `--report scenario.yaml` would overwrite the scenario. */
    if (*options->report && !text_is_any(strrchr(options->report, '.'), ".html", ".htm"))
        return fail_saying(EXIT_USAGE, "--report: \"%s\" must be the name of an .html file to write", options->report);
    enum exit_status status = simulation_run(&simulation, options, input);
    if (status == EXIT_DONE) {
        (options_want_json(options) ? print_as_json : print_as_table)(&options->arena, &simulation, options->narrate);
        status = check_results(options, &simulation);
        if (*options->report && !write_report(options->report, &simulation))
            status = EXIT_FAILED;
    }
    return status;
}
