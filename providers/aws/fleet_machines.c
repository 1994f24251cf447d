#include "providers/aws/fleet_machines.h"

#include <string.h>

#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/offerings.h"
#include "providers/aws/api.h"
#include "providers/aws/fleet_tags.h"
#include "providers/common/table.h"

static void note(struct fleet_machines *machines, const char *id, const char *group, const char *order,
                 const char *origin, enum ec2_state state)
{
    struct fleet_machine *machine = map_ensure_keyed(&machines->by_id, struct fleet_machine, id, id);

    mem_replace_text(&machine->group, group);
    mem_replace_text(&machine->order, order);
    mem_replace_text(&machine->origin, origin);
    if (machine->state < EC2_SHUTTING_DOWN || state > machine->state)
        machine->state = state;
    machine->news_at = clock_steady();
}

void fleet_machines_add(struct fleet_machines *machines, const char *id, const char *group, const char *order,
                        const char *origin)
{
    if (!map_get(&machines->by_id, id))
        note(machines, id, group, order, origin, EC2_PENDING);
}

static void forget(struct fleet_machines *machines, struct fleet_machine *machine)
{
    map_remove(&machines->by_id, machine->id);
    free(machine->group);
    free(machine->order);
    free(machine->origin);
    free(machine);
}

/* Listing */

struct machine_listing {
    struct fleet_machines *machines;
    const struct fleet_orders *orders;
    struct fleet_holds *holds;
};

static bool read_state(const cJSON *instance, enum ec2_state *state)
{
    const char *name = json_text(instance, "instanceState.name");

    *state = text_equal(name, "pending")         ? EC2_PENDING
             : text_equal(name, "running")       ? EC2_RUNNING
             : text_equal(name, "shutting-down") ? EC2_SHUTTING_DOWN
             : text_equal(name, "terminated")    ? EC2_TERMINATED
                                                 : EC2_STOPPED;
    return *state != EC2_STOPPED || text_is_any(name, "stopping", "stopped");
}

/* A launch can fail after CreateFleet has answered, as when the volume's key may not be used. The next would too. */
static void notice_failed_start(struct cloud_job *job, const struct machine_listing *listing, const cJSON *instance)
{
    const char *id = json_text(instance, "instanceId"), *code = json_text(instance, "stateReason.code");
    const char *fleet = instance_tag(instance, TAG_FLEET), *words = json_text(instance, "stateReason.message");
    const struct fleet_machine *known = map_get(&listing->machines->by_id, id);

    if ((!known || known->state < EC2_SHUTTING_DOWN) && text_starts_with(code, "Client.") &&
        !strstr(code, "Initiated") && fleet_orders_find(listing->orders, instance_tag(instance, TAG_ORDER)) &&
        !fleet_holds_find(listing->holds, fleet, NULL, 0))
        fleet_holds_add(
            listing->holds, fleet,
            job_quote(job, arena_printf(job->arena, "EC2 ended %s as it started: %s", id, words ? words : code)));
}

static bool take_reservation(struct cloud_job *job, void *context, const cJSON *reservation)
{
    const struct machine_listing *listing = context;

    json_each (instance, json_at(reservation, "instancesSet")) {
        const char *group = instance_offering(job->arena, instance, job->cloud->env->cluster_name);
        const char *id = json_text(instance, "instanceId");
        enum ec2_state state;

        if (!is_name_part(id) || !read_state(instance, &state))
            return job_garbled(job, "DescribeInstances", "instance id or state");
        if (!group)
            continue;
        if (state >= EC2_SHUTTING_DOWN)
            notice_failed_start(job, listing, instance);
        note(listing->machines, id, group, instance_tag(instance, TAG_ORDER), instance_tag(instance, TAG_ORIGIN),
             state);
    }
    return true;
}

bool fleet_machines_list(struct cloud_job *job, struct fleet_machines *machines, struct fleet_orders *orders,
                         struct fleet_holds *holds)
{
    struct price_round round = {.job = {.cloud = job->cloud, .task = job->task, .arena = &machines->page}};
    struct machine_listing listing = {machines, orders, holds};
    const char *form = "MaxResults=200";
    double started = clock_steady();

