/* The subjects of `autoscaler explain`, and what they share. The printers are the rows of the table in explain.c, and
 * each has a file of its own. `name` is NULL for `explain pods`. */
#pragma once

#include "core/cli/ask.h"
#include "core/cli/explain/pod_outcome.h"
#include "core/source/single_decision.h"

source_printer explain_pod, explain_pods, explain_node, explain_group, explain_deployment, explain_hpa, explain_vpa,
    explain_provisioning_request, explain_buffer, explain_quota;

struct explain_subject {
    const char *words[5]; /* its name, then its other names; ends with NULL */
    enum { TAKES_NOTHING, TAKES_NAME, TAKES_KEY } argument;
    source_printer *explain;
};

/* The subject that has that word and takes a name if and only if one is `named`; or NULL. */
const struct explain_subject *explain_find_subject(const char *word, bool named);

/* What an operator can do about a node that is kept for `reason`, or NULL. */
const char *explain_remedy(const char *reason);

/* What an operator can do about a due node that is held up for `reason`, or NULL. */
const char *explain_rotation_remedy(const char *reason);
/* For a node or pod that the cluster does not have: prints what the action log has about it, or else calls
 * explain_not_found. Only the daemon has that log. */
enum exit_status explain_gone(struct options *options, const struct cluster *cluster, enum kind kind, const char *key);
/* Logs that the cluster has no such object, and suggests the nearest name. */
enum exit_status explain_not_found(struct arena *arena, const struct cluster *cluster, enum kind kind, const char *key);

/* Prints the conditions that are set, as a table. `names` has the type of each. */
void print_conditions(struct arena *arena, const struct condition *conditions, const char *const *names, int count);

/* The pods or nodes that share a reason. */
struct reason_names {
    const char *reason;
    string_list names;
};
typedef VEC(struct reason_names) reason_names_list;
void reason_names_add(struct arena *arena, reason_names_list *list, const char *reason, const char *name);
