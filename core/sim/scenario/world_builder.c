#include "core/sim/scenario/world_builder.h"

#include <math.h>

#include "core/base/text.h"
#include "core/cluster/files/admission.h"
#include "core/cluster/names.h"
#include "core/cluster/offerings.h"
#include "core/cluster/readings.h"
#include "core/cluster/typical_node.h"
#include "core/cluster/workload.h"
#include "core/config/taints.h"
#include "core/sim/world/cloud.h"
#include "core/sim/world/controllers.h"
#include "core/sim/world/devices.h"
#include "core/sim/world/pods.h"

/* The age, in seconds, of nodes and pods that have no creation time in the input. */
static const double DEFAULT_AGE = 3600;
enum { MAX_FIRST_MACHINES = 20000 };

static bool is_workload(enum kind kind)
{
    return kind >= KIND_DAEMON_SET && kind <= KIND_DEPLOYMENT;
}

static void on_object(void *context, enum kind kind, const cJSON *json)
{
    struct world_builder *world_builder = context;
    void *kept = NULL;

    if (kind == KIND_POD)
        kept = pod_template_of(world_builder->world, json);
    else if (is_workload(kind) || kind == KIND_NODE || kind == KIND_NODE_GROUP || kind == KIND_BUDGET ||
             kind == KIND_VPA || kind == KIND_RESOURCE_SLICE || kind == KIND_RESOURCE_CLAIM)
        kept = json_copy(&world_builder->world->arena, json);
    if (kept)
        map_put(&world_builder->kept[kind], cluster_key_of(&world_builder->arena, kind, json), kept);
}

void world_builder_begin(struct world_builder *world_builder)
{
    world_builder->world->cluster->on_object = on_object;
    world_builder->world->cluster->on_object_context = world_builder;
    world_builder->world->next_pod_due = INFINITY;
}

static struct controller *controller_named(struct world_builder *world_builder, const char *kind, const char *namespace,
                                           const char *name)
{
    const char *id = arena_printf(&world_builder->arena, "%s %s/%s", kind, namespace, name);
    struct controller *controller = map_get(&world_builder->controller_by_id, id);

    if (!controller) {
        controller = controller_add(world_builder->world, kind, namespace, name);
        map_put(&world_builder->controller_by_id, id, controller);
    }
    return controller;
}

static bool has_controller(const cJSON *manifest, const char *kind)
{
    json_each (owner, json_at(manifest, "metadata.ownerReferences"))
        if (json_true(owner, "controller") && text_equal(json_text(owner, "kind"), kind))
            return true;
    return false;
}

static void list_controllers(struct world_builder *world_builder, enum kind kind)
{
    struct world *world = world_builder->world;
    object_list workloads = cluster_list(&world_builder->arena, world->cluster, kind);

    vec_each_value (const struct workload, workload, &workloads) {
        cJSON *manifest = map_get(&world_builder->kept[kind], workload->object.key);

        if (has_controller(manifest, "Deployment"))
            continue;
        struct controller *controller =
            controller_named(world_builder, kinds[kind].name, workload->object.namespace, workload->object.name);
        controller->manifest = manifest;
        /* A Job's replicas are counted later from its remaining pods, in learn_from_pods. */
        controller->replicas = kind == KIND_JOB || kind == KIND_DAEMON_SET ? 0 : workload->replicas;
        if (json_at(manifest, "spec.template.spec.containers"))
            controller->pod_template =
                pod_template_of(world, admission_make_pod(&world_builder->arena, world->cluster, kind, manifest, 0));
    }
}

static struct controller *controller_of(struct world_builder *world_builder, const struct pod *pod)
{
    const char *kind, *name = pod_workload_name(&world_builder->arena, pod->shape, pod->labels, &kind);
    const struct pod_template *pod_template = map_get(&world_builder->kept[KIND_POD], pod->object.key);

    if (pod_template->controller)
        return pod_template->controller;
    return name && !pod->mirror ? controller_named(world_builder, kind, pod->object.namespace, name) : NULL;
}

