#include "core/sim/world.h"

#include <string.h>

#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/admission.h"
#include "core/cluster/names.h"
#include "core/cluster/node_group.h"
#include "core/cluster/workload.h"
#include "core/fit/alone.h"

#define REMOVE_AT(vec, item) \
    memmove(item, (item) + 1, (size_t)((vec)->items + --(vec)->count - (item)) * sizeof *(item))

static void publish_target(struct world *world, cJSON *group)
{
    int count = 0;

    vec_each (machine, &world->machines)
        count += machine->group == group;
    json_put_number(&world->scenario->arena, group, "spec.targetSize", count);
    cluster_put(world->cluster, KIND_NODE_GROUP, group, NULL);
}

static void order(struct world *world, cJSON *group, int count, double ready_at)
{
    for (int i = 0; i < count; i++) {
        const char *name =
            arena_printf(&world->arena, "%s-%02d", json_text(group, "metadata.name"), ++world->machines_ordered);
        vec_add(&world->arena, &world->machines, (struct machine){.name = name, .group = group, .ready_at = ready_at});
    }
    publish_target(world, group);
}

void world_order(struct world *world, const char *group, int count)
{
    vec_each (manifest, &world->scenario->groups)
        if (text_equal(json_text(*manifest, "metadata.name"), group))
            order(world, *manifest, count, world->now + world->scenario->node_startup);
}

static void put_node(struct world *world, const struct machine *machine)
{
    struct arena arena = {0};
    cJSON *node = json_copy(&arena, json_at(machine->group, "spec.template"));
    cJSON *labels = json_ensure_object(&arena, node, "metadata.labels");
    cJSON *ready = json_append(json_ensure_array(&arena, node, "status.conditions"), json_object(&arena));
    const char *since = timestamp_format(&arena, machine->ready_at, 0);

    json_put_text(&arena, node, "metadata.name", machine->name);
    json_put_text(&arena, node, "metadata.creationTimestamp", since);
    json_set(&arena, labels, LABEL_HOSTNAME, json_from_text(&arena, machine->name));
    json_each (label, json_at(machine->group, "spec.nodeSelector"))
        json_set(&arena, labels, label->string, json_copy(&arena, label));
    json_put_text(&arena, ready, "type", "Ready");
    json_put_text(&arena, ready, "status", "True");
    json_put_text(&arena, ready, "lastTransitionTime", since);
    if (machine->tainted)
        json_put_text(&arena, json_append(json_ensure_array(&arena, node, "spec.taints"), json_object(&arena)), "key",
                      TAINT_TO_BE_DELETED);
    cluster_put(world->cluster, KIND_NODE, node, NULL);
    arena_free(&arena);
}

/* Without a status, a pod is pending if `node` is NULL and running otherwise. */
static const struct pod *put_pod(struct world *world, const struct replica *replica, double created, const char *node)
{
    const struct scenario_workload *workload = &world->scenario->workloads.items[replica->workload];
    struct arena arena = {0};
    cJSON *json = admission_make_pod(&arena, world->cluster, workload->kind, workload->manifest, replica->serial);

    json_put_text(&arena, json, "metadata.creationTimestamp", timestamp_format(&arena, created, 0));
    json_put_text(&arena, json, "spec.nodeName", node);
    const struct pod *pod = cluster_put(world->cluster, KIND_POD, json, NULL);
    arena_free(&arena);
    return pod;
}

static void add_replica(struct world *world, int workload, const char *node)
{
    struct replica replica = {.workload = workload, .serial = ++world->pods_made};

    replica.key = arena_strdup(&world->arena, put_pod(world, &replica, world->now, node)->object.key);
    vec_add(&world->arena, &world->replicas, replica);
}

static void remove_replica(struct world *world, struct replica *replica)
{
    cluster_remove(world->cluster, KIND_POD, replica->key);
    REMOVE_AT(&world->replicas, replica);
}

static void start_daemons(struct world *world, const char *name)
{
    const struct node *node = cluster_get(world->cluster, KIND_NODE, name);

    for (int i = 0; i < world->scenario->workloads.count; i++) {
        const struct scenario_workload *workload = &world->scenario->workloads.items[i];
        const struct workload *daemon_set =
            workload->kind == KIND_DAEMON_SET ? cluster_get(world->cluster, KIND_DAEMON_SET, workload->key) : NULL;

        if (daemon_set && daemon_set->shape && fit_would_run_on(daemon_set->shape, node))
            add_replica(world, i, name);
    }
}

