/* What a plan does for pods that have no node. */
#pragma once

#include "core/plan/plan.h"

struct pod_outcome {
    const char *kind; /* the list of the plan that the pod is in: "unhelped", "waiting", "scaleUp" or "none" */
    const char *words;
    group_reason_list reasons;
};

/* The pods of one workload that have the same outcome. */
struct pending_set {
    const char *workload; /* "Deployment shop/web", or NULL for pods without a controller */
    struct pod_outcome outcome;
    string_list pods; /* keys */
};
typedef VEC(struct pending_set *) pending_set_list;

/* Sorted by key. */
pod_list list_unplaced(struct arena *arena, const struct cluster *cluster);
struct pod_outcome find_outcome(struct arena *arena, const struct plan *plan, const char *key);
/* The outcome as a phrase, followed by each node group's reason for not taking the pod. */
const char *describe_outcome(struct arena *arena, const struct pod_outcome *outcome);
/* Adds `outcome`, `detail` and `groups`. */
void outcome_add_to_json(struct arena *arena, cJSON *json, const struct pod_outcome *outcome);

/* Leaves out the pods that need no node. */
pending_set_list group_by_outcome(struct arena *arena, const struct plan *plan, const pod_list *pods);
cJSON *pending_set_to_json(struct arena *arena, const struct pending_set *set, int most_names);
