#include "core/record/redact.h"

#include <ctype.h>
#include <string.h>

#include "core/base/outline.h"
#include "core/base/text.h"
#include "core/cluster/capacity/provisioning_request.h"
#include "core/cluster/names.h"
#include "core/cluster/pod.h"
#include "core/cluster/shape.h"
#include "core/cluster/workload.h"
#include "core/policy/stored_state.h"

/* It repeats the whole manifest, env values and all. */
#define LAST_APPLIED "kubectl.kubernetes.io/last-applied-configuration"

static const struct field metadata_fields[] = {
    WHOLE("name"),        WHOLE("namespace"),         WHOLE("uid"),
    WHOLE("generation"),  WHOLE("creationTimestamp"), WHOLE("labels"),
    WHOLE("annotations"), WHOLE("ownerReferences"),   WHOLE("deletionTimestamp"),
    NO_MORE_FIELDS};
static const struct field condition_fields[] = {WHOLE("type"), WHOLE("status"), WHOLE("reason"),
                                                WHOLE("lastTransitionTime"), NO_MORE_FIELDS};
static const struct field *const state_fields =
    FIELDS({"terminated", FIELDS(WHOLE("reason"), WHOLE("startedAt"), WHOLE("finishedAt"))});
static const struct field disk_fields[] = {WHOLE("volumeID"), WHOLE("pdName"), WHOLE("diskURI"),  WHOLE("iqn"),
                                           WHOLE("image"),    WHOLE("pool"),   WHOLE("readOnly"), NO_MORE_FIELDS};
static const struct field container_status_fields[] = {
    WHOLE("name"),         WHOLE("resources"),      WHOLE("allocatedResources"),
    WHOLE("restartCount"), {"state", state_fields}, {"lastState", state_fields},
    NO_MORE_FIELDS};

static const struct field *const pod_fields =
    FIELDS({"status", FIELDS(WHOLE("phase"), WHOLE("nominatedNodeName"), WHOLE("startTime"), WHOLE("qosClass"),
                             WHOLE("resources"), WHOLE("allocatedResources"), WHOLE("resourceClaimStatuses"),
                             {"extendedResourceClaimStatus", FIELDS(WHOLE("resourceClaimName"))},
                             {"conditions", condition_fields}, {"containerStatuses", container_status_fields},
                             {"initContainerStatuses", container_status_fields})});
static const struct field *const node_fields =
    FIELDS({"spec", FIELDS(WHOLE("providerID"), WHOLE("unschedulable"), WHOLE("taints"))},
           {"status", FIELDS(WHOLE("capacity"), WHOLE("allocatable"), WHOLE("declaredFeatures"),
                             {"conditions", condition_fields}, {"nodeInfo", FIELDS(WHOLE("kubeletVersion"))})});
static const struct field *const workload_fields =
    FIELDS({"spec", FIELDS(WHOLE("replicas"), WHOLE("parallelism"), WHOLE("completions"), WHOLE("suspend"),
                           WHOLE("selector"), WHOLE("strategy"), WHOLE("minReadySeconds"))},
           {"status", FIELDS(WHOLE("replicas"), WHOLE("readyReplicas"), WHOLE("numberReady"), WHOLE("succeeded"),
                             WHOLE("desiredNumberScheduled"), WHOLE("observedGeneration"))});
static const struct field *const volume_fields = FIELDS(
    {"spec", FIELDS(WHOLE("capacity"), WHOLE("accessModes"), WHOLE("volumeMode"), WHOLE("storageClassName"),
                    WHOLE("volumeAttributesClassName"), WHOLE("claimRef"), WHOLE("nodeAffinity"),
                    {"csi", FIELDS(WHOLE("driver"), WHOLE("volumeHandle"))}, {"awsElasticBlockStore", disk_fields},
                    {"gcePersistentDisk", disk_fields}, {"azureDisk", disk_fields}, {"cinder", disk_fields},
                    {"iscsi", disk_fields}, {"rbd", disk_fields}, {"local", FIELDS(WHOLE("path"))})},
    {"status", FIELDS(WHOLE("phase"))});
static const struct field *const claim_fields =
    FIELDS({"spec", FIELDS(WHOLE("accessModes"), WHOLE("volumeMode"), WHOLE("storageClassName"), WHOLE("volumeName"),
                           WHOLE("volumeAttributesClassName"), WHOLE("selector"), WHOLE("resources"))},
           {"status", FIELDS(WHOLE("phase"))});
static const struct field *const attachment_fields =
    FIELDS({"spec", FIELDS(WHOLE("nodeName"), {"source", FIELDS(WHOLE("persistentVolumeName"))})});
/* Without `config`, whose parameters for a driver may hold anything. */
static const struct field request_fields[] = {WHOLE("requests"), WHOLE("constraints"), NO_MORE_FIELDS};
static const struct field claim_spec_fields[] = {{"devices", request_fields}, NO_MORE_FIELDS};
static const struct field *const resource_claim_fields =
    FIELDS({"spec", claim_spec_fields},
           {"status", FIELDS({"allocation", FIELDS({"devices", FIELDS(WHOLE("results"))}, WHOLE("nodeSelector"))},
                             WHOLE("reservedFor"))});
