/* One decision about a source: what the read-only commands print. It has a history only inside the daemon, where it
 * also takes the daemon's own settings and policies. */
#pragma once

#include "core/decide/decide.h"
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

/* The input of a decision that does no more than load the set and call `observe`. Its plan lists the set's inputs. */
struct decision_input decision_that_only_loads(const struct policy_set *set, const struct settings *settings);
/* The inputs that the set declares, in `arena`. A set that does not load may give none. */
input_declaration_list find_declared_inputs(struct arena *arena, const struct policy_set *set,
                                            const struct settings *settings);
/* If the source is live, puts the set's inputs in its cluster. An input that cannot be fetched says so there. */
[[nodiscard]] bool source_fetch_inputs(const struct source *source, const struct policy_set *set,
                                       const struct settings *settings, struct error *err);
