/* To add a row, look the field up in core/v1/types.go of k8s.io/api, and set it in spec/support/every_field.lua. A
 * text, number or bool that is tagged omitempty and is no pointer takes UNLESS_EMPTY. Rows are in the order of their
 * numbers. */
#include "core/cluster/object_fields.h"

#define ONE PROTO_ONE
#define UNLESS_EMPTY PROTO_UNLESS_EMPTY
#define MANY PROTO_MANY
#define MAP_OF PROTO_MAP_OF
#define NESTED PROTO_NESTED
#define MANY_NESTED PROTO_MANY_NESTED
#define TABLE(name, ...) static const struct proto_field name[] = {__VA_ARGS__, {0}}

#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"
#define PREFERRED "preferredDuringSchedulingIgnoredDuringExecution"

/* The rows from 8 to 12 of a pod's or a node's metadata. */
#define METADATA_ROWS                                                                                 \
    ONE(8, "creationTimestamp", TIME), ONE(9, "deletionTimestamp", TIME), MAP_OF(11, "labels", TEXT), \
        MAP_OF(12, "annotations", TEXT)

/* Where a pod may run */

TABLE(REQUIREMENT, ONE(1, "key", TEXT), ONE(2, "operator", TEXT), MANY(3, "values", TEXT));
TABLE(SELECTOR, MAP_OF(1, "matchLabels", TEXT), MANY_NESTED(2, "matchExpressions", REQUIREMENT));
TABLE(NODE_TERM, MANY_NESTED(1, "matchExpressions", REQUIREMENT), MANY_NESTED(2, "matchFields", REQUIREMENT));
TABLE(NODE_SELECTOR, MANY_NESTED(1, "nodeSelectorTerms", NODE_TERM));
TABLE(NODE_AFFINITY, NESTED(1, REQUIRED, NODE_SELECTOR));
TABLE(POD_TERM, NESTED(1, "labelSelector", SELECTOR), MANY(2, "namespaces", TEXT), ONE(3, "topologyKey", TEXT),
      NESTED(4, "namespaceSelector", SELECTOR));
TABLE(WEIGHTED_POD_TERM, NESTED(2, "podAffinityTerm", POD_TERM));
TABLE(POD_AFFINITY, MANY_NESTED(1, REQUIRED, POD_TERM), MANY_NESTED(2, PREFERRED, WEIGHTED_POD_TERM));
TABLE(AFFINITY, NESTED(1, "nodeAffinity", NODE_AFFINITY), NESTED(2, "podAffinity", POD_AFFINITY),
      NESTED(3, "podAntiAffinity", POD_AFFINITY));
TABLE(TOLERATION, UNLESS_EMPTY(1, "key", TEXT), UNLESS_EMPTY(2, "operator", TEXT), UNLESS_EMPTY(3, "value", TEXT),
      UNLESS_EMPTY(4, "effect", TEXT));
TABLE(SPREAD, ONE(1, "maxSkew", INT32), ONE(2, "topologyKey", TEXT), ONE(3, "whenUnsatisfiable", TEXT),
      NESTED(4, "labelSelector", SELECTOR), ONE(5, "minDomains", INT32), ONE(6, "nodeAffinityPolicy", TEXT),
      ONE(7, "nodeTaintsPolicy", TEXT), MANY(8, "matchLabelKeys", TEXT));
TABLE(GATE, ONE(1, "name", TEXT));
TABLE(WORKLOAD_REF, ONE(1, "name", TEXT), ONE(2, "podGroup", TEXT), UNLESS_EMPTY(3, "podGroupReplicaKey", TEXT));
TABLE(SCHEDULING_GROUP, ONE(1, "podGroupName", TEXT));

/* Containers */

TABLE(RESOURCES, MAP_OF(1, "limits", QUANTITY), MAP_OF(2, "requests", QUANTITY));
TABLE(CLAIM_USE, ONE(1, "name", TEXT));
TABLE(CONTAINER_RESOURCES, MAP_OF(1, "limits", QUANTITY), MAP_OF(2, "requests", QUANTITY),
      MANY_NESTED(3, "claims", CLAIM_USE));
TABLE(REQUESTS, MAP_OF(2, "requests", QUANTITY));
TABLE(PORT, UNLESS_EMPTY(2, "hostPort", INT32), ONE(3, "containerPort", INT32), UNLESS_EMPTY(4, "protocol", TEXT),
      UNLESS_EMPTY(5, "hostIP", TEXT));
TABLE(RESIZE_POLICY, ONE(1, "resourceName", TEXT), ONE(2, "restartPolicy", TEXT));
TABLE(RESTART_RULE, UNLESS_EMPTY(1, "action", TEXT));
TABLE(CONTAINER, ONE(1, "name", TEXT), MANY_NESTED(6, "ports", PORT), NESTED(8, "resources", CONTAINER_RESOURCES),
      MANY_NESTED(23, "resizePolicy", RESIZE_POLICY), ONE(24, "restartPolicy", TEXT),
      MANY_NESTED(25, "restartPolicyRules", RESTART_RULE));
