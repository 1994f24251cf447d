/* Finding, reading and resizing scale sets. A write is done once Azure accepts it; its operation is polled later. */
#include "providers/azure/azure.h"

#include <ctype.h>
#include <string.h>

#include "core/base/log.h"
#include "core/base/text.h"
#include "providers/azure/pools.h"
#include "providers/azure/settings.h"
#include "providers/azure/template.h"

#define SCALE_SETS "Microsoft.Compute/virtualMachineScaleSets"

static void read_error(const cJSON *body, struct fault *fault)
{
    fault->code = json_text(body, "error.code");
    fault->message = json_text(body, "error.message");
    /* A quota is a 409 too, so the status cannot tell. */
    if (text_is_any(fault->code, "Conflict", "AnotherOperationInProgress", "OperationPreempted"))
        fault->kind = FAULT_BUSY;
    if (text_equal(json_text(json_first(json_at(body, "error.details")), "code"), "TooManyRequests")) {
        /* This is Compute's form, and Compute limits each scale set. Resource Manager's own limits have other codes. */
        fault->kind = FAULT_THROTTLED;
        fault->group_only = true;
    }
}

const char *azure_link(struct cloud_job *job, const cJSON *page, const char *key)
{
    return text_replace(job->arena, json_text_or(page, key, ""), " ", "%20");
}

cJSON *azure_list(struct cloud_job *job, struct call call)
{
    cJSON *all = json_array(job->arena);
    struct pager pager = {.token = call.url};
    const cJSON *page;

    do {
        call.url = pager.token;
        if (!call_may_follow(job, azure_of(job)->management_url, call.url) || !(page = call_send(job, &call)))
            return NULL;
        if (!page_take_items(job, call.name, page, "value", all))
            return NULL;
    } while (pager_advance(job, &pager, call.name, azure_link(job, page, "nextLink")));
    return pager.failed ? NULL : all;
}

static const char *compute_url(struct cloud_job *job)
{
    const struct azure *azure = azure_of(job);
    return call_url(job, azure->management_url, "/subscriptions/%s/resourceGroups/%s/providers/Microsoft.Compute",
                    azure->subscription, azure->resource_group);
}

/* `action` is empty, or starts with a slash. */
static const char *set_url(struct cloud_job *job, const struct cloud_group *group, const char *action)
{
    return arena_printf(job->arena, "%s%s?api-version=%s",
                        call_url(job, compute_url(job), "/virtualMachineScaleSets/%s", group->id), action,
                        azure_of(job)->api_version);
}

static void read_group(struct cloud_job *job, const cJSON *set, struct cloud_group *group)
{
    const char *state = json_text(set, "properties.provisioningState");

    group->facts = set;
    group->stated_size = reply_count(set, "sku.capacity");
    group->whole = !group->stated_size && text_equal(state, "Succeeded");
    if (text_is_any(state, "Succeeded", "Failed"))
        group->version = arena_printf(job->arena, "%d %s", group->stated_size, state);
    if (group->stated_size < 0 || !json_text(set, "id"))
        group->problem = "VirtualMachineScaleSets: the set's id or sku.capacity is missing or garbled";
    else if (text_equal(state, "Deleting"))
        group->problem = "the scale set is being deleted";
}

static bool has_wanted_tags(const struct azure *azure, const cJSON *tags)
{
    json_each (wanted, azure->wanted_tags)
        if (!text_equal(cJSON_GetStringValue(json_member(tags, wanted->string)), wanted->valuestring))
            return false;
    return json_first(azure->wanted_tags);
}

static void read_bounds(struct cloud_job *job, const cJSON *tags, struct cloud_group *group)
{
    struct bounds usual = azure_of(job)->default_bounds, bounds;
    const char *min = json_text(tags, "min"), *max = json_text(tags, "max");
    struct error err;

    if (usual.max >= 0) {
        min = min ? min : arena_printf(job->arena, "%d", usual.min);
        max = max ? max : arena_printf(job->arena, "%d", usual.max);
    }
    if (bounds_parse(min, max, &bounds, &err))
        group->bounds = bounds;
    else
        group->problem = arena_printf(job->arena, "%s; give the scale set the tags min and max", err.message);
}

/* Azure's names are the same in any case, and a group keeps the spelling of its flag. */
static const char *named_as(const struct cloud *cloud, const char *name)
{
    vec_each (named, &cloud->named)
        if (name && strcasecmp(named->id, name) == 0)
            return named->id;
    return NULL;
}

