/* Works out which claims a pod needs allocated, and keeps the state that the devices filter's files share. */
#pragma once

#include "core/fit/device_search.h"

/* The devices that a claim has. It does not change once made. */
struct allocation {
    VEC(struct device_grant) grants;
    const struct node_selector *recorded_nodes; /* of an allocation that the cluster has; else NULL */
    const struct node_info *only_node;          /* of one that was made here and is tied to a node; else NULL */
};

struct claim_use {
    const struct allocation *allocation; /* NULL while the claim is not allocated */
    int consumers;
};

/* A claim of the cluster, or one that is made for a pod as it is placed. */
struct claim_info {
    const struct resource_claim *claim; /* NULL for the second kind */
    struct claim_use use;
    bool *reservation_used; /* for each of claim->reserved_for: whether a placed pod has stood for it */
};

struct claim_need {
    struct wanted_claim wanted;
    struct claim_info *existing;   /* the claim that all pods of the class use; NULL if each gets its own */
    bool reserved;                 /* `existing` is already reserved for the pod */
    const char *entry;             /* its name in spec.resourceClaims, or NULL for an extended resource */
    const char *extended_resource; /* the claim is needed only on nodes that do not advertise this; or NULL */
};

/* Held once for all the pods of a shape whose claims are alike. */
struct device_needs {
    struct digest digest;
    VEC(struct claim_need) claims;
    const char *fault; /* why the pod fits no node, or NULL */
    bool uses_existing_claims;
    bool selectors_tried, selectors_fail; /* on all the devices of the cluster */
    struct search_budget budget;
};

/* One bit of device_info.picked_by for each. */
enum { MOST_POD_CLAIMS = 64 };

struct devices_snapshot {
    struct device_inventory inventory;
    struct device_searcher searcher;
    struct map claim_by_key, class_by_resource, needs_by_digest, budget_by_namespace;

    /* For devices.c. */
    struct map held_by_pod_info;
    VEC(struct claim_change) changes;
    device_span_list spans;
};

/* Made on first use, with the devices of every allocated claim taken. */
struct devices_snapshot *devices_state(struct snapshot *snapshot);
/* Changes a claim's use, and takes or gives back its devices to match. */
void claim_set_use(struct claim_info *claim, struct claim_use use);
/* The claim that the pod's status names for an entry of spec.resourceClaims, or for "". NULL if there is none. */
struct claim_info *claim_made_for(const struct devices_snapshot *state, const struct pod *pod, const char *entry);
/* The index of the pod in the claim's reservedFor, or -1. */
int claim_find_reservation(const struct claim_info *claim, const struct pod *pod);

/* Whether claims, slices and classes can all be read. If not, no pod with claims is judged. */
bool devices_are_readable(const struct cluster *cluster);
struct device_needs *devices_work_out_needs(struct snapshot *snapshot, const struct pod *pod);
/* How many devices each pod of the class takes for itself, by its first choices. `All` counts as a claim's limit. */
int devices_wanted(const struct pod_class *pod_class);
const char *devices_cannot_judge(struct arena *arena, const struct cluster *cluster, const struct shape *shape);

/* The part of a pod's class that its shape cannot tell: the same pointer for pods whose claims are alike, and NULL for
 * a pod that needs no device. */
static inline struct device_needs *devices_needs_of(struct snapshot *snapshot, const struct pod *pod)
{
    const struct shape *shape = pod->shape;
    bool may_need = shape->resource_claims.count ||
                    (shape->requests.others.count && snapshot->cluster->objects[KIND_DEVICE_CLASS].count);

    return may_need ? devices_work_out_needs(snapshot, pod) : NULL;
}
