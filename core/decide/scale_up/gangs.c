#include "core/decide/scale_up/gangs.h"

#include "core/cluster/pod_group.h"
#include "core/decide/scale_up/demands.h"

const char *gang_key(struct arena *arena, const struct shape *shape)
{
    return arena_printf(arena, "%s/%s/%s/%s", shape->namespace,
                        shape->family->pod_group.workload ? shape->family->pod_group.workload : "",
                        shape->family->pod_group.name,
                        shape->family->pod_group.replica_key ? shape->family->pod_group.replica_key : "");
}

static void count_pods(const struct decision *decision, const struct map *gang_by_key)
{
    map_each_value (const struct pod, pod, &decision->cluster->objects[KIND_POD]) {
        if (!pod->shape->family->pod_group.name || !pod_is_live(pod) || pod->shape->gated)
            continue;
        struct gang *gang = map_get(gang_by_key, gang_key(decision->arena, pod->shape));
        if (gang)
            gang->pods++;
    }
}

/* NULL if the shape is in no gang. */
static struct gang *find_or_add_gang(struct rounds *rounds, const struct shape *shape)
{
    const struct decision *decision = rounds->decision;
    int min_count = pod_group_min_count(decision->cluster, shape);
    struct gang *gang = min_count ? gang_of_shape(rounds, shape) : NULL;

    if (min_count && !gang) {
        gang = arena_new(decision->arena, struct gang);
        *gang = (struct gang){.name = shape->family->pod_group.name, .min_count = min_count};
        map_put(&rounds->gang_by_key, gang_key(decision->arena, shape), gang);
    }
    return gang;
}

void gangs_find(struct rounds *rounds)
{
    const struct decision *decision = rounds->decision;

    rounds->gang_by_pod_class.key_size = sizeof(struct pod_class *);
    vec_each (pending_group, &rounds->pending_groups) {
        const struct shape *shape = (*pending_group)->pod_class->key.shape;
        struct gang *gang = (*pending_group)->is_headroom ? NULL : find_or_add_gang(rounds, shape);

        if (!gang)
            continue;
        vec_add(decision->arena, &gang->parts, *pending_group);
        map_put(&rounds->gang_by_pod_class, &(*pending_group)->pod_class, gang);
    }
    vec_each (entry, &decision->env->host->planned.pods)
        find_or_add_gang(rounds, entry->pod->shape);
    if (rounds->gang_by_key.count)
        count_pods(decision, &rounds->gang_by_key);
}

void gangs_free(struct rounds *rounds)
{
    map_free(&rounds->gang_by_key);
    map_free(&rounds->gang_by_pod_class);
}

struct gang *gang_of_shape(const struct rounds *rounds, const struct shape *shape)
{
    return shape->family->pod_group.name ? map_get(&rounds->gang_by_key, gang_key(rounds->decision->arena, shape))
                                         : NULL;
}

struct gang *gang_of(const struct rounds *rounds, const struct pending_group *pending_group)
{
    return rounds->gang_by_pod_class.count ? map_get(&rounds->gang_by_pod_class, &pending_group->pod_class) : NULL;
}

int gang_missing(const struct gang *gang)
{
    int with_places = gang->pods;

    vec_each (part, &gang->parts)
        with_places -= (*part)->pods.count - (*part)->placed;
    return MAX_OF(gang->min_count - with_places, 0);
}

const char *gang_describe_shortfall(struct arena *arena, const struct gang *gang)
{
    return arena_printf(arena, "its gang %s needs places for %d more pods at once, and cannot get them", gang->name,
                        gang_missing(gang));
}

static bool room_can_start(struct placement *placement, const struct gang *gang)
{
    struct first_fit search = {0};
    int missing = gang_missing(gang), trial = snapshot_try(placement->snapshot);

    vec_each (each, &gang->parts) {
        const struct pending_group *part = *each;
        struct node_info *node_info;

        first_fit_start(&search, placement->snapshot, part->pod_class, &placement->room);
        for (int next = part->placed; missing && next < part->pods.count && (node_info = first_fit_next(&search));
             next++, missing--)
            snapshot_place(placement->snapshot, node_info, part->pods.items[next], part->pod_class);
    }
    snapshot_undo(placement->snapshot, trial);
    return !missing;
}

