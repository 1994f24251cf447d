#include "core/cli/plan_table.h"

#include <stdio.h>

#include "core/base/map.h"
#include "core/base/output.h"
#include "core/base/text.h"
#include "core/plan/plan_capacity.h"
#include "core/plan/plan_rotation.h"
#include "core/plan/wording.h"

enum { MOST_WORKLOADS = 3, MOST_NODES_A_REASON = 10 };

const char *const change_action_words[] = {
    [CHANGE_HELD] = "hold", [CHANGE_RESIZE] = "resize", [CHANGE_EVICT] = "evict"};

static void print_group_settings(struct arena *arena, const struct plan *plan)
{
    struct table table = table_new(arena, "GROUP", "SETTING", "SET BY");

    vec_each (setting, &plan->group_settings)
        table_add(&table, setting->group, plan_setting_describe(arena, setting), setting->policy);
    table_print_section(&table, "Group settings");
}

static void print_scale_ups(struct arena *arena, const struct plan *plan)
{
    struct table table = table_new(arena, "GROUP", "NODES", "FOR", "CHOSEN BY");

    vec_each (scale_up, &plan->scale_ups)
        table_add(&table, scale_up->group, arena_printf(arena, "%d -> %d", scale_up->from, scale_up->to),
                  scale_up->pods.count ? describe_pods(arena, &scale_up->pods, MOST_WORKLOADS) : "-",
                  describe_choice(arena, plan, scale_up));
    table_print_section(&table, "Scale up");
}

static void print_scale_downs(struct arena *arena, const struct plan *plan)
{
    struct table table = table_new(arena, "NODE", "GROUP", "REQUESTED", "EVICTS");

    vec_each (node, &plan->nodes)
        if (node->fate == FATE_REMOVE && !node->swap)
            table_add(&table, node->name, node->group, describe_utilization(arena, node->utilization),
                      node->evictions.count ? describe_evictions(arena, node, MOST_WORKLOADS) : "nothing");
    table_print_section(&table, "Scale down");
}

static void print_rotation(struct arena *arena, const struct plan *plan)
{
    struct table table = table_new(arena, "NODE", "GROUP", "REASON", "STEP", "DETAIL");
    struct table stops = table_new(arena, "GROUP", "DETAIL");

    vec_each (node, &plan->nodes)
        if (node->swap && node->swap->reason)
            table_add(&table, node->name, node->group, node->swap->reason, swap_step_names[node->swap->step],
                      node->detail);
        else if (node->due.reason && node->unreplaced.reason)
            table_add(&table, node->name, node->group, node->due.reason, "held", node->unreplaced.detail);
    table_print_section(&table, "Rotate");
    vec_each (group, &plan->groups)
        if (group->rotation_stop.why)
            table_add(&stops, group->name, describe_rotation_stop(arena, &group->rotation_stop));
    table_print_section(&stops, "Stopped rotations");
}

void print_buffers(struct arena *arena, const struct plan_buffer *buffers, int count, const char *title)
{
    struct table table = table_new(arena, "BUFFER", "COPIES", "ASKS", "GETS", "DETAIL");

    for (int i = 0; i < count; i++) {
        const struct plan_buffer *buffer = &buffers[i];
        const struct buffer_source *source = &buffer->source;
        const char *detail = buffer->limited_by ? arena_printf(arena, "limited by %s", buffer->limited_by) : "-";

        table_add(&table, buffer->key,
                  source->name ? arena_printf(arena, "%s %s", kinds[source->kind].name, source->name) : "-",
                  arena_printf(arena, "%d", buffer->asked), arena_printf(arena, "%d", buffer->replicas),
                  buffer->not_ready ? arena_printf(arena, "not ready: %s", buffer->not_ready) : detail);
    }
    table_print_section(&table, title);
}

void print_quotas(struct arena *arena, const struct plan_quota *quotas, int count, const char *title)
{
    struct table table = table_new(arena, "QUOTA", "RESOURCE", "USED", "COMING", "LIMIT");

    for (int i = 0; i < count; i++) {
        const struct plan_quota *quota = &quotas[i];

        if (quota->problem)
            table_add(&table, quota->name, "-", "-", "-", arena_printf(arena, "not valid: %s", quota->problem));
        vec_each (limit, &quota->limits)
            table_add(&table, quota->name, limit->resource, quota_amount_format(arena, limit->resource, limit->used),
                      quota_amount_format(arena, limit->resource, limit->coming),
                      quota_amount_format(arena, limit->resource, limit->limit));
    }
    table_print_section(&table, title);
}

