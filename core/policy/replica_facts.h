/* A workload and its metrics, as policies are shown them. Amounts are in thousandths. */
#pragma once

#include "core/cluster/replicas/scale.h"

struct metric_sample {
    double at;
    int64_t current, total;
};
typedef VEC(struct metric_sample) sample_list;

typedef VEC(int64_t) request_list;

struct metric_facts {
    const struct hpa_metric *spec;
    const char *problem; /* why it was not measured, or NULL; only `spec` and `history` are then of use */

    int64_t total;   /* the sum over the pods that count, or the workload's one value */
    int64_t average; /* over `pod_count` */
    int64_t current; /* what is held against the target, so percent for Utilization */
    double ratio;
    int pod_count;                 /* those that the ratio speaks for */
    int64_t requests;              /* of those pods; 0 unless the target is Utilization */
    request_list missing, unready; /* likewise, for each pod that does not count */

    sample_list history; /* earlier decisions', oldest first */
    int32_t proposal;    /* -1 until a policy has made one */
};

struct workload_facts {
    const struct hpa *hpa;
    const struct workload *scale;
    int ready_pods;
    double tolerance_up, tolerance_down;
    VEC(struct metric_facts) metrics;
    int32_t proposal; /* so far; -1 for none */
};
