#include "core/cluster/vpa/resize.h"

#include "core/base/text.h"
#include "core/cluster/vpa/webhook_lease.h"

const char *resize_objection(const struct cluster *cluster, double now)
{
    if (cluster->unavailable[KIND_LIMIT_RANGE])
        return "LimitRanges cannot be read, so a sized pod might be refused";
    return rival_webhook(cluster, now);
}

/* amount x numerator / denominator, rounded down. */
static int64_t scaled(int64_t amount, int64_t numerator, int64_t denominator)
{
    __int128 result = (__int128)amount * numerator / denominator;
    return result > LARGEST_AMOUNT ? LARGEST_AMOUNT : (int64_t)result;
}

static bool limit_follows(const struct container_resize *resize, enum sized_resource resource)
{
    return !resize->policy->requests_only && resize->old_limits.of[resource] > 0 &&
           resize->old_requests.of[resource] > 0;
}

/* Sets the nearest request that the bounds for containers allow. Returns whether they changed it. */
static bool set_request(struct container_resize *resize, const struct size_bounds *bounds, enum sized_resource resource,
                        int64_t request)
{
    int64_t old_request = resize->old_requests.of[resource], old_limit = resize->old_limits.of[resource];
    int64_t least = bounds->least.of[resource], most = bounds->most.of[resource], ratio = bounds->ratio.of[resource];
    int64_t *result = &resize->requests.of[resource];

    if (limit_follows(resize, resource)) {
        *result = amount_within(request, least, most == UNSTATED ? most : scaled(most, old_request, old_limit));
        resize->limits.of[resource] = scaled(*result, old_limit, old_request);
    } else if (old_limit > 0) {
        if (ratio > 0)
            least = MAX_OF(least, (int64_t)(((__int128)old_limit * 1000 + ratio - 1) / ratio));
        request = MIN_OF(request, old_limit);
        *result = amount_within(request, least, old_limit);
    } else {
        *result = amount_within(request, least, most);
    }
    return *result != request;
}

void resize_set_request(struct container_resize *resize, const struct size_rules *rules, enum sized_resource resource,
                        int64_t request)
{
    set_request(resize, &rules->container, resource, request);
}

/* A search for the largest requests that keep a total within a cap. Every request that may move stands at the same
 * fraction of the way from its `low` to its `high`, and the search bisects that fraction. */
struct descent {
    const resize_list *resizes;
    const struct size_bounds *bounds;
    enum sized_resource resource;
    bool startup_only;
    struct span {
        int64_t low, high;
    } * spans;
    int64_t steps; /* the length of the longest span */
};

static struct resource_total total_at(const struct descent *descent, int64_t step)
{
    for (int i = 0; i < descent->resizes->count; i++) {
        struct span span = descent->spans[i];

        if (span.low < span.high)
            set_request(&descent->resizes->items[i], descent->bounds, descent->resource,
                        span.low + scaled(span.high - span.low, step, descent->steps));
    }
    return descent->startup_only ? resize_startup_total(descent->resizes, descent->resource, NULL, NULL)
                                 : resize_total(descent->resizes, descent->resource);
}

static bool is_under(struct resource_total total, struct resource_total cap)
{
    return total.request <= cap.request && total.limit <= cap.limit;
}

/* Only the first `movable` containers are lowered. Returns whether any was. */
static bool descend(struct descent descent, int movable, const struct size *floors, struct resource_total cap)
{
    enum sized_resource resource = descent.resource;

    descent.spans = mem_zeroed(sizeof *descent.spans * (size_t)(descent.resizes->count + 1));
    for (int i = 0; i < movable; i++) {
        const struct container_resize *resize = &descent.resizes->items[i];

        if (resize->sized[resource])
            descent.spans[i] = (struct span){MAX_OF(floors[i].of[resource], 1), resize->requests.of[resource]};
        descent.steps = MAX_OF(descent.steps, descent.spans[i].high - descent.spans[i].low);
    }
    /* If even the floors exceed the cap, their total becomes the cap, so growth that does not add to that total is
     * kept. */
    struct resource_total least = total_at(&descent, 0);
    int64_t fits = 0, too_far = descent.steps + 1;

    cap = (struct resource_total){MAX_OF(cap.request, least.request), MAX_OF(cap.limit, least.limit)};
    while (too_far - fits > 1) {
        int64_t step = fits + (too_far - fits) / 2;

        *(is_under(total_at(&descent, step), cap) ? &fits : &too_far) = step;
    }
    total_at(&descent, fits);
    free(descent.spans);
    return fits < descent.steps;
}

/* An init container that is too large beside the sidecars is no reason to lower a main container, so those sidecars
 * are lowered first. */
