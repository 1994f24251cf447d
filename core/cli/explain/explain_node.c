/* Why a node stays, or where its pods would go. */
#include <math.h>
#include <stdio.h>

#include "core/base/output.h"
#include "core/base/text.h"
#include "core/cli/explain/explain.h"
#include "core/plan/wording.h"

static cJSON *node_to_json(struct arena *arena, const struct plan *plan, const struct plan_node *node)
{
    cJSON *root = json_object(arena);

    json_put_text(arena, root, "node", node->name);
    json_put_text(arena, root, "nodeGroup", node->group);
    json_put_number(arena, root, "utilization.cpu", node->utilization.cpu);
    json_put_number(arena, root, "utilization.memory", node->utilization.memory);
    if (!isnan(node->utilization.gpu))
        json_put_number(arena, root, "utilization.gpu", node->utilization.gpu);
    if (node->drift != DRIFT_UNKNOWN)
        json_put_bool(arena, root, "drifted", node->drift == DRIFT_DRIFTED);
    json_put_bool(arena, root, "removable", node->fate == FATE_REMOVE);
    json_put_text(arena, root, "reason", node->reason);
    json_put_text(arena, root, "detail", node->detail);
    json_put_text(arena, root, "policy", node->policy);
    json_put_text(arena, root, "remedy", explain_remedy(node->reason));
    cJSON *obstacles = json_ensure_array(arena, root, "obstacles");
    for (int i = 0; node->obstacles && i < node->obstacles->count; i++) {
        const struct node_obstacle *obstacle = &node->obstacles->items[i];
        cJSON *entry = json_append(obstacles, json_object(arena));

        json_put_text(arena, entry, "reason", obstacle->reason);
        json_put_text(arena, entry, "detail", obstacle->detail);
        json_put_text(arena, entry, "policy", obstacle->policy);
        json_put_text(arena, entry, "remedy", explain_remedy(obstacle->reason));
    }
    json_put_text(arena, root, "due.reason", node->due.reason);
    json_put_text(arena, root, "due.detail", node->due.detail);
    json_put_text(arena, root, "due.policy", node->due.policy);
    json_put(arena, root, "replace", node->swap ? plan_swap_to_json(arena, node->swap) : NULL);
    json_put(arena, root, "notReplaced", swap_obstacle_to_json(arena, node->unreplaced));
    if (node->group)
        json_put(arena, root, "groupSettings", plan_settings_to_json(arena, &plan->group_settings, node->group));
    cJSON *moves = json_ensure_array(arena, root, "moves");
    vec_each (eviction, &node->evictions) {
        cJSON *move = json_append(moves, json_object(arena));
        json_put_text(arena, move, "pod", eviction->pod.key);
        json_put_text(arena, move, "to", eviction->destination);
    }
    return root;
}

/* The first obstacle has been printed already. A remedy follows the last of a run of obstacles with one reason. */
static void print_further_obstacles(struct arena *arena, const obstacle_list *obstacles)
{
    if (!obstacles || obstacles->count < 2)
        return;
    puts("\nIt would also stay because:");
    for (const struct node_obstacle *each = obstacles->items + 1; each <= vec_last(obstacles); each++) {
        const char *remedy = explain_remedy(each->reason);

        print_line("  - %s (%s%s)", each->detail, each->reason,
                   each->policy ? arena_printf(arena, ", from %s", each->policy) : "");
        if (remedy && (each == vec_last(obstacles) || !text_equal(each[1].reason, each->reason)))
            print_line("    -> %s", remedy);
    }
}

static const char *describe_cause(struct arena *arena, const char *detail, const char *reason, const char *policy)
{
    return arena_printf(arena, "%s (%s%s%s)", detail, reason, policy ? ", from " : "", policy ? policy : "");
}

static void add_replacement_facts(struct arena *arena, struct table *facts, const struct plan_node *node)
{
    struct swap_obstacle hold = node->unreplaced;
    const char *remedy = node->due.reason ? explain_rotation_remedy(hold.reason) : NULL;

    if (node->due.reason)
        table_add(facts, "Due:", describe_cause(arena, node->due.detail, node->due.reason, node->due.policy));
    if (hold.reason)
        table_add(facts, node->due.reason ? "Held up:" : "Not replaced:",
                  describe_cause(arena, hold.detail, hold.reason, hold.policy));
    if (remedy && !text_equal(hold.reason, node->reason))
        table_add(facts, "To replace it:", remedy);
}

static void print_node(struct arena *arena, const struct plan *plan, const struct plan_node *node)
{
    struct table facts = {.arena = arena};
    struct table moves = table_new(arena, "POD", "WOULD MOVE TO");

    if (node->swap && node->swap->reason)
        print_line("Node %s goes in a rotation: %s.", node->name, node->detail);
    else if (node->swap)
        print_line("Node %s can go in a swap: %s.", node->name, node->detail);
    else if (node->fate == FATE_REMOVE)
        print_line("Node %s can go%s.", node->name, node->evictions.count ? "" : ", and has no pod to evict");
    else if (node->due.reason && node->unreplaced.reason)
        print_line("Node %s is due, but stays for now: %s.", node->name, node->unreplaced.detail);
    else
        print_line("Node %s stays: %s.", node->name, node->detail);
    table_add(&facts, "Group:", node->group ? node->group : "none");
    vec_each (setting, &plan->group_settings)
        if (text_equal(setting->group, node->group))
            table_add(&facts, "Setting:",
                      arena_printf(arena, "%s, from %s", plan_setting_describe(arena, setting), setting->policy));
    table_add(&facts, "Ready:", node->ready ? "yes" : "no");
    if (node->drift != DRIFT_UNKNOWN)
        table_add(&facts,
                  "Drifted:", node->drift == DRIFT_DRIFTED ? "yes: its group would make it differently today" : "no");
    table_add(&facts, "Requested:", describe_utilization(arena, node->utilization));
    if (node->reason)
        table_add(&facts, "Reason:",
                  node->policy
                      ? arena_printf(arena, "%s, from %s@%s", node->reason, node->policy, plan->policies.version)
                      : node->reason);
    if (explain_remedy(node->reason))
        table_add(&facts, "To let it go:", explain_remedy(node->reason));
    add_replacement_facts(arena, &facts, node);
    putchar('\n');
    table_print(&facts, "  ");
    print_further_obstacles(arena, node->obstacles);

    vec_each (eviction, &node->evictions)
        table_add(&moves, eviction->pod.key,
                  eviction->destination ? eviction->destination : "no node needed: it is expendable");
    table_print_section(&moves, NULL);
}

enum exit_status explain_node(struct options *options, const struct source *source, const char *name)
{
    SCOPED(single_decision) decision = {.explained_node = name};

    if (!cluster_get(&source->cluster, KIND_NODE, name))
        return explain_gone(options, &source->cluster, KIND_NODE, name);
    enum exit_status status = source_decide(source, options, options->settings.policies, &decision);
    if (status == EXIT_DONE && options_want_json(options))
        print_json(node_to_json(&options->arena, decision.plan, plan_find_node(decision.plan, name)));
    else if (status == EXIT_DONE)
        print_node(&options->arena, decision.plan, plan_find_node(decision.plan, name));
    return status;
}
