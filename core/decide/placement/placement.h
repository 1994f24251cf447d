/* The snapshot that the later steps place pods in: the nodes as they are, the upcoming ones, and those that this
 * decision buys. */
#pragma once

#include "core/decide/survey/decision.h"
#include "core/fit/first_fit.h"

/* What a node_info of the snapshot stands for. */
struct node_role {
    const struct known_node *node;   /* NULL if it has no Node yet */
    const struct known_group *group; /* set if it is imagined from that group's template, as a starting Node also is */
    struct plan_scale_up *order;     /* the order by which this decision buys it, or NULL */
    bool emptied;                    /* this decision moves its pods away, so no pod may move there */
};

struct node_placement {
    struct node_info *node_info;
    const struct pod *claimed_by; /* a pod that is about to run on the node, or NULL */
    bool room_unknown;            /* the node, or a pod on it, did not parse */
};

struct group_placement {
    VEC(struct pod_class *) daemon_pod_classes; /* one for each of the group's `daemons` */
    node_info_list upcoming_nodes;
};

struct placement {
    const struct decision *decision;
    struct node_placement *nodes;   /* by node */
    struct group_placement *groups; /* by group */
    struct snapshot *snapshot;      /* NULL until build_snapshot */
    VEC(struct node_role) roles;    /* by node_info index; short-lived trial nodes have none */
    node_info_list room;            /* where pending pods may go: ready nodes, then upcoming ones, then bought ones */
    struct room_index room_index;   /* speeds up the searches of `room` */
    pod_list displaced;             /* the pods that will replace those on draining and interrupted nodes */
    struct successors *successors;  /* the cache of pod_successor; NULL until its first call */
};

/* In the decision's arena, and without a snapshot yet. */
struct placement *placement_new(const struct decision *decision);
/* Makes the snapshot and the room, unless that is done. A step calls this once it has something to place, so a cluster
 * at rest is spared the work. */
void build_snapshot(struct placement *placement);
bool any_node_displaces_pods(const struct decision *decision);

/* Adds an imagined node of the group to the snapshot, with its DaemonSet pods. */
struct node_info *add_template_node(struct placement *placement, const struct known_group *group);
/* The same, but DaemonSet pods that no filter would notice only have their requests deducted. The node must be undone
 * before any class is checked that has not been through fit_make_tallies. */
struct node_info *add_estimated_node(struct placement *placement, const struct known_group *group);
void set_node_role(struct placement *placement, const struct node_info *node_info, struct node_role role);
/* The pod on that node, as policies are shown it. The node must have a role. */
struct planned_pod planned_on(const struct placement *placement, const struct pod *pod,
                              const struct node_info *node_info);

static inline struct node_role *role_of(const struct placement *placement, const struct node_info *node_info)
{
    return &placement->roles.items[node_info->index];
}

static inline struct node_info *node_info_of(const struct placement *placement, const struct known_node *node)
{
    return placement->nodes[node->index].node_info;
}
