#include "core/cli/simulation.h"

#include <stdio.h>
#include <unistd.h>

#include "core/base/log.h"
#include "core/base/output.h"
#include "core/base/text.h"
#include "core/source/prices.h"
#include "core/source/single_decision.h"

enum { MOST_RUNS = 6 };

/* Names a run by the policies that the user chose, or else by the first default policy. */
static string_list name_policies(struct arena *arena, const struct policy_set *set, const string_list *paths)
{
    string_list names = {0};

    vec_each_value (const struct policy_file, file, &set->policies) {
        const char *stem = arena_strndup(arena, file->name, strlen(file->name) - strlen(".lua"));

        if (!policy_is_default(file->name) || !text_equal(file->origin, "bundled") ||
            string_list_has(paths, file->name) || string_list_has(paths, stem))
            vec_add(arena, &names, file->name);
    }
    if (!names.count)
        vec_add(arena, &names, set->policies.items[0]->name);
    return names;
}

static enum exit_status add_run(struct simulation *simulation, const struct settings *settings, string_list paths,
                                const char *flags)
{
    struct arena *arena = &simulation->arena;
    struct policy_set *set;
    struct error err;
    enum exit_status status = gather_policies(&simulation->scenario.cluster, settings, paths, &set, &err);

    if (status != EXIT_DONE)
        return fail_with(status, &err);
    if (policy_set_asks(set, "grpc.lua"))
        log_warning("A simulation does not ask the gRPC expander, so the other expanders choose");
    struct sim_run run = {.policies = name_policies(arena, set, &paths),
                          .flags = flags,
                          .play = {.scenario = &simulation->scenario,
                                   .settings = settings,
                                   .policies = set,
                                   .describe = simulation->describe}};
    run.title = flags ? flags : text_join(arena, &run.policies, ", ");
    vec_add(arena, &simulation->runs, run);
    return EXIT_DONE;
}

static enum exit_status add_runs(struct simulation *simulation, const struct options *options)
{
    enum exit_status status = add_run(simulation, &options->settings, options->settings.policies, NULL);
    struct error err;

    for (int i = 0; status == EXIT_DONE && i < options->against.count; i++)
        status = add_run(simulation, &options->settings, (string_list){&options->against.items[i], 1, 1}, NULL);
    for (int i = 0; status == EXIT_DONE && i < options->against_flags.count; i++) {
        struct options *other = options_extend(&simulation->arena, options, options->against_flags.items[i], &err);

        if (!other)
            return fail_with(EXIT_USAGE, &err);
        options_adapt_to_simulation(other);
        status = add_run(simulation, &other->settings, other->settings.policies, options->against_flags.items[i]);
    }
    return status;
}

static void show_progress(double done)
{
    enum { WIDTH = 30 };
    int filled = (int)(done * WIDTH);

    fprintf(stderr, "\rSimulating [%.*s%*s] %3.0f%%", filled, "##############################", WIDTH - filled, "",
            100 * done);
}

enum exit_status simulation_run(struct simulation *simulation, struct options *options, struct scenario_input input)
{
    bool on_terminal = isatty(STDERR_FILENO);
    struct error err;

    if (1 + options->against.count + options->against_flags.count > MOST_RUNS)
        return fail_saying(EXIT_USAGE, "at most %d runs can be compared; drop an --against", MOST_RUNS);
    options_adapt_to_simulation(options);
    input.start = options_now(options, 0);
    input.settings = &options->settings;
    if (!scenario_read(&simulation->scenario, &input, &err) ||
        !prices_load(&simulation->scenario.cluster, &options->settings, &err))
        return fail_with(EXIT_USAGE, &err);
    enum exit_status status = require_policy_config_map(&simulation->scenario.cluster, options, true);
    if (status == EXIT_DONE)
        status = add_runs(simulation, options);
    if (status != EXIT_DONE)
        return status;
    bool played =
        sim_runs_play(simulation->runs.items, simulation->runs.count, on_terminal ? show_progress : NULL, &err);
    if (on_terminal)
        fputs("\r\033[K", stderr);
    return played ? EXIT_DONE : fail_with(EXIT_FAILED, &err);
}

void simulation_free(struct simulation *simulation)
{
    vec_each (run, &simulation->runs) {
        sim_run_free(run);
        policy_set_free((struct policy_set *)run->play.policies);
    }
    scenario_free(&simulation->scenario);
    arena_free(&simulation->arena);
}

void print_journal(struct arena *arena, const struct outcome *outcome)
{
    int width = outcome->journal.count ? (int)strlen(format_elapsed(arena, vec_last(&outcome->journal)->at)) : 0;

    vec_each (entry, &outcome->journal) {
        print_line("  %*s  %-10s  %s", width, format_elapsed(arena, entry->at), topic_names[entry->topic], entry->text);
        if (entry->reason)
            print_line("  %*s  %-10s  %s", width, "", "", entry->reason);
    }
    if (journal_omitted(outcome))
        print_line("  ... and %d more, as only the first of each topic are kept", journal_omitted(outcome));
}
