/* Pods that need a node, in groups of like pods: placing them, and telling the plan what became of each. */
#pragma once

#include "core/decide/placement/placement.h"

struct pending_group {
    struct pod_class *pod_class;
    pod_list pods;
    int placed;                               /* so many of `pods`, from the first, have a place */
    const struct known_group *assigned_group; /* the group whose new nodes were bought for the pods, or NULL */
    struct first_fit in_room;                 /* its search of placement->room, which lasts for the whole decision */
    bool may_buy;                             /* the pods are old enough, and `failed_by` is NULL */
    const char *failed_by;                    /* the group whose new nodes have lately not helped the pods, or NULL */
    bool is_headroom;                         /* the pods are imagined, and are left out of the plan */
    int serial;                               /* breaks ties: the order of the groups' first pods */

    /* What scale-up finds out about the pods that are left. */
    struct workload_demand *demand; /* its workload's; NULL for headroom, or if no policy has can_serve */
    int spread_run;                 /* equal only for groups that spread alike in this round */
    bool shares_pod_class;          /* with another pending group that wants nodes in this round */
    bool *could_fit;           /* by group: whether a new node might take a pod, now or once other pods are placed */
    group_reason_list reasons; /* why no group takes them */
    bool has_prospect;         /* some group would take them in a later decision */
};
typedef VEC(struct pending_group *) pending_group_list;

/* A list of pending groups, cut into runs of neighbours with equal requests. It is quick to sort for many sizes of
 * node, as there are far fewer runs. Both lists are on the heap. */
struct size_runs {
    pending_group_list pending_groups;
    VEC(struct size_run) runs;
};

/* Replaces the contents of `runs`, which may be zeroed, by a copy of the list. */
void size_runs_fill(struct size_runs *runs, const pending_group_list *pending_groups);
/* Writes the pending groups to `sorted`, in the order of sort_largest_first. */
void size_runs_sort(const struct size_runs *runs, const struct node *node, struct pending_group **sorted);
void size_runs_free(struct size_runs *runs);

/* Sorts by the DRA devices, and then by the share of such a node's CPU and memory that one pod takes. */
void sort_largest_first(pending_group_list *pending_groups, const struct node *node);
/* Places the pods that are left for as long as the search finds nodes. Returns how many it placed. */
int place_by_search(struct placement *placement, struct first_fit *search, struct pending_group *pending_group);
/* Places what it can of each pending group in placement->room. Returns how many pods that was. */
int place_in_room(struct placement *placement, const pending_group_list *pending_groups);

/* A displaced pod still has its node, so the plan does not list it as waiting or unhelped. */
bool pod_is_displaced(const struct pod *pod);
/* Counts the pending group's next pod as placed on `node_info`, where the caller has put it. */
void report_placed(struct placement *placement, struct pending_group *pending_group, const struct node_info *node_info);
void report_waiting(const struct decision *decision, const struct pod *pod, const char *reason, const char *detail);
void report_unhelped(const struct decision *decision, const struct pod *pod, group_reason_list reasons);
/* A list that gives every node group the same reason. */
group_reason_list reason_for_all(const struct decision *decision, const char *reason);