void place_in_room_gangs_last(struct placement *placement, const pending_group_list *pending_groups)
{
    struct rounds rounds = {.decision = placement->decision, .pending_groups = *pending_groups};

    gangs_find(&rounds);
    for (int i = 0; rounds.gang_by_pod_class.count && i < pending_groups->count; i++) {
        struct pending_group *pending_group = pending_groups->items[i];
        const struct gang *gang = gang_of(&rounds, pending_group);

        if (!gang)
            place_by_search(placement, &pending_group->in_room, pending_group);
        else if (gang->parts.items[0] == pending_group && room_can_start(placement, gang))
            place_in_room(placement, &gang->parts);
    }
    gangs_free(&rounds);
    while (place_in_room(placement, pending_groups))
        continue;
}

/* The nodes that a trial has opened for the rest of a gang. */
struct completion {
    struct rounds *rounds;
    const group_list *barred;
    node_info_list node_infos;
    group_list node_groups;
};

static bool may_open(const struct completion *completion, const struct pending_group *part,
                     const struct known_group *group)
{
    const struct orders *orders = completion->rounds->orders;

    vec_each (barred, completion->barred)
        if (*barred == group)
            return false;
    return part->could_fit[group->index] && !demand_refuses(part, group) && orders_allowed(orders, group) &&
           orders_confirm(orders, group, orders->purpose).count;
}

static struct node_info *open_node(struct completion *completion, const struct pending_group *part)
{
    struct placement *placement = completion->rounds->placement;

    vec_each (group, &placement->decision->groups) {
        if (!may_open(completion, part, *group))
            continue;
        int trial = snapshot_try(placement->snapshot);
        struct node_info *node_info = add_template_node(placement, *group);
        if (fit_quickly(placement->snapshot, part->pod_class, node_info) == FITS) {
            snapshot_keep(placement->snapshot);
            orders_count(completion->rounds->orders, *group, 1);
            vec_push(&completion->node_infos, node_info);
            vec_push(&completion->node_groups, *group);
            return node_info;
        }
        snapshot_undo(placement->snapshot, trial);
    }
    return NULL;
}

/* How many of the part's pods may get nodes at most, by the most generous of can_serve's answers. */
static int count_servable(const struct rounds *rounds, const struct pending_group *part)
{
    int most = part->demand ? 0 : INT_MAX;

    for (int i = 0; part->demand && i < rounds->decision->groups.count; i++)
        if (part->demand->answers[i])
            most = MAX_OF(most, part->demand->answers[i]->most.count);
    return part->may_buy ? MIN_OF(most, part->pods.count - part->placed) : 0;
}

bool gang_can_be_completed(struct rounds *rounds, const struct gang *gang, const int *packed, int missing,
                           const group_list *barred)
{
    struct snapshot *snapshot = rounds->placement->snapshot;
    struct completion completion = {.rounds = rounds, .barred = barred};
    struct first_fit search = {0};
    int trial = snapshot_try(snapshot);

    for (int i = 0; i < gang->parts.count; i++) {
        const struct pending_group *part = gang->parts.items[i];
        int end = part->placed + count_servable(rounds, part);

        first_fit_start(&search, snapshot, part->pod_class, &completion.node_infos);
        for (int next = part->placed + packed[i]; missing && next < end; next++, missing--) {
            struct node_info *node_info = first_fit_next(&search);

            if (!node_info && !(node_info = open_node(&completion, part)))
                break;
            snapshot_place(snapshot, node_info, part->pods.items[next], part->pod_class);
        }
    }
    snapshot_undo(snapshot, trial);
    vec_each (group, &completion.node_groups)
        orders_count(rounds->orders, *group, -1);
    vec_free(&completion.node_infos);
    vec_free(&completion.node_groups);
    return !missing;
}