static const struct field *const spec_and_status = FIELDS(WHOLE("spec"), WHOLE("status"));
static const struct field metric_fields[] = {
    WHOLE("apiVersion"), WHOLE("kind"),         {"metadata", FIELDS(WHOLE("name"), WHOLE("namespace"))},
    WHOLE("timestamp"),  WHOLE("window"),       WHOLE("containers"),
    WHOLE("metric"),     WHOLE("metricName"),   WHOLE("describedObject"),
    WHOLE("value"),      WHOLE("metricLabels"), WHOLE("question"),
    WHOLE("problem"),    WHOLE("values"),       {"items", metric_fields},
    NO_MORE_FIELDS};

/* A kind that is not here keeps its metadata alone. */
static const struct field *const fields_by_kind[KIND_COUNT] = {
    [KIND_POD] = pod_fields,
    [KIND_NODE] = node_fields,
    [KIND_BUDGET] = spec_and_status,
    [KIND_DAEMON_SET] = workload_fields,
    [KIND_REPLICA_SET] = workload_fields,
    [KIND_REPLICATION_CONTROLLER] = workload_fields,
    [KIND_STATEFUL_SET] = workload_fields,
    [KIND_JOB] = workload_fields,
    [KIND_DEPLOYMENT] = workload_fields,
    [KIND_PERSISTENT_VOLUME] = volume_fields,
    [KIND_CLAIM] = claim_fields,
    [KIND_STORAGE_CLASS] = FIELDS(WHOLE("provisioner"), WHOLE("volumeBindingMode"), WHOLE("allowedTopologies")),
    [KIND_CSI_NODE] = FIELDS({"spec", FIELDS({"drivers", FIELDS(WHOLE("name"), WHOLE("allocatable"))})}),
    [KIND_CSI_DRIVER] = FIELDS({"spec", FIELDS(WHOLE("storageCapacity"), WHOLE("preventPodSchedulingIfMissing"))}),
    [KIND_STORAGE_CAPACITY] =
        FIELDS(WHOLE("storageClassName"), WHOLE("nodeTopology"), WHOLE("maximumVolumeSize"), WHOLE("capacity")),
    [KIND_VOLUME_ATTACHMENT] = attachment_fields,
    [KIND_DEVICE_CLASS] = FIELDS({"spec", FIELDS(WHOLE("selectors"), WHOLE("extendedResourceName"))}),
    [KIND_RESOURCE_SLICE] = FIELDS(WHOLE("spec")),
    [KIND_RESOURCE_CLAIM] = resource_claim_fields,
    [KIND_CLAIM_TEMPLATE] = FIELDS({"spec", FIELDS({"spec", claim_spec_fields})}),
    [KIND_DEVICE_TAINT_RULE] = FIELDS(WHOLE("spec")),
    [KIND_POD_GROUP] = FIELDS({"spec", FIELDS(WHOLE("schedulingPolicy"))}),
    [KIND_ALPHA_POD_GROUP] = FIELDS({"spec", FIELDS(WHOLE("schedulingPolicy"))}),
    [KIND_POD_GROUP_SET] = FIELDS({"spec", FIELDS(WHOLE("podGroups"))}),
    [KIND_SERVICE] = FIELDS({"spec", FIELDS(WHOLE("selector"))}),
    [KIND_CONFIG_MAP] = FIELDS(WHOLE("data")),
    [KIND_NODE_GROUP] = spec_and_status,
    [KIND_FLEET] = spec_and_status,
    [KIND_INSTANCE_CATALOG] = spec_and_status,
    [KIND_PRICE_TABLE] = FIELDS(WHOLE("prices"), WHOLE("fetched")),
    [KIND_POLICY_INPUT] = FIELDS(WHOLE("value"), WHOLE("error"), WHOLE("observedAt"), WHOLE("unknown")),
    [KIND_HPA] = spec_and_status,
    [KIND_POD_AUTOSCALER] = spec_and_status,
    [KIND_SCALE] = spec_and_status,
    [KIND_VPA] = spec_and_status,
    [KIND_CHECKPOINT] = spec_and_status,
    [KIND_LIMIT_RANGE] = spec_and_status,
    [KIND_QUOTA] = spec_and_status,
    [KIND_WEBHOOK_LEASE] = FIELDS({"spec", FIELDS(WHOLE("renewTime"))}),
    [KIND_PROVISIONING_REQUEST] =
        FIELDS({"spec", FIELDS(WHOLE("provisioningClassName"), WHOLE("podSets"),
                               {"parameters", FIELDS(WHOLE("noRetry"), WHOLE("processorInstance"))})},
               {"status", FIELDS(WHOLE("conditions"))}),
    [KIND_CAPACITY_BUFFER] = spec_and_status,
    [KIND_CAPACITY_QUOTA] = spec_and_status,
};

static void add_fields(struct arena *arena, cJSON *into, const cJSON *json, const struct field *fields)
{
    json_each (member, json && fields ? outline(arena, json, fields) : NULL)
        json_set(arena, into, member->string, json_copy(arena, member));
}

