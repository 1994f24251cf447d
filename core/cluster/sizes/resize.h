/* The requests and limits that a recommendation gives one pod. The webhook, the choice of pods to update and the
 * resize in place all ask here, so that they cannot disagree. */
#pragma once

#include "core/cluster/sizes/limit_range.h"

struct container_resize {
    const struct container *container;
    const struct recommendation *recommendation; /* may be NULL */
    bool sized[SIZED_COUNT];
    struct size old_requests, old_limits, requests, limits;
};
typedef VEC(struct container_resize) resize_list;

/* Why no pod may be given a size now, or NULL. Static text. */
const char *resize_objection(const struct cluster *cluster, double now);

/* One entry for each of the shape's containers. A resource that cannot be brought within `rules` stays as it is, and
 * so does a pod that has requests of its own, apart from its containers'. */
resize_list resize_work_out(struct arena *arena, const struct shape *shape, const struct vpa *vpa,
                            const recommendation_list *recommendations, const struct size_rules *rules);
bool resize_changes(const struct container_resize *resize);
/* Whether making the changes in place would restart a container. */
bool resize_restarts(const resize_list *resizes);
/* Writes the changes into a pod, and returns them as a JSON patch. */
cJSON *resize_apply(struct arena *arena, const resize_list *resizes, cJSON *pod);
/* "app from cpu 100m to cpu 587m" */
const char *resize_describe(struct arena *arena, const resize_list *resizes);
