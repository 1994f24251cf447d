/* The hooks that answer yes or no: `can_remove`, `can_replace` and `can_disrupt`. The first refusal stands, and a hook
 * that fails is an objection too. Text in the answers lives in the host's arena. */
#pragma once

#include "core/policy/host.h"

struct addition_facts {
    const struct group_facts *group;
    int count;
};

struct swap_facts {
    VEC(const struct node_facts *) remove;
    VEC(struct addition_facts) add;
    double price_before, price_after; /* of `remove` and of `add`, for an hour */
    int evictions;
    int moving;              /* nodes in the swaps that would run beside this one */
    double last_scale_up_at; /* when nodes were last ordered for anything but a swap; 0 if unknown */
    bool early;              /* it only removes one unneeded node ahead of scale-down's timers */
};

/* A node that is being removed or replaced, or is about to be. */
struct disruption {
    const struct node_facts *node;
    const char *reason; /* "Unneeded" for scale-down, or else the reason of its swap */
};
typedef VEC(struct disruption) disruption_list;

/* `purpose` is "remove" or "replace". */
struct objection policies_can_remove(struct host *host, const struct node_facts *node, const char *purpose);
/* Asks only `policies`, or with NULL all. For a `surplus` node, which is above the max_size that a policy gave its
 * group, a refusal with the reason NotUnderutilized does not count. */
struct objection policies_can_remove_among(struct host *host, const struct node_facts *node, const char *purpose,
                                           const policy_list *policies, bool surplus);
/* The policies with `can_remove` that have read a group's size in this decision. Only they are asked a second time
 * when the size has changed. */
policy_list policies_that_read_sizes(struct host *host);
/* The swap's nodes and groups must last as long as the host. */
struct objection policies_can_replace(struct host *host, const struct swap_facts *swap);
/* Whether the disruption may start beside those `under_way`. `group_nodes` counts the Nodes of its group. */
struct objection policies_can_disrupt(struct host *host, struct disruption disruption, int group_nodes,
                                      const disruption_list *under_way);

/* `must_replace` is the reverse of a veto: the first policy that says true stands, and one that fails has no opinion.
 * The answer's `policy` is NULL unless the node must be replaced. */
struct objection policies_must_replace(struct host *host, const struct node_facts *node);
/* Adds one of the nodes that a swap would remove to the swap's subject, which starts zeroed. */
void subject_add_swapped_node(struct arena *arena, struct hook_subject *subject, const struct node *node);
