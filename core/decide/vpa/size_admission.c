#include "core/decide/vpa/size_admission.h"

#include "core/cluster/workload.h"

static struct namespace_rules *rules_for(struct decision_env *env, struct map *all, const char *namespace)
{
    struct namespace_rules *rules = map_get(all, namespace);

    if (!rules) {
        map_put(all, namespace, rules = arena_new(env->arena, struct namespace_rules));
        rules->ranges = size_rules_none();
    }
    return rules;
}

/* Adds `times` × the pod's charge to each room whose quota counts the pod. */
static void add_to_rooms(const quota_room_list *rooms, const struct pod *pod, int times)
{
    struct pod_size charge = shape_charge(pod->shape);
    bool best_effort = shape_is_best_effort(pod->shape);

    vec_each (room, rooms)
        if (quota_selects(room->quota, pod->shape, best_effort))
            quota_room_add(room, charge, times);
}

/* A quota's status lags behind the pods, and a quota from a manifest has no status. So this adds up the pods too, and
 * keeps whichever figure leaves less room. */
static void count_use(struct decision_env *env, const struct map *all)
{
    map_each_value (const struct pod, pod, &env->cluster->objects[KIND_POD]) {
        const struct namespace_rules *rules = map_get(all, pod->object.namespace);

        if (rules && rules->quotas.count && pod_counts_in_quotas(pod, env->now))
            add_to_rooms(&rules->quotas, pod, -1);
    }
    map_each_value (struct namespace_rules, rules, all)
        vec_each (room, &rules->quotas) {
            struct pod_size *left = &room->left, stated = quota_room_of(room->quota).left;

            sized_each (resource) {
                left->requests.of[resource] = MIN_OF(left->requests.of[resource], stated.requests.of[resource]);
                left->limits.of[resource] = MIN_OF(left->limits.of[resource], stated.limits.of[resource]);
            }
        }
}

void gather_namespace_rules(struct decision_env *env, struct map *rules)
{
    object_list quotas = cluster_list(env->arena, env->cluster, KIND_QUOTA);

    map_each_value (const struct limit_range, range, &env->cluster->objects[KIND_LIMIT_RANGE])
        size_rules_add(&rules_for(env, rules, range->object.namespace)->ranges, range);
    vec_each_value (const struct quota, quota, &quotas) {
        quota_room_list *rooms = &rules_for(env, rules, quota->object.namespace)->quotas;

        vec_add(env->arena, rooms, (struct quota_room){quota, quota->hard});
    }
    if (quotas.count)
        count_use(env, rules);
}

/* The quotas that would count the newest pod once it is sized, as they would be without any of the sizer's pods. */
static quota_room_list rooms_without_pods(struct decision_env *env, const struct sizer *sizer)
{
    quota_room_list rooms = {0};

    vec_each (room, &sizer->rules->quotas)
        if (quota_selects(room->quota, sizer->pods.items[0]->shape, false))
            vec_add(env->arena, &rooms, *room);
    vec_each (pod, &sizer->pods)
        add_to_rooms(&rooms, *pod, 1);
    vec_each (pod, &sizer->terminating)
        add_to_rooms(&rooms, *pod, 1);
    return rooms;
}

/* The room in a quota changes with every other pod of the namespace. So that the status is not written in every round,
 * a published target that is a little below the new target is kept. */
static void keep_published_if_near(const struct decision_env *env, const struct sizer *sizer,
                                   const resize_list *resizes, enum sized_resource resource, const struct size *floors)
{
    for (int i = 0; i < resizes->count; i++) {
        const char *name = resizes->items[i].container->name;
        const struct recommendation *published = recommendation_find(&sizer->vpa->recommendations, name);
        struct recommendation *new = vec_find_named(&sizer->plan_sizing->containers, name);

        if (!published || !new)
            continue;
        int64_t old = published->target.of[resource], *target = &new->target.of[resource];
        if (old >= floors[i].of[resource] && old < *target &&
            (double)(*target - old) < env->settings->pod_update_threshold * (double)old) {
            *target = old;
            new->lower.of[resource] = MIN_OF(new->lower.of[resource], old);
        }
    }
}

/* Keeps room for one extra pod, so that a replacement can start while its predecessor terminates, and a rollout can
 * proceed. A quota only limits growth: no target is cut below what a pod has already. */
