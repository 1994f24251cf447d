#include "core/decide/vpa/size_ceiling.h"

#include "core/base/text.h"
#include "core/fit/fit.h"
#include "core/fit/placement.h"
#include "core/fit/work_limit.h"

/* A node, taken as empty, that a pod may run on. */
struct room {
    const struct node *node;
    const struct inventory_group *group; /* NULL for a node that exists */
};
typedef VEC(struct room) room_list;

static bool covers_others(const struct resources *offered, const struct resources *wanted)
{
    vec_each (other, &wanted->others)
        if (resources_get(offered, other->name) < other->value)
            return false;
    return true;
}

static bool covers(const struct resources *offered, const struct resources *wanted)
{
    return offered->cpu >= wanted->cpu && offered->memory >= wanted->memory && covers_others(offered, wanted);
}

/* False while some group has no template, or the cloud has yet to list its groups. No size can be ruled out then. */
static bool node_sizes_are_known(const struct decision_env *env, const struct inventory *inventory)
{
    vec_each (group, &inventory->groups)
        if (!group->template && group->max_size)
            return false;
    return inventory->groups.count || text_is_any(env->settings->cloud_provider, "", "none");
}

static void add_nodes(struct decision_env *env, const struct inventory *inventory, const struct shape *shape,
                      bool in_groups, room_list *rooms)
{
    const struct resources *last = NULL;

    vec_each (known, &inventory->nodes) {
        const struct node *node = known->node;

        if (known->in_group != in_groups || (last && covers(last, &node->allocatable)) ||
            !fit_would_run_on(shape, node))
            continue;
        last = &node->allocatable;
        vec_add(env->arena, rooms, (struct room){node, NULL});
    }
}

static const room_list *find_rooms(struct decision_env *env, struct sizing *sizing, const struct shape *shape)
{
    const struct inventory *inventory = sizing->inventory;
    room_list *rooms = map_get(&sizing->rooms, shape->family->placement_id);

    if (rooms)
        return rooms;
    map_put(&sizing->rooms, shape->family->placement_id, rooms = arena_new(env->arena, room_list));

    int64_t steps = (int64_t)placement_steps(shape) * (inventory->groups.count + inventory->nodes.count);
    /* With no rooms, the targets are not raised above their last cut, and no pod is evicted. */
    if (!node_sizes_are_known(env, inventory) ||
        (steps && !work_limit_spend(work_limit_of(sizing->work, shape->namespace), steps)))
        return rooms;
    vec_each (group, &inventory->groups) {
        const struct node *template = group->template;

        if (template && group->max_size && fit_would_run_on(shape, template))
            vec_add(env->arena, rooms, (struct room){template, group});
    }
    add_nodes(env, inventory, shape, false, rooms);
    /* Members of groups are the last resort: one may have a label that its group's template lacks. */
    if (!rooms->count)
        add_nodes(env, inventory, shape, true, rooms);
    return rooms;
}

/* The node that a DaemonSet's pod is tied to; NULL for any other pod, or if the node is unknown. */
static const struct node *tied_node(const struct sizer *sizer, const struct pod *pod)
{
    const struct inventory_node *known = map_get(&sizer->sizing->inventory->node_by_name, pod->node);

    return known && text_equal(pod->shape->owner.kind, "DaemonSet") ? known->node : NULL;
}

static void take_away(struct size *free, const struct pod *daemon, const struct shape *shape)
{
    if (daemon->shape->namespace == shape->namespace && daemon->shape->owner.name == shape->owner.name)
        return;
    free->of[SIZED_CPU] -= daemon->shape->requests.cpu;
    free->of[SIZED_MEMORY] -= daemon->shape->requests.memory;
}

/* The node's allocatable resources, less the requests of DaemonSets other than the pod's own. */
static struct size free_in(const struct decision_env *env, const struct room *room, const struct shape *shape)
{
    struct size free = {{room->node->allocatable.cpu, room->node->allocatable.memory}};

    if (room->group)
        vec_each (daemon, &room->group->daemons)
            take_away(&free, *daemon, shape);
    else
        for (const struct pod *pod = cluster_pods_on(env->cluster, room->node->object.name); pod; pod = pod->next)
            if (pod_belongs_to_node(pod))
                take_away(&free, pod, shape);
    return free;
}

/* Keeps the targets at most as the status has them, if they were cut to fit a node. It is for rounds in which there is
 * no pod or no node to work the cut out from. */
static void keep_last_cut(struct decision_env *env, const struct sizer *sizer)
{
    const struct condition *last_cut = &sizer->vpa->conditions[RECOMMENDATION_LIMITED];

    if (!last_cut->holds || !text_equal(last_cut->reason, "NoNodeLargeEnough"))
        return;
    sizer_set_condition(env, sizer, RECOMMENDATION_LIMITED, "NoNodeLargeEnough", "%s", last_cut->message);
    vec_each (recommendation, &sizer->plan_sizing->containers) {
        const struct recommendation *last =
            recommendation_find(&sizer->vpa->recommendations, recommendation->container);

        recommendation->cut = true;
        for (enum sized_resource resource = 0; last && resource < SIZED_COUNT; resource++) {
            int64_t *target = &recommendation->target.of[resource], *lower = &recommendation->lower.of[resource];

            *target = amount_within(*target, UNSTATED, last->target.of[resource]);
            *lower = MIN_OF(*lower, *target);
        }
    }
}