TABLE(RESOURCE_CLAIM, ONE(1, "name", TEXT), ONE(3, "resourceClaimName", TEXT),
      ONE(4, "resourceClaimTemplateName", TEXT));

/* Volumes */

static const struct proto_field HOST_PATH[] = {{0}};
TABLE(EMPTY_DIR, UNLESS_EMPTY(1, "medium", TEXT));
TABLE(GCE_DISK, ONE(1, "pdName", TEXT), UNLESS_EMPTY(4, "readOnly", BOOL));
TABLE(DISK_BY_ID, ONE(1, "volumeID", TEXT));
TABLE(AZURE_DISK, ONE(2, "diskURI", TEXT));
TABLE(ISCSI, ONE(2, "iqn", TEXT), UNLESS_EMPTY(6, "readOnly", BOOL));
TABLE(RBD, ONE(2, "image", TEXT), UNLESS_EMPTY(4, "pool", TEXT), UNLESS_EMPTY(8, "readOnly", BOOL));
TABLE(CLAIM_SOURCE, ONE(1, "claimName", TEXT));
TABLE(CLAIM_SPEC, MANY(1, "accessModes", TEXT), NESTED(2, "resources", REQUESTS), NESTED(4, "selector", SELECTOR),
      ONE(5, "storageClassName", TEXT), ONE(6, "volumeMode", TEXT), ONE(9, "volumeAttributesClassName", TEXT));
TABLE(CLAIM_TEMPLATE, NESTED(2, "spec", CLAIM_SPEC));
TABLE(EPHEMERAL, NESTED(1, "volumeClaimTemplate", CLAIM_TEMPLATE));
TABLE(VOLUME_SOURCE, NESTED(1, "hostPath", HOST_PATH), NESTED(2, "emptyDir", EMPTY_DIR),
      NESTED(3, "gcePersistentDisk", GCE_DISK), NESTED(4, "awsElasticBlockStore", DISK_BY_ID),
      NESTED(8, "iscsi", ISCSI), NESTED(10, "persistentVolumeClaim", CLAIM_SOURCE), NESTED(11, "rbd", RBD),
      NESTED(13, "cinder", DISK_BY_ID), NESTED(22, "azureDisk", AZURE_DISK), NESTED(29, "ephemeral", EPHEMERAL));
TABLE(VOLUME, ONE(1, "name", TEXT), PROTO_INLINED(2, "source", VOLUME_SOURCE));

/* Pods */

TABLE(OWNER, ONE(1, "kind", TEXT), ONE(3, "name", TEXT), ONE(4, "uid", TEXT), ONE(5, "apiVersion", TEXT),
      ONE(6, "controller", BOOL));
TABLE(POD_METADATA, UNLESS_EMPTY(1, "name", TEXT), UNLESS_EMPTY(3, "namespace", TEXT), UNLESS_EMPTY(5, "uid", TEXT),
      UNLESS_EMPTY(6, "resourceVersion", TEXT), UNLESS_EMPTY(7, "generation", INT64), METADATA_ROWS,
      MANY_NESTED(13, "ownerReferences", OWNER));
TABLE(POD_SPEC, MANY_NESTED(1, "volumes", VOLUME), MANY_NESTED(2, "containers", CONTAINER),
      ONE(4, "terminationGracePeriodSeconds", INT64), ONE(5, "activeDeadlineSeconds", INT64),
      MAP_OF(7, "nodeSelector", TEXT), UNLESS_EMPTY(10, "nodeName", TEXT), UNLESS_EMPTY(11, "hostNetwork", BOOL),
      NESTED(18, "affinity", AFFINITY), UNLESS_EMPTY(19, "schedulerName", TEXT),
      MANY_NESTED(20, "initContainers", CONTAINER), MANY_NESTED(22, "tolerations", TOLERATION),
      UNLESS_EMPTY(24, "priorityClassName", TEXT), ONE(25, "priority", INT32), ONE(31, "preemptionPolicy", TEXT),
      MAP_OF(32, "overhead", QUANTITY), MANY_NESTED(33, "topologySpreadConstraints", SPREAD),
      ONE(37, "hostUsers", BOOL), MANY_NESTED(38, "schedulingGates", GATE),
      MANY_NESTED(39, "resourceClaims", RESOURCE_CLAIM), NESTED(40, "resources", RESOURCES),
      NESTED(42, "workloadRef", WORKLOAD_REF), NESTED(43, "schedulingGroup", SCHEDULING_GROUP));

TABLE(POD_CONDITION, ONE(1, "type", TEXT), ONE(2, "status", TEXT), ONE(4, "lastTransitionTime", TIME),
      UNLESS_EMPTY(5, "reason", TEXT));
