#include "core/cluster/vpa/vpa.h"

#include <string.h>

#include "core/base/input.h"
#include "core/base/text.h"

enum { MAX_PARAMS_BYTES = 4 << 10, MAX_POLICIES_BYTES = 4 << 10 };
#define ANNOTATION_PARAMS "autoscaler.lua/params"
#define ANNOTATION_POLICIES "autoscaler.lua/policies"

const char *const update_mode_names[] = {"Off", "Initial", "Recreate", "Auto", "InPlaceOrRecreate", "InPlace", NULL};
const char *const vpa_condition_names[] = {
    "RecommendationProvided", "NoPodsMatched",         "ConfigUnsupported", "LowConfidence",
    "ResourceLeftAlone",      "RecommendationLimited", "UpdatesHeld"};

const struct recommendation *recommendation_find(const recommendation_list *list, const char *container)
{
    return vec_find_named(list, container);
}

bool recommendations_agree(const recommendation_list *left, const recommendation_list *right)
{
    vec_each (one, left) {
        const struct recommendation *other = recommendation_find(right, one->container);
        if (!other || !size_equal(one->target, other->target))
            return false;
    }
    return left->count == right->count;
}

static void read_resource_names(struct reader *reader, const cJSON *object, const char *path, bool named[SIZED_COUNT])
{
    json_each (name, read_array(reader, object, path))
        named[read_choice(reader, name, "", sized_resource_names, SIZED_CPU)] = true;
}

/* 0 if the field is absent. */
static int32_t read_positive(struct reader *reader, const cJSON *object, const char *path)
{
    int32_t value = read_count(reader, object, path, 0);

    if (!value && json_at(object, path))
        reader_fail(reader, object, path, "must be at least 1");
    return value;
}

static struct boost_rule read_boost(struct reader *reader, const cJSON *owner)
{
    static const char *const types[] = {"Factor", "Quantity", NULL};
    const cJSON *boost = read_object(reader, owner, "startupBoost");
    const cJSON *cpu = boost ? read_object(reader, boost, "cpu") : NULL;
    struct boost_rule rule = {.stated = boost != NULL, .factor = 1};

    if (!cpu)
        return rule;
    int type = read_choice(reader, cpu, "type", types, 0);
    const char *field = type ? "quantity" : "factor";

    if (!json_at(cpu, field))
        reader_fail(reader, cpu, field, "is required for the type %s", types[type]);
    else if (type)
        rule.millicores = read_quantity(reader, cpu, field, QUANTITY_THOUSANDTHS, 0);
    else
        rule.factor = read_positive(reader, cpu, field);
    rule.seconds = read_count(reader, cpu, "durationSeconds", 0);
    return rule;
}

static struct memory_settings read_memory_settings(struct reader *reader, const cJSON *entry)
{
    int32_t seconds = read_positive(reader, entry, "memoryAggregationIntervalSeconds");
    int32_t count = read_positive(reader, entry, "memoryAggregationIntervalCount");
    struct memory_settings memory = {
        (double)read_quantity(reader, entry, "oomBumpUpRatio", QUANTITY_THOUSANDTHS, -1) / 1000,
        (double)read_quantity(reader, entry, "oomMinBumpUp", QUANTITY_THOUSANDTHS, -1) / 1000, seconds ? seconds : -1,
        count ? count : -1};

    if (memory.oom_bump_ratio >= 0 && memory.oom_bump_ratio < 1)
        reader_fail(reader, entry, "oomBumpUpRatio", "must be at least 1");
    return memory;
}

static struct container_policy read_container_policy(struct reader *reader, const cJSON *entry)
{
    static const char *const modes[] = {"Auto", "Off", NULL};
    static const char *const values[] = {"RequestsAndLimits", "RequestsOnly", NULL};
    struct container_policy policy = {.container = read_required_name(reader, entry, "containerName"),
                                      .requests_only = read_choice(reader, entry, "controlledValues", values, 0),
                                      .least = size_read(reader, entry, "minAllowed"),
                                      .most = size_read(reader, entry, "maxAllowed"),
                                      .boost = read_boost(reader, entry),
                                      .memory = read_memory_settings(reader, entry)};
    bool off = read_choice(reader, entry, "mode", modes, 0);