static void print_savings(struct arena *arena, const struct plan *plan)
{
    struct table swaps = table_new(arena, "NODES", "WITH", "SAVES AN HOUR", "STEP");
    struct table headroom = table_new(arena, "NAME", "PODS", "READY", "COMING", "DETAIL");

    vec_each (swap, &plan->savings.swaps)
        if (!(*swap)->reason)
            table_add(&swaps, text_join(arena, &(*swap)->remove, ", "), describe_additions(arena, &(*swap)->add),
                      arena_printf(arena, "%g", (*swap)->saving), swap_step_names[(*swap)->step]);
    table_print_section(&swaps, "Replace");
    vec_each (entry, &plan->savings.headroom)
        table_add(&headroom, entry->name, arena_printf(arena, "%d", entry->wanted),
                  arena_printf(arena, "%d", entry->ready), arena_printf(arena, "%d", entry->upcoming),
                  entry->detail ? entry->detail : "-");
    table_print_section(&headroom, "Headroom");
    print_buffers(arena, plan->capacity.buffers.items, plan->capacity.buffers.count, "Capacity buffers");
    print_quotas(arena, plan->capacity.quotas.items, plan->capacity.quotas.count, "Capacity quotas");
}

/* Pods of one workload with the same reason. */
struct reason_row {
    pod_ref_list pods;
    const char *reason;
    string_list details; /* each once */
};

static void add_to_row(struct arena *arena, struct map *rows, struct pod_ref pod, const char *reason,
                       const char *detail)
{
    const char *key = arena_printf(arena, "%s\n%s", pod.workload ? pod.workload : pod.key, reason);
    struct reason_row *row = map_ensure(arena, rows, key, struct reason_row);

    row->reason = reason;
    vec_add(arena, &row->pods, pod);
    if (detail)
        string_list_add_once(arena, &row->details, detail);
}

static void print_rows(struct table *table, const char *title, struct map *rows)
{
    map_each_value (const struct reason_row, row, rows)
        table_add(table, describe_pods(table->arena, &row->pods, 1), row->reason,
                  describe_names(table->arena, &row->details, MOST_WORKLOADS));
    table_print_section(table, title);
}

static void print_pods(struct arena *arena, const struct plan *plan)
{
    struct table unhelped_table = table_new(arena, "PODS", "GROUPS BY REASON");
    struct table waiting_table = table_new(arena, "PODS", "REASON", "DETAIL");
    SCOPED(map) unhelped = {0}, waiting = {0};
    const struct group_reason *described = NULL;
    const char *description = NULL;

    vec_each (entry, &plan->unhelped) {
        if (!description || entry->reasons.items != described)
            description = describe_reasons(arena, &entry->reasons);
        described = entry->reasons.items;
        add_to_row(arena, &unhelped, entry->pod, description, NULL);
    }
    print_rows(&unhelped_table, "Pods that no group can help", &unhelped);

    vec_each (entry, &plan->waiting)
        add_to_row(arena, &waiting, entry->pod, entry->reason, entry->detail);
    print_rows(&waiting_table, "Pods that need no new node now", &waiting);
}

static void print_kept(struct arena *arena, const struct plan *plan)
{
    struct table table = table_new(arena, "NODE", "GROUP", "REASON", "DETAIL");
    string_list reasons = {0};

    vec_each (node, &plan->nodes)
        if (node->fate != FATE_REMOVE && !node->swap)
            string_list_add_once(arena, &reasons, node->reason);
    vec_sort(&reasons, compare_leading_strings);
    vec_each (reason, &reasons) {
        int count = 0;
        vec_each (node, &plan->nodes)
            if (node->fate != FATE_REMOVE && !node->swap && text_equal(node->reason, *reason) &&
                ++count <= MOST_NODES_A_REASON)
                table_add(&table, node->name, node->group ? node->group : "-", node->reason, node->detail);
        if (count > MOST_NODES_A_REASON)
            table_add(&table, arena_printf(arena, "(%d more)", count - MOST_NODES_A_REASON), "", *reason,
                      "-o json lists them all");
    }
    table_print_section(&table, "Nodes that stay");
}

