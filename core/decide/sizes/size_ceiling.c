/* A pod that no node can hold would be evicted into waiting for ever. */
#include "core/base/text.h"
#include "core/decide/sizes/sizes.h"
#include "core/fit/fit.h"

/* An empty node that pods with some placement rules may run on. */
struct room {
    const struct node *node;
    const struct group *group; /* NULL for a node that is in none */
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

static const room_list *find_rooms(struct decision *decision, const struct shape *shape, struct map *cache)
{
    room_list *rooms = map_get(cache, shape->placement_id);

    if (rooms)
        return rooms;
    map_put(cache, shape->placement_id, rooms = arena_new(decision->arena, room_list));
    vec_each (group, &decision->groups) {
        const struct node *template = (*group)->facts.template;

        /* Nothing can be ruled out while a group's nodes are of an unknown size. */
        if (!template && (*group)->facts.spec->max_size) {
            rooms->count = 0;
            return rooms;
        }
        if (template && (*group)->facts.spec->max_size && fit_would_run_on(shape, template))
            vec_add(decision->arena, rooms, (struct room){template, *group});
    }
    const struct resources *last = NULL;
    vec_each (known, &decision->nodes) {
        const struct node *node = (*known)->facts.node;

        if ((*known)->group || (last && covers(last, &node->allocatable)) || !fit_would_run_on(shape, node))
            continue;
        last = &node->allocatable;
        vec_add(decision->arena, rooms, (struct room){node, NULL});
    }
    return rooms;
}

static void take_away(struct size *free, const struct pod *daemon, const struct shape *shape)
{
    if (daemon->shape->namespace == shape->namespace && daemon->shape->owner.name == shape->owner.name)
        return;
    free->of[SIZED_CPU] -= daemon->shape->requests.cpu;
    free->of[SIZED_MEMORY] -= daemon->shape->requests.memory;
}

/* What the DaemonSets leave. */
static struct size free_in(const struct decision *decision, const struct room *room, const struct shape *shape)
{
    struct size free = {{room->node->allocatable.cpu, room->node->allocatable.memory}};

    if (room->group)
        vec_each (daemon, &room->group->daemons)
            take_away(&free, *daemon, shape);
    else
        for (const struct pod *pod = cluster_pods_on(decision->cluster, room->node->object.name); pod; pod = pod->next)
            if (pod_belongs_to_node(pod))
                take_away(&free, pod, shape);
    return free;
}

/* Splits a pod's needs into what is recommended and what stays as it is. */
static void add_up(const struct sizer *sizer, const struct shape *shape, struct size *movable, struct size *fixed)
{
    struct size overhead = size_of_amounts(&shape->overhead);

    sized_each (resource) {
        movable->of[resource] = 0;
        fixed->of[resource] = MAX_OF(overhead.of[resource], 0);
        vec_each (container, &shape->containers) {
            const struct recommendation *recommendation =
                recommendation_find(&sizer->verdict->containers, container->name);
            int64_t request = size_of_amounts(&container->requests).of[resource];

            if (recommendation && recommendation->target.of[resource] != UNSTATED)
                movable->of[resource] += recommendation->target.of[resource];
            else
                fixed->of[resource] += MAX_OF(request, 0);
        }
    }
}

static void scale_down_targets(const struct sizer *sizer, enum sized_resource resource, int64_t movable, int64_t free)
{
    vec_each (recommendation, &sizer->verdict->containers) {
        int64_t *target = &recommendation->target.of[resource], *lower = &recommendation->lower.of[resource];

        if (*target == UNSTATED)
            continue;
        *target = MAX_OF((int64_t)((__int128)*target * free / movable), 1);
        *lower = MIN_OF(*lower, *target);
        recommendation->cut = true;
    }
}

/* For when there is no pod or no node to judge by. */
static void keep_last_cut(struct decision *decision, const struct sizer *sizer)
{
    const struct condition *last_cut = &sizer->vpa->conditions[RECOMMENDATION_LIMITED];

    if (!last_cut->holds)
        return;
    sizer_set_condition(decision, sizer, RECOMMENDATION_LIMITED, "NoNodeLargeEnough", "%s", last_cut->message);
    vec_each (recommendation, &sizer->verdict->containers) {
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

static void cut_to_fit(struct decision *decision, const struct sizer *sizer, struct map *rooms)
{
    const struct shape *shape = sizer->pods.items[0]->shape;
    const struct room *best = NULL;
    struct size movable, fixed, best_free = NO_SIZE;
    double best_share = 0;

    add_up(sizer, shape, &movable, &fixed);
    vec_each (room, find_rooms(decision, shape, rooms)) {
        struct size free = free_in(decision, room, shape);
        double share = covers_others(&room->node->allocatable, &shape->requests);

        sized_each (resource) {
            free.of[resource] -= fixed.of[resource];
            if (free.of[resource] < movable.of[resource])
                share *= free.of[resource] > 0 ? (double)free.of[resource] / (double)movable.of[resource] : 0;
        }
        if (share == 1)
            return;
        if (share > best_share) {
            best = room;
            best_share = share;
            best_free = free;
        }
    }
    if (!best) {
        keep_last_cut(decision, sizer);
        return;
    }
    sized_each (resource)
        if (best_free.of[resource] < movable.of[resource])
            scale_down_targets(sizer, resource, movable.of[resource], best_free.of[resource]);
    sizer_set_condition(decision, sizer, RECOMMENDATION_LIMITED, "NoNodeLargeEnough",
                        "no node could hold the pod, so it is cut to what %s %s has room for",
                        best->group ? "a node of the group" : "the node",
                        best->group ? best->group->name : best->node->object.name);
}

void fit_largest_node(struct decision *decision, const struct sizer *sizer, struct map *rooms)
{
    /* Without a cloud, something else adds the nodes, and may add larger ones than there are. */
    bool groups_expected = decision->groups.count || !text_is_any(decision->settings->cloud_provider, "", "none");

    if (!sizer->verdict->containers.count || !groups_expected)
        return;
    if (sizer->pods.count && decision->groups.count)
        cut_to_fit(decision, sizer, rooms);
    else
        keep_last_cut(decision, sizer);
}
