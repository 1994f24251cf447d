/* What came of one play. It points at nothing outside its own arena, except string literals. */
#pragma once

#include "core/base/json.h"
#include "core/policy/report.h"

enum topic {
    TOPIC_LOAD,
    TOPIC_CLOUD,
    TOPIC_SCALE_UP,
    TOPIC_NO_HELP,
    TOPIC_UNNEEDED,
    TOPIC_KEPT,
    TOPIC_SCALE_DOWN,
    TOPIC_REPLACE,
    TOPIC_REPLICAS,
    TOPIC_REQUESTS,
    TOPIC_POLICY,
    TOPIC_COUNT,
};
extern const char *const topic_names[TOPIC_COUNT];

struct journal_entry {
    double at; /* seconds from the start */
    enum topic topic;
    const char *text;
    const char *reason; /* may be NULL */
};

/* What the play's describer said of one decision about nodes. */
struct play_frame {
    double at; /* seconds from the start */
    const char *text;
};

/* One value for each of the outcome's intervals. */
struct series {
    const char *name;
    double *values;
};

struct group_outcome {
    struct series nodes; /* means; without values if it never had a node */
    bool is_offering;
    double node_hours;
    double price, cost; /* NaN if its price is unknown */
    int peak_nodes, final_nodes;
};

struct outcome {
    const char *failure; /* why the play stopped, or NULL; nothing else is then of use */

    double cost; /* NaN if a group that had nodes has no price */
    double node_hours, requested_core_hours, requested_gib_hours;
    double cpu_share, memory_share; /* requested of allocatable, over the whole play */
    int first_nodes, peak_nodes, final_nodes, nodes_added, nodes_removed;
    int evictions, preemptions, interrupted_pods, replica_changes, resizes;
    int drifted_at_end, rotation_stops;
    struct {
        double p50, p99, max, total; /* seconds */
        int pods, pods_that_waited, at_end;
    } pending;
    int node_decisions, replica_decisions;
    policy_error_list policy_errors;

    VEC(struct play_frame) frames; /* empty unless the play has a describer */
    VEC(struct journal_entry) journal;
    int told[TOPIC_COUNT]; /* entries by topic, including those past the journal's limit */

    int intervals;
    double interval; /* seconds */
    VEC(struct group_outcome) groups;
    struct series cost_so_far, most_pending, cpu_requested, memory_requested; /* requests are shares of allocatable */
    struct series drifted, broken; /* the most machines that had drifted, and that had a broken image */
    VEC(struct series) replicas;   /* of the workloads that changed */
};

/* To four decimals; NaN is null. */
void json_put_figure(struct arena *arena, cJSON *object, const char *path, double figure);
/* The figures of an entry of `runs` in docs/simulation.md. */
void outcome_to_json(struct arena *arena, cJSON *run, const struct outcome *outcome);
cJSON *journal_to_json(struct arena *arena, const struct outcome *outcome);
/* How many entries the journal left out. */
int journal_omitted(const struct outcome *outcome);
/* "1:05:00", or "2d 01:05:00" */
const char *format_elapsed(struct arena *arena, double seconds);