static void print_workloads(struct arena *arena, const struct plan *plan)
{
    struct table table = table_new(arena, "AUTOSCALER", "TARGET", "REPLICAS", "REASON", "DETAIL");

    vec_each (workload, &plan->workloads) {
        const struct condition *condition = plan_workload_main_condition(workload);
        const char *replicas = arena_printf(arena, workload->cause ? "%d -> %d" : "%d", workload->from, workload->to);

        table_add(&table, workload->autoscaler, workload->target, workload->has_scale ? replicas : "-",
                  condition->reason, workload->cause ? workload->cause : condition->message);
    }
    table_print_section(&table, "Replicas");
}

/* "evict 1, hold 2 (NotEnoughPdb)" */
static const char *describe_changes(struct arena *arena, const struct plan_sizing *sizing)
{
    int counts[CHANGE_EVICT + 1] = {0};
    const char *held_for = NULL;
    string_list parts = {0};

    vec_each (change, &sizing->pods) {
        counts[change->action]++;
        if (change->action == CHANGE_HELD && !held_for)
            held_for = change->reason;
    }
    for (int action = CHANGE_EVICT; action > CHANGE_HELD; action--)
        if (counts[action])
            vec_add(arena, &parts, arena_printf(arena, "%s %d", change_action_words[action], counts[action]));
    if (held_for)
        vec_add(arena, &parts, arena_printf(arena, "hold %d (%s)", counts[CHANGE_HELD], held_for));
    return parts.count ? text_join(arena, &parts, ", ") : "-";
}

static void print_sizings(struct arena *arena, const struct plan *plan)
{
    struct table table = table_new(arena, "AUTOSCALER", "MODE", "CONTAINER", "TARGET", "PODS");

    vec_each (sizing, &plan->sizings) {
        const char *mode = arena_printf(arena, sizing->ours ? "%s" : "%s (not ours)", update_mode_names[sizing->mode]);
        const struct condition *fault = &sizing->conditions[CONFIG_UNSUPPORTED];

        if (!sizing->containers.count)
            table_add(&table, sizing->autoscaler, mode, "-",
                      fault->reason ? fault->message : sizing->conditions[RECOMMENDATION_PROVIDED].message, "-");
        vec_each (each, &sizing->containers) {
            bool first = each == sizing->containers.items;
            table_add(&table, first ? sizing->autoscaler : "", first ? mode : "", each->container,
                      size_describe(arena, each->target), first ? describe_changes(arena, sizing) : "");
        }
    }
    table_print_section(&table, "Resources");
}

static void print_requests(struct arena *arena, const struct plan *plan)
{
    struct table table = table_new(arena, "REQUEST", "PODS", "STATE", "DETAIL");

    vec_each (request, &plan->requests)
        table_add(&table, request->key, arena_printf(arena, "%d", request->pods), request_state_names[request->state],
                  request->detail);
    table_print_section(&table, "ProvisioningRequests");
}

static void print_errors(struct arena *arena, const struct plan *plan)
{
    struct table table = table_new(arena, "HOOK", "MESSAGE");

    vec_each (error, &plan->policies.errors)
        table_add(&table, hook_names[error->hook], error->message);
    table_print_section(&table, "Policy errors");
}

void plan_print_table(struct arena *arena, const struct plan *plan)
{
    string_list policies = {0};
    int added = 0, removed = 0, replaced = 0;

    vec_each (scale_up, &plan->scale_ups)
        added += scale_up->to - scale_up->from;
    vec_each (node, &plan->nodes) {
        removed += node->fate == FATE_REMOVE && !node->swap;
        replaced += node->swap != NULL;
    }
    vec_each (policy, &plan->policies.policies)
        vec_add(arena, &policies, policy->name);
    print_line("Plan: add %d node%s, remove %d of %d%s. Policies: %s (version %s).", added, text_plural(added), removed,
               plan->nodes.count, replaced ? arena_printf(arena, ", replace %d", replaced) : "",
               text_join(arena, &policies, ", "), plan->policies.version);
    if (plan->halt)
        print_line("Nodes are left alone: %s.", plan->halt);
    vec_each (fleet, &plan->fleets)
        print_line("Fleet %s: %s.", fleet->name, describe_fleet(arena, fleet));
    if (!plan->groups.count && !plan->fleets.count)
        puts("There are no node groups: pass NodeGroup objects with -f, or a --cloud-provider for a live cluster.");
    print_workloads(arena, plan);
    print_sizings(arena, plan);
    print_group_settings(arena, plan);
    print_scale_ups(arena, plan);
    print_requests(arena, plan);
    print_scale_downs(arena, plan);
    print_rotation(arena, plan);
    print_savings(arena, plan);
    print_pods(arena, plan);
    print_kept(arena, plan);
    print_errors(arena, plan);
}