    form_add(job, &form, "Filter.1.Name", "tag:" TAG_CLUSTER);
    form_add(job, &form, "Filter.1.Value.1", job->cloud->env->cluster_name);
    bool listed = aws_locate(&round.job) &&
                  aws_each_item(&round, "DescribeInstances", form, "reservationSet", take_reservation, &listing);
    job->fault = fault_copy(job->arena, &round.job.fault);
    arena_free(&machines->page);
    if (!listed)
        return false;
    fleet_orders_expire(orders, started);
    map_each_backwards (each, &machines->by_id) {
        struct fleet_machine *machine = each->value;

        machine->listed = machine->news_at >= started;
        if (!machine->listed && !fleet_orders_find(orders, machine->order))
            forget(machines, machine);
    }
    return true;
}

/* Publishing */

struct fleet_origin {
    char *origin;
    char fleet[];
};

void fleet_machines_set_origin(struct fleet_machines *machines, const char *fleet, const char *origin)
{
    mem_replace_text(&map_ensure_keyed(&machines->origin_by_fleet, struct fleet_origin, fleet, fleet)->origin, origin);
}

/* `parts` are those of the offering's name. */
static struct cloud_machine describe(struct cloud_job *job, const struct fleet_machines *machines,
                                     const struct fleet_machine *machine, const char *const *parts)
{
    const struct fleet_origin *today = map_get(&machines->origin_by_fleet, parts[0]);
    struct cloud_machine described = {.provider_id = arena_printf(job->arena, "aws:///%s/%s", parts[2], machine->id),
                                      .handle = machine->id,
                                      .state = machine->state == EC2_PENDING         ? MACHINE_CREATING
                                               : machine->state == EC2_SHUTTING_DOWN ? MACHINE_DELETING
                                                                                     : MACHINE_RUNNING};

    if (today && today->origin && machine->origin)
        described.drift = text_equal(today->origin, machine->origin) ? DRIFT_CURRENT : DRIFT_DRIFTED;
    /* Nothing would start it again, and its disks cost money. */
    if (machine->state == EC2_STOPPED)
        described.error = (struct fault){.code = "InstanceStopped", .message = "the instance is stopped"};
    return described;
}

static struct cloud_group *group_named(struct arena *arena, struct map *groups, const char *name)
{
    struct cloud_group *group = map_ensure(arena, groups, name, struct cloud_group);

    group->id = name;
    return group;
}

static int compare_machines(const void *left, const void *right)
{
    return strcmp(((const struct cloud_machine *)left)->handle, ((const struct cloud_machine *)right)->handle);
}

static void store_group(struct cloud_job *job, struct cloud_group *group)
{
    struct table_entry *entry = table_enter(job->cloud, group->id);

    if (entry->published && !entry->is_offering)
        return; /* an Auto Scaling group has that name */
    if (!entry->spec)
        entry->spec =
            mem_strdup(json_to_text(job->arena, json_at(offering_group_manifest(job->arena, group->id), "spec")));
    entry->is_offering = true;
    vec_sort(&group->machines, compare_machines);
    entry_store(entry, group);
    entry->read_again = false; /* that would hasten the listing of Auto Scaling groups */
}

