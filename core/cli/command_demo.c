#include <stdio.h>

#include "core/base/embedded.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cli/commands.h"
#include "core/cli/connection.h"
#include "core/cli/source.h"
#include "core/cli/table.h"
#include "core/sim/play.h"

#define DEMO_PATH "examples/demo.yaml"

static void narrate(void *context, double at, const char *actor, const char *text)
{
    int seconds = (int)at;

    (void)context;
    if (*actor)
        print_line("  %d:%02d:%02d  %-10s  %s", seconds / 3600, seconds / 60 % 60, seconds % 60, actor, text);
    else
        print_line("  %7s  %-10s  %s", "", "", text);
}

static void print_cast(struct arena *arena, const struct play *play)
{
    object_list groups = cluster_list(arena, play->cluster, KIND_NODE_GROUP);
    struct table table = {.arena = arena};
    string_list policies = {0};

    vec_each (policy, &play->policies->policies)
        vec_add(arena, &policies, (*policy)->name);
    print_line("Policies: %s", text_join(arena, &policies, ", "));
    putchar('\n');
    table_add(&table, "GROUP", "CPU", "MEMORY", "PRICE/HOUR", "NODES");
    vec_each (each, &groups) {
        const struct node_group *group = *each;
        table_add(&table, group->object.name, quantity_format_thousandths(arena, group->template->capacity.cpu),
                  quantity_format_bytes(arena, group->template->capacity.memory),
                  arena_printf(arena, "%.3f%s", group->price, group->spot ? " (spot)" : ""),
                  arena_printf(arena, "%d to %d", group->min_size, group->max_size));
    }
    table_print(&table, "  ");
    putchar('\n');
}

static void print_summary(struct arena *arena, const struct scenario *scenario, const struct play_summary *summary)
{
    struct table table = {.arena = arena};

    printf("\nSummary of %s\n", duration_format(arena, scenario->duration));
    table_add(&table, "Nodes",
              arena_printf(arena, "%d at the start, %d at the peak, %d at the end (%d added, %d removed)",
                           summary->first_nodes, summary->peak_nodes, summary->last_nodes, summary->added,
                           summary->removed));
    table_add(&table, "Cost", arena_printf(arena, "%.2f, for %.1f node-hours", summary->cost, summary->node_hours));
    table_add(&table, "Wait for a node",
              arena_printf(arena, "median %s, longest %s; %d pod%s still waiting",
                           duration_format(arena, summary->median_wait), duration_format(arena, summary->longest_wait),
                           summary->still_pending, text_plural(summary->still_pending)));
    table_add(&table, "Evictions", arena_printf(arena, "%d", summary->evictions));
    table_print(&table, "  ");
}

/* A policy that does not load should be the only thing said. */
static enum exit_status check_policies_load(const struct options *options)
{
    struct source empty = {0};
    struct verdict verdict = {.quiet = true};
    enum exit_status status = source_decide(&empty, options, options->settings.policies, &verdict);

    verdict_free(&verdict);
    return status;
}

enum exit_status command_demo(struct options *options)
{
    struct cluster cluster = {0};
    struct scenario scenario = {0};
    struct policy_set *policies = NULL;
    struct play_summary summary;
    struct error err;
    enum exit_status status = check_policies_load(options);

    options->settings.gpu_labels = gpu_labels_of(&options->arena, NULL);
    if (status == EXIT_DONE)
        status = gather_policies(&cluster, &options->settings, options->settings.policies, &policies);
    if (status == EXIT_DONE && !scenario_read(&scenario, &cluster, DEMO_PATH, embedded_find(DEMO_PATH)->text, &err))
        status = fail_with(EXIT_FAILED, &err);
    if (status == EXIT_DONE) {
        struct play play = {&scenario, &cluster, &options->settings, policies, narrate, NULL};

        puts("Playing the built-in demo in virtual time; no cluster is touched. To run on a cluster, pass "
             "--cloud-provider.");
        print_cast(&options->arena, &play);
        if (play_scenario(&play, &summary, &err))
            print_summary(&options->arena, &scenario, &summary);
        else
            status = fail_with(EXIT_FAILED, &err);
    }
    policy_set_free(policies);
    scenario_free(&scenario);
    cluster_free(&cluster);
    return status;
}
