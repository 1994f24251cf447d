/* The part of a plan that is about replicas. Like the rest, it points at nothing outside the plan's arena. */
#pragma once

#include "core/cluster/hpa/hpa.h"

struct plan_metric {
    const char *label;               /* as events name it: "cpu resource utilization (percentage of request)" */
    const char *problem;             /* why it was not measured, or NULL */
    const char *reason;              /* if the problem counts as a failure: "FailedGetResourceMetric"; else NULL */
    int64_t total, average, current; /* as in struct metric_facts */
    int32_t proposal;                /* -1 for none */
};

struct plan_workload {
    const char *autoscaler; /* its key */
    enum kind kind;
    const char *target; /* "Deployment/web" */
    bool has_scale;     /* if not, `from` and `to` say nothing */
    int32_t from, to;
    const char *cause; /* of a change */
    /* Only the conditions that the decision got as far as setting. None has a `since`. */
    struct condition conditions[CONDITION_COUNT];
    VEC(struct plan_metric) metrics; /* in the order of the spec; empty if none was looked at */
    string_list steps;               /* the arithmetic in words; only in a decision without a history */

    int32_t proposal;   /* before stabilization and limits; -1 for none */
    bool wants_samples; /* a policy other than hpa.lua applies, and may read the metrics' history and idle time */
    bool has_ceiling;   /* a `max_replicas` hook was asked */
};
typedef VEC(struct plan_workload) plan_workload_list;

/* A deep copy, without the steps. */
struct plan_workload plan_workload_copy(struct arena *arena, const struct plan_workload *workload);
/* An entry of `workloads` in docs/plan.md. */
cJSON *plan_workload_to_json(struct arena *arena, const struct plan_workload *workload);
/* The condition that best explains the replicas: one that shows a fault or a limit, if any does. */
const struct condition *plan_workload_main_condition(const struct plan_workload *workload);

/* Sets the ScaledToZero condition. A false one is left out if minReplicas is above 0 and the status has never had
 * it. */
void plan_workload_set_scaled_to_zero(struct plan_workload *workload, const struct hpa *hpa, bool holds);

/* {type, status, reason, message} */
cJSON *condition_to_json(struct arena *arena, const char *type, const struct condition *condition);
