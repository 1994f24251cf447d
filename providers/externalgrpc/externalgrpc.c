/* Lists, grows and shrinks the server's groups. The protocol changes a size by a difference, so a write that arrives
 * twice counts twice. */
#include "providers/externalgrpc/externalgrpc.h"

#include "core/base/text.h"
#include "providers/externalgrpc/api.h"
#include "providers/externalgrpc/nodes.h"
#include "providers/externalgrpc/template.h"

enum { LIST_INTERVAL = 10 }; /* seconds; servers expect Refresh about as often as Cluster Autoscaler scans */
enum { LARGEST_SIZE = 1000000 };
enum { STATE_CREATING = 2, STATE_DELETING = 3 };

/* Without the label, a node whose GPUs are still starting would look useless, so no listing succeeds until the server
 * has answered. */
static bool learn_gpu_label(struct cloud_job *job)
{
    struct externalgrpc *self = externalgrpc_of(job);

    if (self->knows_gpu_label)
        return true;
    const cJSON *reply = externalgrpc_call(job, METHOD_GPU_LABEL, NULL);
    if (!text_empty(json_text(reply, "label")))
        self->cloud.provider.gpu_label = arena_strdup(&self->cloud.arena, json_text(reply, "label"));
    self->knows_gpu_label = reply || job->fault.kind == FAULT_MISSING;
    return self->knows_gpu_label || job->fault.kind == FAULT_REFUSED;
}

static bool list(struct cloud_job *job, struct listing *listing)
{
    const cJSON *reply;

    if (!externalgrpc_call(job, METHOD_REFRESH, NULL) || !learn_gpu_label(job) ||
        !(reply = externalgrpc_call(job, METHOD_GROUPS, NULL)))
        return false;
    json_each (entry, json_at(reply, "groups")) {
        struct bounds bounds = {(int)json_number(entry, "minSize", 0), (int)json_number(entry, "maxSize", 0)};
        struct cloud_group group = {.id = json_text(entry, "id")};

        if (bounds.min < 0 || bounds.min > bounds.max || bounds.min > LARGEST_SIZE)
            group.problem = arena_printf(job->arena, "NodeGroups: the sizes from %d to %d are not a valid range",
                                         bounds.min, bounds.max);
        else
            group.bounds = bounds;
        listing_add(job, listing, group);
    }
    return true;
}

static bool describe(struct cloud_job *job, struct cloud_group *group)
{
    struct listing listing = {0};
    return list(job, &listing) && listing_pick(job, &listing, group);
}

static struct cloud_machine read_machine(struct cloud_job *job, const cJSON *instance)
{
    const char *id = json_text(instance, "id"), *code = json_text(instance, "status.error.code");
    const char *message = json_text(instance, "status.error.message");
    int state = (int)json_number(instance, "status.state", 0);
    struct cloud_machine machine = {.provider_id = id, .handle = id, .state = MACHINE_RUNNING};

    if (state == STATE_DELETING)
        machine.state = MACHINE_DELETING;
    if (state == STATE_CREATING)
        machine.state = MACHINE_CREATING;
    /* A machine with an error is deleted without a drain, so the error is not believed of one that has a Node. */
    if (state == STATE_CREATING && !text_empty(code) && !externalgrpc_find_node(job, id))
        machine.error = (struct fault){.code = job_quote(job, code), .message = job_quote(job, text_or(message, code))};
    return machine;
}

static bool read_machines(struct cloud_job *job, const cJSON *reply, struct cloud_group *group)
{
    SCOPED(map) seen = {0};
    bool ok = true;

    json_each (instance, json_at(reply, "instances")) {
        const char *id = json_text(instance, "id");

        if (text_empty(id))
            ok = job_garbled(job, "NodeGroupNodes", "instance id");
        else if (!map_put(&seen, id, instance))
            vec_add(job->arena, &group->machines, read_machine(job, instance));
    }
    return ok;
}

static bool inspect(struct cloud_job *job, struct cloud_group *group, double)
{
    const cJSON *request = externalgrpc_request(job, group->id), *size, *instances, *options;

    if (!(options = externalgrpc_options(job, group->id)) ||
        !(size = externalgrpc_call(job, METHOD_TARGET_SIZE, request)) ||
        !(instances = externalgrpc_call(job, METHOD_INSTANCES, request)))
        return false;
    group->stated_size = (int)json_number(size, "size", 0);
    if (group->stated_size < 0 || group->stated_size > LARGEST_SIZE)
        return job_garbled(job, "NodeGroupTargetSize", "size");
    if (json_true(options, "zeroOrMaxNodeScaling"))
        group->problem = "the server wants all of its nodes added or removed at once (zeroOrMaxNodeScaling), which is "
                         "not supported";
    return read_machines(job, instances, group);
}

static bool resize(struct cloud_job *job, enum method_id method, const struct cloud_group *group, int delta)
{
    cJSON *request = externalgrpc_request(job, group->id);

    json_put_number(job->arena, request, "delta", delta);
    return externalgrpc_call(job, method, request);
}

static bool grow(struct cloud_job *job, const struct cloud_group *group, struct group_write *change)
{
    /* An order adds to the target. The target is above the stated size while a server lists deleted machines as
     * running, and those must not be bought again. Any other write puts the stated size back after a cancellation. */
    int from = change->size > group->target ? group->target : group->stated_size;
    return resize(job, METHOD_INCREASE, group, change->size - from);
}

static bool shrink(struct cloud_job *job, const struct cloud_group *group, struct group_write *change)
{
    return externalgrpc_check_no_node_is_unlisted(job, group) &&
           resize(job, METHOD_DECREASE, group, change->size - group->stated_size);
}

static bool remove_machines(struct cloud_job *job, const struct cloud_group *group, struct group_write *change)
{
    cJSON *request = externalgrpc_request(job, group->id);

    vec_each (machine, &change->machines)
        if (!json_append(json_ensure_array(job->arena, request, "nodes"),
                         externalgrpc_node_to_delete(job, group, machine)))
            return false;
    return externalgrpc_call(job, METHOD_DELETE, request);
}

static const struct cloud_ops OPS = {
    .group_noun = "node group",
    .list_call = "NodeGroups",
    .size = sizeof(struct externalgrpc),
    .list_interval = LIST_INTERVAL,
    .most_removals = 1, /* an error does not say which of several machines were deleted */
    .removal_is_not_idempotent = true,
    .never_repeats_writes = true,
    .configure = externalgrpc_configure,
    .sign_in = externalgrpc_sign_in,
    .send = externalgrpc_send,
    .list = list,
    .describe = describe,
    .inspect = inspect,
    .build_template = externalgrpc_build_template,
    .grow = grow,
    .remove = remove_machines,
    .shrink = shrink,
};

CLOUD_PROVIDER(externalgrpc, OPS, NULL);