/* From 0 to 1: how much of what the pod needs the room has. It is 0 if the room lacks even `least`. */
static double share_held(const struct decision_env *env, const struct room *room, const struct shape *shape,
                         struct size least, struct size needed)
{
    struct size free = free_in(env, room, shape);
    double share = covers_others(&room->node->allocatable, &shape->requests);

    sized_each (resource)
        if (free.of[resource] < least.of[resource])
            share = 0;
        else if (free.of[resource] < needed.of[resource])
            share *=
                (double)(free.of[resource] - least.of[resource]) / (double)(needed.of[resource] - least.of[resource]);
    return share;
}

/* What the pod needs however far its sized containers are cut. */
static struct size least_needed(struct decision_env *env, const resize_list *resizes)
{
    resize_list least = resize_list_of(env->arena, resizes->shape);

    for (int i = 0; i < least.count; i++)
        sized_each (resource)
            if (resizes->items[i].sized[resource])
                least.items[i].requests.of[resource] = 0;
    return resize_charge(&least).requests;
}

static void cut_to_room(struct decision_env *env, const struct sizer *sizer, const resize_list *resizes,
                        const struct room *room, const struct size *floors)
{
    struct size free = free_in(env, room, resizes->shape);

    sized_each (resource) {
        struct resource_total cap = {free.of[resource], LARGEST_TOTAL};

        if (!resize_cut_to_charge(resizes, &sizer->rules->ranges, resource, floors, cap))
            continue;
        sizer_lower_targets(env, sizer, resizes, resource);
        sizer_set_condition(env, sizer, RECOMMENDATION_LIMITED, "NoNodeLargeEnough",
                            "no node could hold the pod, so it is cut to what %s %s has room for",
                            room->group ? "a node of the group" : "the node",
                            room->group ? room->group->name : room->node->object.name);
    }
}

/* A DaemonSet has one target for all its nodes, so each of them must hold it. Returns false for other workloads. */
static bool cut_to_every_node(struct decision_env *env, const struct sizer *sizer, const resize_list *resizes)
{
    struct size *no_floors = arena_array(env->arena, struct size, resizes->count);
    bool tied = false;

    vec_each (pod, &sizer->pods) {
        struct room room = {tied_node(sizer, *pod), NULL};

        if (room.node)
            cut_to_room(env, sizer, resizes, &room, no_floors);
        tied |= room.node != NULL;
    }
    return tied;
}

/* Cuts the targets to fit the node that holds the largest share of them. Returns false if no node is suitable. */
static bool cut_to_best_node(struct decision_env *env, const struct sizer *sizer, const resize_list *resizes)
{
    struct size least = least_needed(env, resizes), needed = resize_charge(resizes).requests;
    const struct room *best = NULL;
    double best_share = 0;

    vec_each (room, find_rooms(env, sizer->sizing, resizes->shape)) {
        double share = share_held(env, room, resizes->shape, least, needed);

        if (share == 1)
            return true;
        if (share > best_share) {
            best = room;
            best_share = share;
        }
    }
    if (!best)
        return false;
    /* Without groups, the largest node may only be tainted for a while. That is no reason to shrink running pods. */
    cut_to_room(env, sizer, resizes, best,
                sizer->sizing->inventory->groups.count ? arena_array(env->arena, struct size, resizes->count)
                                                       : sizer_largest_requests(env, sizer, resizes));
    return true;
}

void fit_largest_node(struct decision_env *env, const struct sizer *sizer)
{
    if (!sizer->plan_sizing->containers.count)
        return;
    if (sizer->pods.count) {
        resize_list resizes = sizer_resize(env, sizer, sizer->pods.items[0]);

        if (cut_to_every_node(env, sizer, &resizes) || cut_to_best_node(env, sizer, &resizes))
            return;
    }
    keep_last_cut(env, sizer);
}

bool some_node_could_hold(struct decision_env *env, const struct sizer *sizer, const struct pod *pod,
                          const resize_list *resizes)
{
    const struct inventory *inventory = sizer->sizing->inventory;
    struct size needed = resize_charge(resizes).requests;
    struct room own = {tied_node(sizer, pod), NULL};

    if (own.node)
        return share_held(env, &own, pod->shape, needed, needed) == 1;
    const room_list *found = find_rooms(env, sizer->sizing, pod->shape);
    vec_each (room, found)
        if (share_held(env, room, pod->shape, needed, needed) == 1)
            return true;
    return !found->count && (!node_sizes_are_known(env, inventory) || !map_get(&inventory->node_by_name, pod->node));
}
