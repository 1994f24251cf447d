#include "core/cluster/hpa/hpa.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "core/base/intern.h"
#include "core/base/text.h"
#include "core/cluster/hpa/hpa_decode.h"
#include "core/cluster/hpa/hpa_metrics.h"

#define V1_ANNOTATION "autoscaling.alpha.kubernetes.io/"

enum { MAX_WINDOW = 3600, MAX_PERIOD = 1800, MAX_POLICIES = 16, DEFAULT_CPU_PERCENT = 80 };
enum { MAX_PARAMS_BYTES = 8 * 1024, MAX_PARAMS_DEPTH = 16 };

const char *const condition_type_names[CONDITION_COUNT] = {"AbleToScale", "ScalingActive", "ScalingLimited",
                                                           "FallingBack", "ScaledToZero"};

static int32_t read_within(struct reader *reader, const cJSON *object, const char *path, int32_t least, int32_t most,
                           int32_t fallback)
{
    int32_t value = read_int(reader, object, path, fallback);

    if (json_at(object, path) && (value < least || value > most))
        reader_fail(reader, object, path, "%d is not from %d to %d", value, least, most);
    return value;
}

static int32_t read_required_within(struct reader *reader, const cJSON *object, const char *path, int32_t most)
{
    if (!json_at(object, path))
        reader_fail(reader, object, path, "is required");
    return read_within(reader, object, path, 1, most, 1);
}

static struct scaling_rules read_rules(struct reader *reader, struct hpa *hpa, const cJSON *rules, bool up)
{
    static const char *const selections[] = {"Max", "Min", "Disabled", NULL}, *const types[] = {"Pods", "Percent",
                                                                                                NULL};
    struct scaling_rules result = {
        .window = read_within(reader, rules, "stabilizationWindowSeconds", 0, MAX_WINDOW, up ? 0 : -1),
        .tolerance = (double)read_quantity(reader, rules, "tolerance", QUANTITY_THOUSANDTHS, -1) / 1000,
        .select = read_choice(reader, rules, "selectPolicy", selections, SELECT_MAX),
    };

    hpa_expect_keys(reader, hpa, rules, "stabilizationWindowSeconds", "selectPolicy", "policies", "tolerance");
    if (json_at(rules, "tolerance") && result.tolerance < 0)
        reader_fail(reader, rules, "tolerance", "is negative");
    json_each (policy, read_objects(reader, rules, "policies")) {
        struct scaling_limit limit = {.percent = read_choice(reader, policy, "type", types, 0)};

        hpa_expect_keys(reader, hpa, policy, "type", "value", "periodSeconds");
        if (!json_at(policy, "type"))
            reader_fail(reader, policy, "type", "is required");
        limit.value = read_required_within(reader, policy, "value", INT32_MAX);
        limit.period = read_required_within(reader, policy, "periodSeconds", MAX_PERIOD);
        vec_add(reader->arena, &result.limits, limit);
    }
    if (!result.limits.count) {
        static struct scaling_limit usual[] = {{.percent = true, .value = 100, .period = 15},
                                               {.value = 4, .period = 15}};
        result.limits.items = usual;
        result.limits.count = up ? 2 : 1;
    }
    return result;
}

static void read_behavior(struct reader *reader, struct hpa *hpa, const cJSON *behavior)
{
    hpa->has_behavior = behavior != NULL;
    hpa_expect_keys(reader, hpa, behavior, "scaleUp", "scaleDown");
    hpa->up = read_rules(reader, hpa, read_object(reader, behavior, "scaleUp"), true);
    hpa->down = read_rules(reader, hpa, read_object(reader, behavior, "scaleDown"), false);
}

static void lower_first_letters(cJSON *value)
{
    json_each (child, value) {
        if (child->string)
            *child->string = (char)tolower((unsigned char)*child->string);
        lower_first_letters(child);
    }
}

/* autoscaling/v1 has no fields for most metrics or for behavior, and keeps them as JSON in annotations. */
static void read_annotation(struct reader *reader, struct hpa *hpa, const cJSON *json, const char *key)
{
    const cJSON *annotation = json_member(json_at(json, "metadata.annotations"), key);
    struct reader inner = {.arena = reader->arena};
    SCOPED(arena) scratch = {0};

    if (!cJSON_IsString(annotation))
        return;
    cJSON *value = json_parse(&scratch, annotation->valuestring, strlen(annotation->valuestring), &inner.error);
    inner.root = value;
    lower_first_letters(value);
    if (value && text_ends_with(key, "metrics"))
        hpa_read_metrics(&inner, hpa, read_objects(&inner, value, ""), true);
    else if (value)
        read_behavior(&inner, hpa, read_object(&inner, value, ""));
    if (!value || inner.failed)
        reader_fail(reader, annotation, "", "%s", inner.error.message);
}

