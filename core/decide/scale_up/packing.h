/* A packing of pending pods onto new nodes: its state, and how it opens nodes and places one pending group. */
#pragma once

#include "core/decide/scale_up/demands.h"
#include "core/decide/scale_up/rounds.h"

/* One packing of the pods. Its lists are on the heap, as a decision can make thousands of packings. */
struct packing {
    struct rounds *rounds;
    const struct known_group *chosen; /* the group that was asked about */
    group_list groups;                /* that one first, then the similar ones */
    pending_group_list pending_groups;
    bool has_listed_pods;                   /* `pending_groups` is filled in */
    const struct pods_summary *shared_pods; /* set if other estimates of the round may pack the same list */
    int node_limit;
    bool is_estimate;
    bool is_plain;       /* it is an estimate without demands, ties or gangs, so each pending group has just one turn */
    bool is_tentative;   /* the pods being packed get nodes all together or not at all */
    bool is_in_gang;     /* those pods are a gang's, so none is bought before all are packed */
    bool has_begun_gang; /* a gang needs more nodes than it got here, so no other pod may take any */
    bool is_capped;      /* a pod has needed a node when none of the groups could open one */
    struct map done;     /* the demands, ties and gangs that have had their turn */
    group_list refused;  /* the groups that can_add has stopped during this packing */
    group_list untried;  /* open_node's list, kept to reuse its memory */
    int bought_nodes, bought_pods; /* how many of `node_infos` and of `packed` are in the plan */
    node_info_list node_infos;
    group_list node_groups; /* the group of each of `node_infos` */
    VEC(struct packed_pods) packed;
    VEC(struct shortfall) shortfalls;
};

/* A workload whose `at_least` a purchase could not meet. */
struct shortfall {
    struct workload_demand *demand;
    struct service service;
};

/* The next `count` pods of a pending group, on one node. */
struct packed_pods {
    struct pending_group *pending_group;
    struct node_info *node_info;
    int count;
    bool is_only_counted;        /* in its tallies, which no undoing will take it out of */
    struct pod_class *pod_class; /* the pending group's, copied so that both can be prefetched at once */
};

static inline bool wants_nodes(const struct pending_group *pending_group)
{
    return pending_group->may_buy && pending_group->placed < pending_group->pods.count;
}

bool packing_may_open(const struct packing *packing, const struct known_group *group);
/* Opens a node of the group, if the pod would fit it. */
struct node_info *packing_open_node_in(struct packing *packing, const struct known_group *group,
                                       struct pod_class *pod_class);
/* Whether a spread constraint keeps the pods off new nodes of all the packing's groups. With a group for each zone
 * that is common, and it is cheaper to find out than by opening nodes. */
bool packing_is_barred(const struct packing *packing, const struct pending_group *pending_group);
/* Places up to `most` of the pods on the open nodes, but for the first `skipped`, and opens more as needed. An estimate
 * is undone afterwards, so it only takes the room of a pod, without placing it, where no filter would look for that
 * pod. */
void pack_pending_group(struct packing *packing, struct pending_group *pending_group, int skipped, int most,
                        struct first_fit *search);
/* Takes the pods in `packed`, from index `first` on, out of the tallies that they were only counted in. */
void packing_count_out(struct packing *packing, int first);
/* Puts in the plan the nodes and pods that have been packed since the last call. */
void packing_buy(struct packing *packing);
void packing_free(struct packing *packing);