static bool list(struct cloud_job *job, struct listing *listing)
{
    if (!azure_locate(job))
        return false;
    const cJSON *sets =
        azure_list(job, (struct call){
                            .name = "VirtualMachineScaleSets.List",
                            .permission = SCALE_SETS "/read",
                            .url = call_url(job, compute_url(job), "/virtualMachineScaleSets?api-version=%s",
                                            azure_of(job)->api_version),
                        });

    json_each (set, sets) {
        const char *name = json_text(set, "name"), *named = named_as(job->cloud, name);
        struct cloud_group group = {.id = named ? named : name};

        if (name && !named && !has_wanted_tags(azure_of(job), json_at(set, "tags")))
            continue;
        read_group(job, set, &group);
        if (!named)
            read_bounds(job, json_at(set, "tags"), &group);
        listing_add(job, listing, group);
    }
    return sets && azure_list_pools(job, listing);
}

static bool describe(struct cloud_job *job, struct cloud_group *group)
{
    if (azure_is_pool(group->id))
        return azure_describe_pool(job, group);

    struct call call = {
        .name = "VirtualMachineScaleSets.Get", .permission = SCALE_SETS "/read", .url = set_url(job, group, "")};
    const cJSON *set = call_send(job, &call);

    if (set)
        read_group(job, set, group);
    return set;
}

/* The providerID as the cloud controller manager writes it, with the resource group in lower case. */
static const char *provider_id_of(struct cloud_job *job, const char *resource_id)
{
    static const char MARK[] = "/resourceGroups/";
    char *id = arena_printf(job->arena, "azure://%s", resource_id), *mark = strcasestr(id, MARK);

    for (char *next = mark ? mark + strlen(MARK) : NULL; next && *next && *next != '/'; next++)
        *next = (char)tolower((unsigned char)*next);
    return id;
}

/* Whether a machine has its scale set's latest model. */
static enum drift drift_of(const cJSON *vm)
{
    const cJSON *latest = json_at(vm, "properties.latestModelApplied"); /* absent in a flexible set */

    /* A machine that was customised has a model of its own, and the flag is then about that model. */
    if (!cJSON_IsBool(latest) || text_equal(json_text(vm, "properties.modelDefinitionApplied"), "VirtualMachine") ||
        !text_equal(json_text(vm, "properties.provisioningState"), "Succeeded"))
        return DRIFT_UNKNOWN;
    return cJSON_IsTrue(latest) ? DRIFT_CURRENT : DRIFT_DRIFTED;
}

struct cloud_machine azure_read_machine(struct cloud_job *job, const cJSON *vm, const char *id)
{
    const char *state = json_text(vm, "properties.provisioningState");
    struct cloud_machine machine = {
        .provider_id = provider_id_of(job, id), .handle = last_segment(id), .drift = drift_of(vm)};
    const cJSON *failure = NULL;
    bool powered = false;

    json_each (status, json_at(vm, "properties.instanceView.statuses")) {
        const char *code = json_text(status, "code");
        powered |= text_is_any(code, "PowerState/running", "PowerState/starting");
        failure = text_starts_with(code, "ProvisioningState/failed") ? status : failure;
    }
    /* A running machine is marked Failed too, when one of its extensions fails. */
    if (text_equal(state, "Failed") && failure && !powered) {
        const char *code = json_text(failure, "code"), *words = json_text(failure, "message");
        machine.error.code = job_quote(job, last_segment(code));
        machine.error.message = job_quote(job, words ? words : code);
    }
    machine.state = text_equal(state, "Deleting")                            ? MACHINE_DELETING
                    : text_equal(state, "Creating") || machine.error.message ? MACHINE_CREATING
                                                                             : MACHINE_RUNNING;
    return machine;
}

static bool inspect(struct cloud_job *job, struct cloud_group *group, double)
{
    if (azure_is_pool(group->id))
        return azure_inspect_pool(job, group);

    struct call call = {
        .name = "VirtualMachineScaleSetVMs.List",
        .permission = SCALE_SETS "/virtualMachines/read",
        .url = set_url(job, group, "/virtualMachines"),
    };

    if (text_equal(json_text(group->facts, "properties.orchestrationMode"), "Flexible")) {
        call.name = "VirtualMachines.List";
        call.permission = "Microsoft.Compute/virtualMachines/read";
        /* Older versions of this call have no $expand. */
        call.url =
            call_url(job, compute_url(job), "/virtualMachines?api-version=2023-03-01&$filter=%s",
                     arena_printf(job->arena, "'virtualMachineScaleSet/id' eq '%s'", json_text(group->facts, "id")));
    }
    call.url = call_url(job, call.url, "&$expand=instanceView");
    const cJSON *vms = azure_list(job, call);
    json_each (vm, vms) {
        /* A machine can lose its id while it is being deleted. */
        if (text_empty(json_text(vm, "id")))
            group->busy = "a machine is listed without an id";
        else
            vec_add(job->arena, &group->machines, azure_read_machine(job, vm, json_text(vm, "id")));
    }
    if (group_live_count(group) < group->machines.count)
        group->busy = "machines are being deleted, and the capacity may or may not count them";
    else if (!group->version)
        group->busy = "the scale set is being updated";
    return vms;
}