static void add_cpu_metric(struct reader *reader, struct hpa *hpa, int32_t percent)
{
    vec_add(reader->arena, &hpa->metrics,
            (struct hpa_metric){.source = SOURCE_RESOURCE, .target = percent, .name = intern_in(reader->arena, "cpu")});
}

static void read_all_metrics(struct reader *reader, struct hpa *hpa, const cJSON *json, const cJSON *spec)
{
    const char *version = json_text(json, "apiVersion");
    bool v1 = version && strcasecmp(version, "autoscaling/v1") == 0;
    bool flat = v1 || (version && strcasecmp(version, "autoscaling/v2beta1") == 0);
    SCOPED(buffer) text = {0};

    read_behavior(reader, hpa, read_object(reader, spec, "behavior"));
    if (v1 && json_at(spec, "metrics"))
        hpa_slip(reader, hpa, spec, "metrics", "autoscaling/v1 has no such field; it is read as in autoscaling/v2");
    if (flat && hpa->has_behavior)
        hpa_slip(reader, hpa, spec, "behavior", "this version has no such field; it is read as in autoscaling/v2");
    hpa_read_metrics(reader, hpa, read_objects(reader, spec, "metrics"), flat);
    if (v1)
        read_annotation(reader, hpa, json, V1_ANNOTATION "metrics");
    if (flat)
        read_annotation(reader, hpa, json, V1_ANNOTATION "behavior");
    if (json_at(spec, "targetCPUUtilizationPercentage")) {
        if (!v1)
            hpa_slip(reader, hpa, spec, "targetCPUUtilizationPercentage",
                     "only autoscaling/v1 has this field; here it is a Resource metric in spec.metrics");
        add_cpu_metric(reader, hpa, read_required_within(reader, spec, "targetCPUUtilizationPercentage", INT32_MAX));
    }
    if (!hpa->metrics.count)
        add_cpu_metric(reader, hpa, DEFAULT_CPU_PERCENT);
    json_print(&text, json_at(spec, "metrics"));
    hpa->metrics_hash = hash_bytes(buffer_text(&text), text.length);
    json_print(&text, spec);
    buffer_add_text(&text, hpa->object.uid);
    hpa->spec_hash = hash_bytes(text.bytes, text.length);
}

/* Writers that do not know the ScaledToZero condition leave other evidence: the autoscaler has changed the target's
 * size before, wanted 0 at its last sync, and did not consider itself switched off. */
static bool shows_scale_to_zero(const struct hpa *hpa, const cJSON *status)
{
    const struct condition *active = &hpa->conditions[SCALING_ACTIVE];

    if (hpa->conditions[SCALED_TO_ZERO].reason)
        return hpa->conditions[SCALED_TO_ZERO].holds;
    return !hpa->min_replicas && hpa->last_scale_time != 0 && json_number(status, "desiredReplicas", -1) == 0 &&
           !text_equal(active->reason, "ScalingDisabled") &&
           (active->holds || json_number(status, "currentReplicas", 0) == 0 ||
            text_equal(hpa->conditions[ABLE_TO_SCALE].reason, "SucceededRescale"));
}

/* A fault in the status is ignored, since it must not stop the write that would mend it. */
static void read_status(struct arena *arena, struct hpa *hpa, const cJSON *status)
{
    struct reader lenient = {.arena = arena, .root = status};
    const char *history = NULL;

    hpa->last_scale_time = read_timestamp(&lenient, status, "lastScaleTime");
    json_each (entry, read_objects(&lenient, status, "conditions")) {
        if (text_equal(json_text(entry, "type"), HISTORY_CONDITION))
            history = json_text(entry, "message");
        for (enum condition_type type = 0; type < CONDITION_COUNT; type++)
            if (text_equal(json_text(entry, "type"), condition_type_names[type]))
                hpa->conditions[type] = (struct condition){
                    .reason = read_name(&lenient, entry, "reason", ""),
                    .message = read_name(&lenient, entry, "message", ""),
                    .since = read_timestamp(&lenient, entry, "lastTransitionTime"),
                    .holds = text_equal(json_text(entry, "status"), "True"),
                };
    }
    struct stored_history *stored = stored_history_parse(arena, history);
    /* Idle times go by position in spec.metrics, which may have been edited since they were stored. */
    if (stored && json_number(status, "observedGeneration", 0) != hpa->generation)
        stored->idle_since.count = 0;
    hpa->stored_history = stored;
    hpa->scaled_to_zero = shows_scale_to_zero(hpa, status);
}

