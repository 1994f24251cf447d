#include "core/sim/world/pods.h"

#include <math.h>

#include "core/cluster/surge.h"
#include "core/cluster/vpa/resize.h"
#include "core/fit/new_pod_size.h"
#include "core/record/format.h"
#include "core/sim/world/controllers.h"

static void release_model(const void *pod)
{
    pod_free((struct pod *)pod);
}

struct pod_template *pod_template_of(struct world *world, const cJSON *pod)
{
    struct pod *model = pod_read(&(struct reader){.root = pod}, pod);
    struct pod_template sought = {
        .shape = model->shape, .labels = model->labels, .stays_on_node = pod_belongs_to_node(model)};

    pod_template_key(model, sought.key);
    world->pod_templates.key_size = sizeof sought.key;
    struct pod_template *pod_template = map_get(&world->pod_templates, sought.key);
    if (pod_template) {
        pod_free(model);
        return pod_template;
    }
    arena_defer(&world->arena, release_model, model);
    sought.json = pod_without_identity(&world->arena, pod);
    pod_template = arena_copy(&world->arena, &sought, sizeof sought);
    map_put(&world->pod_templates, pod_template->key, pod_template);
    return pod_template;
}

static void add_condition(struct arena *arena, cJSON *json, const char *type, bool holds, const char *reason,
                          double since)
{
    cJSON *condition = json_add_object(arena, json, "status.conditions");

    json_put_text(arena, condition, "type", type);
    json_put_text(arena, condition, "status", holds ? "True" : "False");
    json_put_text(arena, condition, "reason", reason);
    json_put_time(arena, condition, "lastTransitionTime", since);
}

/* Changes a pod's manifest as the patch of core/cluster/surge.h would. */
static void show_detached(struct arena *arena, const struct cluster *cluster, const struct pod_template *pod_template,
                          cJSON *json)
{
    const struct pod *attached = pod_imagine(arena, pod_template->shape, pod_template->labels);
    cJSON *owner =
        json_append(json_put(arena, json, "metadata.ownerReferences", json_array(arena)), json_object(arena));

    json_put_text(arena, owner, "apiVersion", "apps/v1");
    json_put_text(arena, owner, "kind", "Deployment");
    json_put_text(arena, owner, "name", surge_deployment_of(arena, cluster, attached));
    json_put_bool(arena, owner, "controller", true);
    json_put_entry(arena, json, "metadata.annotations", ANNOTATION_DETACHED, surge_record(arena, attached));
}

void pod_publish(struct world *world, const struct sim_pod *pod)
{
    SCOPED(arena) arena = {0};
    cJSON *json = json_copy(&arena, pod->pod_template->json);
    bool has_started = pod->machine && pod->ready_at <= world->now;

    json_put_text(&arena, json, "metadata.name", pod->name);
    json_put_text(&arena, json, "metadata.uid", arena_printf(&arena, "%d", pod->serial));
    json_put_time(&arena, json, "metadata.creationTimestamp", pod->created);
    json_put_text(&arena, json, "status.phase", has_started ? "Running" : "Pending");
    if (pod->machine) {
        json_put_text(&arena, json, "spec.nodeName", pod->machine->name);
        json_put_time(&arena, json, "status.startTime", pod->started);
        add_condition(&arena, json, "Ready", has_started, NULL, has_started ? pod->ready_at : pod->started);
    } else if (pod->tried) {
        add_condition(&arena, json, "PodScheduled", false, "Unschedulable", pod->pending_since);
    }
    if (pod->state == SIM_STOPPING)
        json_put_time(&arena, json, "metadata.deletionTimestamp", pod->due);
    if (pod->detached)
        show_detached(&arena, world->cluster, pod->pod_template, json);
    cluster_put(world->cluster, KIND_POD, json, NULL);
}

/* Keeps the totals of budgets, controllers and the world. Call it with -1 before a pod changes, and with 1 after. */
static void count_pod(struct world *world, const struct sim_pod *pod, int sign)
{
    struct controller *controller = pod->controller;
    /* A StatefulSet's pod has no replacement to stand for it until it is gone. */
    bool expected =
        (pod->state != SIM_STOPPING && !pod->detached) || (controller && controller->kind == KIND_STATEFUL_SET);

    vec_each (budget, &pod->pod_template->budgets) {
        (*budget)->selected += sign * expected;
        (*budget)->healthy += sign * (pod->state == SIM_READY);
    }
    if (pod->machine) {
        world->requested.cpu += sign * pod->pod_template->shape->requests.cpu;
        world->requested.memory += sign * pod->pod_template->shape->requests.memory;
    }
    if (controller) {
        controller->ready += sign * (pod->state == SIM_READY);
        controller->revision++;
        controller->pods_changed = world->now;
        controller_unsettle(world, controller);
    }
}