string_list world_boot(struct world *world, struct arena *arena)
{
    string_list names = {0};

    vec_each (machine, &world->machines) {
        if (machine->registered || machine->ready_at > world->now)
            continue;
        machine->registered = true;
        put_node(world, machine);
        start_daemons(world, machine->name);
        vec_add(arena, &names, machine->name);
    }
    return names;
}

void world_start(struct world *world)
{
    const double long_ago = world->now - 3600;

    vec_each (group, &world->scenario->groups)
        order(world, *group, (int)json_number(*group, "spec.minSize", 0), long_ago);
    world_boot(world, &world->arena);
}

void world_free(struct world *world)
{
    arena_free(&world->arena);
}

void world_set_taint(struct world *world, const char *node, bool tainted)
{
    vec_each (machine, &world->machines)
        if (text_equal(machine->name, node)) {
            machine->tainted = tainted;
            put_node(world, machine);
        }
}

void world_remove(struct world *world, const char *node)
{
    for (int i = world->replicas.count - 1; i >= 0; i--) {
        struct replica *replica = &world->replicas.items[i];
        const struct pod *pod = cluster_get(world->cluster, KIND_POD, replica->key);
        int workload = replica->workload;
        bool replaced = !pod->daemonset;

        if (!text_equal(pod->node, node))
            continue;
        remove_replica(world, replica);
        if (replaced)
            add_replica(world, workload, NULL);
    }
    cluster_remove(world->cluster, KIND_NODE, node);
    vec_each (machine, &world->machines)
        if (text_equal(machine->name, node)) {
            cJSON *group = machine->group;
            REMOVE_AT(&world->machines, machine);
            publish_target(world, group);
            return;
        }
}

static int count_siblings(const struct world *world, const struct pod *pod)
{
    int count = 0;

    for (const struct pod *other = cluster_pods_on(world->cluster, pod->node); other; other = other->next)
        count += other->shape->owner.name == pod->shape->owner.name;
    return count;
}

/* A ReplicaSet gives up a pending pod first, then one from the node that has most of its pods, then the newest. */
static struct replica *choose_victim(const struct world *world, int workload)
{
    struct replica *victim = NULL;
    int highest = 0;

    vec_each (replica, &world->replicas) {
        const struct pod *pod = cluster_get(world->cluster, KIND_POD, replica->key);
        int rank = *pod->node ? count_siblings(world, pod) : INT32_MAX;

        if (replica->workload == workload && rank >= highest) {
            victim = replica;
            highest = rank;
        }
    }
    return victim;
}

int world_scale(struct world *world, int workload, int replicas)
{
    int before = 0;

    vec_each (replica, &world->replicas)
        before += replica->workload == workload;
    for (int count = before; count < replicas; count++)
        add_replica(world, workload, NULL);
    for (int count = before; count > replicas; count--)
        remove_replica(world, choose_victim(world, workload));
    return before;
}

static struct slot *find_emptiest(struct layout *layout, struct crowd *crowd)
{
    struct slot *best = NULL;
    double most_room = 0;

    vec_each (each, &layout->slots) {
        struct slot *slot = *each;
        double room = (double)slot->free_cpu / (double)slot->node->allocatable.cpu +
                      (double)slot->free_memory / (double)slot->node->allocatable.memory;

        if ((!best || room > most_room) && fit_quickly(layout, crowd, slot) == FITS) {
            best = slot;
            most_room = room;
        }
    }
    return best;
}

int world_schedule(struct world *world)
{
    struct arena arena = {0};
    struct binding {
        const struct replica *replica;
        const char *node;
        double created;
    };
    VEC(struct binding) bindings = {0};
    struct layout *layout = layout_as_it_stands(&arena, world->cluster);

    vec_each (replica, &world->replicas) {
        const struct pod *pod = cluster_get(world->cluster, KIND_POD, replica->key);
        struct crowd *crowd = layout_crowd(layout, pod);
        struct slot *slot = *pod->node ? NULL : find_emptiest(layout, crowd);

        if (!slot)
            continue;
        layout_place(layout, slot, pod, crowd);
        vec_add(&arena, &bindings, (struct binding){replica, slot->node->object.name, pod->created});
    }
    /* The layout points at the pods, so none is replaced until it has done its work. */
    vec_each (binding, &bindings) {
        put_pod(world, binding->replica, binding->created, binding->node);
        vec_add(&world->arena, &world->waits, world->now - binding->created);
    }
    arena_free(&arena);
    return bindings.count;
}
