#include "core/cluster/shape_requests.h"

#include "core/base/intern.h"
#include "core/base/map.h"
#include "core/base/text.h"
#include "core/cluster/scheduler_gates.h"
#include "core/cluster/shape_decode.h"

/* A limit with no request is also the request. */
static amounts read_requests(struct reader *reader, const cJSON *container)
{
    amounts requests = amounts_read(reader, container, "resources.requests");
    amounts limits = amounts_read(reader, container, "resources.limits");

    amounts_default(reader->arena, &requests, &limits);
    return requests;
}

/* The container statuses at `path` that report resources, by container name. The caller frees the map. */
static struct map index_statuses(struct reader *reader, const cJSON *pod, const char *path)
{
    struct map statuses = {0};

    json_each (status, read_objects(reader, pod, path)) {
        const char *name = json_text(status, "name");
        if (name && json_at(status, "resources") && !map_get(&statuses, name))
            map_put(&statuses, name, status);
    }
    return statuses;
}

/* While a resize is under way, a container or a pod holds the larger of its old and new sizes. If the kubelet has found
 * the resize infeasible, it holds the old size. */
static amounts held_during_resize(struct reader *reader, const cJSON *pod, const cJSON *status, amounts requested)
{
    if (!status || scheduler_gate_is_off[GATE_RESIZE])
        return requested;
    amounts held = amounts_read(reader, status, "resources.requests");
    amounts allocated = amounts_read(reader, status, "allocatedResources");
    amounts_raise(reader->arena, &held, &allocated);
    if (!json_true(pod, "resizeInfeasible"))
        amounts_raise(reader->arena, &held, &requested);
    return held;
}

/* Replaces a vector's items by a copy in `arena` that has no spare room. */
#define vec_move(arena, vec)         \
    ((vec)->capacity = (vec)->count, \
     (vec)->items =                  \
         (vec)->count ? arena_copy(arena, (vec)->items, (size_t)(vec)->count * sizeof *(vec)->items) : NULL)

static bool restarts_to_resize(const cJSON *container, const char *resource)
{
    json_each (policy, json_member(container, "resizePolicy"))
        if (text_equal(json_text(policy, "resourceName"), resource))
            return text_equal(json_text(policy, "restartPolicy"), "RestartContainer");
    return false;
}

/* Adds a main container or a sidecar to the shape, and returns the resources that it holds. */
static amounts read_running(struct reader *reader, const cJSON *pod, const cJSON *container, struct map *statuses,
                            struct shape *shape)
{
    const char *name = read_name(reader, container, "name", "");
    amounts requested = read_requests(reader, container);
    amounts limits = amounts_read(reader, container, "resources.limits");

    vec_add(reader->arena, &shape->containers,
            (struct container){name, requested, limits, container_is_sidecar(container),
                               restarts_to_resize(container, "cpu"), restarts_to_resize(container, "memory")});
    return held_during_resize(reader, pod, map_remove(statuses, name), requested);
}

/* Notes an init container that is no sidecar, and returns what it holds. */
static amounts read_init(struct reader *reader, const cJSON *container, struct shape *shape)
{
    amounts requested = read_requests(reader, container);
    amounts limits = amounts_read(reader, container, "resources.limits");

    vec_add(reader->arena, &shape->init_containers,
            (struct init_container){requested, limits, shape->containers.count});
    return requested;
}

struct container_demand {
    amounts held;
    bool keeps_running; /* false for an init container that is no sidecar */
};

typedef VEC(struct container_demand) demand_list;

/* In the order in which the containers start. */
static demand_list read_demands(struct reader *reader, const cJSON *pod, struct shape *shape)
{
    struct map init_statuses = index_statuses(reader, pod, "status.initContainerStatuses");
    struct map statuses = index_statuses(reader, pod, "status.containerStatuses");
    demand_list demands = {0};

    json_each (container, read_objects(reader, pod, "spec.initContainers")) {
        bool sidecar = container_is_sidecar(container);
        amounts held =
            sidecar ? read_running(reader, pod, container, &init_statuses, shape) : read_init(reader, container, shape);
        vec_add(reader->arena, &demands, (struct container_demand){held, sidecar});
    }
    json_each (container, read_objects(reader, pod, "spec.containers"))
        vec_add(reader->arena, &demands,
                (struct container_demand){read_running(reader, pod, container, &statuses, shape), true});
    map_free(&init_statuses);
    map_free(&statuses);
    return demands;
}

/* A zero for each resource that any container names. A sum that starts from these never has to insert a name. */
static amounts zeros_for(struct arena *arena, const demand_list *demands)
{
    amounts zeros = {0};

    vec_each (demand, demands)
        vec_each (amount, &demand->held)
            vec_add(arena, &zeros, (struct amount){amount->name, 0});
    amounts_sort(&zeros);
    return zeros;
}

