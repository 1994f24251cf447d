#include "providers/common/group.h"

#include "core/base/text.h"

int group_live_count(const struct cloud_group *group)
{
    int count = 0;

    vec_each (machine, &group->machines)
        count += machine->state != MACHINE_DELETING;
    return count;
}

struct cloud_machine *group_find_machine(const struct cloud_group *group, const char *provider_id)
{
    return vec_find(machine, &group->machines, text_equal(machine->provider_id, provider_id));
}

bool group_is_settled(const struct cloud_group *group)
{
    vec_each (machine, &group->machines)
        if (machine->state != MACHINE_RUNNING)
            return false;
    return group->target == group->machines.count;
}

struct zone_size {
    const char *zone;
    int live;
};

void group_keep_zones_even(struct cloud_group *group)
{
    VEC(struct zone_size) sizes = {0};
    int most = 0;

    if (!group->rebalancing)
        return;
    vec_each (machine, &group->machines) {
        int i = 0;
        while (i < sizes.count && !text_equal(sizes.items[i].zone, machine->zone))
            i++;
        if (i == sizes.count)
            vec_push(&sizes, (struct zone_size){machine->zone, 0});
        sizes.items[i].live += machine->state != MACHINE_DELETING;
        most = MAX_OF(most, sizes.items[i].live);
    }
    vec_each (size, &sizes)
        vec_each (machine, &group->machines)
            if (size->live < most && machine->state == MACHINE_RUNNING && text_equal(machine->zone, size->zone))
                machine->deletion_blocked = group->rebalancing;
    vec_free(&sizes);
}

int group_surplus(const struct cloud_group *group)
{
    return MAX_OF(0, group_live_count(group) - group->stated_size);
}

void group_keep_stated_minimum(struct cloud_group *group)
{
    if (!group_surplus(group) || group->stated_size > group->bounds.min)
        return;
    vec_each (machine, &group->machines)
        if (!machine->deletion_blocked)
            machine->deletion_blocked =
                "the group's desired size is at its minimum, and the cloud removes the surplus itself";
}

machine_list machines_copy(struct arena *arena, const machine_list *machines)
{
    machine_list copy = {arena_array(arena, struct cloud_machine, machines->count), 0, machines->count};

    vec_each (machine, machines)
        copy.items[copy.count++] = (struct cloud_machine){
            .provider_id = arena_strdup(arena, machine->provider_id),
            .handle = arena_strdup(arena, machine->handle),
            .node_name = arena_strdup(arena, machine->node_name),
            .zone = arena_strdup(arena, machine->zone),
            .state = machine->state,
            .origin = arena_strdup(arena, machine->origin),
            .drift = machine->drift,
            .error = fault_copy(arena, &machine->error),
            .deletion_blocked = arena_strdup(arena, machine->deletion_blocked),
            .deletion_error = arena_strdup(arena, machine->deletion_error),
        };
    return copy;
}

struct cloud_group group_copy(struct arena *arena, const struct cloud_group *group)
{
    struct cloud_group copy = *group;

    copy.id = arena_strdup(arena, group->id);
    copy.machines = machines_copy(arena, &group->machines);
    copy.order_error = fault_copy(arena, &group->order_error);
    copy.problem = arena_strdup(arena, group->problem);
    copy.busy = arena_strdup(arena, group->busy);
    copy.version = arena_strdup(arena, group->version);
    copy.facts = NULL;
    return copy;
}

static void put_error(struct arena *arena, cJSON *object, const char *path, const struct fault *fault)
{
    if (!fault->message)
        return;
    cJSON *error = json_ensure_object(arena, object, path);
    json_put_text(arena, error, "code", text_empty(fault->code) ? "Failed" : fault->code);
    json_put_text(arena, error, "message", fault->message);
}

cJSON *group_to_json(struct arena *arena, const struct cloud_group *group, cJSON *spec)
{
    static const char *const STATES[] = {"Creating", "Running", "Deleting"};
    cJSON *object = json_object(arena);

    json_put_text(arena, object, "apiVersion", "autoscaler.lua/v1");
    json_put_text(arena, object, "kind", "NodeGroup");
    json_put_text(arena, object, "metadata.name", group->id);
    json_put(arena, object, "spec", spec);
    if (!json_at(spec, "fleet")) {
        json_put_number(arena, spec, "minSize", group->bounds.min);
        json_put_number(arena, spec, "maxSize", group->bounds.max);
    }
    json_put_number(arena, spec, "targetSize", group->target);

    cJSON *instances = json_ensure_array(arena, object, "status.instances");
    vec_each (machine, &group->machines) {
        cJSON *instance = json_append(instances, json_object(arena));
        json_put_text(arena, instance, "providerID", machine->provider_id);
        json_put_text(arena, instance, "state", STATES[machine->state]);
        json_put_text(arena, instance, "nodeName", machine->node_name);
        if (machine->state == MACHINE_DELETING)
            continue;
        put_error(arena, instance, "error", &machine->error);
        json_put_text(arena, instance, "deletionBlocked", machine->deletion_blocked);
        json_put_text(arena, instance, "deletionError", machine->deletion_error);
        if (machine->drift != DRIFT_UNKNOWN)
            json_put_bool(arena, instance, "drifted", machine->drift == DRIFT_DRIFTED);
    }
    if (group->target > group_live_count(group))
        put_error(arena, object, "status.orderError", &group->order_error);
    json_put_text(arena, object, "status.problem", group->problem);
    return object;
}
