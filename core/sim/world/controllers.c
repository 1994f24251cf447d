#include "core/sim/world/controllers.h"

#include <math.h>

#include "core/base/text.h"
#include "core/cluster/files/admission.h"
#include "core/cluster/hpa/scale.h"
#include "core/fit/fit.h"
#include "core/fit/placement.h"
#include "core/sim/world/pods.h"

struct controller *controller_add(struct world *world, const char *kind_name, const char *namespace, const char *name)
{
    struct controller *controller = arena_new(&world->arena, struct controller);

    *controller = (struct controller){.key = arena_printf(&world->arena, "%s/%s", namespace, name),
                                      .name = arena_strdup(&world->arena, name),
                                      .kind_name = arena_strdup(&world->arena, kind_name),
                                      .kind = kind_find(NULL, kind_name)};
    vec_add(&world->arena, &world->controllers, controller);
    return controller;
}

struct controller *controller_scaled_by(const struct world *world, const struct hpa *hpa)
{
    const struct workload *target = scale_find(world->cluster, hpa);

    vec_each (controller, &world->controllers)
        if (target && (*controller)->kind == scale_kind_of(&hpa->target) && (*controller)->pod_template &&
            text_equal((*controller)->key, target->object.key))
            return *controller;
    return NULL;
}

void controller_unsettle(struct world *world, struct controller *controller)
{
    if (!controller->unsettled)
        vec_add(&world->arena, &world->unsettled, controller);
    controller->unsettled = true;
}

static void publish_replicas(struct world *world, enum kind kind, cJSON *manifest, int replicas)
{
    if (!manifest || kind == KIND_JOB)
        return;
    world_set_number(world, manifest, "spec.replicas", replicas);
    world_set_number(world, manifest, "status.replicas", replicas);
    cluster_put(world->cluster, kind, manifest, NULL);
}

void controller_scale(struct world *world, struct controller *controller, int replicas)
{
    controller->replicas = replicas;
    controller->revision++;
    controller_unsettle(world, controller);
    publish_replicas(world, controller->kind, controller->manifest, replicas);
    publish_replicas(world, KIND_REPLICA_SET, controller->replica_set, replicas);
}

static bool name_is_taken(const struct world *world, struct arena *arena, const struct pod_template *pod_template,
                          const char *name)
{
    return map_get(&world->pod_by_key, arena_printf(arena, "%s/%s", pod_template->shape->namespace, name));
}

static struct sim_pod *add_pod(struct world *world, struct controller *controller, struct pod_template *pod_template)
{
    SCOPED(arena) arena = {0};
    const char *name;

    do
        name = arena_printf(&arena, "%s-%d", controller->name, controller->ever_made++);
    while (name_is_taken(world, &arena, pod_template, name));
    return pod_create(world, controller, pod_template, name);
}

static bool has_room_for(struct world *world, int more_pods)
{
    world->overcrowded |= (int64_t)world->pod_by_key.count + more_pods > WORLD_MAX_PODS;
    return !world->overcrowded;
}

void controller_run_job(struct world *world, struct controller *controller, int pods, double seconds)
{
    if (!has_room_for(world, pods))
        return;
    controller->replicas += pods;
    for (int i = 0; i < pods; i++)
        add_pod(world, controller, controller->pod_template)->run_for = seconds;
}

void controller_note_loss(struct world *world, const struct sim_pod *pod)
{
    /* The work starts again from nothing. */
    if (pod->controller && !isinf(pod->run_for))
        add_pod(world, pod->controller, pod->pod_template)->run_for = pod->run_for;
}

/* The number at the end of the pod's name; -1 if there is none. */
static int ordinal_of(const struct sim_pod *pod)
{
    enum { HIGHEST = 1000000 };
    const char *dash = strrchr(pod->name, '-');
    int64_t ordinal;

    return dash && text_to_integer(dash + 1, &ordinal) && ordinal <= HIGHEST ? (int)ordinal : -1;
}

static struct pod_template **ordinal_template_entry(struct world *world, struct controller *controller, int ordinal)
{
    while (controller->pod_template_by_ordinal.count <= ordinal)
        vec_add(&world->arena, &controller->pod_template_by_ordinal, NULL);
    return &controller->pod_template_by_ordinal.items[ordinal];
}

void controller_adopt(struct world *world, struct controller *controller, const struct sim_pod *pod)
{
    if (controller->kind == KIND_STATEFUL_SET && ordinal_of(pod) >= 0)
        *ordinal_template_entry(world, controller, ordinal_of(pod)) = pod->pod_template;
}

/* Each ordinal of a StatefulSet has its own template, because it has its own volume claims. */
static struct pod_template *pod_template_for_ordinal(struct world *world, struct arena *arena,
                                                     struct controller *controller, int ordinal)
{
    struct pod_template **pod_template = ordinal_template_entry(world, controller, ordinal);

    if (!*pod_template && json_at(controller->manifest, "spec.template.spec.containers"))
        *pod_template = pod_template_of(
            world, admission_make_pod(arena, world->cluster, controller->kind, controller->manifest, ordinal));
    return *pod_template ? *pod_template : controller->pod_template;
}

/* The simulator numbers the pods of every kind of workload, so a Deployment of the same name may have taken NAME-0. */
static struct sim_pod *add_ordinal(struct world *world, struct arena *arena, struct controller *controller, int ordinal)
{
    struct pod_template *pod_template = pod_template_for_ordinal(world, arena, controller, ordinal);
    const char *name = arena_printf(arena, "%s-%d", controller->name, ordinal);

