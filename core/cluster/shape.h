/* A shape is everything that the replicas of a workload have in common: what it asks for and where it may run.
 * Each is held once, so ten thousand replicas cost one shape and a filter runs once for them all.
 * Every string in a shape is interned. */
#pragma once

#include "core/cluster/node.h"
#include "core/cluster/selector.h"

struct owner {
    const char *api_version, *kind, *name, *uid; /* kind is NULL if the pod has no controller */
};

struct container {
    const char *name;
    amounts requests; /* from the spec, in thousandths */
    amounts limits;
    bool sidecar;
    bool cpu_restarts, memory_restarts; /* whether resizing that resource in place restarts the container */
};

/* An init container that is not a sidecar. */
struct init_container {
    amounts requests, limits;
    int sidecars_before; /* how many of the shape's `containers` run beside it; they are the first in that list */
};

struct toleration {
    const char *key;   /* NULL: any */
    const char *value; /* may be "" */
    enum { TOLERATION_EQUAL, TOLERATION_EXISTS, TOLERATION_GT, TOLERATION_LT } op;
    enum taint_effect effect;
};

struct host_port {
    const char *address; /* NULL: all of the node's */
    const char *protocol;
    int32_t port;
};

/* A required pod affinity or anti-affinity term. */
struct pod_term {
    const char *id; /* equal terms have the same id, even in different shapes */
    const char *topology_key;
    struct selector pods;
    string_list namespaces; /* sorted */
    struct selector namespace_selector;
};

typedef VEC(struct pod_term) pod_term_list;

/* A topology spread constraint that is DoNotSchedule. */
struct spread {
    const char *topology_key;
    struct selector pods;
    string_list match_label_keys;
    int32_t max_skew, min_domains;
    bool honors_affinity, honors_taints;
};

typedef VEC(struct spread) spread_list;

enum volume_source {
    VOLUME_CLAIM,
    VOLUME_EPHEMERAL, /* its claim is named POD-VOLUME */
    VOLUME_LOCAL,     /* a hostPath, or an emptyDir on disk */
    VOLUME_DISK,      /* an inline cloud or network disk */
};

struct volume {
    enum volume_source source;
    const char *name;
    const char *id;                     /* the claim's name, or what identifies the disk */
    const char *driver;                 /* of a disk: the CSI driver that attaches it, or NULL */
    bool shareable;                     /* of a disk: two pods on one node may both mount it this way */
    const struct claim *claim_template; /* of an ephemeral volume, or NULL; it has no `object` */
};

/* An entry of spec.resourceClaims. */
struct pod_claim {
    const char *name;
    const char *claim_name, *template_name; /* at most one is set */
    int containers;                         /* how many times the pod's containers list it */
};

/* Replicas often differ only in their requests or their volumes. Their shapes form a family, and share this part. */
struct shape_family {
    const char *scheduler;
    struct {
        const char *name;                   /* NULL if the pod is in none */
        const char *workload, *replica_key; /* from spec.workloadRef; NULL if `name` is that of a PodGroup */
    } pod_group;
    const char *priority_class; /* or NULL */
    amounts overhead;
    VEC(struct host_port) host_ports;

    /* Equal for shapes with the same node selector, node affinity, tolerations and features. */
    const char *placement_id;
    unsigned needed_features; /* enum node_feature */
    struct selector node_selector;
    struct node_selector node_affinity;
    VEC(struct toleration) tolerations;

    pod_term_list affinity, anti_affinity;
    spread_list spreads;
    bool has_too_many_terms; /* one of those three lists has passed its limit, which is also a `problem` */
    bool states_spreads; /* even if only with ScheduleAnyway; the scheduler's default constraints then do not apply */
    bool has_cross_namespace_affinity;

    /* For shape.c. */
    struct digest digest;
    const struct shape *first; /* its arena holds this struct */
    size_t own_bytes;          /* how much the latest copy took for its own parts; 0 if there is none yet */
};

/* A cluster may have one for each pod, so a field belongs in the family unless decisions often change it in a copy. */
struct shape {
    struct shape_family *family;
    struct resources requests; /* `pods` is 1 */
    VEC(struct volume) volumes;
    int32_t priority, grace_seconds;
    uint32_t references;
    bool gated : 1, never_preempts : 1;
    bool node_critical : 1; /* system-node-critical, and may preempt */
    bool has_deadline : 1, has_ephemeral_volume : 1;
    bool
        is_replacement : 1; /* a decision's copy, for a pod that is yet to be recreated and gets new ephemeral claims */

    const char *namespace;
    struct owner owner;
    VEC(struct container) containers; /* those that keep running: the main ones and the sidecars */
    VEC(struct init_container) init_containers;
    amounts pod_level_requests;
    VEC(struct pod_claim) resource_claims;

    const char *problem; /* a field that did not parse, or NULL */
    struct digest digest;
    struct arena *arena; /* on the heap; NULL if the shape's block of the heap holds all that it owns */
};

/* The fields of a pod that its shape comes from, for core/base/outline.h. */
extern const struct field *const shape_fields;

/* Whether a volume, cut down to the fields that we read, has only its name left. */
bool shape_ignores_volume(const cJSON *volume);
/* Whether the pod is a DaemonSet's and has a node. */
bool shape_ignores_node_affinity(const cJSON *pod);

/* The shape of a pod or pod template, with a reference taken. A fault is also reported to `reader`. */
[[nodiscard]] const struct shape *shape_read(struct reader *reader, const cJSON *pod, const char *namespace);
const struct shape *shape_retain(const struct shape *shape);
void shape_release(const struct shape *shape);
size_t shape_count(void);
