/* The nodes that this decision buys. Every path that adds nodes (pending pods, balancing, minimum sizes, headroom,
 * mixes and swaps) takes the same steps for each node: it asks orders_allowed, counts the node with orders_count,
 * and calls orders_record if the node is really to be bought.
 *
 * Estimates count thousands of nodes that are never bought, so orders_allowed goes by the answer that `can_add` gave to
 * orders_ask. Before it counts a node that is really to be bought, a path calls orders_confirm, which asks afresh. */
#pragma once

#include "core/decide/placement/placement.h"
#include "core/policy/limit_hooks.h"

/* What `can_add` has said about a group, for one purpose. */
struct kept_bound {
    bool asked;
    struct bound bound;
    int added, total_added; /* the group's and all groups' when it was asked */
};

struct group_orders {
    int added; /* the nodes that have been counted */
    struct kept_bound can_add[PURPOSE_COUNT];
};

struct orders {
    const struct decision *decision;
    struct placement *placement;
    struct plan_scale_up *by_group;
    struct cluster_totals totals;      /* the survey's, with the nodes that have been counted since */
    struct quota_usage *quotas;        /* likewise for quotas and fleets; NULL if none binds */
    int nodes_left;                    /* under --max-nodes-per-scaleup, which binds only purchases for pods */
    enum purchase_purpose purpose;     /* of the step that is running */
    bool asks_can_add, asks_can_serve; /* some policy has that hook */
    bool uses_last_resorts;            /* see `struct known_group` */
    struct group_orders *groups;       /* by group */
    int total_added;
    struct offering_sizes *candidates; /* what promising.c keeps; NULL until it is first asked */
};

/* In the decision's arena. */
struct orders *orders_new(struct placement *placement);

/* How many more nodes the group may get at most. The cluster's limits are checked for the next node only, since other
 * groups draw on them too, so ask before each node. */
int orders_allowed(const struct orders *orders, const struct known_group *group);
int orders_allowed_for(const struct orders *orders, const struct known_group *group, enum purchase_purpose purpose);
/* Asks `can_add`, unless no group has grown since its last answer, and returns orders_allowed_for. Until it is called,
 * a policy with that hook allows the group nothing. Not during a trial. */
int orders_ask(struct orders *orders, const struct known_group *group, enum purchase_purpose purpose);
/* What `can_add` says with all the nodes that have been counted, in a trial too. */
struct bound orders_confirm(const struct orders *orders, const struct known_group *group,
                            enum purchase_purpose purpose);
/* The purpose of nodes that a group gets because it is similar to the chosen one. */
enum purchase_purpose orders_partner_purpose(const struct orders *orders);
/* Why orders_allowed is 0, or NULL if it is not. The text lives in the decision's arena. */
const char *orders_obstacle(const struct orders *orders, const struct known_group *group);
/* The `enum limit` bits that one more node of the group would break. The group must have a template. */
unsigned orders_limits_reached(const struct orders *orders, const struct known_group *group);

/* Adds nodes to the group's size and to the totals. A trial takes them back with a negative `count`. */
void orders_count(struct orders *orders, const struct known_group *group, int count);
/* For a trial: takes a node out of its group's size (-1) or puts it back (1). The totals keep the node. */
void orders_count_member(const struct known_node *node, int count);
/* Buys a node that has been counted, and offers it to pending pods. Returns its group's order. */
struct plan_scale_up *orders_record(struct orders *orders, const struct known_group *group,
                                    struct node_info *node_info);
/* Takes one recorded node out of the group's order. The caller has emptied it, and takes it out of the room. */
void orders_take_back(struct orders *orders, const struct known_group *group);
/* Puts in the plan what has been bought so far. */
void orders_list(struct orders *orders);
