/* Buys nodes for the pods that fit nowhere, in rounds. In each round every group offers an option, the policies
 * choose one, and the pods that are left go to the next round.
 *
 * If an `expand` hook fails, the rounds start again for one workload at a time, so that only the workloads that make
 * it fail go without nodes. */
#pragma once

#include "core/decide/placement/pending_group.h"
#include "core/decide/scale_up/orders.h"

/* What an estimate's key needs to know of the pods that a group could take. */
struct pods_summary {
    struct digest digest;
    int pods;
    bool is_complete; /* false if some pod has a rule that the key does not cover */
    bool known;
};

/* What scale-up remembers about a node group. It starts as all zeros. */
struct group_cache {
    const char *declined_by; /* why the policies refuse it for the pods at hand, as the plan words it; or NULL */
    group_list similar;      /* the result of similar_groups, once `similar_known` */
    bool similar_known;
    int first_alike;          /* the first group that could fit just the same pending groups; it may be this one */
    struct pods_summary pods; /* of this round; shared by the groups whose `first_alike` this is */
    struct {
        struct digest digest; /* of what the pending pods could notice about a new node */
        int topologies;       /* 1 + how many the snapshot had then; 0 until the digest is worked out */
    } estimate_key;
};

/* The pods that some estimates of a round pack. */
struct kept_pods {
    struct digest key; /* from estimate_key_of_domains */
    struct size_runs runs;
};

enum { MOST_KEPT_PODS = 16 }; /* lists */

/* The rounds for one list of pods. */
struct rounds {
    const struct decision *decision;
    struct placement *placement;
    struct orders *orders;
    struct group_cache *caches; /* by group */
    pending_group_list pending_groups;
    pending_group_list wanting; /* the pending groups that want nodes as this round begins */
    bool spreads_over_zones;    /* some of those have a spread constraint by zone */
    bool left_offerings_out;    /* this round's options came only from the promising offerings */
    bool offers_all;            /* the promising offerings were of no use, so this round tries them all */
    bool answers_changed;       /* this round's purchase has corrected a kept answer of can_serve */
    int **split_parts;          /* by group, then by pending group: the pods of the last mix not yet bought; or NULL */
    bool may_drop_nodes;        /* the rounds have all the pending pods, and have not yet looked for spare nodes */
    struct kept_pods kept_pods[MOST_KEPT_PODS];
    struct map slices_by_hash;       /* the options' lists of pods, of which most are equal */
    int kept_pods_added;             /* in this round; once the array is full, each replaces the oldest */
    struct room_index packing_index; /* of the nodes that the packing under way has opened */

    /* Under a cap, the pods of higher priority get rounds of their own first. See precedence.h. */
    int64_t least_priority;  /* pods below it sit out these rounds */
    int64_t served_priority; /* pods at or above it have had their own rounds */
    bool met_cap;            /* a cap has kept some estimate of this round from opening a node */

    struct map tie_by_pending_group;   /* of this round */
    pending_group_list saved_partners; /* kept out of the room, as their followers need them on nodes not yet bought */
    int64_t tie_steps;                 /* the work that ties have cost */
    bool ties_held_back;               /* in this round, a group has not offered for a pod because of its followers */
    bool ignores_ties;                 /* the policies have declined the groups that suit the ties */

    struct map gang_by_key, gang_by_pod_class;
    const struct gang *begun_gang; /* has some of the nodes that it needs, so other pods sit out; or NULL */
};

/* Places the pods in the room, buys nodes for the rest, and reports why any are still left. */
void buy_for_pending_groups(struct orders *orders, struct group_cache *caches, pending_group_list pending_groups);