static void read_shared(struct reader *reader, const cJSON *json, const cJSON *spec, struct hpa *hpa)
{
    hpa->id = arena_printf(reader->arena, "%s %s", kinds[hpa->kind].name, hpa->object.key);
    hpa->generation = read_number(reader, json, "metadata.generation", 0);
    if (!spec)
        reader_fail(reader, json, "spec", "is required");
    hpa->target = hpa_read_reference(reader, hpa, spec, "scaleTargetRef");
    hpa->min_replicas = read_count(reader, spec, "minReplicas", 1);
    hpa->max_replicas = read_required_within(reader, spec, "maxReplicas", INT32_MAX);
    if (hpa->min_replicas > hpa->max_replicas)
        reader_fail(reader, spec, "minReplicas", "%d is above spec.maxReplicas (%d)", hpa->min_replicas,
                    hpa->max_replicas);
    read_all_metrics(reader, hpa, json, spec);
    if (!hpa->min_replicas && !hpa_can_wake(hpa) && !hpa->policies.count)
        reader_fail(reader, spec, "minReplicas", "0 needs a metric that is not measured on the pods, to wake them");
    read_status(reader->arena, hpa, json_at(json, "status"));
}

void hpa_decode(struct reader *reader, const cJSON *json, void *into)
{
    const cJSON *spec = read_object(reader, json, "spec");
    struct hpa *hpa = into;

    hpa->kind = KIND_HPA;
    hpa_expect_keys(reader, hpa, spec, "scaleTargetRef", "minReplicas", "maxReplicas", "metrics", "behavior",
                    "targetCPUUtilizationPercentage");
    read_shared(reader, json, spec, hpa);
}

static int depth_of(const cJSON *value)
{
    int depth = 0;

    json_each (child, value) {
        int below = depth_of(child);
        depth = MAX_OF(depth, 1 + below);
    }
    return depth;
}

static void read_policies(struct reader *reader, const cJSON *spec, struct hpa *hpa)
{
    const cJSON *params = read_object(reader, spec, "params");

    hpa->policies = read_names(reader, spec, "policies");
    if (hpa->policies.count > MAX_POLICIES)
        reader_fail(reader, spec, "policies", "has more than %d names", MAX_POLICIES);
    vec_each (name, &hpa->policies)
        if (!text_ends_with(*name, ".lua"))
            *name = arena_printf(reader->arena, "%s.lua", *name);
    hpa->params = params ? json_to_text(reader->arena, params) : NULL;
    if (hpa->params && strlen(hpa->params) > MAX_PARAMS_BYTES)
        reader_fail(reader, spec, "params", "is larger than %d KiB", MAX_PARAMS_BYTES >> 10);
    if (depth_of(params) > MAX_PARAMS_DEPTH)
        reader_fail(reader, spec, "params", "is nested more than %d deep", MAX_PARAMS_DEPTH);
}

void pod_autoscaler_decode(struct reader *reader, const cJSON *json, void *into)
{
    const cJSON *spec = read_object(reader, json, "spec"), *fallback = read_object(reader, spec, "fallback");
    struct hpa *hpa = into;

    hpa->kind = KIND_POD_AUTOSCALER;
    read_expect_keys(reader, json, "apiVersion", "kind", "metadata", "spec", "status");
    read_expect_keys(reader, spec, "scaleTargetRef", "minReplicas", "maxReplicas", "metrics", "behavior", "policies",
                     "params", "fallback");
    read_policies(reader, spec, hpa);
    read_shared(reader, json, spec, hpa);
    if (!fallback)
        return;
    read_expect_keys(reader, fallback, "replicas", "afterSeconds");
    hpa->fallback_replicas = read_required_within(reader, fallback, "replicas", INT32_MAX);
    hpa->fallback_after = read_count(reader, fallback, "afterSeconds", 60);
}

int compare_hpas(const void *left, const void *right)
{
    int order = compare_object_keys(left, right);
    return order ? order : COMPARE((*(const struct hpa *const *)left)->kind, (*(const struct hpa *const *)right)->kind);
}

hpa_list hpa_list_all(struct arena *arena, const struct cluster *cluster)
{
    hpa_list list = {0};

    for (enum kind kind = KIND_HPA; kind <= KIND_POD_AUTOSCALER; kind++)
        map_each (entry, &cluster->objects[kind])
            vec_add(arena, &list, entry->value);
    vec_sort(&list, compare_hpas);
    return list;
}

const char *hpa_key_in(const char *id)
{
    return strchr(id, ' ') + 1;
}

const char *metric_format_amount(struct arena *arena, const struct hpa_metric *metric, int64_t amount)
{
    if (metric->source <= SOURCE_CONTAINER_RESOURCE && text_equal(metric->name, "memory"))
        return quantity_format_bytes(arena, amount / 1000);
    return quantity_format_thousandths(arena, amount);
}

bool metric_is_per_pod(const struct hpa_metric *metric)
{
    return metric->source <= SOURCE_PODS;
}

bool hpa_can_wake(const struct hpa *hpa)
{
    return vec_any(metric, &hpa->metrics, !metric_is_per_pod(metric));
}
