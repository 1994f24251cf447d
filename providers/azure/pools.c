#include "providers/azure/pools.h"

#include <string.h>

#include "core/base/text.h"
#include "providers/azure/template.h"

#define CLUSTERS "Microsoft.ContainerService/managedClusters"
#define AKS_VERSION "?api-version=2025-07-01"

bool azure_is_pool(const char *group_id)
{
    return strchr(group_id, '/') != NULL;
}

bool azure_configure_pools(const struct azure *azure, struct error *err)
{
    vec_each (named, &azure->cloud.named) {
        if (!azure_is_pool(named->id))
            continue;
        if (*named->id == '/' || !*last_segment(named->id) || strchr(named->id, '/') != strrchr(named->id, '/'))
            return error_set(err, "--nodes: \"%s\" is neither a scale set's name nor POOL/SIZE", named->id);
        if (!azure->cluster || !azure->cluster_resource_group)
            return error_set(err, "--nodes: the pool %s needs CLUSTER_NAME and ARM_CLUSTER_RESOURCE_GROUP", named->id);
    }
    return true;
}

/* Azure's names are the same in any case. */
static bool is_named(const char *name, const char *wanted)
{
    return name && strcasecmp(name, wanted) == 0;
}

static const char *pool_name(struct cloud_job *job, const struct cloud_group *group)
{
    return arena_strndup(job->arena, group->id, strcspn(group->id, "/"));
}

static const char *cluster_url(struct cloud_job *job)
{
    const struct azure *azure = azure_of(job);

    return call_url(job, azure->aks_url, "/subscriptions/%s/resourceGroups/%s/providers/" CLUSTERS "/%s",
                    azure->cluster_subscription, azure->cluster_resource_group, azure->cluster);
}

/* `action` is empty, or starts with a slash. */
static const char *pool_url(struct cloud_job *job, const struct cloud_group *group, const char *action)
{
    return arena_printf(job->arena, "%s%s" AKS_VERSION,
                        call_url(job, cluster_url(job), "/agentPools/%s", pool_name(job, group)), action);
}

/* Gives {location, nodes}, where `nodes` is the resource group of the cluster's machines. */
static cJSON *load_cluster(struct cloud_job *job, const void *)
{
    struct call call = {.name = "ManagedClusters.Get",
                        .permission = CLUSTERS "/read",
                        .url = call_url(job, cluster_url(job), AKS_VERSION)};
    const cJSON *cluster = call_send(job, &call);
    cJSON *facts = json_object(job->arena);

    json_put_text(job->arena, facts, "location", json_text(cluster, "location"));
    json_put_text(job->arena, facts, "nodes",
                  azure_of(job)->hosted_group ? azure_of(job)->resource_group
                                              : json_text(cluster, "properties.nodeResourceGroup"));
    bool whole = json_text(facts, "location") && json_text(facts, "nodes");
    return job_require(job, cluster, whole ? facts : NULL, call.name, "location or nodeResourceGroup");
}

static const cJSON *cluster_facts(struct cloud_job *job)
{
    return memo_get(job, "managed cluster", MEMO_FIXED, load_cluster, NULL);
}

static cJSON *get_pool(struct cloud_job *job, const struct cloud_group *group)
{
    struct call call = {
        .name = "AgentPools.Get", .permission = CLUSTERS "/agentPools/read", .url = pool_url(job, group, "")};

    return call_send(job, &call);
}

/* The pool's manual scale profile for the group's size. NULL unless there is exactly one. */
static cJSON *profile_of(const cJSON *pool, const struct cloud_group *group)
{
    cJSON *found = NULL;
    int count = 0;

    json_each (profile, json_at(pool, "properties.virtualMachinesProfile.scale.manual"))
        if (is_named(json_text(profile, "size"), last_segment(group->id))) {
            found = profile;
            count++;
        }
    return count == 1 ? found : NULL;
}

static bool is_at_rest(const cJSON *pool)
{
    return text_is_any(json_text(pool, "properties.provisioningState"), "Succeeded", "Failed", "Canceled");
}