void fit_quotas(struct decision_env *env, const struct sizer *sizer)
{
    const struct workload *controller;

    if (!sizer->rules->quotas.count || !sizer->pods.count || sizer->vpa->mode == MODE_OFF)
        return;
    resize_list resizes = sizer_resize(env, sizer, sizer->pods.items[0]);
    quota_room_list rooms = rooms_without_pods(env, sizer);
    const struct size *floors = sizer_largest_requests(env, sizer, &resizes);

    cluster_find_owner(env->cluster, resizes.shape, &controller);
    int pod_count = MAX_OF(sizer->pods.count, controller ? MIN_OF(controller->replicas, INT32_MAX - 1) : 0) + 1;
    sized_each (resource) {
        bool cut = false;

        vec_each (room, &rooms) {
            if (!resize_cut_to_charge(&resizes, &sizer->rules->ranges, resource, floors,
                                      quota_room_share(room, resource, pod_count)))
                continue;
            cut = true;
            sizer_set_condition(env, sizer, RECOMMENDATION_LIMITED, "ResourceQuota",
                                "%s is cut to what the ResourceQuota %s has room for, in every pod and one more",
                                sized_resource_names[resource], room->quota->object.name);
        }
        if (!cut)
            continue;
        sizer_lower_targets(env, sizer, &resizes, resource);
        keep_published_if_near(env, sizer, &resizes, resource, floors);
    }
}

void fit_limit_ranges(struct decision_env *env, const struct sizer *sizer)
{
    resize_list resizes = {0};

    if (sizer->pods.count && sizer->vpa->mode != MODE_OFF)
        resizes = sizer_resize(env, sizer, sizer->pods.items[0]);
    sized_each (resource)
        if (resizes.range_cut[resource])
            sizer_lower_targets(env, sizer, &resizes, resource);
    if (resizes.range_holds || sizer->range_holds)
        sizer_set_condition(env, sizer, RECOMMENDATION_LIMITED, "LimitRange",
                            "a LimitRange of the namespace keeps a request from the size that is recommended");
}

/* What a change adds to a quota's use at its height.
 *
 * A controller creates a replacement while the evicted pod still counts. If there is no room for both, the webhook
 * gives the replacement less than its target, down to its template's size. So it needs room beside the evicted pod,
 * unless the webhook would have no growth to take back. */
static struct pod_size added_charge(const struct sizer *sizer, const struct pod *pod, const resize_list *resizes,
                                    bool evicted)
{
    struct pod_size more = resize_charge(resizes), old = shape_charge(pod->shape);
    bool has_template_size =
        sizer->vpa->mode < MODE_IN_PLACE_OR_RECREATE && !labels_get(pod->annotations, ANNOTATION_SIZED);

    sized_each (resource) {
        bool request_may_be_cut = false, limit_may_be_cut = false;

        vec_each (resize, resizes) {
            bool above_template =
                resize->sized[resource] &&
                (!has_template_size || resize->requests.of[resource] > resize->old_requests.of[resource]);

            request_may_be_cut |= above_template;
            limit_may_be_cut |= above_template && !resize->policy->requests_only;
        }
        if (!evicted || !request_may_be_cut)
            more.requests.of[resource] -= old.requests.of[resource];
        if (!evicted || !limit_may_be_cut)
            more.limits.of[resource] -= old.limits.of[resource];
    }
    return more;
}

const char *quota_refusal(struct decision_env *env, const struct sizer *sizer, const struct pod *pod,
                          const resize_list *resizes, bool evicted)
{
    /* Without the quotas a resize may still be tried, since a refusal does no harm. An eviction may not. */
    if (env->cluster->unavailable[KIND_QUOTA])
        return evicted ? "ResourceQuotas cannot be read, so its replacement might be refused" : NULL;
    if (!sizer->rules->quotas.count)
        return NULL;
    struct pod_size more = added_charge(sizer, pod, resizes, evicted);
    vec_each (room, &sizer->rules->quotas) {
        const char *refusal = quota_room_refusal(env->arena, room, resizes, more, evicted);

        if (refusal)
            return arena_printf(env->arena, "the ResourceQuota %s %s", room->quota->object.name, refusal);
    }
    return NULL;
}

void quota_reserve(const struct sizer *sizer, const struct pod *pod, const resize_list *resizes, bool evicted)
{
    if (!sizer->rules->quotas.count)
        return;
    struct pod_size more = added_charge(sizer, pod, resizes, evicted);

    /* Room that a shrinking pod frees is not available until a later round. */
    sized_each (resource) {
        more.requests.of[resource] = MAX_OF(more.requests.of[resource], 0);
        more.limits.of[resource] = MAX_OF(more.limits.of[resource], 0);
    }
    vec_each (room, &sizer->rules->quotas)
        if (quota_selects(room->quota, pod->shape, false))
            quota_room_add(room, more, -1);
}
