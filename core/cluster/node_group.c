#include "core/cluster/node_group.h"

#include "core/base/text.h"
#include "core/cluster/names.h"
#include "core/cluster/pricing.h"
#include "core/cluster/storage.h"

static double read_threshold(struct reader *reader, const cJSON *options, const char *key)
{
    double threshold = read_number(reader, options, key, -1);

    if (json_at(options, key) && (threshold < 0 || threshold > 1))
        reader_fail(reader, options, key, "%g is not between 0 and 1; write 50%% as 0.5", threshold);
    return threshold;
}

static double read_wait(struct reader *reader, const cJSON *options, const char *key)
{
    double seconds = read_duration(reader, options, key, -1);

    if (json_at(options, key) && seconds < 0)
        reader_fail(reader, options, key, "must be a duration that is not negative");
    return seconds;
}

static struct group_options read_options(struct reader *reader, const cJSON *options)
{
    const char *ignore = "ignoreDaemonSetsUtilization";

    read_expect_keys(reader, options, "scaleDownUtilizationThreshold", "scaleDownGpuUtilizationThreshold",
                     "scaleDownUnneededTime", "scaleDownUnreadyTime", "maxNodeProvisionTime", "maxNodeStartupTime",
                     ignore);
    return (struct group_options){
        .utilization_threshold = read_threshold(reader, options, "scaleDownUtilizationThreshold"),
        .gpu_utilization_threshold = read_threshold(reader, options, "scaleDownGpuUtilizationThreshold"),
        .unneeded_time = read_wait(reader, options, "scaleDownUnneededTime"),
        .unready_time = read_wait(reader, options, "scaleDownUnreadyTime"),
        .provision_time = read_wait(reader, options, "maxNodeProvisionTime"),
        .startup_time = read_wait(reader, options, "maxNodeStartupTime"),
        .ignore_daemonsets_utilization = json_at(options, ignore) ? read_bool(reader, options, ignore, false) : -1,
    };
}

static const char *read_copy(struct reader *reader, const cJSON *object, const char *path, const char *fallback)
{
    const char *text = read_borrowed(reader, object, path);
    return text_empty(text) ? fallback : arena_strdup(reader->arena, text);
}

static struct cloud_error read_cloud_error(struct reader *reader, const cJSON *object, const char *path)
{
    const cJSON *error = read_object(reader, object, path);

    if (!error)
        return (struct cloud_error){0};
    read_expect_keys(reader, error, "code", "message");
    return (struct cloud_error){read_copy(reader, error, "code", "Unknown"), read_copy(reader, error, "message", "")};
}

static enum drift read_drift(struct reader *reader, const cJSON *instance)
{
    if (read_bool(reader, instance, "drifted", false))
        return DRIFT_DRIFTED;
    return cJSON_IsFalse(json_member(instance, "drifted")) ? DRIFT_CURRENT : DRIFT_UNKNOWN;
}

static void read_status(struct reader *reader, const cJSON *status, struct node_group *group)
{
    static const char *const states[] = {"Creating", "Running", "Deleting", NULL};

    read_expect_keys(reader, status, "instances", "orderError", "problem");
    json_each (entry, read_objects(reader, status, "instances")) {
        read_expect_keys(reader, entry, "providerID", "nodeName", "state", "error", "deletionBlocked", "deletionError",
                         "drifted");
        struct instance instance = {
            .provider_id = read_copy(reader, entry, "providerID", ""),
            .node_name = read_copy(reader, entry, "nodeName", NULL),
            .state = (enum instance_state)read_choice(reader, entry, "state", states, INSTANCE_RUNNING),
            .error = read_cloud_error(reader, entry, "error"),
            .deletion_blocked = read_copy(reader, entry, "deletionBlocked", NULL),
            .deletion_error = read_copy(reader, entry, "deletionError", NULL),
            .drift = read_drift(reader, entry),
        };
        if (!*instance.provider_id)
            reader_fail(reader, entry, "providerID", "is required");
        vec_add(reader->arena, &group->instances, instance);
    }
    group->order_error = read_cloud_error(reader, status, "orderError");
    group->cloud_problem = read_copy(reader, status, "problem", NULL);
}