bool azure_describe_pool(struct cloud_job *job, struct cloud_group *group)
{
    const cJSON *pool = get_pool(job, group);
    const char *state = json_text(pool, "properties.provisioningState");

    if (!pool)
        return false;
    group->facts = pool;
    group->stated_size = reply_count(profile_of(pool, group), "count");
    if (is_at_rest(pool))
        group->version = arena_printf(job->arena, "%d %s", group->stated_size, state);
    if (group->stated_size < 0)
        group->problem =
            "the agent pool must have the type VirtualMachines, and one manual scale profile with this size";
    else if (text_is_any(state, "Deleting", "Upgrading") ||
             text_equal(json_text(pool, "properties.powerState.code"), "Stopped"))
        group->problem = "the agent pool is being deleted or upgraded, or is stopped";
    else if (text_equal(json_text(pool, "properties.scaleDownMode"), "Deallocate"))
        group->problem = "the agent pool keeps deallocated machines; set its scale-down mode to Delete";
    return true;
}

bool azure_list_pools(struct cloud_job *job, struct listing *listing)
{
    vec_each (named, &job->cloud->named) {
        struct cloud_group group = {.id = named->id};

        if (!azure_is_pool(named->id))
            continue;
        if (!azure_describe_pool(job, &group)) {
            if (fault_is_delay(&job->fault))
                return false;
            group.problem = job->fault.message;
        }
        listing_add(job, listing, group);
    }
    return true;
}

bool azure_inspect_pool(struct cloud_job *job, struct cloud_group *group)
{
    const cJSON *cluster = cluster_facts(job);
    const char *pool = pool_name(job, group);

    if (!cluster)
        return false;
    const cJSON *vms =
        azure_list(job, (struct call){.name = "VirtualMachines.List",
                                      .permission = "Microsoft.Compute/virtualMachines/read",
                                      .url = call_url(job, azure_of(job)->management_url,
                                                      "/subscriptions/%s/resourceGroups/%s/providers/Microsoft.Compute/"
                                                      "virtualMachines?api-version=2023-03-01",
                                                      azure_of(job)->subscription, json_text(cluster, "nodes"))});
    json_each (vm, vms) {
        if (!is_named(json_text(vm, "tags.aks-managed-poolName"), pool) ||
            !is_named(json_text(vm, "properties.hardwareProfile.vmSize"), last_segment(group->id)))
            continue;
        if (text_empty(json_text(vm, "id")))
            group->busy = "a machine is listed without an id";
        else
            vec_add(job->arena, &group->machines, azure_read_machine(job, vm, json_text(vm, "id")));
    }
    if (is_at_rest(group->facts))
        return vms;
    /* AKS runs one operation on a pool at a time, so a node that is drained now could not be deleted. */
    group->busy = "the agent pool is being updated";
    vec_each (machine, &group->machines)
        machine->deletion_blocked = group->busy;
    return vms;
}

/* A PUT states the counts of all the pool's sizes, and AKS deletes machines of its own choosing if one of them is too
 * low. So the pool is read again under a lock that all pools share, and the PUT is conditional on that reading. */
static bool put_count(struct cloud_job *job, const struct cloud_group *group, struct group_write *change)
{
    cJSON *pool = get_pool(job, group), *profile = profile_of(pool, group);
    const char *etag = json_text(pool, "properties.eTag");
    struct call call = {.name = "AgentPools.CreateOrUpdate",
                        .permission = CLUSTERS "/agentPools/write",
                        .method = "PUT",
                        .url = pool_url(job, group, ""),
                        .json = pool};

    if (!pool)
        return job->fault.kind == FAULT_UNANSWERED && job_fail(job, FAULT_BUSY, "%s", job->fault.message);
    if (!is_at_rest(pool) || reply_count(profile, "count") != group->stated_size)
        return job_fail(job, FAULT_BUSY, "the agent pool of %s is being updated", group->id);
    json_put_number(job->arena, profile, "count", change->size);
    if (etag && !strpbrk(etag, "\r\n"))
        call_add_header(job, &call, "If-Match", etag);
    return azure_start_operation(job, call, change);
}

