/* The working state of one VerticalPodAutoscaler in a decision, and what its steps share. Private to this folder. */
#pragma once

#include "core/cluster/vpa/quota_room.h"
#include "core/decide/vpa/sizes.h"
#include "core/fit/work_limit.h"
#include "core/plan/usage_history.h"

/* The LimitRanges and ResourceQuotas of one namespace. */
struct namespace_rules {
    struct size_rules ranges;
    quota_room_list quotas; /* sorted by name; what they have left falls as the decision chooses pods */
};

/* What the sizers of one decision share. */
struct sizing {
    struct sizing_input input; /* its history is never NULL */
    bool is_preview;           /* the history was made for this decision, as in `plan` */
    const struct inventory *inventory;
    struct map rooms;         /* the nodes that suit each placement; a cache of size_ceiling.c */
    struct work_limits *work; /* on filling that cache */
};

struct sizer {
    struct sizing *sizing;
    const struct vpa *vpa;
    const struct workload_past *past; /* may be NULL */
    const struct vpa *senior;         /* another autoscaler that sizes its pods, or NULL */
    struct namespace_rules *rules;
    hpa_list hpas;        /* with the same target */
    pod_list pods;        /* newest first; none has finished or is terminating */
    pod_list terminating; /* those of its pods that quotas still count */
    bool range_holds;     /* a LimitRange has changed a target */
    const char *caution;  /* why nothing may shrink, or NULL */
    struct plan_sizing *plan_sizing;
};
typedef VEC(struct sizer *) sizer_list;

/* The requests and limits that the present targets would give the pod, which is taken without its start-up boost. */
resize_list sizer_resize(struct decision_env *env, const struct sizer *sizer, const struct pod *pod);
/* For each container of `resizes`, the largest requests that it has in any of the sizer's pods that have a node. */
struct size *sizer_largest_requests(struct decision_env *env, const struct sizer *sizer, const resize_list *resizes);
/* Makes the requests in `resizes` the targets of that resource, where they are lower. */
void sizer_lower_targets(struct decision_env *env, const struct sizer *sizer, const resize_list *resizes,
                         enum sized_resource resource);

/* Writes to sizer->plan_sizing. The first message for a condition stands. */
void sizer_set_condition(struct decision_env *env, const struct sizer *sizer, enum vpa_condition_type type,
                         const char *reason, const char *format, ...) PRINTF_LIKE(5);
