/* The working state of one VerticalPodAutoscaler in a decision, and its steps. Private to core/decide. */
#pragma once

#include "core/cluster/sizes/limit_range.h"
#include "core/decide/decision.h"
#include "core/decide/sizes/usage_history.h"

struct sizer {
    const struct vpa *vpa;
    const struct workload_past *past; /* may be NULL */
    const struct vpa *senior;         /* another autoscaler that sizes its pods, or NULL */
    const struct size_rules *rules;
    hpa_list hpas;       /* with the same target */
    pod_list pods;       /* newest first; none has finished or is terminating */
    const char *caution; /* why nothing may shrink, or NULL */
    struct plan_sizing *verdict;
};
typedef VEC(struct sizer *) sizer_list;

/* Lowers the targets until some node could hold the pod. `rooms` is a cache, which starts zeroed. */
void fit_largest_node(struct decision *decision, const struct sizer *sizer, struct map *rooms);
/* Says what becomes of every pod that is due. */
void plan_pod_changes(struct decision *decision, const struct sizing_input *input, const sizer_list *sizers);

/* Writes to the sizer's verdict. The first message for a condition stands. */
void sizer_set_condition(struct decision *decision, const struct sizer *sizer, enum vpa_condition_type type,
                         const char *reason, const char *format, ...) PRINTF_LIKE(5);
