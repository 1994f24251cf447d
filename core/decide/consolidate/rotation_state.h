/* What the steps of a rotation share within one decision. All of it is in the decision's arena. */
#pragma once

#include "core/decide/consolidate/moved_pods.h"
#include "core/decide/scale_down/scale_down.h"

/* The most new nodes that one old node's pods may need. More than one are needed if the group's template has shrunk. */
enum { MOST_NEW_NODES = 8 };

/* A node that has the mark of a rotation under way. */
struct rotating_node {
    struct replacement replacement;
    const struct known_node *node;
    struct swap_mark mark;
    struct moved_pods moved;
    bool undone;
    const char *awaited; /* what it waits for, or NULL */
};

struct group_rotation {
    const struct known_group *group;
    node_list due;                    /* its members that are due, marked or not */
    VEC(struct rotating_node *) wave; /* the marked ones */
    bool starts;                      /* this decision starts a wave */
    const struct known_group *source; /* where the new nodes of the wave or the stop come from; usually `group` */
    double new_since;                 /* the source's members that were created from then on are those nodes; or 0 */
    double stopped_at;                /* when its stop began, if that was before this decision; or 0 */
    int failures;                     /* the most that a mark with a stop counts, even if the stop has ended */
};

struct rotation {
    const struct decision *decision;
    struct placement *placement;
    struct orders *orders;
    struct drainer *drainer;
    const struct replacement **replacements; /* by node */
    struct group_rotation *groups;           /* by group */
    VEC(struct group_rotation *) concerned;  /* the groups with a due node, a wave or a stop */
    node_info_list current, ready;           /* destinations: the ready nodes that are not due, and all ready nodes */
    struct owner_index owners;
};

static inline bool is_new_node(const struct group_rotation *own, const struct known_node *node)
{
    return own->new_since != 0 && node->group == own->source && node->facts.node->created >= own->new_since;
}

/* The offerings of one Fleet make their machines from one image, so they share its faults. */
static inline bool share_image(const struct known_group *first, const struct known_group *second)
{
    return first == second || (first->fleet && first->fleet == second->fleet);
}

/* A stop that speaks against new nodes of the group, or NULL. */
static inline const struct rotation_stop *find_stop(const struct rotation *rotation, const struct known_group *group)
{
    if (group->status->rotation_stop.why)
        return &group->status->rotation_stop;
    vec_each (other, &rotation->concerned)
        if ((*other)->group->status->rotation_stop.why && share_image((*other)->source, group))
            return &(*other)->group->status->rotation_stop;
    return NULL;
}

/* The group's ordered machines that have no Node yet, and are not given up on. */
static inline int count_coming(const struct known_group *group)
{
    return MAX_OF(group->upcoming - group->status->counts.not_started, 0);
}
