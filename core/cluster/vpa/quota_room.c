#include "core/cluster/vpa/quota_room.h"

#include "core/cluster/workload.h"

struct quota_room quota_room_of(const struct quota *quota)
{
    struct quota_room room = {quota, quota->hard};

    quota_room_add(&room, quota->used, -1);
    return room;
}

static void add_times(int64_t *total, int64_t amount, int times)
{
    *total = MAX_OF(MIN_OF(*total + amount * times, LARGEST_TOTAL), -LARGEST_TOTAL);
}

void quota_room_add(struct quota_room *room, struct pod_size charge, int times)
{
    sized_each (resource) {
        add_times(&room->left.requests.of[resource], charge.requests.of[resource], times);
        add_times(&room->left.limits.of[resource], charge.limits.of[resource], times);
    }
}

struct resource_total quota_room_share(const struct quota_room *room, enum sized_resource resource, int pod_count)
{
    const struct pod_size *hard = &room->quota->hard, *left = &room->left;

    if (room->quota->object.problem)
        return (struct resource_total){0};
    return (struct resource_total){
        hard->requests.of[resource] == UNSTATED ? LARGEST_TOTAL : left->requests.of[resource] / pod_count,
        hard->limits.of[resource] == UNSTATED ? LARGEST_TOTAL : left->limits.of[resource] / pod_count};
}

static const char *amount_refusal(struct arena *arena, const struct quota_room *room, const resize_list *resizes,
                                  struct pod_size more, bool new_pod)
{
    sized_each (resource)
        for (int limit = 0; limit < 2; limit++) {
            const struct pod_size *hard = &room->quota->hard, *left = &room->left;
            const char *kind = limit ? "limits" : "requests", *name = sized_resource_names[resource];
            int64_t needed = (limit ? more.limits : more.requests).of[resource];

            if ((limit ? hard->limits : hard->requests).of[resource] == UNSTATED)
                continue;
            if (!resize_all_state(resizes, resource, limit))
                return arena_printf(arena, "requires every container to state %s.%s", kind, name);
            if ((new_pod || needed > 0) && needed > (limit ? left->limits : left->requests).of[resource])
                return arena_printf(arena, "has too little %s.%s left", kind, name);
        }
    return NULL;
}

const char *quota_room_refusal(struct arena *arena, const struct quota_room *room, const resize_list *resizes,
                               struct pod_size more, bool new_pod)
{
    const struct quota *quota = room->quota;

    if (quota->object.problem)
        return arena_printf(arena, "cannot be understood: %s", quota->object.problem);
    if (!quota_selects(quota, resizes->shape, resize_is_best_effort(resizes)))
        return NULL;
    /* A replacement reuses its predecessor's share of the pod count, unless sizing moves it into this quota's scope. */
    if (new_pod && quota->pods_left < !quota_selects(quota, resizes->shape, shape_is_best_effort(resizes->shape)))
        return "allows no more pods";
    vec_each (other, &resizes->shape->requests.others)
        if (new_pod && vec_find_named(&quota->exceeded, other->name))
            return arena_printf(arena, "has too little %s left", other->name);
    return amount_refusal(arena, room, resizes, more, new_pod);
}

/* Lowers the growth of every request until each of `pod_count` such pods fits. Returns whether any was lowered. */
static bool cut_growth(struct arena *arena, const resize_list *resizes, const struct size_rules *rules,
                       const quota_room_list *rooms, int pod_count)
{
    struct size *floors = arena_array(arena, struct size, resizes->count);
    bool cut = false;

    for (int i = 0; i < resizes->count; i++)
        floors[i] = resizes->items[i].old_requests;
    sized_each (resource) {
        struct resource_total cap = {LARGEST_TOTAL, LARGEST_TOTAL};

        vec_each (room, rooms) {
            struct resource_total share = quota_room_share(room, resource, pod_count);

            cap = (struct resource_total){MIN_OF(cap.request, share.request), MIN_OF(cap.limit, share.limit)};
        }
        cut |= resize_cut_to_charge(resizes, rules, resource, floors, cap);
    }
    return cut;
}

static int count_pods_of(const struct cluster *cluster, const struct shape *shape)
{
    int count = 0;

    map_each_value (const struct pod, pod, &cluster->objects[KIND_POD])
        count += pod->shape->owner.name == shape->owner.name && pod->shape->namespace == shape->namespace &&
                 pod->shape->owner.kind == shape->owner.kind && pod_is_live(pod);
    return count;
}

static void take_back_growth(const resize_list *resizes)
{
    vec_each (resize, resizes)
        sized_each (resource)
            if (resize->requests.of[resource] > resize->old_requests.of[resource])
                resize_undo(resize, resource);
}

/* Keeps room for the pods that the controller has yet to create. Counting them takes a pass over all the cluster's
 * pods, so it is done only if the quotas are tight. */
static void share_with_missing_pods(struct arena *arena, const resize_list *resizes, const struct size_rules *rules,
                                    const quota_room_list *rooms, const struct cluster *cluster)
{
    const struct workload *controller;
    resize_list trial = *resizes;

    cluster_find_owner(cluster, resizes->shape, &controller);
    int wanted = controller ? MAX_OF(MAX_OF(controller->replicas, controller->desired_scheduled), 1) : 1;
    trial.items = arena_copy(arena, resizes->items, sizeof *resizes->items * (size_t)resizes->count);
    if (cut_growth(arena, &trial, rules, rooms, wanted))
        cut_growth(arena, resizes, rules, rooms, MAX_OF(wanted - count_pods_of(cluster, resizes->shape), 1));
}

void resize_fit_quotas(struct arena *arena, resize_list *resizes, const struct size_rules *rules,
                       const struct cluster *cluster)
{
    quota_room_list rooms = {0};
    bool refused = cluster->unavailable[KIND_QUOTA];

    map_each_value (const struct quota, quota, &cluster->objects[KIND_QUOTA])
        if (quota->object.namespace == resizes->shape->namespace && quota_selects(quota, resizes->shape, false))
            vec_add(arena, &rooms, quota_room_of(quota));
    if (rooms.count && resizes->count)
        share_with_missing_pods(arena, resizes, rules, &rooms, cluster);
    vec_each (room, &rooms)
        refused |= quota_room_refusal(arena, room, resizes, resize_charge(resizes), true) != NULL;
    if (refused)
        take_back_growth(resizes);
    resize_undo_if_out_of_range(resizes, rules);
}
