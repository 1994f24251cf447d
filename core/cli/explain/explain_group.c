/* Why a node group has its size: what makes it grow, which pods it does not take, and why its nodes stay. */
#include <math.h>
#include <stdio.h>

#include "core/base/output.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cli/explain/explain.h"
#include "core/cluster/offerings.h"
#include "core/cluster/pause.h"
#include "core/plan/plan_json.h"
#include "core/plan/rotation_summary.h"
#include "core/plan/wording.h"

enum { MOST_NAMES = 4 };

struct group_account {
    const struct plan_group *group;
    const struct plan_scale_up *growth; /* or NULL */
    const char *obstacle;               /* why it cannot grow, or NULL */
    reason_names_list refused;          /* pods that no group takes, by this group's reason */
    reason_names_list kept;
    string_list removed;
};

static const char *find_obstacle(struct options *options, const struct source *source, const struct plan *plan,
                                 const struct plan_group *group)
{
    struct arena *arena = &options->arena;
    const char *pause =
        pause_find(&source->cluster, options->settings.namespace, PAUSE_SCALE_UP, group->name, plan->now);
    const struct node_group *spec = cluster_get(&source->cluster, KIND_NODE_GROUP, group->name);
    const struct group_history *past = source_group_history(source, group->name);

    if (plan->halt)
        return plan->halt;
    if (pause)
        return pause;
    if (spec->offering && spec->offering->closed)
        return spec->offering->closed;
    if (spec->object.problem || spec->cloud_problem)
        return spec->object.problem ? spec->object.problem : spec->cloud_problem;
    if (past && past->backoff_until > plan->now)
        return arena_printf(arena, "it is in backoff until %s, after a failed scale-up: %s: %s",
                            timestamp_format(arena, past->backoff_until, 0),
                            past->error_code ? past->error_code : "no code",
                            past->error_message ? past->error_message : "no message");
    if (!group->healthy)
        return "too few of its nodes are ready";
    return group->target >= group->max_size ? "it is at its maximum" : NULL;
}

static struct group_account gather(struct options *options, const struct source *source, const struct plan *plan,
                                   const struct plan_group *group)
{
    struct arena *arena = &options->arena;
    struct group_account account = {group, plan_find_scale_up(plan, group->name),
                                    .obstacle = find_obstacle(options, source, plan, group)};

    vec_each (unhelped, &plan->unhelped)
        vec_each (reason, &unhelped->reasons)
            if (text_equal(reason->group, group->name))
                reason_names_add(arena, &account.refused, reason->reason, unhelped->pod.key);
    vec_each (node, &plan->nodes) {
        if (!text_equal(node->group, group->name))
            continue;
        if (node->fate == FATE_REMOVE)
            vec_add(arena, &account.removed, node->name);
        else if (node->reason)
            reason_names_add(arena, &account.kept, node->reason, node->name);
    }
    return account;
}

static cJSON *names_to_json(struct arena *arena, const reason_names_list *list)
{
    cJSON *json = json_object(arena);

    vec_each (entry, list)
        json_set(arena, json, entry->reason, json_from_texts(arena, &entry->names));
    return json;
}

/* Whether `group` is the one that was asked about, or an offering of the Fleet that was. */
static bool is_covered(const struct plan *plan, const char *name, const char *group)
{
    return group && (vec_find_named(&plan->groups, name) ? text_equal(name, group) : pause_covers(name, group));
}

/* Adds `nodes` and `rotations`, from which `autoscaler rotate` works. */
static cJSON *with_members(struct arena *arena, cJSON *root, const struct cluster *cluster, const struct plan *plan,
                           const char *name)
{
    cJSON *nodes = json_ensure_object(arena, root, "nodes"), *list = json_ensure_array(arena, root, "rotations");
    rotation_summary_list rotations = summarize_rotations(arena, plan);

    vec_each (node, &plan->nodes) {
        if (!is_covered(plan, name, node->group))
            continue;
        cJSON *entry = json_set(arena, nodes, node->name, json_object(arena));
        json_put_text(arena, entry, "uid",
                      ((const struct node *)cluster_get(cluster, KIND_NODE, node->name))->object.uid);
        json_put_text(arena, entry, "nodeGroup", node->group);
        json_put_text(arena, entry, "due", node->due.reason);
        json_put_bool(arena, entry, "leaving",
                      text_equal(node->reason, "CurrentlyBeingDeleted") ||
                          (node->swap && node->swap->step == SWAP_DRAIN));
    }
    vec_each (rotation, &rotations)
        if (is_covered(plan, name, rotation->group))
            json_append(list, rotation_summary_to_json(arena, rotation));
    return root;
}

static void print_rotations(struct arena *arena, const struct plan *plan, const char *name)
{
    rotation_summary_list rotations = summarize_rotations(arena, plan);

    vec_each (rotation, &rotations)
        if (is_covered(plan, name, rotation->group))
            print_line("Rotation of %s: %s.", rotation->group, rotation->description);
}

