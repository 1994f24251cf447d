/* The pods of each node with the sum of their requests, and the pods of each namespace. The cluster updates both at
 * every change to a pod, so that a decision need not go through the pods of a node that it only measures. */
#pragma once

#include "core/base/map.h"
#include "core/cluster/pod.h"

/* Flags can leave the last two out of a node's utilization. */
enum pod_sum { SUM_OF_WORKLOADS, SUM_OF_DAEMONSETS, SUM_OF_MIRRORS, POD_SUM_COUNT };

/* The pods that name one node. The node "" has the pods without one, and no sums. */
struct node_pods {
    struct pod *first; /* follow `next`; finished pods are included */
    int unsummed;      /* how many of its unfinished pods are not in `sums`; see pod_is_summed */
    struct resources sums[POD_SUM_COUNT];
};

/* The summed pods of one namespace. */
struct namespace_pods {
    VEC(struct pod *) pods; /* in no order */
    int with_anti_affinity;
};

/* A zeroed one is empty, and so is one whose pods have all been removed. */
struct pod_sums {
    struct map by_node, by_namespace;
};

/* The pod must not change until it is removed. */
void pod_sums_add(struct pod_sums *sums, struct pod *pod);
void pod_sums_remove(struct pod_sums *sums, const struct pod *pod);

/* Whether the pod is bound and live, and a decision can know it by its requests alone until something asks about the
 * pods of its node or of its namespace. */
bool pod_is_summed(const struct pod *pod);

/* Goes through the unfinished pods of a `struct node_pods`. */
#define node_pods_each(each, node_pods)                                         \
    for (const struct pod *each = skip_finished_pods((node_pods)->first); each; \
         (each) = skip_finished_pods((each)->next))

static inline const struct pod *skip_finished_pods(const struct pod *pod)
{
    while (pod && pod_finished(pod))
        pod = pod->next;
    return pod;
}
