#include "core/cluster/surge.h"

#include "core/base/text.h"
#include "core/cluster/storage.h"
#include "core/cluster/workload.h"

enum { RECORD_VERSION = 1 };

static const struct workload *find_replica_set(const struct cluster *cluster, const struct pod *pod)
{
    const struct owner *owner = &pod->shape->owner;

    return text_equal(owner->kind, "ReplicaSet")
               ? cluster_find(cluster, KIND_REPLICA_SET, pod->object.namespace, owner->name)
               : NULL;
}

const char *surge_deployment_of(struct arena *arena, const struct cluster *cluster, const struct pod *pod)
{
    const struct workload *replica_set = find_replica_set(cluster, pod);
    const char *kind = replica_set ? replica_set->owner_kind : NULL;
    const char *name = replica_set ? replica_set->owner_name : pod_workload_name(arena, pod->shape, pod->labels, &kind);

    return text_equal(kind, "Deployment") ? name : NULL;
}

/* The workload that opts the pod in, or NULL. Deployments are not watched for scaling nodes, but Kubernetes copies
 * their annotations to their ReplicaSets. Files often hold a Deployment without its ReplicaSets. */
static const struct workload *find_opt_in(const struct cluster *cluster, const struct pod *pod)
{
    SCOPED(arena) scratch = {0};
    const char *name = surge_deployment_of(&scratch, cluster, pod);
    const struct workload *workload = name ? cluster_find(cluster, KIND_DEPLOYMENT, pod->object.namespace, name) : NULL;

    if (name && (!workload || !workload->surge))
        workload = find_replica_set(cluster, pod);
    return workload && workload->surge ? workload : NULL;
}

bool pod_surges(const struct cluster *cluster, const struct pod *pod)
{
    if (pod->detached)
        return pod_is_live(pod);
    return cluster->surging_workloads && pod_is_live(pod) && pod->readiness == READINESS_TRUE &&
           find_opt_in(cluster, pod);
}

int surge_min_ready_seconds(const struct cluster *cluster, const struct pod *pod)
{
    const struct workload *workload = find_opt_in(cluster, pod);

    return workload ? workload->min_ready_seconds : 0;
}

static bool is_for_one_node(const struct cluster *cluster, const struct pod *pod, const struct volume *volume)
{
    if (volume->source != VOLUME_CLAIM)
        return volume->source == VOLUME_DISK;
    const struct claim *claim = cluster_find(cluster, KIND_CLAIM, pod->object.namespace, volume->id);
    return !claim || !(claim->access_modes & ACCESS_WRITE_MANY || claim->access_modes == ACCESS_READ_MANY);
}

const char *surge_obstacle(struct arena *arena, const struct cluster *cluster, const struct pod *pod)
{
    const struct workload *workload = find_opt_in(cluster, pod);

    if (workload && workload->surge == SURGE_UNKNOWN_VALUE)
        return ANNOTATION_SURGE " is neither \"true\" nor \"false\"";
    if (workload && workload->surge == SURGE_AGAINST_STRATEGY)
        return "its Deployment's strategy allows no extra pod (Recreate, or a maxSurge of 0)";
    vec_each (volume, &pod->shape->volumes)
        if (is_for_one_node(cluster, pod, volume))
            return arena_printf(arena, "its volume %s cannot be mounted on two nodes at once", volume->name);
    vec_each (claim, &pod->shape->resource_claims)
        if (claim->claim_name)
            return arena_printf(arena, "it holds the resource claim %s, which its replacement needs",
                                claim->claim_name);
    return NULL;
}

const char *surge_record(struct arena *arena, const struct pod *pod)
{
    cJSON *record = json_object(arena);

    json_put_number(arena, record, "version", RECORD_VERSION);
    json_put_text(arena, record, "replicaSet.name", pod->shape->owner.name);
    json_put_text(arena, record, "replicaSet.uid", pod->shape->owner.uid);
    return json_to_text(arena, record);
}

/* A patch that takes the pod's controller off its owners and sets the annotation. The uid cannot be changed, so the
 * patch fails on a later pod of the same name. */
static cJSON *start_patch(struct arena *arena, const struct pod *pod, cJSON *annotation)
{
    cJSON *patch = json_object(arena);
    cJSON *removal = json_add_object(arena, patch, "metadata.ownerReferences");

    json_put_text(arena, patch, "metadata.uid", pod->object.uid);
    json_set(arena, json_ensure_object(arena, patch, "metadata.annotations"), ANNOTATION_DETACHED, annotation);
    json_put_text(arena, removal, "$patch", "delete");
    json_put_text(arena, removal, "uid", pod->shape->owner.uid);
    return patch;
}

static cJSON *add_owner(struct arena *arena, cJSON *patch, enum kind kind, const char *name, const char *uid)
{
    cJSON *owner = json_append(json_at(patch, "metadata.ownerReferences"), json_object(arena));

    json_put_text(arena, owner, "apiVersion", "apps/v1");
    json_put_text(arena, owner, "kind", kinds[kind].name);
    json_put_text(arena, owner, "name", name);
    json_put_text(arena, owner, "uid", uid);
    return owner;
}

cJSON *surge_detach_patch(struct arena *arena, const struct cluster *cluster, const struct pod *pod)
{
    const struct workload *replica_set = find_replica_set(cluster, pod);

    if (!replica_set || !text_equal(replica_set->owner_kind, "Deployment") ||
        !text_equal(replica_set->object.uid, pod->shape->owner.uid))
        return NULL;
    cJSON *patch = start_patch(arena, pod, json_from_text(arena, surge_record(arena, pod)));
    json_put_bool(arena, add_owner(arena, patch, KIND_DEPLOYMENT, replica_set->owner_name, replica_set->owner_uid),
                  "controller", true);
    return patch;
}

/* The pod is left without a controller, and the ReplicaSet adopts it by its labels. The plain reference is for the
 * garbage collector, in case the ReplicaSet is gone. A record that cannot be read costs only that reference. */
cJSON *surge_return_patch(struct arena *arena, const struct pod *pod)
{
    const char *text = labels_get(pod->annotations, ANNOTATION_DETACHED);
    const cJSON *record = json_try_parse(arena, text);
    const char *name = json_text(record, "replicaSet.name"), *uid = json_text(record, "replicaSet.uid");
    cJSON *patch = start_patch(arena, pod, json_null(arena));

    if (json_number(record, "version", 0) == RECORD_VERSION && !text_empty(name) && !text_empty(uid))
        add_owner(arena, patch, KIND_REPLICA_SET, name, uid);
    return patch;
}