static cJSON *account_to_json(struct arena *arena, const struct group_account *account)
{
    const struct plan_group *group = account->group;
    cJSON *root = json_object(arena);

    json_put_text(arena, root, "nodeGroup", group->name);
    json_put_number(arena, root, "size", group->target);
    json_put_number(arena, root, "minSize", group->min_size);
    json_put_number(arena, root, "maxSize", group->max_size);
    json_put_number(arena, root, "ready", group->counts.ready);
    if (!isnan(group->price))
        json_put_number(arena, root, "price", group->price);
    if (account->growth)
        json_put_number(arena, root, "growsTo", account->growth->to);
    json_put_text(arena, root, "cannotGrow", account->obstacle);
    json_put(arena, root, "refusedPods", names_to_json(arena, &account->refused));
    json_put(arena, root, "keptNodes", names_to_json(arena, &account->kept));
    json_put(arena, root, "removedNodes", json_from_texts(arena, &account->removed));
    return root;
}

static void print_names(struct arena *arena, const char *title, const reason_names_list *list)
{
    struct table table = {.arena = arena};

    vec_each (entry, list)
        table_add(&table, entry->reason, describe_names(arena, &entry->names, MOST_NAMES));
    if (list->count)
        printf("\n%s\n", title);
    table_print(&table, "  ");
}

static void print_account(struct arena *arena, const struct plan *plan, const struct group_account *account)
{
    const struct plan_group *group = account->group;
    const struct plan_scale_up *growth = account->growth;

    print_line("Group %s has a size of %d, between %d and %d, with %d node%s ready.", group->name, group->target,
               group->min_size, group->max_size, group->counts.ready, text_plural(group->counts.ready));
    if (!isnan(group->price))
        print_line("A node costs %.3f an hour.", group->price);
    if (growth)
        print_line("It grows to %d%s%s, by %s.", growth->to, growth->pods.count ? " for " : "",
                   describe_pods(arena, &growth->pods, MOST_NAMES), describe_choice(arena, plan, growth));
    else if (account->obstacle)
        print_line("It cannot grow: %s.", account->obstacle);
    else if (group->awaiting)
        puts("Nodes that were ordered are on their way.");
    print_rotations(arena, plan, group->name);
    if (account->removed.count)
        print_line("These nodes can go: %s.", describe_names(arena, &account->removed, MOST_NAMES));
    print_names(arena, "Pending pods that it does not take:", &account->refused);
    print_names(arena, "Why its nodes stay:", &account->kept);
}

static void explain_fleet(struct options *options, const struct cluster *cluster, const struct plan *plan,
                          const struct plan_fleet *fleet)
{
    struct arena *arena = &options->arena;
    const char *prefix = arena_printf(arena, "%s/", fleet->name);
    cJSON *json = plan_fleet_to_json(arena, fleet), *sizes = json_ensure_object(arena, json, "groups");
    struct table table = table_new(arena, "OFFERING", "SIZE", "PRICE");

    vec_each (group, &plan->groups) {
        const struct plan_scale_up *growth = plan_find_scale_up(plan, group->name);

        if (!text_starts_with(group->name, prefix))
            continue;
        json_set(arena, sizes, group->name, json_from_number(arena, group->target));
        table_add(&table, group->name,
                  growth ? arena_printf(arena, "%d -> %d", growth->from, growth->to)
                         : arena_printf(arena, "%d", group->target),
                  isnan(group->price) ? "unknown" : arena_printf(arena, "%.3f", group->price));
    }
    if (options_want_json(options)) {
        print_json(with_members(arena, json, cluster, plan, fleet->name));
        return;
    }
    print_line("Fleet %s: %s.", fleet->name, describe_fleet(arena, fleet));
    print_rotations(arena, plan, fleet->name);
    table_print_section(&table, "Offerings in use");
}

enum exit_status explain_group(struct options *options, const struct source *source, const char *name)
{
    struct arena *arena = &options->arena;
    SCOPED(single_decision) decision = {.explained_group = name};
    enum exit_status status = source_decide(source, options, options->settings.policies, &decision);
    const struct plan_group *group = status == EXIT_DONE ? vec_find_named(&decision.plan->groups, name) : NULL;
    const struct plan_fleet *fleet = status == EXIT_DONE ? vec_find_named(&decision.plan->fleets, name) : NULL;

    if (group) {
        struct group_account account = gather(options, source, decision.plan, group);

        if (options_want_json(options))
            print_json(with_members(arena, account_to_json(arena, &account), &source->cluster, decision.plan, name));
        else
            print_account(arena, decision.plan, &account);
    } else if (fleet) {
        explain_fleet(options, &source->cluster, decision.plan, fleet);
    } else if (status == EXIT_DONE) {
        status = explain_not_found(arena, &source->cluster, KIND_NODE_GROUP, name);
    }
    return status;
}