static void add_metadata(struct arena *arena, cJSON *into, const cJSON *json)
{
    add_fields(arena, into, json, FIELDS({"metadata", metadata_fields}));
    cJSON *annotations = json_at(into, "metadata.annotations");
    json_detach(annotations, json_member(annotations, LAST_APPLIED));
}

static void add_pod_spec(struct arena *arena, cJSON *into, const cJSON *pod)
{
    json_put(arena, into, "spec", json_copy(arena, json_at(outline(arena, pod, shape_fields), "spec")));
    json_put_text(arena, into, "spec.nodeName", json_text(pod, "spec.nodeName"));
}

static bool is_read_from_config_maps(const char *key)
{
    return policy_role_of(key) != ROLE_NONE || text_is_any(key, "priorities", "prices.yaml", STORED_STATE_KEY);
}

cJSON *redact_object(struct arena *arena, enum kind kind, const cJSON *json)
{
    if (kind == KIND_COUNT)
        return outline(arena, json, metric_fields);
    const struct kind_info *info = &kinds[kind];
    const char *template_path = kind == KIND_POD_TEMPLATE ? "template" : "spec.template";
    const cJSON *template = json_at(json, template_path);
    const char *version = json_text(json, "apiVersion");
    cJSON *kept = json_object(arena);

    /* The items of a list have neither. */
    json_put_text(arena, kept, "apiVersion",
                  version ? version
                          : arena_printf(arena, "%s%s%s", info->group, *info->group ? "/" : "", info->version));
    json_put_text(arena, kept, "kind", info->name);
    add_metadata(arena, kept, json);
    add_fields(arena, kept, json, fields_by_kind[kind]);
    if (kind == KIND_POD)
        add_pod_spec(arena, kept, json);
    if (kind == KIND_NODE)
        hand_edits_copy(arena, kept, json);
    if (template && (kind == KIND_POD_TEMPLATE || fields_by_kind[kind] == workload_fields)) {
        add_metadata(arena, json_ensure_object(arena, kept, template_path), template);
        add_pod_spec(arena, json_at(kept, template_path), template);
    }
    /* A status that has become empty would pass for that of a manifest. */
    if (!object_never_applied(json) && object_never_applied(kept))
        json_put_bool(arena, kept, "status.omitted", true);
    for (cJSON *data = json_at(kept, "data"), *entry = json_first(data), *next; entry; entry = next) {
        next = entry->next;
        if (!entry->string || !is_read_from_config_maps(entry->string))
            json_detach(data, entry);
    }
    return kept;
}

/* As "key", 'key' or annotations.key. */
static bool is_named_in(const char *text, const char *key)
{
    static const char field_of[] = "annotations.";
    const ptrdiff_t lead = sizeof field_of - 1;

    for (const char *at = text; text && *key && (at = strstr(at, key)); at++) {
        char after = at[strlen(key)];

        if (at > text && (after == '"' || after == '\'') && at[-1] == after)
            return true;
        if (at - text >= lead && text_starts_with(at - lead, field_of) && !isalnum((unsigned char)after) &&
            after != '_')
            return true;
    }
    return false;
}

static bool is_kept(const char *key, const struct policy_set *policies, const string_list *prefixes)
{
    static const char *const known[] = {UPSTREAM_DOMAIN,
                                        ANNOTATION_DELAY_DELETION_PREFIX,
                                        ANNOTATION_MIRROR,
                                        ANNOTATION_TEMPLATE_GENERATION,
                                        ANNOTATION_DESIRED_REPLICAS,
                                        ANNOTATION_MAX_REPLICAS,
                                        ANNOTATION_DO_NOT_DISRUPT,
                                        ANNOTATION_CONSUME_REQUEST,
                                        "autoscaler.lua/",
                                        "autoscaling.alpha.kubernetes.io/",
                                        "pv.kubernetes.io/bind-completed",
                                        "volume.kubernetes.io/selected-node",
                                        "volume.beta.kubernetes.io/storage-class"};

    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (text_starts_with(key, known[i]))
            return true;
    return vec_any(prefix, prefixes, text_starts_with(key, *prefix)) ||
           (vec_any(file, &policies->files,
                    (*file)->role != ROLE_SPEC && !text_equal((*file)->origin, "bundled") &&
                        (is_named_in((*file)->text, key) || is_named_in((*file)->params, key))));
}

void redact_annotations(cJSON *json, const struct policy_set *policies, const string_list *prefixes)
{
    for (; json; json = json_at(json, json_at(json, "template") ? "template" : "spec.template")) {
        cJSON *annotations = json_at(json, "metadata.annotations");

        for (cJSON *entry = json_first(annotations), *next; entry; entry = next) {
            next = entry->next;
            if (!entry->string || text_equal(entry->string, LAST_APPLIED) ||
                !is_kept(entry->string, policies, prefixes))
                json_detach(annotations, entry);
        }
        if (!json_first(annotations))
            json_detach(json_at(json, "metadata"), annotations);
    }
}