bool azure_start_operation(struct cloud_job *job, struct call call, struct group_write *change)
{
    call.kind = CALL_WRITE;
    call.wanted_header = "Azure-AsyncOperation";
    if (!call_send(job, &call))
        return false;
    change->operation = call.header;
    return true;
}

static bool follow(struct cloud_job *job, const char *url, enum progress *progress)
{
    struct call call = {
        .name = "the operation's status", .permission = "Microsoft.Compute/locations/operations/read", .url = url};
    bool is_ours =
        call_may_follow(job, azure_of(job)->aks_url, url) || call_may_follow(job, azure_of(job)->management_url, url);
    const cJSON *operation = is_ours ? call_send(job, &call) : NULL;
    const char *status = json_text(operation, "status");
    struct fault fault = {0};

    if (text_equal(status, "Succeeded"))
        *progress = PROGRESS_DONE;
    if (!text_is_any(status, "Failed", "Canceled"))
        return operation;
    read_error(operation, &fault);
    job_fail(job, fault.kind, "%s", job_quote(job, fault.message ? fault.message : "Azure gave no reason"));
    job->fault.code = job_quote(job, fault.code);
    *progress = text_equal(status, "Canceled") ? PROGRESS_PREEMPTED : PROGRESS_FAILED;
    return true;
}

/* A PATCH, since a PUT would bring back a set that has just been deleted, and must repeat its other settings. */
static bool set_capacity(struct cloud_job *job, const struct cloud_group *group, struct group_write *change)
{
    if (azure_is_pool(group->id))
        return azure_grow_pool(job, group, change);

    cJSON *body = json_object(job->arena);

    json_put_number(job->arena, body, "sku.capacity", change->size);
    /* With overprovisioning, Azure starts spare machines and deletes them undrained, perhaps after they have joined. */
    if (json_true(group->facts, "properties.overprovision"))
        json_put_bool(job->arena, body, "properties.overprovision", false);
    return azure_start_operation(job,
                                 (struct call){.name = "VirtualMachineScaleSets.Update",
                                               .permission = SCALE_SETS "/write",
                                               .method = "PATCH",
                                               .url = set_url(job, group, ""),
                                               .json = body},
                                 change);
}

static bool delete_instances(struct cloud_job *job, const struct cloud_group *group, struct group_write *change)
{
    if (azure_is_pool(group->id))
        return azure_remove_from_pool(job, group, change);

    cJSON *body = json_object(job->arena);
    struct call call = {
        .name = "VirtualMachineScaleSets.DeleteInstances",
        .permission = SCALE_SETS "/delete/action",
        .method = "POST",
        .url = set_url(job, group, "/delete"),
        .json = body,
    };

    json_put(job->arena, body, "instanceIds", change_handles(job, change));
    if (azure_of(job)->force_delete) {
        struct call forced = call;
        forced.url = call_url(job, call.url, "&forceDeletion=true");
        if (azure_start_operation(job, forced, change))
            return true;
        if (job->fault.kind != FAULT_REFUSED || !text_equal(job->fault.code, "OperationNotAllowed"))
            return false;
        log_detail(1, "%s; deleting without force", job->fault.message);
    }
    return azure_start_operation(job, call, change);
}

static bool build_template(struct cloud_job *job, const struct cloud_group *group, struct template *template)
{
    return (azure_is_pool(group->id) ? azure_pool_template : azure_build_template)(job, group, template);
}

static const struct cloud_ops OPS = {
    .group_noun = "scale set",
    .list_call = "VirtualMachineScaleSets.List",
    .size = sizeof(struct azure),
    .list_interval = 60,
    .most_removals = 100,
    .counts_deleting = true,
    .keeps_cancelled_orders = true,
    .configure = azure_configure,
    .sign_in = azure_sign_in,
    .sign = call_sign_with_bearer,
    .read_error = read_error,
    .list = list,
    .describe = describe,
    .inspect = inspect,
    .build_template = build_template,
    .grow = set_capacity,
    .remove = delete_instances,
    .follow = follow,
};

CLOUD_PROVIDER(azure, OPS, "kubernetes.azure.com/accelerator");