/* Makes each workload's newest pod the model for its new pods. That is more accurate than the workload's template, as
 * the pod has been through the cluster's webhooks. Also counts the pods of workloads that state no replicas. */
static void learn_from_pods(struct world_builder *world_builder)
{
    object_list pods = cluster_list(&world_builder->arena, world_builder->world->cluster, KIND_POD);
    SCOPED(map) newest = {.key_size = sizeof(const char *)};

    vec_each_value (const struct pod, pod, &pods) {
        struct controller *controller = pod_is_live(pod) ? controller_of(world_builder, pod) : NULL;
        const struct pod *rival = controller ? map_get(&newest, &controller->key) : NULL;

        if (controller && !pod->daemonset && (!controller->manifest || controller->kind == KIND_JOB))
            controller->replicas++;
        if (controller && (!rival || pod->created > rival->created)) {
            map_put(&newest, &controller->key, (void *)pod);
            controller->pod_template = map_get(&world_builder->kept[KIND_POD], pod->object.key);
            if (controller->kind == KIND_DEPLOYMENT && text_equal(pod->shape->owner.kind, "ReplicaSet"))
                controller->replica_set = map_get(
                    &world_builder->kept[KIND_REPLICA_SET],
                    arena_printf(&world_builder->arena, "%s/%s", pod->object.namespace, pod->shape->owner.name));
        }
    }
}

static int compare_controllers(const void *left, const void *right)
{
    const struct controller *first = *(struct controller *const *)left, *second = *(struct controller *const *)right;
    int order = strcmp(first->key, second->key);

    return order ? order : strcmp(first->kind_name, second->kind_name);
}

static bool is_instance(const struct instance *instance, const struct node *node)
{
    return text_equal(instance->provider_id, node->provider_id) || text_equal(instance->node_name, node->object.name);
}

static bool is_member(const struct node_group *group, const struct node *node)
{
    vec_each (instance, &group->instances)
        if (is_instance(instance, node))
            return true;
    return selector_matches(&group->members, node->labels);
}

/* Builds the manifest for a new node like `model`, without the taints that are only temporary. */
static cJSON *new_node_manifest(struct world *world, const struct node *model, const cJSON *manifest)
{
    struct arena *arena = &world->arena;
    cJSON *node = json_object(arena);

    json_put(arena, node, "metadata.labels", labels_to_json(arena, model->labels));
    for (const char *const *path = (const char *const[]){"status.capacity", "status.allocatable", NULL}; *path; path++)
        if (json_at(manifest, *path)) {
            cJSON *resources = json_put(arena, node, *path, json_copy(arena, json_at(manifest, *path)));
            json_put_number(arena, resources, "pods", (double)model->allocatable.pods);
        }
    vec_each (taint, &model->taints) {
        if (taint_is_startup(world->settings, taint->key) || taint_is_status(world->settings, taint->key) ||
            taint_is_well_known(taint->key))
            continue;
        json_append(json_ensure_array(arena, node, "spec.taints"), taint_to_json(arena, taint));
    }
    return node;
}