/* For each resource, a pod needs the larger of two figures: the sum of the containers that keep running, and its peak
 * while it starts. Init containers run one at a time, each beside the sidecars that started before it. An init
 * container can raise the peak only for the resources that it names, so no others are looked at. */
static amounts add_up_containers(struct arena *arena, const demand_list *demands)
{
    amounts running = zeros_for(arena, demands), startup_peak = running;

    vec_move(arena, &startup_peak);
    vec_each (demand, demands) {
        if (demand->keeps_running) {
            amounts_add(arena, &running, &demand->held);
            continue;
        }
        amounts meanwhile = {0};
        vec_each (amount, &demand->held)
            vec_add(arena, &meanwhile, *amounts_find(&running, amount->name));
        amounts_add(arena, &meanwhile, &demand->held);
        amounts_raise(arena, &startup_peak, &meanwhile);
    }
    amounts_raise(arena, &running, &startup_peak);
    return running;
}

/* Pod-level requests for CPU, memory and huge pages replace the containers' `total`. */
static void apply_pod_level(struct reader *reader, const cJSON *pod, amounts *total, struct shape *shape)
{
    amounts requests = amounts_read(reader, pod, "spec.resources.requests");
    amounts limits = amounts_read(reader, pod, "spec.resources.limits");
    amounts defaults = {0}, replacing = {0};

    /* A pod-level limit is the default request where no container states a request. For huge pages it always is. */
    vec_each (limit, &limits)
        if (!amounts_find(total, limit->name) || text_starts_with(limit->name, "hugepages-"))
            vec_add(reader->arena, &defaults, *limit);
    amounts_default(reader->arena, &requests, &defaults);

    bool may_be_resized = json_at(pod, "status.resources") && !scheduler_gate_is_off[GATE_POD_LEVEL_RESIZE];
    const cJSON *status = may_be_resized ? json_at(pod, "status") : NULL;
    amounts held = held_during_resize(reader, pod, status, requests);
    vec_each (request, &requests) {
        const struct amount *amount = amounts_find(&held, request->name);
        if (text_is_any(request->name, "cpu", "memory") || text_starts_with(request->name, "hugepages-"))
            vec_add(reader->arena, &replacing, amount ? *amount : *request);
    }
    amounts_default(reader->arena, &replacing, total);
    *total = replacing;
    shape->pod_level_requests = requests;
}

/* Moves the list to the shape's arena, and keeps its names alive. */
static void keep(struct arena *arena, amounts *list, const amounts *held)
{
    vec_move(arena, list);
    vec_each (amount, list)
        if (!amounts_find(held, amount->name))
            amount->name = intern_in(arena, amount->name);
}

/* A cluster may have a shape for each pod, so what was worked out in scratch space is kept without spare room. */
static void keep_all(struct arena *arena, struct shape *shape, const struct shape *original)
{
    static const amounts none;
    const amounts *held = original && original->containers.count ? &original->containers.items[0].requests : &none;

    vec_move(arena, &shape->containers);
    vec_each (container, &shape->containers) {
        if (!original)
            container->name = intern_in(arena, container->name);
        keep(arena, &container->requests, held);
        keep(arena, &container->limits, held);
    }
    vec_move(arena, &shape->init_containers);
    vec_each (container, &shape->init_containers) {
        keep(arena, &container->requests, held);
        keep(arena, &container->limits, held);
    }
    keep(arena, &shape->pod_level_requests, held);
    if (!original)
        keep(arena, &shape->family->overhead, held);
    keep(arena, &shape->requests.others, held);
}

void shape_decode_requests(struct reader *reader, const cJSON *pod, struct shape *shape, const struct shape *original)
{
    SCOPED(arena) scratch = {0};
    struct arena *arena = reader->arena;

    shape->containers = (__typeof__(shape->containers)){0};
    shape->init_containers = (__typeof__(shape->init_containers)){0};
    shape->pod_level_requests = (amounts){0};
    reader->arena = &scratch;
    demand_list demands = read_demands(reader, pod, shape);
    amounts total = add_up_containers(&scratch, &demands);
    if (!scheduler_gate_is_off[GATE_POD_LEVEL_RESOURCES])
        apply_pod_level(reader, pod, &total, shape);
    if (!original)
        shape->family->overhead = amounts_read(reader, pod, "spec.overhead");
    amounts_add(&scratch, &total, &shape->family->overhead);
    shape->requests = resources_from(&scratch, &total);
    shape->requests.pods = 1;
    keep_all(arena, shape, original);
    reader->arena = arena;
}
