#include "core/cli/doctor/settings.h"

#include <math.h>

#include "core/base/text.h"
#include "core/cli/cost/price_origin.h"
#include "core/cli/doctor/priorities.h"
#include "core/cluster/pricing.h"
#include "core/config/flag_table.h"

/* Reports the given flags that start with `prefix`, if another setting has switched them off. */
static void check_overruled(struct doctor *doctor, bool overruled, const char *prefix, const char *cause,
                            const char *by)
{
    string_list idle = {0};

    vec_each (name, &doctor->daemon->given)
        if (overruled && text_starts_with(*name, prefix) && !text_equal(*name, by))
            vec_add(doctor->arena, &idle, arena_printf(doctor->arena, "--%s", *name));
    if (idle.count)
        doctor_report(doctor, SEVERITY_WARNING, arena_printf(doctor->arena, "drop them, or change --%s", by),
                      "these flags have no effect %s --%s%s: %s", cause, by, text_equal(cause, "with") ? "=false" : "",
                      doctor_names(doctor, &idle));
}

static void check_flags(struct doctor *doctor)
{
    const struct settings *settings = &doctor->daemon->settings;
    string_list unused = {0};

    vec_each (flag, &flag_table)
        if (flag->name && flag->offset == NO_EFFECT && options_given(doctor->daemon, flag->name))
            vec_add(doctor->arena, &unused, arena_printf(doctor->arena, "--%s", flag->name));
    if (unused.count)
        doctor_report(doctor, SEVERITY_WARNING, "drop them; `autoscaler help flags` says why for each",
                      "these flags have no effect here: %s", text_join(doctor->arena, &unused, ", "));
    check_overruled(doctor, !settings->scale_down_enabled, "scale-down-", "with", "scale-down-enabled");
    check_overruled(doctor, !settings->leader_elect, "leader-elect-", "with", "leader-elect");
    check_overruled(doctor, !settings->balance_similar_node_groups, "balancing-", "without",
                    "balance-similar-node-groups");
    if (options_given(doctor->daemon, "max-empty-bulk-delete") &&
        settings->max_empty_bulk_delete != settings->max_scale_down_parallelism)
        doctor_report(doctor, SEVERITY_WARNING, "drop --max-empty-bulk-delete",
                      "--max-scale-down-parallelism wins over --max-empty-bulk-delete");
    if (settings->scale_down_enabled && settings->group_defaults.utilization_threshold == 0)
        doctor_report(doctor, SEVERITY_WARNING, "raise it to remove more nodes",
                      "--scale-down-utilization-threshold=0 keeps every node that runs a pod, as a node must be below "
                      "the threshold to be removed");
    if (settings->expendable_pods_priority_cutoff > 0)
        doctor_report(doctor, SEVERITY_PROBLEM, "set it to 0 or less",
                      "--expendable-pods-priority-cutoff=%d makes every pod without a priority class expendable: such "
                      "a pod neither "
                      "triggers a scale-up nor keeps its node",
                      settings->expendable_pods_priority_cutoff);
}

static void check_against_groups(struct doctor *doctor, const struct plan *plan)
{
    const struct settings *settings = &doctor->daemon->settings;
    string_list unpriced = {0};
    int64_t least = 0;

    vec_each (group, &plan->groups) {
        least += group->min_size;
        if (isnan(group->price))
            vec_add(doctor->arena, &unpriced, group->name);
    }
    if (settings->max_nodes_total && least >= settings->max_nodes_total)
        doctor_report(doctor, SEVERITY_WARNING, "raise --max-nodes-total",
                      "the groups' minimums use up all of --max-nodes-total=%d", settings->max_nodes_total);
    const char *needs_prices = string_list_has(&settings->expanders, "price")      ? "--expander=price"
                               : string_list_has(&settings->expanders, "cheapest") ? "--expander=cheapest"
                               : settings->replace_nodes                           ? "--replace-nodes"
                                                                                   : NULL;
    if (unpriced.count && needs_prices)
        doctor_report(doctor, SEVERITY_WARNING, "give each group a price, or pass --price-table",
                      "%s knows no price for %s", needs_prices, doctor_names(doctor, &unpriced));
}

/* If a daemon was asked, its own findings say this. */
static void check_fetched_prices(struct doctor *doctor)
{
    const struct price_table *table = cluster_get(&doctor->source.cluster, KIND_PRICE_TABLE, FETCHED_PRICE_TABLE);
    string_list origins = price_origin_lines(doctor->arena, &doctor->source);
    const char *check = doctor->check;

    if (!table || doctor->asked)
        return;
    doctor->check = "prices";
    vec_each (origin, &origins)
        doctor_pass(doctor, "%s", *origin);
    vec_each (problem, &table->fetch_problems)
        doctor_report(doctor, SEVERITY_WARNING, "fix the cause that is named, or give the prices with --price-table",
                      "%s", *problem);
    doctor->check = check;
}

void check_settings(struct doctor *doctor)
{
    check_fetched_prices(doctor);
    check_flags(doctor);
    if (doctor->decision.plan)
        check_against_groups(doctor, doctor->decision.plan);
    check_priorities(doctor);
    if (doctor->misplaced_on_objects.count)
        doctor_report(
            doctor, SEVERITY_WARNING,
            "safe-to-evict goes on pods, in spec.template.metadata.annotations; scale-down-disabled goes on nodes",
            "safe-to-evict or scale-down-disabled has no effect where it stands, on %s",
            doctor_names(doctor, &doctor->misplaced_on_objects));
    if (doctor->misplaced_as_labels.count)
        doctor_report(doctor, SEVERITY_WARNING, "make it an annotation",
                      "safe-to-evict or scale-down-disabled has no effect as a label, on %s",
                      doctor_names(doctor, &doctor->misplaced_as_labels));
    if (doctor->connection.kube && !doctor_knows_flags(doctor) && !doctor->asked)
        doctor_report(doctor, SEVERITY_SKIPPED, "ask the daemon, or pass its flags",
                      "the daemon's flags are not known");
    doctor_pass(doctor, "no flag or annotation is known to be ineffective or misplaced");
}
