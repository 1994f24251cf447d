/* What a pod asks of a node, by the scheduler's arithmetic. */
#include "core/base/intern.h"
#include "core/base/text.h"
#include "core/cluster/shape_decode.h"

/* A limit with no request is also the request. */
static amounts read_requests(struct reader *reader, const cJSON *container)
{
    amounts requests = amounts_read(reader, container, "resources.requests");
    amounts limits = amounts_read(reader, container, "resources.limits");

    vec_each (limit, &limits)
        if (!amounts_find(&requests, limit->name))
            vec_add(reader->arena, &requests, *limit);
    return requests;
}

/* While a resize is under way the container holds the larger of its old and new sizes, unless the new one can never
 * be given. */
static amounts held_during_resize(struct reader *reader, const cJSON *pod, const char *statuses, const char *name,
                                  amounts requested)
{
    json_each (status, read_objects(reader, pod, statuses)) {
        if (!text_equal(json_text(status, "name"), name) || !json_at(status, "resources"))
            continue;
        amounts held = amounts_read(reader, status, "resources.requests");
        amounts allocated = amounts_read(reader, status, "allocatedResources");
        amounts_raise(reader->arena, &held, &allocated);
        if (!json_true(pod, "resizeInfeasible"))
            amounts_raise(reader->arena, &held, &requested);
        return held;
    }
    return requested;
}

static amounts keep(struct arena *arena, const amounts *list)
{
    amounts copy = {0};
    vec_each (amount, list)
        amounts_set(arena, &copy, intern_in(arena, amount->name), amount->value);
    return copy;
}

static bool restarts_to_resize(const cJSON *container, const char *resource)
{
    json_each (policy, json_member(container, "resizePolicy"))
        if (text_equal(json_text(policy, "resourceName"), resource))
            return text_equal(json_text(policy, "restartPolicy"), "RestartContainer");
    return false;
}

/* Notes a container that keeps running, and returns what it holds. */
static amounts read_running(struct reader *reader, const cJSON *pod, const cJSON *container, const char *statuses,
                            struct shape *shape)
{
    const char *name = read_name(reader, container, "name", "");
    amounts requested = read_requests(reader, container);
    amounts limits = amounts_read(reader, container, "resources.limits");

    vec_add(&shape->arena, &shape->containers,
            (struct container){intern_in(&shape->arena, name), keep(&shape->arena, &requested),
                               keep(&shape->arena, &limits), container_is_sidecar(container),
                               restarts_to_resize(container, "cpu"), restarts_to_resize(container, "memory")});
    return held_during_resize(reader, pod, statuses, name, requested);
}

/* Init containers run one at a time, each beside the sidecars that started before it. */
static amounts add_up_containers(struct reader *reader, const cJSON *pod, struct shape *shape)
{
    amounts running = {0}, startup_peak = {0};

    json_each (container, read_objects(reader, pod, "spec.initContainers")) {
        if (container_is_sidecar(container)) {
            amounts held = read_running(reader, pod, container, "status.initContainerStatuses", shape);
            amounts_add(reader->arena, &running, &held);
        } else {
            amounts meanwhile = read_requests(reader, container);
            amounts_add(reader->arena, &meanwhile, &running);
            amounts_raise(reader->arena, &startup_peak, &meanwhile);
        }
    }
    json_each (container, read_objects(reader, pod, "spec.containers")) {
        amounts held = read_running(reader, pod, container, "status.containerStatuses", shape);
        amounts_add(reader->arena, &running, &held);
    }
    amounts_raise(reader->arena, &running, &startup_peak);
    return running;
}

static void apply_pod_level(struct reader *reader, const cJSON *pod, amounts *total, struct shape *shape)
{
    amounts requests = amounts_read(reader, pod, "spec.resources.requests");
    amounts limits = amounts_read(reader, pod, "spec.resources.limits");

    /* A pod-level limit stands in for the request only where no container states one; huge pages always. */
    vec_each (limit, &limits)
        if (!amounts_find(&requests, limit->name) &&
            (!amounts_find(total, limit->name) || text_starts_with(limit->name, "hugepages-")))
            vec_add(reader->arena, &requests, *limit);
    vec_each (request, &requests)
        if (text_is_any(request->name, "cpu", "memory") || text_starts_with(request->name, "hugepages-"))
            amounts_set(reader->arena, total, request->name, request->value);
    shape->pod_level_requests = keep(&shape->arena, &requests);
}

void shape_decode_requests(struct reader *reader, const cJSON *pod, struct shape *shape)
{
    struct arena scratch = {0};

    reader->arena = &scratch;
    amounts total = add_up_containers(reader, pod, shape);
    apply_pod_level(reader, pod, &total, shape);
    amounts overhead = amounts_read(reader, pod, "spec.overhead");
    amounts_add(&scratch, &total, &overhead);
    shape->overhead = keep(&shape->arena, &overhead);
    reader->arena = &shape->arena;

    shape->requests = resources_from(&shape->arena, &total);
    shape->requests.pods = 1;
    arena_free(&scratch);
}