static void set_due(struct world *world, struct sim_pod *pod, double due)
{
    if (isinf(pod->due) && !isinf(due))
        vec_add(&world->arena, &world->timed, pod);
    else if (!isinf(pod->due) && isinf(due))
        vec_drop(&world->timed, pod);
    pod->due = due;
    world->next_pod_due = fmin(world->next_pod_due, due);
}

static void set_state(struct world *world, struct sim_pod *pod, enum sim_pod_state state, struct machine *machine,
                      double due)
{
    count_pod(world, pod, -1);
    if (!pod->machine) {
        vec_drop(&world->pending, pod);
        vec_push(&machine->pods, pod);
    }
    pod->machine = machine;
    pod->state = state;
    count_pod(world, pod, 1);
    set_due(world, pod, due);
    pod_publish(world, pod);
}

static void find_budgets(struct world *world, struct pod_template *pod_template)
{
    pod_template->knows_budgets = true;
    vec_each (budget, &world->budgets)
        if ((*budget)->rule->object.namespace == pod_template->shape->namespace &&
            selector_matches(&(*budget)->rule->pods, pod_template->labels))
            vec_add(&world->arena, &pod_template->budgets, *budget);
}

/* The template with those sizes, and with the record of a boost if `boost` is not NULL. */
static struct pod_template *resize_template(struct world *world, struct arena *arena, struct pod_template *pod_template,
                                            const resize_list *resizes, const char *boost)
{
    cJSON *json = resizes->count ? json_copy(arena, pod_template->json) : NULL;

    if (json && boost)
        json_put_entry(arena, json, "metadata.annotations", ANNOTATION_BOOST, boost);
    if (json && json_first(resize_apply(arena, resizes, json)))
        pod_template = pod_template_of(world, json);
    if (!pod_template->knows_budgets)
        find_budgets(world, pod_template);
    return pod_template;
}

/* The template with the requests that the admission webhook would give a new pod. */
static struct pod_template *size_pod_template(struct world *world, const struct controller *controller,
                                              struct pod_template *pod_template)
{
    const struct vpa *vpa = controller ? cluster_get(world->cluster, KIND_VPA, controller->vpa) : NULL;
    SCOPED(arena) arena = {0};
    struct new_pod_size size = {0};

    if (vpa && vpa_changes_new_pods(vpa, world->settings))
        size = new_pod_size(&arena, world->cluster, world->settings, vpa, pod_template->shape, false);
    pod_template = resize_template(world, &arena, pod_template, &size.resizes, size.boost);
    return pod_template;
}

/* The pod's template after a resize in place: the end of a boost if that is due, or else the published targets. */
static struct pod_template *template_after_resize(struct world *world, const struct sim_pod *pod)
{
    const struct vpa *vpa = cluster_get(world->cluster, KIND_VPA, pod->controller->vpa);
    const struct pod *published = cluster_get(world->cluster, KIND_POD, pod->key);
    SCOPED(arena) arena = {0};

    if (!vpa || !published)
        return pod->pod_template;
    resize_list resizes = boost_take_back(&arena, published, world->now);
    if (!resizes.count) {
        struct size_rules rules = size_rules_of(world->cluster, vpa->object.namespace);

        resizes = resize_work_out(&arena, boost_unboosted_shape(&arena, published), vpa, &vpa->recommendations, &rules);
        boost_leave_alone(published, &resizes);
    }
    return resize_template(world, &arena, pod->pod_template, &resizes, NULL);
}

struct sim_pod *pod_create(struct world *world, struct controller *controller, struct pod_template *pod_template,
                           const char *name)
{
    struct sim_pod *pod = mem_zeroed(sizeof *pod + strlen(pod_template->shape->namespace) + strlen(name) + 2);

    *pod = (struct sim_pod){.controller = controller,
                            .pod_template = size_pod_template(world, controller, pod_template),
                            .serial = ++world->pods_made,
                            .lot = world_random(world, INT32_MAX),
                            .created = world->now,
                            .pending_since = world->now,
                            .due = INFINITY,
                            .run_for = INFINITY};
    char *own_name = stpcpy(stpcpy(pod->key, pod_template->shape->namespace), "/");
    stpcpy(own_name, name);
    pod->name = own_name;
    map_put(&world->pod_by_key, pod->key, pod);
    vec_add(&world->arena, &world->pending, pod);
    if (controller)
        vec_add(&world->arena, &controller->pods, pod);
    count_pod(world, pod, 1);
    world->room_changed = true;
    return pod;
}

static void note_wait(struct world *world, const struct sim_pod *pod)
{
    if (!pod->pod_template->stays_on_node)
        vec_add(&world->arena, &world->waits, world->now - pod->pending_since);
}

