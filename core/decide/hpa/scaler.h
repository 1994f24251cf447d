/* The working state of one autoscaler in a decision. Private to this folder. */
#pragma once

#include "core/decide/hpa/replicas.h"
#include "core/policy/replica_hooks.h"

struct scaler {
    const struct replicas_input *input;
    const struct hpa *hpa;
    const struct observation *observation; /* NULL if the cluster was read from files */
    const struct workload *scale;          /* NULL if the target is not known */
    const struct hpa_past *past;           /* NULL if it has none */
    const struct hpa *holder;              /* the HPA that has a PodAutoscaler's target, or NULL */
    const struct hpa *rival;               /* another autoscaler that claims one of its pods, or NULL */
    bool claims_pods;
    pod_list pods;
    struct work_limit *work; /* of its namespace. Once that is reached, `pods` and `rival` are incomplete */

    struct workload_facts facts;
    struct plan_workload *plan_workload;
    struct replica_ceiling ceiling;
    int32_t least, most; /* the spec's bounds, as policies have narrowed them */
};
typedef VEC(struct scaler *) scaler_list;

/* These two write to scaler->plan_workload. */
void scaler_set_condition(struct decision_env *env, const struct scaler *scaler, enum condition_type type, bool holds,
                          const char *reason, const char *format, ...) PRINTF_LIKE(6);
void scaler_note_step(struct decision_env *env, const struct scaler *scaler, const char *format, ...) PRINTF_LIKE(3);