bool fleet_machines_publish(struct cloud_job *job, const struct fleet_machines *machines,
                            const struct fleet_orders *orders)
{
    struct arena *arena = job->arena;
    int *named = arena_array(arena, int, orders->all.count); /* how many machines of each order are known */
    VEC(struct table_entry *) empty = {0};
    SCOPED(map) groups = {0};
    bool changing = false;

    map_each_value (const struct fleet_machine, machine, &machines->by_id) {
        const struct fleet_order *order = fleet_orders_find(orders, machine->order);

        if (order)
            named[order - orders->all.items]++;
        if (machine->state == EC2_TERMINATED)
            continue;
        struct cloud_group *group = group_named(arena, &groups, machine->group);
        vec_add(arena, &group->machines,
                describe(job, machines, machine, text_split(arena, machine->group, '/').items));
        group->target += machine->state != EC2_SHUTTING_DOWN;
    }
    for (int i = 0; i < orders->all.count; i++)
        if (orders->all.items[i].count > named[i])
            group_named(arena, &groups, orders->all.items[i].group)->target += orders->all.items[i].count - named[i];
    map_each_value (struct cloud_group, group, &groups) {
        group->stated_size = group->target;
        group->problem = machines->doubt;
        changing |= !group_is_settled(group);
        store_group(job, group);
    }
    map_each (each, &job->cloud->table->entries)
        if (((struct table_entry *)each->value)->is_offering && !map_get(&groups, each->key))
            vec_add(arena, &empty, each->value);
    vec_each (entry, &empty)
        table_withdraw(job->cloud->table, *entry);
    return changing;
}

/* Terminating */

/* Sets `found` to NULL if EC2 does not list the instance. With a filter, unlike with an id, that is no error. */
static bool read_instance(struct cloud_job *job, const char *id, const cJSON **found)
{
    const char *form = "Filter.1.Name=instance-id";

    form_add(job, &form, "Filter.1.Value.1", id);
    const cJSON *reply = aws_query(job, AWS_EC2, CALL_READ, "DescribeInstances", form);
    *found = NULL;
    json_each (reservation, json_at(reply, "reservationSet"))
        json_each (instance, json_at(reservation, "instancesSet"))
            if (text_equal(json_text(instance, "instanceId"), id))
                *found = instance;
    return reply && (json_at(reply, "reservationSet") || job_garbled(job, "DescribeInstances", "reservationSet"));
}

static bool send_termination(struct cloud_job *job, const char *id)
{
    const char *form = NULL;

    form_add(job, &form, "InstanceId.1", id);
    if (aws_write_idempotently(job, "TerminateInstances", form))
        return true;
    if (text_equal(job->fault.code, "InvalidInstanceID.NotFound"))
        job->fault.kind = FAULT_BUSY; /* it was listed a moment ago, so this part of EC2 lags */
    return false;
}

bool fleet_machines_terminate(struct cloud_job *job, struct fleet_machines *machines, const struct fleet_orders *orders,
                              const char *group, const char *provider_id)
{
    const char *id = last_segment(provider_id);
    struct fleet_machine *machine = map_get(&machines->by_id, id);
    enum ec2_state state = EC2_TERMINATED;
    const cJSON *instance;

    if (machine && machine->state >= EC2_SHUTTING_DOWN)
        return true;
    if (!is_name_part(id))
        return job_fail(job, FAULT_REFUSED, "%s is not an instance", provider_id);
    if (!aws_locate(job) || !read_instance(job, id, &instance))
        return false;
    machine = map_get(&machines->by_id, id);
    if (!instance && machine && (machine->listed || fleet_orders_find(orders, machine->order)))
        return job_fail(job, FAULT_BUSY, "EC2 does not list %s just now, so its tags cannot be checked", id);
    if (instance && !text_equal(instance_offering(job->arena, instance, job->cloud->env->cluster_name), group))
        return job_fail(job, FAULT_REFUSED,
                        "%s is not terminated: it is in an Auto Scaling group, or its tags do not place it in this "
                        "cluster and in %s",
                        id, group);
    if (instance && !(read_state(instance, &state) && state >= EC2_SHUTTING_DOWN)) {
        if (!send_termination(job, id))
            return false;
        state = EC2_SHUTTING_DOWN;
    }
    if ((machine = map_get(&machines->by_id, id)))
        machine->state = MAX_OF(machine->state, state);
    return true;
}

void fleet_machines_free(struct fleet_machines *machines)
{
    while (machines->by_id.count)
        forget(machines, map_next(&machines->by_id, NULL)->value);
    map_free(&machines->by_id);
    map_each_value (struct fleet_origin, origin, &machines->origin_by_fleet)
        free(origin->origin);
    map_free_values(&machines->origin_by_fleet);
    free(machines->doubt);
    arena_free(&machines->page);
}
