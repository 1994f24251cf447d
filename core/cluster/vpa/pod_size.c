#include "core/cluster/vpa/pod_size.h"

resize_list resize_list_of(struct arena *arena, const struct shape *shape)
{
    resize_list resizes = {arena_array(arena, struct container_resize, shape->containers.count), .shape = shape};

    vec_each (container, &shape->containers) {
        struct size requests = size_of_amounts(&container->requests), limits = size_of_amounts(&container->limits);

        resizes.items[resizes.count++] = (struct container_resize){
            container, .old_requests = requests, .old_limits = limits, .requests = requests, .limits = limits};
    }
    return resizes;
}

static struct resource_total plus(struct resource_total total, int64_t request, int64_t limit)
{
    return (struct resource_total){MIN_OF(total.request + MAX_OF(request, 0), LARGEST_TOTAL),
                                   MIN_OF(total.limit + MAX_OF(limit, 0), LARGEST_TOTAL)};
}

static struct resource_total larger(struct resource_total left, struct resource_total right)
{
    return (struct resource_total){MAX_OF(left.request, right.request), MAX_OF(left.limit, right.limit)};
}

struct resource_total resize_startup_total(const resize_list *resizes, enum sized_resource resource,
                                           const struct resource_total *cap, int *sidecars_over)
{
    struct resource_total sidecars = {0}, peak = {0};
    int started = 0;

    if (cap)
        *sidecars_over = -1;
    vec_each (init, &resizes->shape->init_containers) {
        for (; started < init->sidecars_before; started++)
            sidecars = plus(sidecars, resizes->items[started].requests.of[resource],
                            resizes->items[started].limits.of[resource]);
        struct resource_total meanwhile =
            plus(sidecars, size_of_amounts(&init->requests).of[resource], size_of_amounts(&init->limits).of[resource]);

        if (cap && (meanwhile.request > cap->request || meanwhile.limit > cap->limit))
            *sidecars_over = started;
        peak = larger(peak, meanwhile);
    }
    return peak;
}

struct resource_total resize_total(const resize_list *resizes, enum sized_resource resource)
{
    struct resource_total running = {0};

    vec_each (resize, resizes)
        running = plus(running, resize->requests.of[resource], resize->limits.of[resource]);
    return larger(running, resize_startup_total(resizes, resource, NULL, NULL));
}

struct pod_size resize_charge(const resize_list *resizes)
{
    struct size overhead = size_of_amounts(&resizes->shape->family->overhead);
    struct pod_size charge;

    sized_each (resource) {
        struct resource_total total = resize_total(resizes, resource);

        total = plus(total, overhead.of[resource], total.limit ? overhead.of[resource] : 0);
        charge.requests.of[resource] = total.request;
        charge.limits.of[resource] = total.limit;
    }
    return charge;
}

struct pod_size shape_charge(const struct shape *shape)
{
    SCOPED(arena) scratch = {0};
    resize_list resizes = resize_list_of(&scratch, shape);
    return resize_charge(&resizes);
}

bool shape_is_best_effort(const struct shape *shape)
{
    SCOPED(arena) scratch = {0};
    resize_list resizes = resize_list_of(&scratch, shape);
    return resize_is_best_effort(&resizes);
}

bool resize_is_best_effort(const resize_list *resizes)
{
    sized_each (resource) {
        struct resource_total total = resize_total(resizes, resource);

        if (total.request || total.limit)
            return false;
    }
    return !resizes->shape->pod_level_requests.count;
}

bool resize_all_state(const resize_list *resizes, enum sized_resource resource, bool limit)
{
    vec_each (resize, resizes)
        if ((limit ? resize->limits : resize->requests).of[resource] == UNSTATED)
            return false;
    vec_each (init, &resizes->shape->init_containers)
        if (size_of_amounts(limit ? &init->limits : &init->requests).of[resource] == UNSTATED)
            return false;
    return true;
}
