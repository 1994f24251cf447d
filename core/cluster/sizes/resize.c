#include "core/cluster/sizes/resize.h"

#include "core/base/text.h"
#include "core/cluster/sizes/webhook_lease.h"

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

static bool limit_follows(const struct container_resize *resize, const struct container_policy *policy,
                          enum sized_resource resource)
{
    return !policy->requests_only && resize->old_limits.of[resource] > 0 && resize->old_requests.of[resource] > 0;
}

static void set_request(struct container_resize *resize, const struct vpa *vpa, const struct size_bounds *bounds,
                        enum sized_resource resource, int64_t request)
{
    const struct container_policy *policy = vpa_container_policy(vpa, resize->container->name);
    int64_t old_request = resize->old_requests.of[resource], old_limit = resize->old_limits.of[resource];
    int64_t least = bounds->least.of[resource], most = bounds->most.of[resource], ratio = bounds->ratio.of[resource];

    request = amount_within(request, resize->recommendation->cut ? UNSTATED : policy->least.of[resource],
                            policy->most.of[resource]);
    if (limit_follows(resize, policy, resource)) {
        request = amount_within(request, least, most == UNSTATED ? most : scaled(most, old_request, old_limit));
        resize->limits.of[resource] = scaled(request, old_limit, old_request);
    } else if (old_limit > 0) {
        if (ratio > 0)
            least = MAX_OF(least, (int64_t)(((__int128)old_limit * 1000 + ratio - 1) / ratio));
        request = amount_within(request, least, old_limit);
    } else {
        request = amount_within(request, least, most);
    }
    resize->requests.of[resource] = request;
}

struct sums {
    int64_t requests, limits;
    int64_t movable_requests, movable_limits;
};

static struct sums add_up(const resize_list *resizes, const struct vpa *vpa, enum sized_resource resource)
{
    struct sums sums = {0};

    vec_each (resize, resizes) {
        int64_t request = MAX_OF(resize->requests.of[resource], 0), limit = MAX_OF(resize->limits.of[resource], 0);

        sums.requests += request;
        sums.limits += limit;
        if (!resize->sized[resource])
            continue;
        sums.movable_requests += request;
        if (limit_follows(resize, vpa_container_policy(vpa, resize->container->name), resource))
            sums.movable_limits += limit;
    }
    return sums;
}

/* Scales the sized containers alike, until the pod's sums are within its bounds. */
static void fit_pod_bounds(const resize_list *resizes, const struct vpa *vpa, const struct size_rules *rules,
                           enum sized_resource resource)
{
    struct sums sums = add_up(resizes, vpa, resource);
    int64_t least = rules->pod.least.of[resource], most = rules->pod.most.of[resource], have = 0, want = 0;

    if (most != UNSTATED && sums.limits > most) {
        have = sums.movable_limits;
        want = have - (sums.limits - most);
    } else if (sums.requests < least) {
        have = sums.movable_requests;
        want = have + (least - sums.requests);
    }
    if (have <= 0 || want <= 0)
        return;
    vec_each (resize, resizes)
        if (resize->sized[resource])
            set_request(resize, vpa, &rules->container, resource,
                        scaled(resize->requests.of[resource], want, have) + (want > have));
}

static bool is_within(const struct size_bounds *bounds, enum sized_resource resource, int64_t request, int64_t limit)
{
    int64_t most = bounds->most.of[resource], ratio = bounds->ratio.of[resource];

    return request >= bounds->least.of[resource] && (most == UNSTATED || MAX_OF(request, limit) <= most) &&
           (ratio <= 0 || (__int128)limit * 1000 <= (__int128)request * ratio);
}

static bool is_admissible(const resize_list *resizes, const struct vpa *vpa, const struct size_rules *rules,
                          enum sized_resource resource)
{
    struct sums sums = add_up(resizes, vpa, resource);

    vec_each (resize, resizes) {
        int64_t request = resize->requests.of[resource];
        if (resize->sized[resource] &&
            (request <= 0 || !is_within(&rules->container, resource, request, resize->limits.of[resource])))
            return false;
    }
    return is_within(&rules->pod, resource, sums.requests, sums.limits);
}

static void size_resource(const resize_list *resizes, const struct vpa *vpa, const struct size_rules *rules,
                          enum sized_resource resource)
{
    vec_each (resize, resizes) {
        resize->sized[resource] = resize->recommendation && resize->recommendation->target.of[resource] > 0 &&
                                  vpa_container_policy(vpa, resize->container->name)->controls[resource];
        if (resize->sized[resource])
            set_request(resize, vpa, &rules->container, resource, resize->recommendation->target.of[resource]);
    }
    fit_pod_bounds(resizes, vpa, rules, resource);
    if (is_admissible(resizes, vpa, rules, resource))
        return;
    vec_each (resize, resizes) {
        resize->sized[resource] = false;
        resize->requests.of[resource] = resize->old_requests.of[resource];
        resize->limits.of[resource] = resize->old_limits.of[resource];
    }
}

resize_list resize_work_out(struct arena *arena, const struct shape *shape, const struct vpa *vpa,
                            const recommendation_list *recommendations, const struct size_rules *rules)
{
    resize_list resizes = {.items = arena_array(arena, struct container_resize, shape->containers.count)};

    vec_each (container, &shape->containers) {
        struct size requests = size_of_amounts(&container->requests), limits = size_of_amounts(&container->limits);

        resizes.items[resizes.count++] = (struct container_resize){
            container, recommendation_find(recommendations, container->name), {0}, requests, limits, requests, limits};
    }
    if (!shape->pod_level_requests.count && !shape->problem && !vpa->object.problem)
        sized_each (resource)
            size_resource(&resizes, vpa, rules, resource);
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

cJSON *resize_apply(struct arena *arena, const resize_list *resizes, cJSON *pod)
{
    cJSON *patch = json_array(arena);

    vec_each (resize, resizes) {
        const char *field = resize->container->sidecar ? "initContainers" : "containers";
        int index = -1;

        json_each (container, json_member(json_member(pod, "spec"), field)) {
            index++;
            if (!resize_changes(resize) || !text_equal(json_text(container, "name"), resize->container->name))
                continue;
            write_amounts(arena, container, "resources.requests", resize->old_requests, resize->requests);
            write_amounts(arena, container, "resources.limits", resize->old_limits, resize->limits);
            cJSON *step = json_append(patch, json_object(arena));
            json_put_text(arena, step, "op", "add");
            json_put_text(arena, step, "path", arena_printf(arena, "/spec/%s/%d/resources", field, index));
            json_put(arena, step, "value", json_copy(arena, json_member(container, "resources")));
        }
    }
    return patch;
}

const char *resize_describe(struct arena *arena, const resize_list *resizes)
{
    string_list parts = {0};

    vec_each (resize, resizes)
        if (resize_changes(resize))
            vec_add(arena, &parts,
                    arena_printf(arena, "%s from %s to %s", resize->container->name,
                                 size_describe(arena, resize->old_requests), size_describe(arena, resize->requests)));
    return text_join(arena, &parts, "; ");
}
