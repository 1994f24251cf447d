#include <stdio.h>

#include "core/base/embedded.h"
#include "core/base/output.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cli/api/demo_server.h"
#include "core/cli/commands.h"
#include "core/cli/simulation.h"

#define DEMO_PATH "examples/demo.yaml"

static void print_setup(struct arena *arena, const struct simulation *simulation)
{
    object_list groups = cluster_list(arena, &simulation->scenario.cluster, KIND_NODE_GROUP);
    struct table table = {.arena = arena};
    string_list policies = {0};

    vec_each (policy, &simulation->runs.items[0].play.policies->policies)
        vec_add(arena, &policies, (*policy)->name);
    print_line("Policies: %s", text_join(arena, &policies, ", "));
    putchar('\n');
    table_add(&table, "GROUP", "CPU", "MEMORY", "PRICE/HOUR", "NODES");
    vec_each_value (const struct node_group, group, &groups)
        table_add(&table, group->object.name, quantity_format_thousandths(arena, group->template->capacity.cpu),
                  quantity_format_bytes(arena, group->template->capacity.memory),
                  arena_printf(arena, "%.3f%s", group->price, group->spot ? " (spot)" : ""),
                  arena_printf(arena, "%d to %d", group->min_size, group->max_size));
    table_print(&table, "  ");
    putchar('\n');
}

static void print_summary(struct arena *arena, const struct scenario *scenario, const struct outcome *outcome)
{
    struct table table = {.arena = arena};

    printf("\nSummary of %s\n", duration_format(arena, scenario->duration));
    table_add(&table, "Nodes",
              arena_printf(arena, "%d at the start, %d at the peak, %d at the end (%d added, %d removed)",
                           outcome->first_nodes, outcome->peak_nodes, outcome->final_nodes, outcome->nodes_added,
                           outcome->nodes_removed));
    table_add(&table, "Cost", arena_printf(arena, "%.2f, for %.1f node-hours", outcome->cost, outcome->node_hours));
    table_add(&table, "Wait for a node",
              arena_printf(arena, "median %s, longest %s; %d pod%s still waiting",
                           duration_format(arena, outcome->pending.p50), duration_format(arena, outcome->pending.max),
                           outcome->pending.at_end, text_plural(outcome->pending.at_end)));
    table_add(&table, "Evictions", arena_printf(arena, "%d", outcome->evictions));
    table_print(&table, "  ");
}

enum exit_status command_demo(struct options *options)
{
    SCOPED(simulation) simulation = {.describe = options->serve ? demo_describe : NULL};
    struct scenario_input input = {.text = embedded_find(DEMO_PATH)->text};

    vec_add(&options->arena, &input.paths, DEMO_PATH);
    enum exit_status status = simulation_run(&simulation, options, input);
    if (status == EXIT_DONE && options->serve) {
        status = demo_serve(&simulation, options->settings.api_address);
    } else if (status == EXIT_DONE) {
        puts("Playing the built-in demo in virtual time; no cluster is touched. To run on a cluster, pass "
             "--cloud-provider.");
        print_setup(&options->arena, &simulation);
        print_journal(&options->arena, simulation.runs.items[0].outcome);
        print_summary(&options->arena, &simulation.scenario, simulation.runs.items[0].outcome);
    }
    return status;
}