/* Any Node may be pasted in, but a misspelt `taints` must not make a group look usable. */
static void expect_node_fields(struct reader *reader, const cJSON *json)
{
    read_expect_keys(reader, json, "apiVersion", "kind", "metadata", "spec", "status");
    read_expect_keys(reader, json_member(json, "metadata"), "name", "generateName", "namespace", "selfLink", "uid",
                     "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
                     "deletionGracePeriodSeconds", "labels", "annotations", "ownerReferences", "finalizers",
                     "managedFields");
    read_expect_keys(reader, json_member(json, "spec"), "podCIDR", "podCIDRs", "providerID", "unschedulable", "taints",
                     "configSource", "externalID");
    read_expect_keys(reader, json_member(json, "status"), "capacity", "allocatable", "phase", "conditions", "addresses",
                     "daemonEndpoints", "nodeInfo", "images", "volumesInUse", "volumesAttached", "config",
                     "runtimeHandlers", "features", "declaredFeatures");
}

static void read_template(struct reader *reader, const cJSON *json, struct node_group *group)
{
    struct node *template = arena_new(reader->arena, struct node);
    SCOPED(buffer) text = {0};

    expect_node_fields(reader, json);
    template->object = (struct object){.key = group->object.key, .name = group->object.name, .uid = ""};
    node_decode(reader, json, template);
    if (template->allocatable.cpu == 0 || template->allocatable.memory == 0)
        reader_fail(reader, json, "status.allocatable", "must give the cpu and memory of a new node");
    node_default_pod_count(template);
    /* A new node is a member, so it has the labels that make it one. */
    vec_each (requirement, &group->members.requirements) {
        const char *wanted = requirement->values.items[0], *stated = labels_find(template->labels, requirement->key);
        if (!stated || text_equal(requirement->key, LABEL_HOSTNAME))
            template->labels = labels_with(reader->arena, template->labels, requirement->key, wanted);
        else if (stated != wanted)
            reader_fail(reader, json, "metadata.labels", "%s is \"%s\", but spec.nodeSelector wants \"%s\"",
                        requirement->key, stated, wanted);
    }
    group->template = template;
    json_print(&text, json);
    group->template_digest = digest_of(text.bytes, text.length);
}

/* Low enough that the sizes of all groups add up within an int. */
static int32_t read_size(struct reader *reader, const cJSON *spec, const char *key, int32_t fallback)
{
    enum { LARGEST = 1000000 };
    int32_t size = read_count(reader, spec, key, fallback);

    if (size <= LARGEST)
        return size;
    reader_fail(reader, spec, key, "%d is above the limit of %d", size, LARGEST);
    return fallback;
}

/* The Fleet says everything else about the group. */
static void read_offering(struct reader *reader, const cJSON *json, struct node_group *group)
{
    const cJSON *spec = json_at(json, "spec");
    const char *fleet = read_required_name(reader, spec, "fleet");
    string_list parts = text_split(reader->arena, group->object.name, '/');

    read_expect_keys(reader, spec, "fleet", "targetSize", "nodeSelector");
    if (parts.count == 4 && text_equal(parts.items[0], fleet) && text_is_any(parts.items[3], "spot", "on-demand"))
        group->fleet = fleet;
    else
        reader_fail(reader, json, "metadata.name", "must be %s/TYPE/ZONE/spot or %s/TYPE/ZONE/on-demand", fleet, fleet);
}

void node_group_decode(struct reader *reader, const cJSON *json, void *into)
{
    struct node_group *group = into;
    const cJSON *spec = read_object(reader, json, "spec"), *template = read_object(reader, spec, "template");

    read_expect_keys(reader, json, "apiVersion", "kind", "metadata", "spec", "status");
    read_expect_keys(reader, spec, "minSize", "maxSize", "targetSize", "pricePerHour", "spot", "nodeSelector",
                     "template", "resourceSlices", "storage", "options", "fleet");
    if (json_at(spec, "fleet"))
        read_offering(reader, json, group);
    else if (!json_at(spec, "maxSize"))
        reader_fail(reader, json, "spec.maxSize", "is required");
    group->min_size = read_size(reader, spec, "minSize", 0);
    group->max_size = read_count(reader, spec, "maxSize", 0);
    if (group->min_size > group->max_size)
        reader_fail(reader, spec, "minSize", "%d is above spec.maxSize (%d)", group->min_size, group->max_size);
    group->target_size = read_size(reader, spec, "targetSize", -1);
    group->price = price_read(reader, spec, "pricePerHour");
    group->spot = read_bool(reader, spec, "spot", false);
    group->options = read_options(reader, read_object(reader, spec, "options"));
    group->members = selector_read_map(reader, spec, "nodeSelector");
    group->members.matches_nothing = !json_at(spec, "nodeSelector");
    group->storage = group_storage_read(reader, spec, "storage");
    if (template)
        read_template(reader, template, group);
    read_status(reader, read_object(reader, json, "status"), group);
}
