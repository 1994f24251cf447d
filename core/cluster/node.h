/* Nodes, and their taints. */
#pragma once

#include "core/cluster/hand_edits.h"
#include "core/cluster/labels.h"
#include "core/cluster/object.h"
#include "core/cluster/resources.h"

enum taint_effect { EFFECT_NO_SCHEDULE, EFFECT_PREFER_NO_SCHEDULE, EFFECT_NO_EXECUTE, EFFECT_ANY };
extern const char *const taint_effect_names[];

struct taint {
    const char *key, *value; /* interned; the value may be "" */
    enum taint_effect effect;
};

struct node_condition {
    const char *type, *status; /* interned */
    double since;              /* its lastTransitionTime; 0 if unknown */
};

struct taint taint_read(struct reader *reader, const cJSON *json);
cJSON *taint_to_json(struct arena *arena, const struct taint *taint);

enum { KUBELET_MAX_PODS = 110 }; /* its default */

/* The entries of status.declaredFeatures that a pod can need. */
enum node_feature {
    FEATURE_RESTART_ALL_CONTAINERS = 1,
    FEATURE_HOST_NETWORK_IN_USER_NAMESPACE = 2,
    FEATURE_OPTIONAL_DEVICE_OPERATIONS = 4
};
/* In the order of those bits, and then NULL. */
extern const char *const node_feature_names[];

/* What tells which storage a group's new nodes will have. */
struct node_origin {
    /* The member that the template was copied from, then the other ready ones. Empty if none was copied. */
    VEC(const struct node *) members;
    const struct group_storage *storage; /* what the group states, or NULL */
};

struct node {
    struct object object;
    const struct labels *labels, *annotations;
    VEC(struct taint) taints;
    struct hand_edits by_hand;
    VEC(struct node_condition) conditions;
    struct resources capacity, allocatable;
    const char *provider_id;          /* "" if it has none */
    const struct node_origin *origin; /* of a decision's template; else NULL */
    unsigned declared_features;       /* enum node_feature */
    bool features_unknown;            /* it is a template or a manifest that lists none */
    double created, ready_since;
    int kubelet_minor; /* 36 for v1.36.2; 0 if unknown */
    bool ready;        /* by its conditions alone */
    bool suspended;    /* its Suspended condition is True */
    bool cordoned;
    bool deleting; /* has a deletionTimestamp */
};

object_decoder node_decode;
/* The annotation by which the node asks to stay, or NULL. NULL is accepted. */
const char *node_find_protection(const struct node *node);
/* If the node does not say how many pods it can run, sets the kubelet's default. */
void node_default_pod_count(struct node *node);

const struct taint *node_find_taint(const struct node *node, const char *key);
/* When the autoscaler added a deletion taint, whose value is a Unix time. 0 if the taint is absent or has no time. */
double node_tainted_at(const struct node *node, const char *key);
