/* For each new node, its pods are first tried on the other new nodes. Where that fails, each group in turn gives up its
 * last node, and all the pods are packed afresh: those that spread first, each in the group with the most room. */
#include "core/decide/scale_up/spare_nodes.h"

#include "core/config/scheduler_config.h"
#include "core/decide/scale_up/demands.h"
#include "core/decide/survey/adjust_groups.h"
#include "core/fit/spread.h"

enum { MOST_STEPS = 2000000 }; /* looks at a node, in one decision */

typedef VEC(struct pod_info) pod_info_list;

/* The new nodes of one group that pods may move to. */
struct group_room {
    node_info_list node_infos;
    int64_t free_cpu;
    struct room_index index;
    struct first_fit search;
};

struct pruner {
    struct rounds *rounds;
    struct placement *placement;
    node_info_list bought;
    struct group_room *rooms;         /* by group */
    VEC(struct group_room *) offered; /* those of `rooms` that have nodes */
    int64_t steps;
};

static const struct known_group *group_of(const struct pruner *pruner, const struct node_info *node_info)
{
    return role_of(pruner->placement, node_info)->group;
}

static int compare_movers(const void *left, const void *right)
{
    const struct pod_info *first = left, *second = right;
    const struct shape *one = first->pod_class->key.shape, *other = second->pod_class->key.shape;

    if (fit_is_spread(one) != fit_is_spread(other))
        return fit_is_spread(one) ? -1 : 1;
    if (one->requests.cpu != other->requests.cpu)
        return COMPARE(other->requests.cpu, one->requests.cpu);
    if (one->requests.memory != other->requests.memory)
        return COMPARE(other->requests.memory, one->requests.memory);
    return first->pod_class != second->pod_class ? COMPARE(first->pod_class->index, second->pod_class->index)
                                                 : compare_object_keys(&first->pod, &second->pod);
}

static void lift_pods(struct pruner *pruner, struct node_info *node_info, pod_info_list *movers)
{
    for (struct pod_info *pod_info = node_info->pod_infos, *next; pod_info; pod_info = next) {
        next = pod_info->next;
        if (pod_belongs_to_node(pod_info->pod))
            continue;
        vec_push(movers, *pod_info);
        snapshot_lift(pruner->placement->snapshot, pod_info);
    }
}

/* Whether the other new nodes together have the CPU and memory for the pods of `spare`. */
static bool others_have_room(struct pruner *pruner, const struct node_info *spare)
{
    int64_t cpu = 0, memory = 0;

    pruner->steps += pruner->bought.count;
    vec_each (node_info, &pruner->bought) {
        cpu += *node_info == spare ? 0 : (*node_info)->free_cpu;
        memory += *node_info == spare ? 0 : (*node_info)->free_memory;
    }
    for (const struct pod_info *pod_info = spare->pod_infos; pod_info; pod_info = pod_info->next)
        if (!pod_belongs_to_node(pod_info->pod)) {
            cpu -= pod_info->pod->shape->requests.cpu;
            memory -= pod_info->pod->shape->requests.memory;
        }
    return (cpu >= 0 && memory >= 0) || scheduler_config.disabled[PLUGIN_NODE_RESOURCES_FIT];
}

static void offer_all_but(struct pruner *pruner, const struct node_info *spare)
{
    struct arena *arena = pruner->rounds->decision->arena;

    vec_each (room, &pruner->offered) {
        (*room)->node_infos.count = 0;
        (*room)->free_cpu = 0;
        room_index_forget(&(*room)->index);
    }
    pruner->offered.count = 0;
    vec_each (node_info, &pruner->bought) {
        struct group_room *room = &pruner->rooms[group_of(pruner, *node_info)->index];

        if (*node_info == spare)
            continue;
        if (!room->node_infos.count)
            vec_add(arena, &pruner->offered, room);
        vec_add(arena, &room->node_infos, *node_info);
        room->free_cpu += (*node_info)->free_cpu;
        room->search.room_index = &room->index;
    }
}

