#include "core/plan/plan_workload.h"

cJSON *condition_to_json(struct arena *arena, const char *type, const struct condition *condition)
{
    cJSON *entry = json_object(arena);

    json_put_text(arena, entry, "type", type);
    json_put_text(arena, entry, "status", condition->holds ? "True" : "False");
    json_put_text(arena, entry, "reason", condition->reason);
    json_put_text(arena, entry, "message", condition->message);
    return entry;
}

struct plan_workload plan_workload_copy(struct arena *arena, const struct plan_workload *workload)
{
    struct plan_workload copy = *workload;

    copy.autoscaler = arena_strdup(arena, workload->autoscaler);
    copy.target = arena_strdup(arena, workload->target);
    copy.cause = arena_strdup(arena, workload->cause);
    copy.steps = (string_list){0};
    for (struct condition *condition = copy.conditions; condition < copy.conditions + CONDITION_COUNT; condition++) {
        condition->reason = arena_strdup(arena, condition->reason);
        condition->message = arena_strdup(arena, condition->message);
    }
    copy.metrics.items = arena_copy(arena, copy.metrics.items, sizeof *copy.metrics.items * (size_t)copy.metrics.count);
    vec_each (metric, &copy.metrics) {
        metric->label = arena_strdup(arena, metric->label);
        metric->problem = arena_strdup(arena, metric->problem);
        metric->reason = arena_strdup(arena, metric->reason);
    }
    return copy;
}

cJSON *plan_workload_to_json(struct arena *arena, const struct plan_workload *workload)
{
    cJSON *entry = json_object(arena);

    json_put_text(arena, entry, "autoscaler", workload->autoscaler);
    json_put_text(arena, entry, "kind", kinds[workload->kind].name);
    json_put_text(arena, entry, "target", workload->target);
    json_put_number(arena, entry, "from", workload->from);
    json_put_number(arena, entry, "to", workload->to);
    cJSON *conditions = json_ensure_array(arena, entry, "conditions");
    for (enum condition_type type = 0; type < CONDITION_COUNT; type++)
        if (workload->conditions[type].reason)
            json_append(conditions, condition_to_json(arena, condition_type_names[type], &workload->conditions[type]));
    return entry;
}

const struct condition *plan_workload_main_condition(const struct plan_workload *workload)
{
    const struct condition *conditions = workload->conditions;

    for (enum condition_type type = ABLE_TO_SCALE; type <= SCALING_ACTIVE; type++)
        if (conditions[type].reason && !conditions[type].holds)
            return &conditions[type];
    if (conditions[SCALING_LIMITED].holds)
        return &conditions[SCALING_LIMITED];
    return &conditions[conditions[SCALING_ACTIVE].reason ? SCALING_ACTIVE : ABLE_TO_SCALE];
}

void plan_workload_set_scaled_to_zero(struct plan_workload *workload, const struct hpa *hpa, bool holds)
{
    static const struct condition states[] = {
        {.reason = "NotScaledToZero", .message = "the autoscaler has not put the target at 0"},
        {.reason = "ScaledToZero", .message = "the autoscaler put the target at 0, and may wake it", .holds = true}};

    if (holds || !hpa->min_replicas || hpa->conditions[SCALED_TO_ZERO].reason)
        workload->conditions[SCALED_TO_ZERO] = states[holds];
}
