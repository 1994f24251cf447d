#include "core/cluster/node.h"

#include "core/base/text.h"
#include "core/cluster/names.h"

const char *const taint_effect_names[] = {"NoSchedule", "PreferNoSchedule", "NoExecute", NULL};

struct taint taint_read(struct reader *reader, const cJSON *json)
{
    struct taint taint = {.key = read_required_name(reader, json, "key")};

    taint.value = read_name(reader, json, "value", "");
    taint.effect = (enum taint_effect)read_choice(reader, json, "effect", taint_effect_names, EFFECT_NO_SCHEDULE);
    return taint;
}

cJSON *taint_to_json(struct arena *arena, const struct taint *taint)
{
    cJSON *json = json_object(arena);

    json_put_text(arena, json, "key", taint->key);
    json_put_text(arena, json, "value", taint->value);
    json_put_text(arena, json, "effect", taint_effect_names[taint->effect]);
    return json;
}

/* The API server gives every node a creationTimestamp, so a node without one and without conditions is a manifest. */
static bool is_handwritten(const cJSON *json, const struct node *node)
{
    return !json_first(json_at(json, "status.conditions")) && (object_never_applied(json) || node->created == 0);
}

static void read_readiness(struct reader *reader, const cJSON *json, struct node *node)
{
    const cJSON *conditions = read_objects(reader, json, "status.conditions");
    bool troubled = false;

    node->ready = is_handwritten(json, node);
    json_each (condition, conditions) {
        const char *type = read_name(reader, condition, "type", "");
        const char *status = read_name(reader, condition, "status", "Unknown");
        double since = read_timestamp(reader, condition, "lastTransitionTime");
        bool holds = text_equal(status, "True");

        vec_add(reader->arena, &node->conditions, (struct node_condition){type, status, since});
        if (text_equal(type, "Ready")) {
            node->ready = holds;
            node->ready_since = since;
        } else if (text_is_any(type, "DiskPressure", "NetworkUnavailable")) {
            troubled |= holds;
        } else if (text_equal(type, "Suspended")) {
            node->suspended = holds;
        }
    }
    node->ready &= !troubled;
}

static void read_resources(struct reader *reader, const cJSON *json, struct node *node)
{
    /* The lists in thousandths are temporary, so they stay out of the node's long-lived arena. */
    struct arena scratch = {0}, *kept = reader->arena;

    reader->arena = &scratch;
    amounts capacity = amounts_read(reader, json, "status.capacity");
    amounts allocatable = amounts_read(reader, json, "status.allocatable");
    reader->arena = kept;
    amounts_default(&scratch, &capacity, &allocatable);
    node->capacity = resources_from(kept, &capacity);
    node->allocatable = resources_from(kept, allocatable.count ? &allocatable : &capacity);
    arena_free(&scratch);
}

void node_default_pod_count(struct node *node)
{
    if (!node->capacity.pods)
        node->capacity.pods = KUBELET_MAX_PODS;
    if (!node->allocatable.pods)
        node->allocatable.pods = node->capacity.pods;
}

/* Anti-affinity by hostname needs the hostname label, which a node written by hand may lack. */
static void add_kubelet_defaults(struct arena *arena, const cJSON *json, struct node *node)
{
    if (!labels_get(node->labels, LABEL_HOSTNAME))
        node->labels = labels_with(arena, node->labels, LABEL_HOSTNAME, node->object.name);
    if (!json_at(json, "status.allocatable.pods"))
        node_default_pod_count(node);
}

const char *const node_feature_names[] = {"RestartAllContainersOnContainerExits", "UserNamespacesHostNetworkSupport",
                                          "DRAOptionalNodeOperations", NULL};

static void read_features(struct reader *reader, const cJSON *json, struct node *node)
{
    const cJSON *features = read_array(reader, json, "status.declaredFeatures");

    node->features_unknown = !features && is_handwritten(json, node);
    json_each (feature, features)
        for (int bit = 0; node_feature_names[bit]; bit++)
            if (text_equal(feature->valuestring, node_feature_names[bit]))
                node->declared_features |= 1U << bit;
}

static int read_kubelet_minor(const cJSON *json)
{
    const char *version = json_text(json, "status.nodeInfo.kubeletVersion");
    long minor = version && text_starts_with(version, "v1.") ? strtol(version + 3, NULL, 10) : 0;

    return minor > 0 && minor < 1000 ? (int)minor : 0;
}

void node_decode(struct reader *reader, const cJSON *json, void *into)
{
    struct node *node = into;
    const char *provider_id = read_borrowed(reader, json, "spec.providerID");

    node->labels = labels_read_held(reader, json, "metadata.labels");
    node->annotations = labels_read_held(reader, json, "metadata.annotations");
    node->created = read_timestamp(reader, json, "metadata.creationTimestamp");
    node->by_hand = hand_edits_read(reader, json, node->created);
    node->deleting = json_at(json, "metadata.deletionTimestamp") != NULL;
    node->provider_id = provider_id ? arena_strdup(reader->arena, provider_id) : "";
    node->kubelet_minor = read_kubelet_minor(json);
    node->cordoned = read_bool(reader, json, "spec.unschedulable", false);
    json_each (entry, read_objects(reader, json, "spec.taints"))
        vec_add(reader->arena, &node->taints, taint_read(reader, entry));
    read_resources(reader, json, node);
    read_readiness(reader, json, node);
    read_features(reader, json, node);
    if (is_handwritten(json, node))
        add_kubelet_defaults(reader->arena, json, node);
}

const struct taint *node_find_taint(const struct node *node, const char *key)
{
    return vec_find(taint, &node->taints, text_equal(taint->key, key));
}

double node_tainted_at(const struct node *node, const char *key)
{
    const struct taint *taint = node_find_taint(node, key);
    int64_t seconds;

    return taint && text_to_integer(taint->value, &seconds) ? (double)seconds : 0;
}

const char *node_find_protection(const struct node *node)
{
    static const char *const keys[] = {ANNOTATION_SCALE_DOWN_DISABLED, ANNOTATION_DO_NOT_DISRUPT};

    for (size_t i = 0; node && i < COUNT_OF(keys); i++)
        if (text_equal(labels_get(node->annotations, keys[i]), "true"))
            return keys[i];
    return NULL;
}
