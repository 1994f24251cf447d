/* What a replica decision needs to know about those before it. A zeroed struct is empty. A decision only reads it.
 * It is not stored anywhere: an autoscaler without a past starts a whole stabilization window from its present size. */
#pragma once

#include "core/cluster/replicas/observation.h"
#include "core/cluster/settings.h"
#include "core/decide/replicas/plan_workload.h"
#include "core/policy/replica_facts.h"

struct dated_count {
    double at;
    int32_t count;
};
typedef VEC(struct dated_count) dated_count_list;

/* Replicas that have just been asked for, whose pods may not exist yet. */
struct expectation {
    const struct workload *scale; /* the target as it was; NULL if nothing is expected */
    int32_t replicas;
    double until;
};

struct hpa_past {
    char *id, *uid;
    enum kind kind;
    dated_count_list proposals;
    dated_count_list changes; /* replicas added, or if negative removed */
    double failing_since;     /* of any metric; 0 while all are measured */
    uint64_t metrics_hash;
    VEC(sample_list) samples;     /* by metric */
    const struct workload *scale; /* as last seen, for a target that the model does not hold */
    struct expectation expected;
};

struct replica_history {
    struct map pasts; /* by the autoscaler's id */
};

/* NULL if it has none. An object that was deleted and made again has none. */
const struct hpa_past *replica_history_find(const struct replica_history *history, const struct hpa *hpa);

/* Takes from a decision at `now` what the next one needs. */
void replica_history_absorb(struct replica_history *history, const struct observation *observation,
                            const struct plan_workload *verdict, const struct settings *settings, double now);
/* Notes a change once it has been made. */
void replica_history_note_change(struct replica_history *history, const struct hpa *hpa, const struct workload *before,
                                 int32_t replicas, double now);
/* As history_shift. */
void replica_history_shift(struct replica_history *history, double seconds);
/* Forgets the autoscalers that are gone. */
void replica_history_prune(struct replica_history *history, const struct cluster *cluster);
void replica_history_free(struct replica_history *history);

/* The stabilization window for scaling down, in seconds. */
double hpa_down_window(const struct hpa *hpa, const struct settings *settings);
