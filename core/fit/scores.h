/* How kube-scheduler's default profile ranks the nodes that a pod fits. One formula scores a node, and two
 * functions use it. The simulator plays the scheduler, so scores_total rounds as the scheduler does, and
 * leaves many ties to be broken at random. A drain simulation needs the one node that is the best guess, so
 * scores_likely_choice does not round: the rounded scores would send a pod to the first of the tied nodes instead.
 *
 * In both, `feasible` lists the nodes that fit, and `siblings` counts the pods of the same workload by node index. */
#pragma once

#include "core/fit/snapshot.h"

/* A topology spread constraint that is ScheduleAnyway. */
struct soft_spread {
    const char *topology_key; /* interned */
    int max_skew;
};

/* A term of preferred node affinity. */
struct preferred_term {
    struct node_selector nodes;
    int weight;
};

/* The parts of a pod's spec that only rank nodes, which a shape leaves out. */
struct preferences {
    VEC(struct soft_spread) spreads;
    VEC(struct preferred_term) terms;
};

/* Adds the constraints that the scheduler gives to a controller's pod which states none. */
void scores_add_default_spreads(struct arena *arena, const struct shape *shape, struct preferences *preferences);

/* The scheduler's total score for each of `feasible`, in `arena`. `all` is every node of the cluster. */
const int *scores_total(struct arena *arena, const struct shape *shape, const struct preferences *preferences,
                        const node_info_list *all, const node_info_list *feasible, const int *siblings);

/* The node that the scheduler is likely to choose, or NULL if `feasible` is empty. A decision keeps no pod's
 * preferences, so only resources and the default spread by hostname count. */
struct node_info *scores_likely_choice(const struct shape *shape, const node_info_list *feasible, const int *siblings);
