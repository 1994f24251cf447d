#include "core/act/hpa/hpa_status.h"

#include <inttypes.h>

#include "core/base/text.h"

static cJSON *requirement_to_json(struct arena *arena, const struct requirement *requirement)
{
    static const char *const operators[] = {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};
    cJSON *expression = json_object(arena);

    json_put_text(arena, expression, "key", requirement->key);
    json_put_text(arena, expression, "operator", operators[requirement->op]);
    if (requirement->values.count)
        json_put(arena, expression, "values", json_from_texts(arena, &requirement->values));
    return expression;
}

static void put_selector(struct arena *arena, cJSON *source, const struct selector *selector)
{
    SCOPED(map) labels = {0};

    vec_each (requirement, &selector->requirements) {
        if (requirement->op != OPERATOR_IN || requirement->values.count != 1 || map_get(&labels, requirement->key)) {
            json_append(json_ensure_array(arena, source, "metric.selector.matchExpressions"),
                        requirement_to_json(arena, requirement));
            continue;
        }
        /* json_set would search all the labels so far for each one. */
        cJSON *value = json_from_text(arena, requirement->values.items[0]);
        value->string = arena_strdup(arena, requirement->key);
        map_put(&labels, requirement->key,
                json_append(json_ensure_object(arena, source, "metric.selector.matchLabels"), value));
    }
}

static void put_identity(struct arena *arena, cJSON *source, const struct hpa_metric *spec)
{
    bool of_adapter = spec->source >= SOURCE_PODS && spec->source <= SOURCE_EXTERNAL;

    json_put_text(arena, source, of_adapter ? "metric.name" : "name", spec->name);
    json_put_text(arena, source, "container", spec->container);
    if (spec->source == SOURCE_OBJECT) {
        json_put_text(arena, source, "describedObject.apiVersion", spec->described.api_version);
        json_put_text(arena, source, "describedObject.kind", spec->described.kind);
        json_put_text(arena, source, "describedObject.name", spec->described.name);
    }
    put_selector(arena, source, &spec->series);
}

static cJSON *metric_status(struct arena *arena, const struct hpa_metric *spec, const struct plan_metric *metric)
{
    cJSON *entry = json_object(arena);

    json_put_text(arena, entry, "type", metric->problem ? "" : metric_source_names[spec->source]);
    if (metric->problem)
        return entry;
    cJSON *source = json_ensure_object(arena, entry, metric_source_fields[spec->source]);
    put_identity(arena, source, spec);
    json_put_text(arena, source, spec->target_type == TARGET_VALUE ? "current.value" : "current.averageValue",
                  quantity_format_thousandths(arena, metric->average));
    if (spec->target_type == TARGET_UTILIZATION)
        json_put_number(arena, source, "current.averageUtilization", (double)metric->current);
    return entry;
}

static const char *format_level(struct arena *arena, const struct hpa_metric *spec, int64_t amount)
{
    return spec->target_type == TARGET_UTILIZATION ? arena_printf(arena, "%" PRId64 "%%", amount)
                                                   : metric_format_amount(arena, spec, amount);
}

/* A custom resource's column can only show a field, so the one that kubectl would work out is written here. */
static const char *summarize_targets(struct arena *arena, const struct hpa *hpa,
                                     const struct plan_workload *plan_workload)
{
    string_list parts = {0};

    for (int i = 0; i < hpa->metrics.count; i++) {
        const struct hpa_metric *spec = &hpa->metrics.items[i];
        const struct plan_metric *metric = i < plan_workload->metrics.count ? &plan_workload->metrics.items[i] : NULL;

        vec_add(arena, &parts,
                arena_printf(arena, "%s: %s/%s", spec->name,
                             metric && !metric->problem ? format_level(arena, spec, metric->current) : "<unknown>",
                             format_level(arena, spec, spec->target)));
    }
    return text_join(arena, &parts, ", ");
}

static void put_conditions(struct arena *arena, cJSON *status, const struct hpa *hpa,
                           const struct plan_workload *plan_workload, double now)
{
    for (enum condition_type type = 0; type < CONDITION_COUNT; type++) {
        const struct condition *old = &hpa->conditions[type];
        const struct condition *present =
            plan_workload->conditions[type].reason ? &plan_workload->conditions[type] : old;

        if (!present->reason || (type == FALLING_BACK && !hpa->fallback_replicas))
            continue;
        bool unchanged = old->reason && old->holds == present->holds && old->since != 0;
        cJSON *entry = json_append(json_ensure_array(arena, status, "conditions"),
                                   condition_to_json(arena, condition_type_names[type], present));
        json_put_time(arena, entry, "lastTransitionTime", unchanged ? old->since : now);
    }
}

cJSON *hpa_conditions_patch(struct arena *arena, const struct hpa *hpa, const struct plan_workload *plan_workload,
                            const char *history, double now)
{
    cJSON *patch = json_object(arena), *status = json_ensure_object(arena, patch, "status");

    /* A uid cannot change, so the patch fails on another object of the same name. */
    json_put_text(arena, patch, "metadata.uid", hpa->object.uid);
    put_conditions(arena, status, hpa, plan_workload, now);
    if (!history && hpa->stored_history)
        history = stored_history_format(arena, hpa->stored_history);
    if (history)
        json_append(json_ensure_array(arena, status, "conditions"),
                    condition_to_json(arena, HISTORY_CONDITION, &(struct condition){"Stored", history, .holds = true}));
    return patch;
}

cJSON *hpa_status_patch(struct arena *arena, const struct hpa *hpa, const struct plan_workload *plan_workload,
                        const char *history, double last_scale_time, double now)
{
    cJSON *patch = hpa_conditions_patch(arena, hpa, plan_workload, history, now), *status = json_at(patch, "status");

    if (hpa->generation > 0)
        json_put_number(arena, status, "observedGeneration", hpa->generation);
    if (last_scale_time != 0)
        json_put_time(arena, status, "lastScaleTime", last_scale_time);
    if (plan_workload->has_scale) {
        json_put_number(arena, status, "currentReplicas", plan_workload->from);
        json_put_number(arena, status, "desiredReplicas", plan_workload->to);
    }
    cJSON *metrics = json_ensure_array(arena, status, "currentMetrics");
    for (int i = 0; i < plan_workload->metrics.count; i++)
        json_append(metrics, metric_status(arena, &hpa->metrics.items[i], &plan_workload->metrics.items[i]));
    if (hpa->kind == KIND_POD_AUTOSCALER) {
        json_put_text(arena, status, "reference", plan_workload->target);
        json_put_text(arena, status, "targets", summarize_targets(arena, hpa, plan_workload));
        json_put_text(arena, status, "reason", plan_workload_main_condition(plan_workload)->reason);
    }
    return patch;
}