TABLE(TERMINATED, UNLESS_EMPTY(3, "reason", TEXT), ONE(5, "startedAt", TIME), ONE(6, "finishedAt", TIME));
TABLE(CONTAINER_STATE, NESTED(3, "terminated", TERMINATED));
TABLE(CONTAINER_STATUS, ONE(1, "name", TEXT), NESTED(2, "state", CONTAINER_STATE),
      NESTED(3, "lastState", CONTAINER_STATE), MAP_OF(10, "allocatedResources", QUANTITY),
      NESTED(11, "resources", REQUESTS));
TABLE(CLAIM_STATUS, ONE(1, "name", TEXT), ONE(2, "resourceClaimName", TEXT));
TABLE(EXTENDED_CLAIM_STATUS, ONE(2, "resourceClaimName", TEXT));
TABLE(POD_STATUS, UNLESS_EMPTY(1, "phase", TEXT), MANY_NESTED(2, "conditions", POD_CONDITION),
      ONE(7, "startTime", TIME), MANY_NESTED(8, "containerStatuses", CONTAINER_STATUS),
      MANY_NESTED(10, "initContainerStatuses", CONTAINER_STATUS), UNLESS_EMPTY(11, "nominatedNodeName", TEXT),
      MANY_NESTED(15, "resourceClaimStatuses", CLAIM_STATUS),
      NESTED(18, "extendedResourceClaimStatus", EXTENDED_CLAIM_STATUS), MAP_OF(19, "allocatedResources", QUANTITY),
      NESTED(20, "resources", REQUESTS));

const struct proto_field pod_message[] = {
    NESTED(1, "metadata", POD_METADATA), NESTED(2, "spec", POD_SPEC), NESTED(3, "status", POD_STATUS), {0}};

/* Nodes */

#define NODE_RESOURCE_ROWS MAP_OF(1, "capacity", QUANTITY), MAP_OF(2, "allocatable", QUANTITY)
#define NODE_FEATURES_ROW MANY(14, "declaredFeatures", TEXT)

TABLE(MANAGED_FIELDS, UNLESS_EMPTY(1, "manager", TEXT), ONE(4, "time", TIME), ONE(7, "fieldsV1", JSON),
      UNLESS_EMPTY(8, "subresource", TEXT));
TABLE(NODE_METADATA, UNLESS_EMPTY(1, "name", TEXT), UNLESS_EMPTY(5, "uid", TEXT),
      UNLESS_EMPTY(6, "resourceVersion", TEXT), METADATA_ROWS, MANY_NESTED(17, "managedFields", MANAGED_FIELDS));
TABLE(TAINT, ONE(1, "key", TEXT), UNLESS_EMPTY(2, "value", TEXT), ONE(3, "effect", TEXT));
TABLE(NODE_SPEC, UNLESS_EMPTY(3, "providerID", TEXT), UNLESS_EMPTY(4, "unschedulable", BOOL),
      MANY_NESTED(5, "taints", TAINT));
TABLE(NODE_CONDITION, ONE(1, "type", TEXT), ONE(2, "status", TEXT), ONE(4, "lastTransitionTime", TIME));
TABLE(NODE_INFO, ONE(7, "kubeletVersion", TEXT));
TABLE(NODE_STATUS, NODE_RESOURCE_ROWS, MANY_NESTED(4, "conditions", NODE_CONDITION), NESTED(7, "nodeInfo", NODE_INFO),
      NODE_FEATURES_ROW);
TABLE(NODE, NESTED(1, "metadata", NODE_METADATA), NESTED(2, "spec", NODE_SPEC), NESTED(3, "status", NODE_STATUS));

TABLE(TEMPLATE_METADATA, ONE(1, "name", TEXT), MAP_OF(11, "labels", TEXT), MAP_OF(12, "annotations", TEXT));
TABLE(TEMPLATE_SPEC, MANY_NESTED(5, "taints", TAINT));
TABLE(TEMPLATE_STATUS, NODE_RESOURCE_ROWS, NODE_FEATURES_ROW);
const struct proto_field node_message[] = {NESTED(1, "metadata", TEMPLATE_METADATA),
                                           NESTED(2, "spec", TEMPLATE_SPEC),
                                           NESTED(3, "status", TEMPLATE_STATUS),
                                           {0}};

const struct proto_field *object_fields(enum kind kind)
{
    if (kind == KIND_POD)
        return pod_message;
    return kind == KIND_NODE ? NODE : NULL;
}

const cJSON *object_outline(struct arena *arena, enum kind kind, const cJSON *json)
{
    if (!object_fields(kind) || !json)
        return json;
    cJSON *outline = proto_outline(arena, object_fields(kind), json);

    /* A status that has become empty would pass for that of a manifest. One from an API server never does: it has a
     * pod's phase, or a node's nodeInfo. */
    if (!object_never_applied(json) && object_never_applied(outline))
        json_put_bool(arena, outline, "status.omitted", true);
    return outline;
}
