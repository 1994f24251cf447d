#include "core/sim/world/cloud.h"

#include <fnmatch.h>
#include <math.h>

#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/names.h"
#include "core/cluster/offerings.h"
#include "core/sim/world/controllers.h"
#include "core/sim/world/devices.h"
#include "core/sim/world/pods.h"

#define TAINT_SPOT_NOTICE "aws-node-termination-handler/spot-itn"

static int compare_with_pool(const void *name, const void *pool)
{
    return strcmp(name, (*(struct pool *const *)pool)->name);
}

struct pool *pool_find(const struct world *world, const char *name)
{
    struct pool **found = world->pools.count ? bsearch(name, (void *)world->pools.items, (size_t)world->pools.count,
                                                       sizeof(struct pool *), compare_with_pool)
                                             : NULL;
    return found ? *found : NULL;
}

bool pool_matches(const struct pool *pool, const char *pattern)
{
    return pool && (pool->offering ? fnmatch(pattern, pool->name, 0) == 0 : text_equal(pool->name, pattern));
}

static const char *provider_id_of(struct arena *arena, const struct machine *machine)
{
    return arena_printf(arena, "simulated://%s", machine->name);
}

static void pool_publish(struct world *world, struct pool *pool)
{
    SCOPED(arena) arena = {0};
    cJSON *group = json_copy(&arena, pool->manifest);

    json_detach(group, json_member(group, "status"));
    json_put_number(&arena, group, "spec.targetSize", pool->machines + pool->unfilled);
    if (pool->unfilled && !pool->fails_silently) {
        json_put_text(&arena, group, "status.orderError.code", "OutOfCapacity");
        json_put_text(&arena, group, "status.orderError.message", "the cloud has no capacity for this group");
    }
    vec_each (machine, &world->machines) {
        if (!(pool->lists_instances || pool->reports_drift) || (*machine)->pool != pool)
            continue;
        cJSON *instance = json_add_object(&arena, group, "status.instances");
        json_put_text(&arena, instance, "providerID", provider_id_of(&arena, *machine));
        json_put_text(&arena, instance, "nodeName", (*machine)->name);
        if (pool->reports_drift)
            json_put_bool(&arena, instance, "drifted", machine_is_drifted(*machine));
    }
    cluster_put(world->cluster, KIND_NODE_GROUP, group, NULL);
    offerings_update(world->cluster);
}

struct machine *machine_add(struct world *world, struct pool *pool, const char *name, const cJSON *manifest,
                            double ready_at)
{
    SCOPED(arena) arena = {0};

    while (!name || (ready_at != 0 && map_get(&world->machine_by_name, name)))
        name = pool->offering
                   ? arena_printf(&arena, "%s-%02d", pool->offering->instance_type, ++world->fleet_machines_made)
                   : arena_printf(&arena, "%s-%02d", pool->name, ++pool->ever_made);
    struct machine *machine = mem_zeroed(sizeof *machine + strlen(name) + 1);
    *machine =
        (struct machine){.pool = pool, .manifest = manifest, .ready_at = ready_at, .image = pool ? pool->image : NULL};
    stpcpy(machine->name, name);
    vec_add(&world->arena, &world->machines, machine);
    map_put(&world->machine_by_name, machine->name, machine);
    if (pool)
        pool->machines++;
    return machine;
}

static void fill_orders(struct world *world, struct pool *pool)
{
    for (; pool->unfilled && pool->template && world->now >= pool->dry_until; pool->unfilled--)
        machine_add(world, pool, NULL, pool->template, world->now + world->node_startup);
    pool_publish(world, pool);
}

bool pool_order(struct world *world, struct pool *pool, int count)
{
    if (pool->offering && (!count || (world->now < pool->dry_until && !pool->fails_silently)))
        return !count;
    if (!pool->manifest)
        pool->manifest = offering_group_manifest(&world->arena, pool->name);
    if (pool->offering && !pool->template)
        pool->template = offering_node_manifest(&world->arena, pool->offering);
    pool->unfilled += count;
    fill_orders(world, pool);
    return true;
}

void pool_cancel(struct world *world, struct pool *pool, int count)
{
    pool->unfilled -= MIN_OF(count, pool->unfilled);
    pool_publish(world, pool);
}

void pool_set_image(struct world *world, struct pool *pool, const struct image *image)
{
    pool->image = image;
    pool->reports_drift = true;
    if (pool->machines)
        pool_publish(world, pool);
}

static void add_taint(struct arena *arena, cJSON *node, const char *key, enum taint_effect effect, double since)
{
    if (since == 0)
        return;
    cJSON *taint = json_add_object(arena, node, "spec.taints");
    json_put_text(arena, taint, "key", key);
    json_put_text(arena, taint, "value", arena_printf(arena, "%.0f", since));
    json_put_text(arena, taint, "effect", taint_effect_names[effect]);
}

