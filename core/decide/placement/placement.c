#include "core/decide/placement/placement.h"

#include "core/cluster/names.h"
#include "core/decide/placement/successor.h"
#include "core/fit/devices.h"

/* More than any cluster has; a mistyped target must not exhaust memory. */
enum { MAX_UPCOMING_NODES = 20000 };

static struct node_info *add_imagined_node(struct placement *placement, const struct known_group *group,
                                           bool is_estimate)
{
    struct node_info *node_info = snapshot_add_node(placement->snapshot, group->facts.template, group->csi, true);

    devices_give_slices(placement->snapshot, node_info, group->facts.slices);
    for (int i = 0; i < placement->groups[group->index].daemon_pod_classes.count; i++) {
        struct pod_class *pod_class = placement->groups[group->index].daemon_pod_classes.items[i];

        if (is_estimate && pod_class_only_takes_room(pod_class))
            snapshot_take_room_for_one(node_info, pod_class);
        else
            snapshot_place(placement->snapshot, node_info, group->daemons.items[i], pod_class);
    }
    return node_info;
}

struct node_info *add_template_node(struct placement *placement, const struct known_group *group)
{
    return add_imagined_node(placement, group, false);
}

struct node_info *add_estimated_node(struct placement *placement, const struct known_group *group)
{
    return add_imagined_node(placement, group, true);
}

void set_node_role(struct placement *placement, const struct node_info *node_info, struct node_role role)
{
    while (placement->roles.count <= node_info->index)
        vec_add(placement->decision->arena, &placement->roles, (struct node_role){0});
    placement->roles.items[node_info->index] = role;
}

struct planned_pod planned_on(const struct placement *placement, const struct pod *pod,
                              const struct node_info *node_info)
{
    const struct node_role *role = role_of(placement, node_info);

    if (role->node)
        return (struct planned_pod){pod, role->node->facts.group, &role->node->facts};
    return (struct planned_pod){pod, &role->group->facts, node_info};
}

/* Whether the node's pods are on their way to other nodes. They are not while a removal has only tainted the node
 * and may still be called off. */
static bool is_draining(const struct decision *decision, const struct known_node *node)
{
    if (node->removal)
        return node->removal->phase >= REMOVAL_DRAINING;
    return node->state == NODE_LEAVING && (!decision->history || node->facts.node->deleting || node->machine_going);
}

static bool displaces_pods(const struct decision *decision, const struct known_node *node)
{
    return is_draining(decision, node) || node->interrupted;
}

/* Puts the node's pods in the snapshot, or in `displaced` if they must leave. Expendable pods are left out, as the
 * scheduler would preempt them for any pod that matters and may preempt. */
static void place_pod_infos(struct placement *placement, const struct known_node *node)
{
    const struct decision *decision = placement->decision;
    bool draining = displaces_pods(decision, node);

    if (draining)
        vec_add(decision->arena, &decision->env->host->planned.vacated, &node->facts);
    else if (!node_info_of(placement, node)->imagined && decision_may_use_sums(decision, node) &&
             snapshot_add_sums(placement->snapshot, node_info_of(placement, node), node->pods))
        return;
    node_pods_each (pod, node->pods) {
        if (node_info_of(placement, node)->imagined && pod_belongs_to_node(pod))
            continue;
        placement->nodes[node->index].room_unknown |= pod->object.problem != NULL;
        if (decision_is_expendable(decision, pod)) {
            resources_add(decision->arena, &node_info_of(placement, node)->preemptible, &pod->shape->requests, 1);
            continue;
        }
        if (draining && !pod_belongs_to_node(pod)) {
            /* Lifting a pod frees its claims, so that its replacement is not tied to this node. */
            if (pod->shape->resource_claims.count)
                snapshot_lift(placement->snapshot, snapshot_place(placement->snapshot, node_info_of(placement, node),
                                                                  pod, snapshot_pod_class(placement->snapshot, pod)));
            /* A detached pod's replacement exists already. */
            if (pod->deleted == 0 && !pod->detached && (pod->shape->owner.kind || !node->interrupted))
                vec_add(decision->arena, &placement->displaced, pod_successor(placement, pod));
            continue;
        }
        snapshot_place(placement->snapshot, node_info_of(placement, node), pod,
                       snapshot_pod_class(placement->snapshot, pod));
    }
}