/* Adds a node group. As in real decisions, new nodes copy a ready member in preference to the group's template. */
static void add_pool(struct world_builder *world_builder, const struct node_group *group, const object_list *nodes)
{
    struct world *world = world_builder->world;
    struct pool *pool = arena_new(&world->arena, struct pool);
    const struct node *model = NULL;

    *pool = (struct pool){.name = arena_strdup(&world->arena, group->object.name),
                          .offering = group->offering,
                          .manifest = map_get(&world_builder->kept[KIND_NODE_GROUP], group->object.key),
                          .lists_instances = group->instances.count || group->members.matches_nothing,
                          .price = group->price};
    vec_add(&world->arena, &world->pools, pool);
    if (!pool->manifest)
        return;
    vec_each_value (const struct node, node, nodes)
        if (is_member(group, node) && (!model || (node->ready && (!model->ready || node->created > model->created))))
            model = node;
    struct node_evidence evidence = {.model = model, .stated = group->template, .membership = &group->members};
    vec_each_value (const struct node, node, nodes)
        if (node != model && node->ready && is_member(group, node))
            node_evidence_add_peer(&evidence, node);
    pool->slices = pool_find_slices(world, pool, model, &world_builder->kept[KIND_RESOURCE_SLICE]);
    /* The simulation has no starting time yet, so the model counts as old. */
    if (model && (model->ready || !group->template))
        pool->template =
            new_node_manifest(world, typical_node(&world_builder->arena, world->cluster, &evidence, INFINITY),
                              map_get(&world_builder->kept[KIND_NODE], model->object.key));
    else if (group->template && group->offering)
        pool->template = offering_node_manifest(&world->arena, group->offering);
    else if (group->template)
        pool->template = new_node_manifest(world, group->template, json_at(pool->manifest, "spec.template"));
}

void world_builder_survey(struct world_builder *world_builder)
{
    struct world *world = world_builder->world;
    object_list groups = cluster_list(&world_builder->arena, world->cluster, KIND_NODE_GROUP);
    object_list nodes = cluster_list(&world_builder->arena, world->cluster, KIND_NODE);
    object_list budgets = cluster_list(&world_builder->arena, world->cluster, KIND_BUDGET);

    world->cluster->on_object = NULL;
    vec_each (group, &groups)
        add_pool(world_builder, *group, &nodes);
    claims_release(world, &world_builder->kept[KIND_RESOURCE_CLAIM]);
    map_each (entry, &world_builder->kept[KIND_VPA])
        map_put(&world->vpa_manifests, arena_strdup(&world->arena, entry->key), entry->value);
    vec_each (each, &budgets) {
        const struct budget *rule = object_retain(*each);
        struct sim_budget budget = {map_get(&world_builder->kept[KIND_BUDGET], rule->object.key), rule,
                                    .published = -1};

        arena_defer(&world->arena, object_release, rule);
        vec_add(&world->arena, &world->budgets, arena_copy(&world->arena, &budget, sizeof budget));
    }
    for (enum kind kind = KIND_DAEMON_SET; is_workload(kind); kind++)
        list_controllers(world_builder, kind);
    learn_from_pods(world_builder);
    vec_sort(&world->controllers, compare_controllers);
}

/* Undoes a removal that was under way in the snapshot, so that the simulated autoscaler decides it afresh. */
static void forget_removal(cJSON *node)
{
    cJSON *taints = json_at(node, "spec.taints"), *annotations = json_at(node, "metadata.annotations");

    for (cJSON *taint = json_first(taints), *next; taint; taint = next) {
        next = taint->next;
        if (text_is_any(json_text(taint, "key"), TAINT_TO_BE_DELETED, TAINT_DELETION_CANDIDATE, TAINT_UNSCHEDULABLE))
            json_detach(taints, taint);
    }
    if (json_member(annotations, ANNOTATION_CORDONED_BY_US))
        json_detach(json_at(node, "spec"), json_at(node, "spec.unschedulable"));
}

/* A machine that has drifted in the input stays so, whatever image its group gets. */
static void keep_drift(struct machine *machine, const struct node_group *group, const struct node *node)
{
    static const struct image outdated;

    vec_each (instance, &group->instances)
        if (instance->drift == DRIFT_DRIFTED && is_instance(instance, node)) {
            machine->image = &outdated;
            machine->pool->reports_drift = true;
        }
}