    while (name_is_taken(world, arena, pod_template, name))
        name = arena_printf(arena, "%s-%d", name, ordinal);
    return pod_create(world, controller, pod_template, name);
}

static void settle_stateful_set(struct world *world, struct controller *controller)
{
    SCOPED(arena) arena = {0};
    bool in_order = !text_equal(json_text(controller->manifest, "spec.podManagementPolicy"), "Parallel");
    const struct sim_pod **by_ordinal = arena_array(&arena, const struct sim_pod *, controller->replicas);

    for (int i = controller->pods.count - 1; i >= 0; i--) {
        struct sim_pod *pod = controller->pods.items[i];
        int ordinal = ordinal_of(pod);

        if (ordinal >= 0 && ordinal < controller->replicas)
            by_ordinal[ordinal] = pod;
        else if (ordinal >= 0 && pod->state != SIM_STOPPING)
            pod_delete(world, pod);
    }
    for (int ordinal = 0; ordinal < controller->replicas; ordinal++) {
        const struct sim_pod *pod =
            by_ordinal[ordinal] ? by_ordinal[ordinal] : add_ordinal(world, &arena, controller, ordinal);

        if (in_order && pod->state != SIM_READY)
            break;
    }
}

struct victim {
    struct sim_pod *pod;
    int neighbours, age;
};

/* The order in which a ReplicaSet deletes pods: pending before starting before ready, then those with more siblings
 * on their node, then the younger. Ages within a factor of two count as equal. Kubernetes breaks ties by uid, which is
 * as good as chance. */
static int compare_victims(const void *left, const void *right)
{
    const struct victim *first = left, *second = right;

    if (first->pod->state != second->pod->state)
        return COMPARE(first->pod->state, second->pod->state);
    if (first->neighbours != second->neighbours)
        return COMPARE(second->neighbours, first->neighbours);
    if (first->age != second->age)
        return COMPARE(first->age, second->age);
    return first->pod->lot != second->pod->lot ? COMPARE(first->pod->lot, second->pod->lot)
                                               : COMPARE(first->pod->serial, second->pod->serial);
}

static void shed(struct world *world, struct controller *controller, int count)
{
    VEC(struct victim) victims = {0};

    vec_each_value (struct sim_pod, pod, &controller->pods) {
        struct victim victim = {pod, 0, ilogb(fmax(1, world->now - pod->created) * 1e9)};

        if (pod->state == SIM_STOPPING || pod->detached)
            continue;
        for (int i = 0; pod->machine && i < pod->machine->pods.count; i++) {
            const struct sim_pod *other = pod->machine->pods.items[i];
            victim.neighbours += other->controller == controller && other->state != SIM_STOPPING;
        }
        vec_push(&victims, victim);
    }
    vec_sort(&victims, compare_victims);
    for (int i = 0; i < MIN_OF(count, victims.count); i++)
        pod_delete(world, victims.items[i].pod);
    vec_free(&victims);
}

static void settle_replicas(struct world *world, struct controller *controller)
{
    int live = 0;

    vec_each (pod, &controller->pods)
        live += (*pod)->state != SIM_STOPPING && !(*pod)->detached;
    if (live > controller->replicas)
        shed(world, controller, live - controller->replicas);
    for (; live < controller->replicas; live++)
        add_pod(world, controller, controller->pod_template);
}

void controllers_settle(struct world *world)
{
    for (int i = 0; i < world->unsettled.count; i++) {
        struct controller *controller = world->unsettled.items[i];
        bool makes_pods =
            controller->pod_template && has_room_for(world, controller->replicas - controller->pods.count);

        if (makes_pods && controller->kind == KIND_STATEFUL_SET)
            settle_stateful_set(world, controller);
        else if (makes_pods && !controller->pod_template->stays_on_node)
            settle_replicas(world, controller);
        controller->unsettled = false;
    }
    world->unsettled.count = 0;
}

void start_daemon(struct world *world, struct controller *daemon_set, struct machine *machine)
{
    pod_adopt(world, add_pod(world, daemon_set, daemon_set->pod_template), machine);
}

void start_daemons(struct world *world, struct machine *machine, bool is_new)
{
    vec_each_value (struct controller, controller, &world->controllers) {
        if (controller->kind != KIND_DAEMON_SET || !controller->pod_template ||
            vec_any(pod, &machine->pods, (*pod)->controller == controller))
            continue;
        /* The template says where it runs: a running pod's affinity names its own node. */
        const struct workload *stated = cluster_get(world->cluster, KIND_DAEMON_SET, controller->key);
        const struct shape *shape = stated ? stated->shape : controller->pod_template->shape;
        if (shape && (is_new || (stated && stated->never_applied)) && fit_would_run_on(shape, machine->node))
            start_daemon(world, controller, machine);
    }
}

double controller_load(const struct controller *controller, const char *metric)
{
    vec_each (demand, &controller->load)
        if (text_equal(demand->metric, metric))
            return demand->amount;
    return NAN;
}

void controller_set_load(struct world *world, struct controller *controller, const char *metric, double amount)
{
    controller->revision += controller_load(controller, metric) != amount;
    struct demand *known = vec_find(demand, &controller->load, text_equal(demand->metric, metric));
    if (known)
        known->amount = amount;
    else
        vec_add(&world->arena, &controller->load, (struct demand){metric, amount});
}
