/* The hooks that weigh a swap and ask for headroom. Text in the answers lives in the host's arena. */
#pragma once

#include "core/policy/node_hooks.h"

struct addition_facts {
    const struct group_facts *group;
    int count;
};

struct swap_facts {
    VEC(const struct node_facts *) remove;
    VEC(struct addition_facts) add;
    double price_before, price_after; /* of those nodes, for an hour */
    int evictions;
    int moving;         /* nodes in the swaps that would run beside this one */
    double last_growth; /* when nodes were last ordered for anything but a swap; 0 if unknown */
};

/* The nodes and groups must last as long as the host. A hook that fails is an objection. */
struct objection policies_can_replace(struct host *host, const struct swap_facts *swap);

/* Room for pods that are like `pod`, or else like those of `workload`. */
struct headroom_wish {
    const char *name, *policy;
    const struct pod *pod;
    const char *workload; /* "namespace/name" */
    int count;
    double share; /* of the workload's pods; the larger of the two stands */
};
typedef VEC(struct headroom_wish) wish_list;

enum { MOST_HEADROOM_PODS = 10000 }; /* in one wish */

/* Gathers every policy's wishes. Returns the first hook that failed, as an objection to removing any node. */
struct objection policies_headroom(struct host *host, wish_list *wishes);