    read_resource_names(reader, entry, "controlledResources", policy.controls);
    sized_each (resource) {
        policy.controls[resource] = !off && (policy.controls[resource] || !json_at(entry, "controlledResources"));
        if (policy.most.of[resource] != UNSTATED && policy.most.of[resource] < policy.least.of[resource])
            reader_fail(reader, entry, "maxAllowed", "its %s is below that of minAllowed",
                        sized_resource_names[resource]);
    }
    return policy;
}

static void read_update_policy(struct reader *reader, const cJSON *policy, struct vpa *vpa)
{
    static const char *const changes[] = {"TargetLowerThanRequests", "TargetHigherThanRequests", NULL};

    vpa->mode = read_choice(reader, policy, "updateMode", update_mode_names, MODE_RECREATE);
    vpa->min_replicas = read_count(reader, policy, "minReplicas", 0);
    vpa->evict_after_oom_seconds = read_positive(reader, policy, "evictAfterOOMSeconds");
    json_each (entry, read_objects(reader, policy, "evictionRequirements")) {
        struct eviction_requirement requirement = {.growth =
                                                       read_choice(reader, entry, "changeRequirement", changes, 1)};
        read_resource_names(reader, entry, "resources", requirement.resources);
        bool repeated = false;
        vec_each (known, &vpa->eviction_requirements)
            repeated |= memcmp(known, &requirement, sizeof requirement) == 0;
        if (!repeated)
            vec_add(reader->arena, &vpa->eviction_requirements, requirement);
    }
}

/* Of several entries for one container the first stands, and of several for "*" the last. */
static void read_container_policies(struct reader *reader, const cJSON *spec, struct vpa *vpa)
{
    struct container_policy wildcard = {0};
    SCOPED(map) seen = {0};

    json_each (entry, read_objects(reader, spec, "resourcePolicy.containerPolicies")) {
        struct container_policy policy = read_container_policy(reader, entry);

        if (text_equal(policy.container, "*"))
            wildcard = policy;
        else if (!map_put(&seen, policy.container, entry))
            vec_add(reader->arena, &vpa->container_policies, policy);
    }
    if (wildcard.container)
        vec_add(reader->arena, &vpa->container_policies, wildcard);
    vec_sort(&vpa->container_policies, compare_leading_strings);
}

static void read_annotations(struct reader *reader, const cJSON *annotations, struct vpa *vpa)
{
    const char *params = cJSON_GetStringValue(json_member(annotations, ANNOTATION_PARAMS));
    const char *policies = cJSON_GetStringValue(json_member(annotations, ANNOTATION_POLICIES));
    SCOPED(arena) scratch = {0};
    struct error err = {"expected a mapping of at most 4 KiB"};

    /* The list is searched for every container and policy, so its length is limited. */
    if (policies && strlen(policies) > MAX_POLICIES_BYTES) {
        reader_fail(reader, annotations, "", ANNOTATION_POLICIES ": is longer than 4 KiB");
        policies = NULL;
    }
    string_list names = text_split(&scratch, policies ? policies : "", ',');
    vec_each (each, &names) {
        const char *name = text_trim(&scratch, *each);
        vec_add(reader->arena, &vpa->policies,
                arena_printf(reader->arena, "%s%s", name, text_ends_with(name, ".lua") ? "" : ".lua"));
    }
    if (params) {
        const cJSON *value = strlen(params) <= MAX_PARAMS_BYTES ? input_parse(&scratch, params, &err) : NULL;
        const char *text = cJSON_IsObject(value) ? json_to_text(&scratch, value) : NULL;

        if (text && strlen(text) <= (size_t)2 * MAX_PARAMS_BYTES)
            vpa->params = arena_strdup(reader->arena, text);
        else
            reader_fail(reader, annotations, "", ANNOTATION_PARAMS ": %s", err.message);
    }
}