static void run_on(struct world *world, struct sim_pod *pod, struct machine *machine, double started)
{
    pod->started = started;
    pod->ready_at = machine_fault(machine) == IMAGE_WORKS ? started + world->pod_startup : INFINITY;
    if (pod->ready_at > world->now)
        set_state(world, pod, SIM_STARTING, machine, pod->ready_at);
    else
        set_state(world, pod, SIM_READY, machine, world->now + pod->run_for);
}

void pod_bind(struct world *world, struct sim_pod *pod, struct machine *machine)
{
    note_wait(world, pod);
    run_on(world, pod, machine, world->now);
}

void pod_adopt(struct world *world, struct sim_pod *pod, struct machine *machine)
{
    run_on(world, pod, machine, fmin(pod->created, world->now - world->pod_startup));
}

bool pod_resize(struct world *world, struct sim_pod *pod)
{
    struct pod_template *sized = template_after_resize(world, pod);
    struct usage_totals total = {0};

    for (int i = 0; pod->machine && i < pod->machine->pods.count; i++) {
        const struct sim_pod *other = pod->machine->pods.items[i];
        const struct shape *shape = other == pod ? sized->shape : other->pod_template->shape;

        total.cpu += shape->requests.cpu;
        total.memory += shape->requests.memory;
    }
    if (pod->machine &&
        (total.cpu > pod->machine->node->allocatable.cpu || total.memory > pod->machine->node->allocatable.memory))
        return false;
    count_pod(world, pod, -1);
    pod->pod_template = sized;
    count_pod(world, pod, 1);
    pod_publish(world, pod);
    world->room_changed = true;
    return true;
}

void pod_set_detached(struct world *world, struct sim_pod *pod, bool detached)
{
    count_pod(world, pod, -1);
    pod->detached = detached;
    count_pod(world, pod, 1);
    pod_publish(world, pod);
}

static void pod_free_now(struct world *world, struct sim_pod *pod)
{
    count_pod(world, pod, -1);
    set_due(world, pod, INFINITY);
    if (pod->machine) {
        vec_drop(&pod->machine->pods, pod);
        world->room_changed = true;
    } else {
        note_wait(world, pod);
        vec_drop(&world->pending, pod);
    }
    if (pod->controller)
        vec_drop(&pod->controller->pods, pod);
    cluster_remove(world->cluster, KIND_POD, pod->key);
    free(map_remove(&world->pod_by_key, pod->key));
}

void pod_delete(struct world *world, struct sim_pod *pod)
{
    if (pod->machine)
        set_state(world, pod, SIM_STOPPING, pod->machine,
                  world->now + fmin(world->pod_shutdown, pod->pod_template->shape->grace_seconds));
    else
        pod_free_now(world, pod);
}

static int32_t disruptions_allowed(const struct sim_budget *budget)
{
    return budget_allows(budget->rule, budget->selected, budget->healthy);
}

const struct sim_budget *pod_evict(struct world *world, struct sim_pod *pod)
{
    /* The API lets a pod that is not running go, whatever its budget. */
    vec_each (budget, &pod->pod_template->budgets)
        if (pod->state == SIM_READY && (disruptions_allowed(*budget) < 1 || pod->pod_template->budgets.count > 1))
            return *budget;
    world->evictions++;
    controller_note_loss(world, pod);
    pod_delete(world, pod);
    /* The budget goes by the workload's size, so the replacement must count before the next eviction. */
    controllers_settle(world);
    return NULL;
}

void pod_lose(struct world *world, struct sim_pod *pod)
{
    if (pod->state != SIM_STOPPING)
        controller_note_loss(world, pod);
    pod_free_now(world, pod);
}

void pods_advance(struct world *world)
{
    sim_pod_list due = {0};

    if (world->next_pod_due > world->now)
        return;
    world->next_pod_due = INFINITY;
    vec_each (pod, &world->timed)
        if ((*pod)->due <= world->now)
            vec_push(&due, *pod);
        else
            world->next_pod_due = fmin(world->next_pod_due, (*pod)->due);
    vec_each_value (struct sim_pod, pod, &due) {
        if (pod->state == SIM_STARTING) {
            set_state(world, pod, SIM_READY, pod->machine, world->now + pod->run_for);
            continue;
        }
        if (pod->state == SIM_READY)
            pod->controller->replicas--; /* a Job's pod has done its work */
        pod_free_now(world, pod);
    }
    vec_free(&due);
}

void budgets_publish(struct world *world)
{
    vec_each_value (struct sim_budget, budget, &world->budgets) {
        if (budget->published == disruptions_allowed(budget))
            continue;
        budget->published = disruptions_allowed(budget);
        world_set_number(world, budget->manifest, "status.observedGeneration",
                         json_number(budget->manifest, "metadata.generation", 0));
        world_set_number(world, budget->manifest, "status.disruptionsAllowed", budget->published);
        cluster_put(world->cluster, KIND_BUDGET, budget->manifest, NULL);
    }
}