static bool cut_to_total(const resize_list *resizes, const struct size_rules *rules, enum sized_resource resource,
                         const struct size *floors, struct resource_total cap)
{
    struct descent descent = {resizes, &rules->container, resource, .startup_only = true};
    int sidecars_over;

    resize_startup_total(resizes, resource, &cap, &sidecars_over);
    bool cut = sidecars_over > 0 && descend(descent, sidecars_over, floors, cap);
    descent.startup_only = false;
    if (!is_under(resize_total(resizes, resource), cap))
        cut |= descend(descent, resizes->count, floors, cap);
    return cut;
}

bool resize_cut_to_charge(const resize_list *resizes, const struct size_rules *rules, enum sized_resource resource,
                          const struct size *floors, struct resource_total cap)
{
    int64_t overhead = MAX_OF(size_of_amounts(&resizes->shape->family->overhead).of[resource], 0);

    return cut_to_total(resizes, rules, resource, floors,
                        (struct resource_total){cap.request - overhead, cap.limit - overhead});
}

static void cut_to_pod_maximum(struct arena *arena, resize_list *resizes, const struct size_rules *rules,
                               enum sized_resource resource)
{
    int64_t most = rules->pod.most.of[resource];

    if (most == UNSTATED)
        return;
    struct size *floors = arena_array(arena, struct size, resizes->count);
    for (int i = 0; i < resizes->count; i++)
        floors[i] = resizes->items[i].policy->least;
    resizes->range_cut[resource] = cut_to_total(resizes, rules, resource, floors, (struct resource_total){most, most});
    resizes->range_holds |= resizes->range_cut[resource];
}

/* Scales the sized containers alike, until the pod's requests reach its minimum. */
static void raise_to_pod_minimum(resize_list *resizes, const struct size_rules *rules, enum sized_resource resource)
{
    int64_t least = rules->pod.least.of[resource], movable = 0, fixed = 0;

    if (resize_total(resizes, resource).request >= least)
        return;
    vec_each (resize, resizes)
        *(resize->sized[resource] ? &movable : &fixed) += MAX_OF(resize->requests.of[resource], 0);
    vec_each (resize, resizes) {
        if (!resize->sized[resource] || !movable)
            continue;
        int64_t raised = scaled(resize->requests.of[resource], least - fixed, movable) + 1;

        set_request(resize, &rules->container, resource,
                    amount_within(raised, UNSTATED, resize->policy->most.of[resource]));
        resizes->range_holds = true;
    }
}

/* A container that states nothing is given the LimitRange's defaults, which are within its bounds. */
static bool is_within(const struct size_bounds *bounds, enum sized_resource resource, int64_t request, int64_t limit)
{
    int64_t most = bounds->most.of[resource], ratio = bounds->ratio.of[resource];

    if (ratio > 0 && (limit <= 0 || (__int128)limit * 1000 > (__int128)request * ratio))
        return false;
    return (request == UNSTATED || request >= bounds->least.of[resource]) &&
           (most == UNSTATED || MAX_OF(request, limit) <= most);
}

static bool is_in_range(const resize_list *resizes, const struct size_rules *rules, enum sized_resource resource)
{
    struct resource_total total = resize_total(resizes, resource);

    vec_each (resize, resizes)
        if ((resize->sized[resource] && resize->requests.of[resource] <= 0) ||
            !is_within(&rules->container, resource, resize->requests.of[resource], resize->limits.of[resource]))
            return false;
    vec_each (init, &resizes->shape->init_containers)
        if (!is_within(&rules->container, resource, size_of_amounts(&init->requests).of[resource],
                       size_of_amounts(&init->limits).of[resource]))
            return false;
    /* A maximum for pods requires a limit. */
    return is_within(&rules->pod, resource, total.request, total.limit) &&
           (rules->pod.most.of[resource] == UNSTATED || total.limit > 0);
}

const char *resize_out_of_range(const resize_list *resizes, const struct size_rules *rules)
{
    sized_each (resource)
        if (!is_in_range(resizes, rules, resource))
            return sized_resource_names[resource];
    return NULL;
}

void resize_undo(struct container_resize *resize, enum sized_resource resource)
{
    resize->sized[resource] = false;
    resize->requests.of[resource] = resize->old_requests.of[resource];
    resize->limits.of[resource] = resize->old_limits.of[resource];
}

void resize_undo_if_out_of_range(resize_list *resizes, const struct size_rules *rules)
{
    sized_each (resource) {
        if (is_in_range(resizes, rules, resource))
            continue;
        resizes->range_cut[resource] = false;
        vec_each (resize, resizes) {
            resizes->range_holds |= resize->sized[resource];
            resize_undo(resize, resource);
        }
    }
}