/* This has its own reader, since a status that does not parse is soon replaced and must not make the spec invalid. */
static void read_status(struct arena *arena, const cJSON *status, struct vpa *vpa)
{
    struct reader reader = {.arena = arena, .root = status};
    const cJSON *entries = read_objects(&reader, status, "recommendation.containerRecommendations");

    vpa->recommendations.items = arena_array(arena, struct recommendation, cJSON_GetArraySize(entries));
    json_each (entry, entries)
        vpa->recommendations.items[vpa->recommendations.count++] =
            (struct recommendation){read_name(&reader, entry, "containerName", ""), size_read(&reader, entry, "target"),
                                    size_read(&reader, entry, "lowerBound"), size_read(&reader, entry, "upperBound"),
                                    .uncapped = size_read(&reader, entry, "uncappedTarget")};
    if (reader.failed)
        vpa->recommendations.count = 0;
    vec_sort(&vpa->recommendations, compare_leading_strings);
    json_each (entry, read_objects(&reader, status, "conditions")) {
        vpa->condition_count++;
        for (enum vpa_condition_type type = 0; type < VPA_CONDITION_COUNT; type++)
            if (text_equal(json_text(entry, "type"), vpa_condition_names[type]))
                vpa->conditions[type] = (struct condition){read_name(&reader, entry, "reason", ""),
                                                           read_name(&reader, entry, "message", ""),
                                                           read_timestamp(&reader, entry, "lastTransitionTime"),
                                                           text_equal(json_text(entry, "status"), "True")};
    }
    vec_each (recommendation, &vpa->recommendations)
        recommendation->cut = vpa->conditions[RECOMMENDATION_LIMITED].holds;
}

void vpa_decode(struct reader *reader, const cJSON *json, void *into)
{
    const cJSON *spec = read_object(reader, json, "spec");
    struct vpa *vpa = into;
    SCOPED(buffer) text = {0};

    vpa->created = read_timestamp(reader, json, "metadata.creationTimestamp");
    vpa->target = (struct vpa_target){vpa->object.namespace, read_required_name(reader, spec, "targetRef.kind"),
                                      read_required_name(reader, spec, "targetRef.name")};
    json_each (recommender, read_objects(reader, spec, "recommenders"))
        vpa->names_us |= text_equal(json_text(recommender, "name"), OUR_RECOMMENDER);
    read_update_policy(reader, read_object(reader, spec, "updatePolicy"), vpa);
    read_container_policies(reader, spec, vpa);
    vpa->boost = read_boost(reader, spec);
    vpa->has_boost = vpa->boost.stated;
    vec_each (policy, &vpa->container_policies)
        vpa->has_boost |= policy->boost.stated;
    read_annotations(reader, json_at(json, "metadata.annotations"), vpa);
    read_status(reader->arena, json_at(json, "status"), vpa);

    buffer_printf(&text, "%s %s ", vpa->object.uid, vpa->params ? vpa->params : "");
    if (spec)
        json_print(&text, spec);
    vpa->spec_hash = hash_bytes(text.bytes, text.length);
}

const struct container_policy *vpa_container_policy(const struct vpa *vpa, const char *container)
{
    static const struct container_policy open = {
        "*", {true, true}, false, {{UNSTATED, UNSTATED}}, {{UNSTATED, UNSTATED}}, .memory = {-1, -1, -1, -1}};
    const struct container_policy *policy = vec_find_named(&vpa->container_policies, container);

    if (!policy)
        policy = vec_find_named(&vpa->container_policies, open.container);
    return policy ? policy : &open;
}

const struct boost_rule *vpa_boost_rule(const struct vpa *vpa, const char *container)
{
    const struct boost_rule *own = &vpa_container_policy(vpa, container)->boost;

    return own->stated ? own : &vpa->boost;
}

bool vpa_is_ours(const struct vpa *vpa, bool own_all)
{
    return own_all || vpa->names_us;
}

bool vpa_any_ours(const struct cluster *cluster, bool own_all, enum update_mode least)
{
    map_each_value (const struct vpa, vpa, &cluster->objects[KIND_VPA])
        if (vpa_is_ours(vpa, own_all) && vpa->mode >= least)
            return true;
    return false;
}

string_list vpa_namespaces(struct arena *arena, const struct cluster *cluster, bool own_all, enum update_mode least)
{
    string_list namespaces = {0};
    SCOPED(map) seen = {0};

    map_each (entry, &cluster->objects[KIND_VPA]) {
        const struct vpa *vpa = entry->value;

        if (vpa_is_ours(vpa, own_all) && vpa->mode >= least && !map_put(&seen, vpa->object.namespace, entry->value))
            vec_add(arena, &namespaces, vpa->object.namespace);
    }
    vec_sort(&namespaces, compare_leading_strings);
    return namespaces;
}
