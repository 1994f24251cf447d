#include "providers/externalgrpc/nodes.h"

#include <string.h>

#include "core/base/text.h"
#include "core/cluster/cluster.h"
#include "core/cluster/provider_id.h"
#include "providers/common/table.h"
#include "providers/externalgrpc/api.h"

static const char *without_scheme(const char *provider_id)
{
    const char *separator = strstr(provider_id, "://");
    return separator ? separator + 1 + strspn(separator + 1, "/") : provider_id;
}

const struct node *externalgrpc_find_node(const struct cloud_job *job, const char *provider_id)
{
    const struct cluster *cluster = job->cloud->env->cluster;
    const char *wanted = without_scheme(provider_id);
    const struct node *found = NULL;

    if (!cluster)
        return NULL;
    map_each_value (const struct node, node, &cluster->objects[KIND_NODE])
        if (!text_empty(node->provider_id) && strcasecmp(without_scheme(node->provider_id), wanted) == 0 &&
            (!found || node->ready))
            found = node;
    return found;
}

cJSON *externalgrpc_short_node(struct arena *arena, const struct node *node)
{
    cJSON *message = json_object(arena);

    json_put_text(arena, message, "providerID", node->provider_id);
    json_put_text(arena, message, "name", node->object.name);
    json_put(arena, message, "labels", labels_to_json(arena, node->labels));
    json_put(arena, message, "annotations", labels_to_json(arena, node->annotations));
    return message;
}

/* Sets `group` to the id of the Node's group, or to NULL. Servers refuse the call for Nodes of other clouds, so a
 * refusal means no group. Any other failure is FAULT_BUSY, since the write that depends on this has not been sent. */
static bool ask_group_of(struct cloud_job *job, const cJSON *short_node, const char **group)
{
    cJSON *request = json_object(job->arena);

    json_put(job->arena, request, "node", json_copy(job->arena, short_node));
    const cJSON *reply = externalgrpc_call(job, METHOD_GROUP_FOR_NODE, request);
    *group = json_text(reply, "group.id");
    if (reply || job->fault.kind == FAULT_REFUSED)
        return true;
    job->fault.kind = FAULT_BUSY;
    return false;
}

/* What Cluster Autoscaler sends for a machine that has no Node. */
static cJSON *stand_in_for(struct arena *arena, const struct cloud_machine *machine)
{
    cJSON *message = json_object(arena);

    json_put_text(arena, message, "providerID", machine->provider_id);
    json_put_text(arena, message, "name", machine->provider_id);
    json_put_entry(arena, message, "annotations", "k8s.io/cluster-autoscaler/fake-node-reason",
                   machine->error.message ? "create-error" : "unregistered");
    return message;
}

cJSON *externalgrpc_node_to_delete(struct cloud_job *job, const struct cloud_group *group,
                                   const struct cloud_machine *machine)
{
    const struct node *node = externalgrpc_find_node(job, machine->provider_id);
    const char *owner;

    if (!node)
        return stand_in_for(job->arena, machine);
    cJSON *message = externalgrpc_short_node(job->arena, node);
    if (!ask_group_of(job, message, &owner))
        return NULL;
    if (text_equal(owner, group->id))
        return message;
    return job_fail_null(job, FAULT_REFUSED, "the server lists %s in %s, but NodeGroupForNode puts the node %s in %s",
                         machine->provider_id, group->id, json_text(message, "name"), text_or(owner, "no group"));
}

/* The short forms of the ready Nodes whose machines no group lists. */
static cJSON *unlisted_nodes(struct cloud_job *job)
{
    const struct cluster *cluster = job->cloud->env->cluster;
    cJSON *nodes = json_array(job->arena);
    SCOPED(map) listed = {0};

    if (!cluster)
        return nodes;
    map_each_value (struct table_entry, entry, &job->cloud->table->entries)
        vec_each (machine, &entry->group.machines)
            map_put(&listed, provider_id_parse(job->arena, machine->provider_id).path, machine);
    map_each_value (const struct node, node, &cluster->objects[KIND_NODE])
        if (node->ready && !map_get(&listed, provider_id_parse(job->arena, node->provider_id).path))
            json_append(nodes, externalgrpc_short_node(job->arena, node));
    return nodes;
}

bool externalgrpc_check_no_node_is_unlisted(struct cloud_job *job, const struct cloud_group *group)
{
    json_each (node, unlisted_nodes(job)) {
        const char *owner;

        if (!ask_group_of(job, node, &owner))
            return false;
        if (text_equal(owner, group->id))
            return job_fail(job, FAULT_BUSY,
                            "the server puts the node %s in %s but does not list its machine, so a lower size "
                            "might delete it",
                            json_text(node, "name"), group->id);
    }
    return true;
}