static bool start_machines(struct world_builder *world_builder, struct error *err)
{
    struct world *world = world_builder->world;
    object_list groups = cluster_list(&world_builder->arena, world->cluster, KIND_NODE_GROUP);
    object_list nodes = cluster_list(&world_builder->arena, world->cluster, KIND_NODE);

    vec_each_value (const struct node, node, &nodes) {
        cJSON *manifest = map_get(&world_builder->kept[KIND_NODE], node->object.key);
        int member_of = 0;

        while (member_of < groups.count && !is_member(groups.items[member_of], node))
            member_of++;
        forget_removal(manifest);
        struct machine *machine = machine_add(world, member_of < groups.count ? world->pools.items[member_of] : NULL,
                                              node->object.name, manifest, 0);
        if (machine->pool)
            keep_drift(machine, groups.items[member_of], node);
        machine_publish(world, machine);
    }
    for (int i = 0; i < groups.count; i++) {
        const struct node_group *group = groups.items[i];
        struct pool *pool = world->pools.items[i];

        if (MAX_OF(group->min_size, group->target_size) > MAX_FIRST_MACHINES)
            return error_set(err, "NodeGroup %s: cannot start with more than %d nodes", pool->name, MAX_FIRST_MACHINES);
        /* A cloud keeps a group at its minimum. */
        while (group->target_size < 0 && pool->machines < group->min_size && pool->template)
            machine_add(world, pool, NULL, pool->template, world->now - DEFAULT_AGE);
        pool_order(world, pool, pool->template ? MAX_OF(0, group->target_size - pool->machines) : 0);
    }
    return true;
}

/* Sets a workload's initial load from the PodMetrics in the input. */
static void learn_load(struct world *world, struct controller *controller)
{
    const struct readings *readings = world->cluster->readings;
    double cpu = 0, memory = 0;
    int measured = 0;

    vec_each (pod, &controller->pods) {
        const struct pod_usage *usage = readings ? map_get(&readings->pods, (*pod)->key) : NULL;

        if (!usage || usage->problem)
            continue;
        measured++;
        vec_each (container, &usage->containers)
            vec_each (amount, &container->usage) {
                cpu += text_equal(amount->name, "cpu") * (double)amount->value / 1000;
                memory += text_equal(amount->name, "memory") * (double)amount->value / 1000;
            }
    }
    if (measured) {
        controller_set_load(world, controller, "cpu", cpu);
        controller_set_load(world, controller, "memory", memory / measured);
    }
}

static void start_pod(struct world_builder *world_builder, const struct pod *model)
{
    struct world *world = world_builder->world;
    struct controller *controller = pod_is_live(model) ? controller_of(world_builder, model) : NULL;
    struct machine *machine = map_get(&world->machine_by_name, model->node);
    bool awaits_timeline = controller && controller->run_by_timeline && model->never_applied;

    if (!pod_is_live(model) || (pod_belongs_to_node(model) && !machine) || awaits_timeline) {
        if (awaits_timeline)
            controller->replicas--;
        cluster_remove(world->cluster, KIND_POD, model->object.key);
        return;
    }
    struct sim_pod *pod =
        pod_create(world, controller, map_get(&world_builder->kept[KIND_POD], model->object.key), model->object.name);
    if (controller)
        controller_adopt(world, controller, pod);
    if (model->created != 0 || machine)
        pod->created = model->created != 0 ? fmin(model->created, world->now) : world->now - DEFAULT_AGE;
    if (machine)
        pod_adopt(world, pod, machine);
    else
        pod_publish(world, pod);
}

bool world_builder_populate(struct world_builder *world_builder, struct error *err)
{
    struct world *world = world_builder->world;
    object_list pods = cluster_list(&world_builder->arena, world->cluster, KIND_POD);

    if (!start_machines(world_builder, err))
        return false;
    vec_each (pod, &pods)
        start_pod(world_builder, *pod);
    vec_each (machine, &world->machines)
        if ((*machine)->node)
            start_daemons(world, *machine, false);
    cloud_advance(world, &world_builder->arena);
    vec_each (controller, &world->controllers) {
        learn_load(world, *controller);
        controller_unsettle(world, *controller);
    }
    return true;
}

void world_builder_free(struct world_builder *world_builder)
{
    world_builder->world->cluster->on_object = NULL;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        map_free(&world_builder->kept[kind]);
    map_free(&world_builder->controller_by_id);
    arena_free(&world_builder->arena);
}