static void aim_at_targets(resize_list *resizes, const struct size_rules *rules, enum sized_resource resource)
{
    vec_each (resize, resizes) {
        const struct recommendation *advice = resize->recommendation;
        const struct container_policy *policy = resize->policy;

        resize->sized[resource] = advice && advice->target.of[resource] > 0 && policy->controls[resource];
        if (!advice || !resize->sized[resource])
            continue;
        int64_t request = amount_within(advice->target.of[resource],
                                        advice->cut ? UNSTATED : policy->least.of[resource], policy->most.of[resource]);
        resizes->range_holds |= set_request(resize, &rules->container, resource, request);
    }
}

resize_list resize_work_out(struct arena *arena, const struct shape *shape, const struct vpa *vpa,
                            const recommendation_list *recommendations, const struct size_rules *rules)
{
    resize_list resizes = resize_list_of(arena, shape);

    vec_each (resize, &resizes) {
        resize->policy = vpa_container_policy(vpa, resize->container->name);
        resize->recommendation = recommendation_find(recommendations, resize->container->name);
    }
    if (shape->pod_level_requests.count || shape->problem || vpa->object.problem)
        return resizes;
    sized_each (resource) {
        aim_at_targets(&resizes, rules, resource);
        cut_to_pod_maximum(arena, &resizes, rules, resource);
        raise_to_pod_minimum(&resizes, rules, resource);
    }
    resize_undo_if_out_of_range(&resizes, rules);
    return resizes;
}

bool resize_changes(const struct container_resize *resize)
{
    return !size_equal(resize->requests, resize->old_requests) || !size_equal(resize->limits, resize->old_limits);
}

bool resize_restarts(const resize_list *resizes)
{
    vec_each (resize, resizes)
        sized_each (resource)
            if (resize->requests.of[resource] != resize->old_requests.of[resource] &&
                (resource == SIZED_CPU ? resize->container->cpu_restarts : resize->container->memory_restarts))
                return true;
    return false;
}

static void write_amounts(struct arena *arena, cJSON *container, const char *path, struct size old, struct size new)
{
    sized_each (resource)
        if (new.of[resource] != old.of[resource])
            json_put_text(arena, json_ensure_object(arena, container, path), sized_resource_names[resource],
                          size_format(arena, resource, new.of[resource]));
}

/* `field` is a list of containers in the pod's spec. `changed` holds the resizes by container name. */
static void apply_to_list(struct arena *arena, const struct map *changed, cJSON *pod, const char *field, cJSON *patch)
{
    int index = -1;

    json_each (container, json_member(json_member(pod, "spec"), field)) {
        const char *name = json_text(container, "name");
        const struct container_resize *resize = name ? map_get(changed, name) : NULL;

        index++;
        if (!resize || resize->container->sidecar != text_equal(field, "initContainers"))
            continue;
        write_amounts(arena, container, "resources.requests", resize->old_requests, resize->requests);
        write_amounts(arena, container, "resources.limits", resize->old_limits, resize->limits);
        cJSON *step = json_append(patch, json_object(arena));
        json_put_text(arena, step, "op", "add");
        json_put_text(arena, step, "path", arena_printf(arena, "/spec/%s/%d/resources", field, index));
        json_put(arena, step, "value", json_copy(arena, json_member(container, "resources")));
    }
}

cJSON *resize_apply(struct arena *arena, const resize_list *resizes, cJSON *pod)
{
    cJSON *patch = json_array(arena);
    SCOPED(map) changed = {0};

    vec_each (resize, resizes)
        if (resize_changes(resize))
            map_put(&changed, resize->container->name, resize);
    apply_to_list(arena, &changed, pod, "initContainers", patch);
    apply_to_list(arena, &changed, pod, "containers", patch);
    return patch;
}

const char *resize_describe(struct arena *arena, const resize_list *resizes)
{
    enum { MOST_NAMED = 10 }; /* the text goes into events and an annotation, whose sizes are limited */
    string_list parts = {0};
    int changed = 0;

    vec_each (resize, resizes)
        if (resize_changes(resize) && ++changed <= MOST_NAMED)
            vec_add(arena, &parts,
                    arena_printf(arena, "%s from %s to %s", resize->container->name,
                                 size_describe(arena, resize->old_requests), size_describe(arena, resize->requests)));
    if (changed > MOST_NAMED)
        vec_add(arena, &parts, arena_printf(arena, "and %d more", changed - MOST_NAMED));
    return text_join(arena, &parts, "; ");
}
