/* What a replica decision needs to know about those before it. A zeroed struct is empty. A decision only reads it.
 * What stabilization, rate limits and the fallback need is also stored in each autoscaler's status, and is restored
 * from there when the autoscaler is first seen. */
#pragma once

#include "core/cluster/hpa/observation.h"
#include "core/config/settings.h"
#include "core/plan/plan_workload.h"
#include "core/policy/replica_facts.h"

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
    bool proposing;           /* the last of `proposals` was made by the latest sync */
    dated_count_list changes; /* replicas added, or if negative removed */
    double failing_since;     /* of any metric; 0 while all are measured */
    int32_t replicas;         /* the target's latest known size */
    struct scale_attempt attempt;
    bool awaits_reply; /* if the reply is lost, the target's next observed size tells whether the attempt worked */

    /* The watches of the target and of the status both lag behind our writes. */
    bool scaled_to_zero;      /* this process put the target at 0, whatever the status says */
    bool left_zero;           /* the status still says ScaledToZero, but that is no longer true */
    struct dated_count stale; /* until `at`, seeing the target at `count` may predate its change to 0 */

    char *stored_text; /* as replica_history_text last gave it; NULL once that is out of date */
    uint64_t spec_hash;
    uint64_t metrics_hash;
    idle_list idle_since;
    VEC(sample_list) samples;     /* by metric */
    const struct workload *scale; /* as last seen, for a target that the model does not hold */
    struct expectation expected;
};

struct replica_history {
    struct map pasts; /* by the autoscaler's id */
};

/* The autoscaler's past, or NULL. An object that was deleted and created again has none. */
const struct hpa_past *replica_history_find(const struct replica_history *history, const struct hpa *hpa);

/* Takes from a decision at `now` what the next one needs. */
void replica_history_absorb(struct replica_history *history, const struct observation *observation,
                            const struct plan_workload *plan_workload, const struct settings *settings, double now);
/* Notes that a change is about to be written. End it with one of the next two functions. */
void replica_history_begin_attempt(struct replica_history *history, const struct hpa *hpa, int32_t from, int32_t to,
                                   double now);
/* The write did not succeed, or with `may_have_succeeded` its result is unknown. */
void replica_history_fail_attempt(struct replica_history *history, const struct hpa *hpa, bool may_have_succeeded);
/* Notes a change once it has been made. */
void replica_history_note_change(struct replica_history *history, const struct hpa *hpa, const struct workload *before,
                                 int32_t replicas, double now);
/* What the autoscaler's status should store; NULL if it has no past. Valid until the history next changes. The text
 * stays the same while entries only expire, so that their expiry costs no write. */
const char *replica_history_text(struct replica_history *history, const struct hpa *hpa,
                                 const struct settings *settings, double now);
/* Moves every time by `seconds`, after the clock has been set. */
void replica_history_shift(struct replica_history *history, double seconds);
/* Forgets the autoscalers that are gone. */
void replica_history_prune(struct replica_history *history, const struct cluster *cluster);
void replica_history_free(struct replica_history *history);

/* Whether a target that is at 0 was put there by its autoscaler, and so may be woken. `past` may be NULL. */
bool hpa_scaled_to_zero(const struct hpa *hpa, const struct hpa_past *past);

/* The stabilization window for scaling down, in seconds. */
double hpa_down_window(const struct hpa *hpa, const struct settings *settings);
