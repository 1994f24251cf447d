/* What the read-only commands look at: files or a live cluster, with the time that goes with it. */
#pragma once

#include "core/cluster/files/snapshot_file.h"
#include "core/cluster/hpa/observation.h"
#include "core/config/options.h"

struct connection;
struct decision_input;

/* Zero it first. */
struct source {
    bool wants_usage;  /* set it to have every pod's usage in `cluster.readings`, live too */
    bool wants_prices; /* set it to have prices fetched, even if no flag or policy needs them */
    struct cluster cluster;
    double now;
    const char *hold;              /* why nothing may be removed (the view is partial or stale), or NULL */
    observation_list observations; /* of a live cluster's autoscalers */
    /* For fetching policies' inputs later; both are NULL with files. */
    struct cluster *live_cluster;         /* &cluster */
    const struct settings *live_settings; /* how to reach it */
    const struct decision_input *daemon;  /* inside the daemon: the input of its next decision. Else NULL */
};

/* These log their own errors. */
[[nodiscard]] enum exit_status source_open(struct source *source, struct options *options);
void source_free(struct source *source);
/* After connection_load: observes the autoscalers, and makes the source a live one. Fails if a flag is wrong. */
[[nodiscard]] bool source_read_autoscalers(struct source *source, const struct connection *connection,
                                           struct error *err);
/* After reading files: sets the hold and the GPU labels, from the header of a snapshot file, which is zeroed if there
 * was none. */
void source_heed_snapshot_file(struct source *source, struct options *options, const struct snapshot_file *snapshot);

/* A --policy-configmap that was named must be there. Logs its error. */
[[nodiscard]] enum exit_status require_policy_config_map(const struct cluster *cluster, const struct options *options,
                                                         bool from_files);

/* A simulation acts on every VerticalPodAutoscaler, since in a real cluster some recommender would. */
void options_adapt_to_simulation(struct options *options);