static void describe_new_node(struct arena *arena, cJSON *node, const struct machine *machine)
{
    const char *since = timestamp_format(arena, machine->ready_at, 0);
    cJSON *ready = json_append(json_put(arena, node, "status.conditions", json_array(arena)), json_object(arena));

    json_put_text(arena, node, "metadata.name", machine->name);
    json_put_text(arena, node, "metadata.uid", machine->name);
    json_put_text(arena, node, "metadata.creationTimestamp", since);
    json_put_entry(arena, node, "metadata.labels", LABEL_HOSTNAME, machine->name);
    json_put_text(arena, ready, "type", "Ready");
    json_put_text(arena, ready, "status", machine_fault(machine) == IMAGE_BREAKS_NODES ? "False" : "True");
    json_put_text(arena, ready, "lastTransitionTime", since);
    if (machine_fault(machine) == IMAGE_BREAKS_NODES)
        add_taint(arena, node, TAINT_NOT_READY, EFFECT_NO_SCHEDULE, machine->ready_at);
}

void machine_publish(struct world *world, struct machine *machine)
{
    SCOPED(arena) arena = {0};
    cJSON *node = json_copy(&arena, machine->manifest);
    bool is_new = !machine->node;

    if (machine->ready_at != 0)
        describe_new_node(&arena, node, machine);
    json_put_text(&arena, node, "spec.providerID", provider_id_of(&arena, machine));
    add_taint(&arena, node, TAINT_DELETION_CANDIDATE, EFFECT_PREFER_NO_SCHEDULE, machine->candidate_since);
    add_taint(&arena, node, TAINT_TO_BE_DELETED, EFFECT_NO_SCHEDULE, machine->leaving_since);
    add_taint(&arena, node, TAINT_SPOT_NOTICE, EFFECT_NO_SCHEDULE, machine->warned_since);
    machine->node = cluster_put(world->cluster, KIND_NODE, node, NULL);
    if (is_new && machine->ready_at != 0)
        machine_publish_slices(world, machine);
    if (is_new) {
        world->allocatable.cpu += machine->node->allocatable.cpu;
        world->allocatable.memory += machine->node->allocatable.memory;
    }
    world->room_changed = true;
}

void machine_delete(struct world *world, struct machine *machine)
{
    struct pool *pool = machine->pool;

    while (machine->pods.count)
        pod_lose(world, *vec_last(&machine->pods));
    if (machine->node) {
        world->allocatable.cpu -= machine->node->allocatable.cpu;
        world->allocatable.memory -= machine->node->allocatable.memory;
    }
    machine_remove_slices(world, machine);
    cluster_remove(world->cluster, KIND_NODE, machine->name);
    map_remove(&world->machine_by_name, machine->name);
    vec_drop(&world->machines, machine);
    vec_free(&machine->pods);
    free(machine);
    if (pool) {
        pool->machines--;
        pool_publish(world, pool);
    }
}

/* Takes an interrupted machine back. A group's target stays, so the cloud starts another if it can. Nothing
 * replaces a fleet's machine. */
static void reclaim(struct world *world, struct machine *machine)
{
    struct pool *pool = machine->pool;

    vec_each (pod, &machine->pods)
        world->interrupted_pods += !(*pod)->pod_template->stays_on_node && (*pod)->state != SIM_STOPPING;
    machine_delete(world, machine);
    if (!pool->offering)
        pool_order(world, pool, 1);
}

struct cloud_news cloud_advance(struct world *world, struct arena *arena)
{
    struct cloud_news news = {0};

    vec_each (pool, &world->pools)
        if ((*pool)->unfilled && (*pool)->template && world->now >= (*pool)->dry_until)
            fill_orders(world, *pool);
    for (int i = 0; i < world->machines.count; i++) {
        struct machine *machine = world->machines.items[i];

        if (!machine->node && machine->ready_at <= world->now) {
            machine_publish(world, machine);
            start_daemons(world, machine, true);
            string_list *list = machine_fault(machine) == IMAGE_BREAKS_NODES ? &news.unready : &news.registered;
            vec_add(arena, list, arena_strdup(arena, machine->name));
        } else if (machine->reclaimed_at != 0 && machine->reclaimed_at <= world->now) {
            vec_add(arena, &news.reclaimed, arena_strdup(arena, machine->name));
            reclaim(world, machine);
            i--;
        }
    }
    return news;
}

double cloud_next_due(const struct world *world)
{
    double due = INFINITY;

    vec_each (pool, &world->pools)
        if ((*pool)->unfilled && (*pool)->template)
            due = fmin(due, (*pool)->dry_until);
    vec_each (machine, &world->machines)
        if (!(*machine)->node)
            due = fmin(due, (*machine)->ready_at);
        else if ((*machine)->reclaimed_at != 0)
            due = fmin(due, (*machine)->reclaimed_at);
    return due;
}