/* Places the pod on the first node that fits it, in the group that has the most free CPU. Returns whether any did. */
static bool place_mover(struct pruner *pruner, const struct pod_info *mover)
{
    struct group_room *best = NULL;
    struct node_info *found = NULL;

    pruner->steps += pruner->bought.count;
    vec_each (each, &pruner->offered) {
        struct group_room *room = *each;

        if ((best && room->free_cpu < best->free_cpu) ||
            fit_spread_bars(mover->pod_class, room->node_infos.items[0]->node))
            continue;
        first_fit_start(&room->search, pruner->placement->snapshot, mover->pod_class, &room->node_infos);
        struct node_info *node_info = first_fit_next(&room->search);
        if (node_info && (!best || room->free_cpu > best->free_cpu || node_info->index < found->index)) {
            best = room;
            found = node_info;
        }
    }
    if (!best)
        return false;
    snapshot_place(pruner->placement->snapshot, found, mover->pod, mover->pod_class);
    best->free_cpu -= mover->pod_class->key.shape->requests.cpu;
    return true;
}

/* Places the pods on the new nodes other than `spare`. Returns whether all of them found a place. */
static bool place_movers(struct pruner *pruner, const pod_info_list *movers, const struct node_info *spare)
{
    offer_all_but(pruner, spare);
    vec_each (mover, movers)
        if (pruner->steps > MOST_STEPS || !place_mover(pruner, mover))
            return false;
    return true;
}

/* Whether every pending pod with a spread constraint or an affinity would still be allowed where it is. */
static bool rules_still_hold(struct pruner *pruner)
{
    struct snapshot *snapshot = pruner->placement->snapshot;
    bool hold = true;

    vec_each (pending_group, &pruner->rounds->pending_groups) {
        struct pod_class *pod_class = (*pending_group)->pod_class;

        if (!fit_is_spread(pod_class->key.shape) && !pod_class->key.shape->family->affinity.count)
            continue;
        for (struct pod_info *each = pod_class->pod_infos; hold && each; each = each->next_in_pod_class) {
            const struct node_info *node_info = each->node_info;

            pruner->steps++;
            if (!node_info || each->pod->node == node_info->node->object.name)
                continue;
            int trial = snapshot_try(snapshot);
            snapshot_lift(snapshot, each);
            hold = fit_quickly(snapshot, pod_class, node_info) == FITS;
            snapshot_undo(snapshot, trial);
        }
    }
    return hold;
}

/* The pods on the nodes that this decision buys, by key. Each value is the pod's node_info. */
static struct map index_pods_on_new_nodes(const struct placement *placement)
{
    struct map node_by_pod = {0};

    vec_each (node_info, &placement->room)
        for (const struct pod_info *pod_info = role_of(placement, *node_info)->order ? (*node_info)->pod_infos : NULL;
             pod_info; pod_info = pod_info->next)
            if (!pod_belongs_to_node(pod_info->pod))
                map_put(&node_by_pod, pod_info->pod->object.key, *node_info);
    return node_by_pod;
}

/* Whether can_serve accepts the pods that are not where they were planned. It sees the others as planned. */
static bool policies_accept_moves(struct pruner *pruner)
{
    enum { STEPS_PER_POD = 100 };
    const struct decision *decision = pruner->placement->decision;
    struct planned *planned = &decision->env->host->planned;

    if (!pruner->rounds->orders->asks_can_serve)
        return true;
    struct map node_by_pod = index_pods_on_new_nodes(pruner->placement);
    VEC(struct planned_pod) before = {0}, moves = {0};
    const struct group_facts *refused;

    vec_each (entry, &planned->pods)
        vec_push(&before, *entry);
    planned_truncate(planned, 0);
    vec_each (entry, &before) {
        const struct node_info *node_info = map_get(&node_by_pod, entry->pod->object.key);
        struct planned_pod now = node_info ? planned_on(pruner->placement, entry->pod, node_info) : *entry;

        if (now.node == entry->node)
            vec_add(decision->arena, &planned->pods, now);
        else
            vec_push(&moves, now);
    }
    bool accepted = !demands_ask_moves(decision, moves.items, moves.count, FOR_PODS, &refused).policy;
    planned_truncate(planned, 0);
    vec_each (entry, &before)
        vec_add(decision->arena, &planned->pods, *entry);
    pruner->steps += (int64_t)STEPS_PER_POD * before.count;
    map_free(&node_by_pod);
    vec_free(&before);
    vec_free(&moves);
    return accepted;
}

bool may_take_back(const struct rounds *rounds, const struct known_group *group)
{
    return group->facts.size > group_enforced_minimum(rounds->decision, group);
}

