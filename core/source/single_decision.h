/* One decision about a source: what the read-only commands print. It has a history only inside the daemon, where it
 * also takes the daemon's own settings and policies. */
#pragma once

#include "core/decide/decider.h"
#include "core/source/source.h"

/* Zero it first. */
struct single_decision {
    bool is_trial; /* set it to ask the hooks about made-up nodes too, as a reload does */
    const char *explained_node, *explained_group; /* see struct nodes_input */
    struct policy_set *policies;
    struct arena arena; /* holds the stored states */
    struct decider decider;
    const struct plan *plan;
};

/* Decides with `paths` in the place of --policy. A policy that does not load is a failure. */
[[nodiscard]] enum exit_status source_decide(const struct source *source, const struct options *options,
                                             string_list paths, struct single_decision *decision);
/* As source_decide, but logs nothing. */
[[nodiscard]] enum exit_status single_decision_make(const struct source *source, const struct settings *settings,
                                                    string_list paths, struct single_decision *decision,
                                                    struct error *err);
void single_decision_free(struct single_decision *decision);

/* What the daemon remembers of a group; NULL if nothing, or outside the daemon. */
const struct group_history *source_group_history(const struct source *source, const char *group);

/* Gathers the policies of --policy-configmap, `paths` and --expander. On failure `set` is NULL. */
[[nodiscard]] enum exit_status gather_policies(const struct cluster *cluster, const struct settings *settings,
                                               string_list paths, struct policy_set **set, struct error *err);
/* The first policy that did not load, or NULL. */
const struct policy_error *find_load_error(const struct plan *plan);