static struct node_info *add_upcoming_node(struct placement *placement, const struct known_group *group,
                                           const struct known_node *starting)
{
    struct node_info *node_info = add_template_node(placement, group);

    set_node_role(placement, node_info, (struct node_role){.node = starting, .group = group});
    vec_add(placement->decision->arena, &placement->groups[group->index].upcoming_nodes, node_info);
    return node_info;
}

static bool has_upcoming_left(const struct placement *placement, const struct known_group *group)
{
    return group->facts.template &&
           placement->groups[group->index].upcoming_nodes.count < MIN_OF(group->upcoming, MAX_UPCOMING_NODES);
}

static void add_node(struct placement *placement, const struct known_node *node)
{
    const struct node *real = node->facts.node;

    /* A member that is still starting is imagined from its group's template. */
    if (node->state == NODE_NOT_STARTED && !node->doomed && node->group && has_upcoming_left(placement, node->group)) {
        placement->nodes[node->index].node_info = add_upcoming_node(placement, node->group, node);
    } else {
        placement->nodes[node->index].node_info =
            snapshot_add_node(placement->snapshot, real,
                              cluster_get(placement->decision->cluster, KIND_CSI_NODE, real->object.name), false);
        set_node_role(placement, node_info_of(placement, node),
                      (struct node_role){.node = node, .emptied = node->doomed});
    }
    if (node->state == NODE_LEAVING || node->doomed)
        snapshot_close_node(placement->snapshot, node_info_of(placement, node));
    placement->nodes[node->index].room_unknown = real->object.problem != NULL;
    place_pod_infos(placement, node);
}

static bool was_unneeded(const struct decision *decision, const struct node *node)
{
    return node_find_taint(node, TAINT_DELETION_CANDIDATE) ||
           (decision->history && map_get(&decision->history->unneeded_since, node->object.name));
}

static void offer_room(struct placement *placement, bool unneeded)
{
    vec_each (node, &placement->decision->nodes)
        if ((*node)->state == NODE_READY && !placement->nodes[(*node)->index].room_unknown && !(*node)->doomed &&
            was_unneeded(placement->decision, (*node)->facts.node) == unneeded)
            vec_add(placement->decision->arena, &placement->room, node_info_of(placement, *node));
}

bool any_node_displaces_pods(const struct decision *decision)
{
    vec_each (node, &decision->nodes)
        if (displaces_pods(decision, *node))
            return true;
    return false;
}

void build_snapshot(struct placement *placement)
{
    const struct decision *decision = placement->decision;

    if (placement->snapshot)
        return;
    placement->snapshot = snapshot_new(decision->arena, decision->cluster);
    vec_each (group, &decision->groups)
        vec_each (pod, &(*group)->daemons)
            vec_add(decision->arena, &placement->groups[(*group)->index].daemon_pod_classes,
                    snapshot_pod_class(placement->snapshot, *pod));
    vec_each (node, &decision->nodes)
        add_node(placement, *node);
    /* Unneeded nodes come last, as the soft taint makes them for the scheduler. Otherwise each drain would restart the
     * next node's timer. */
    offer_room(placement, false);
    offer_room(placement, true);
    vec_each (group, &decision->groups) {
        while (has_upcoming_left(placement, *group))
            add_upcoming_node(placement, *group, NULL);
        vec_each (node_info, &placement->groups[(*group)->index].upcoming_nodes)
            vec_add(decision->arena, &placement->room, *node_info);
    }
}

struct placement *placement_new(const struct decision *decision)
{
    struct placement *placement = arena_new(decision->arena, struct placement);

    *placement =
        (struct placement){.decision = decision,
                           .nodes = arena_array(decision->arena, struct node_placement, decision->nodes.count),
                           .groups = arena_array(decision->arena, struct group_placement, decision->groups.count)};
    return placement;
}
