/* What the read-only commands look at: files or a live cluster, with the time and the policies that go with it. */
#pragma once

#include "core/cli/flags/options.h"
#include "core/cluster/snapshot.h"
#include "core/decide/decider.h"

/* Zero it first. */
struct source {
    bool wants_usage; /* set it to have every pod's usage in `cluster.readings`, live too */
    struct cluster cluster;
    double now;
    const char *hold;              /* why a live view is no ground for removing anything, or NULL */
    observation_list observations; /* of a live cluster's autoscalers */
};

/* These log their own errors. */
[[nodiscard]] enum exit_status source_open(struct source *source, struct options *options);
void source_close(struct source *source);
/* After reading files: sets the hold and the GPU labels, by the loader's snapshot, which may be empty. */
void source_heed_snapshot(struct source *source, struct options *options, const struct snapshot *snapshot);

/* One decision without a history. */
struct verdict {
    bool quiet;     /* set it to keep what the policies log off standard error */
    bool rehearsal; /* set it to ask the hooks about made-up nodes too, as a reload does */
    struct policy_set *policies;
    struct decider decider;
    const struct plan *plan;
};

/* Decides with `paths` in the place of --policy. A policy that does not load is a failure. */
[[nodiscard]] enum exit_status source_decide(const struct source *source, const struct options *options,
                                             string_list paths, struct verdict *verdict);
/* The same, logging nothing. */
[[nodiscard]] enum exit_status verdict_reach(const struct source *source, const struct settings *settings,
                                             string_list paths, struct verdict *verdict, struct error *err);
void verdict_free(struct verdict *verdict);

/* A --policy-configmap that was named must be there. Logs its error. */
[[nodiscard]] enum exit_status require_policy_config_map(const struct cluster *cluster, const struct options *options,
                                                         bool from_files);
/* Gathers the policies of --policy-configmap, `paths` and --expander. Logs its error. */
[[nodiscard]] enum exit_status gather_policies(const struct cluster *cluster, const struct settings *settings,
                                               string_list paths, struct policy_set **set);
/* The first policy that did not load, or NULL. */
const struct policy_error *find_load_error(const struct plan *plan);
