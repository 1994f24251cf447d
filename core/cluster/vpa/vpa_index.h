/* Finds the VerticalPodAutoscalers of a pod. */
#pragma once

#include "core/cluster/vpa/vpa.h"

/* The autoscalers of one workload. The first is the one that sizes its pods: the oldest that is not Off. */
typedef VEC(const struct vpa *) vpa_list;

/* Points into the cluster, and is good until its VerticalPodAutoscalers change. A zeroed struct is empty. */
struct vpa_index {
    struct arena arena;
    struct map by_target;
};

void vpa_index_build(struct vpa_index *index, const struct cluster *cluster);
/* The autoscalers that target the controller of the pod's controller, or else its controller; NULL if there are
 * none. */
const vpa_list *vpa_index_find(const struct vpa_index *index, const struct cluster *cluster, const struct pod *pod);
void vpa_index_free(struct vpa_index *index);