static bool delete_machines(struct cloud_job *job, const struct cloud_group *group, struct group_write *change)
{
    cJSON *body = json_object(job->arena);

    json_put(job->arena, body, "machineNames", change_handles(job, change));
    return azure_start_operation(job,
                                 (struct call){.name = "AgentPools.DeleteMachines",
                                               .permission = CLUSTERS "/agentPools/deleteMachines/action",
                                               .method = "POST",
                                               .url = pool_url(job, group, "/deleteMachines"),
                                               .json = body},
                                 change);
}

static bool write_alone(struct cloud_job *job, cloud_write *send, const struct cloud_group *group,
                        struct group_write *change)
{
    task_lock(job->task, &azure_of(job)->writing_pool);
    bool ok = send(job, group, change);
    task_unlock(job->task, &azure_of(job)->writing_pool);

    /* AKS gives OperationNotAllowed for an operation in progress too. */
    if (!ok && (text_is_any(job->fault.code, "PreconditionFailed", "EtagMismatch") ||
                (text_equal(job->fault.code, "OperationNotAllowed") && strstr(job->fault.message, "in progress"))))
        job->fault.kind = FAULT_BUSY;
    return ok;
}

bool azure_grow_pool(struct cloud_job *job, const struct cloud_group *group, struct group_write *change)
{
    return write_alone(job, put_count, group, change);
}

bool azure_remove_from_pool(struct cloud_job *job, const struct cloud_group *group, struct group_write *change)
{
    return write_alone(job, delete_machines, group, change);
}

/* The pool is described as the scale set that would make the same nodes. */
bool azure_pool_template(struct cloud_job *job, const struct cloud_group *group, struct template *template)
{
    struct arena *arena = job->arena;
    const cJSON *pool = json_at(group->facts, "properties"), *cluster = cluster_facts(job);
    cJSON *set = json_object(arena), *profile = json_ensure_object(arena, set, "properties.virtualMachineProfile");

    if (!cluster)
        return false;
    json_each (label, json_at(pool, "nodeLabels"))
        if (label->string)
            template_label(template, label->string, label->valuestring);
    /* A taint is KEY=VALUE:EFFECT or KEY:EFFECT. */
    json_each (taint, json_at(pool, "nodeTaints")) {
        const char *text = taint->valuestring ? taint->valuestring : "", *rest = text + strcspn(text, "=:");
        template_taint(template, arena_strndup(arena, text, (size_t)(rest - text)), rest + (*rest == '='));
    }
    template_default_resource(template, "pods", json_number(pool, "maxPods", 0));
    json_put_text(arena, set, "location", json_text(cluster, "location"));
    json_put_text(arena, set, "sku.name", json_text(profile_of(group->facts, group), "size"));
    json_put(arena, set, "zones", json_copy(arena, json_at(pool, "availabilityZones")));
    if (cJSON_IsObject(json_at(pool, "tags")))
        json_put(arena, set, "tags", json_copy(arena, json_at(pool, "tags")));
    json_put_text(arena, set, "tags.aks-managed-poolName", pool_name(job, group));
    json_put_text(arena, profile, "priority", json_text(pool, "scaleSetPriority"));
    json_put_text(arena, profile, "evictionPolicy", json_text(pool, "scaleSetEvictionPolicy"));
    json_put_number(arena, profile, "storageProfile.osDisk.diskSizeGB", json_number(pool, "osDiskSizeGB", 0));
    if (text_equal(json_text(pool, "osDiskType"), "Ephemeral"))
        json_put_text(arena, profile, "storageProfile.osDisk.diffDiskSettings.option", "Local");
    if (text_equal(json_text(pool, "osType"), "Windows"))
        json_ensure_object(arena, profile, "osProfile.windowsConfiguration");
    return azure_build_template(job, &(struct cloud_group){.id = group->id, .facts = set}, template);
}