/* Moves the pods of `spare` to the other new nodes, whose own pods move too if `repacks`. False changes nothing. */
static bool try_emptying(struct pruner *pruner, struct node_info *spare, bool repacks)
{
    struct snapshot *snapshot = pruner->placement->snapshot;
    const struct known_group *group = group_of(pruner, spare);
    pod_info_list movers = {0};

    if (pruner->steps > MOST_STEPS || !may_take_back(pruner->rounds, group) || !others_have_room(pruner, spare))
        return false;
    int trial = snapshot_try(snapshot);
    vec_each (node_info, &pruner->bought)
        if (repacks || *node_info == spare)
            lift_pods(pruner, *node_info, &movers);
    snapshot_close_node(snapshot, spare);
    vec_sort(&movers, compare_movers);
    bool fits = place_movers(pruner, &movers, spare) && rules_still_hold(pruner) && policies_accept_moves(pruner);
    if (fits)
        snapshot_keep(snapshot);
    else
        snapshot_undo(snapshot, trial);
    vec_free(&movers);
    return fits;
}

static void leave_out(node_info_list *node_infos, const struct node_info *node_info)
{
    vec_keep(each, node_infos, *each != node_info);
}

void take_back_node(struct rounds *rounds, struct node_info *node_info)
{
    struct node_role *role = role_of(rounds->placement, node_info);

    orders_take_back(rounds->orders, role->group);
    role->emptied = true;
    leave_out(&rounds->placement->room, node_info);
}

static bool try_dropping(struct pruner *pruner, struct node_info *spare, bool repacks)
{
    if (!try_emptying(pruner, spare, repacks))
        return false;
    take_back_node(pruner->rounds, spare);
    leave_out(&pruner->bought, spare);
    return true;
}

static bool drop_last_of(struct pruner *pruner, const struct known_group *group)
{
    for (int i = pruner->bought.count - 1; i >= 0; i--)
        if (group_of(pruner, pruner->bought.items[i]) == group)
            return try_dropping(pruner, pruner->bought.items[i], true);
    return false;
}

void record_moves(struct rounds *rounds)
{
    struct placement *placement = rounds->placement;
    const struct decision *decision = placement->decision;
    struct planned *planned = &decision->env->host->planned;
    struct map node_by_pod = index_pods_on_new_nodes(placement);
    int count = planned->pods.count;

    vec_each (group, &decision->groups)
        rounds->orders->by_group[(*group)->index].pods.count = 0;
    planned_truncate(planned, 0);
    for (int i = 0; i < count; i++) {
        struct planned_pod entry = planned->pods.items[i];
        const struct node_info *node_info = map_get(&node_by_pod, entry.pod->object.key);

        vec_add(decision->arena, &planned->pods, node_info ? planned_on(placement, entry.pod, node_info) : entry);
        if (node_info)
            vec_add(decision->out, &role_of(placement, node_info)->order->pods, decision_pod_ref(decision, entry.pod));
    }
    map_free(&node_by_pod);
    room_index_forget(&placement->room_index);
    vec_each (pending_group, &rounds->pending_groups)
        first_fit_start(&(*pending_group)->in_room, placement->snapshot, (*pending_group)->pod_class, &placement->room);
}

bool drop_spare_nodes(struct rounds *rounds)
{
    struct pruner pruner = {.rounds = rounds, .placement = rounds->placement};
    bool spreads = false, dropped = false;

    vec_each (pending_group, &rounds->pending_groups)
        spreads |= (*pending_group)->placed && fit_is_spread((*pending_group)->pod_class->key.shape);
    if (!spreads || rounds->orders->purpose != FOR_PODS)
        return false;
    pruner.rooms = arena_array(rounds->decision->arena, struct group_room, rounds->decision->groups.count);
    vec_each (node_info, &rounds->placement->room)
        if (role_of(rounds->placement, *node_info)->order)
            vec_push(&pruner.bought, *node_info);
    for (int i = pruner.bought.count - 1; i >= 0; i--)
        dropped |= try_dropping(&pruner, pruner.bought.items[i], false);
    vec_each (group, &rounds->decision->groups)
        while (drop_last_of(&pruner, *group))
            dropped = true;
    if (dropped)
        record_moves(rounds);
    vec_free(&pruner.bought);
    return dropped;
}
