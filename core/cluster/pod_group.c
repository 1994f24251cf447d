#include "core/cluster/pod_group.h"

void pod_group_decode(struct reader *reader, const cJSON *json, void *into)
{
    struct pod_group *pod_group = into;

    pod_group->min_count = read_count(reader, json, "spec.schedulingPolicy.gang.minCount", 0);
}

void pod_group_set_decode(struct reader *reader, const cJSON *json, void *into)
{
    struct pod_group_set *set = into;

    json_each (entry, read_objects(reader, json, "spec.podGroups"))
        vec_add(reader->arena, &set->pod_groups,
                (struct listed_pod_group){read_required_name(reader, entry, "name"),
                                          read_count(reader, entry, "policy.gang.minCount", 0)});
}

/* The PodGroup or the Workload that the shape names, or NULL. */
static const struct object *find_object(const struct cluster *cluster, const struct shape *shape)
{
    if (shape->family->pod_group.workload)
        return cluster_find(cluster, KIND_POD_GROUP_SET, shape->namespace, shape->family->pod_group.workload);
    const struct object *object =
        cluster_find(cluster, KIND_POD_GROUP, shape->namespace, shape->family->pod_group.name);
    return object ? object
                  : cluster_find(cluster, KIND_ALPHA_POD_GROUP, shape->namespace, shape->family->pod_group.name);
}

int pod_group_min_count(const struct cluster *cluster, const struct shape *shape)
{
    const struct object *object = shape->family->pod_group.name ? find_object(cluster, shape) : NULL;

    if (!object || object->problem)
        return 0;
    if (!shape->family->pod_group.workload)
        return ((const struct pod_group *)object)->min_count;
    vec_each (listed, &((const struct pod_group_set *)object)->pod_groups)
        if (listed->name == shape->family->pod_group.name)
            return listed->min_count;
    return 0;
}

bool pod_group_is_unreadable(const struct cluster *cluster, const struct shape *shape)
{
    if (!shape->family->pod_group.name)
        return false;
    const struct object *object = find_object(cluster, shape);

    if (object)
        return object->problem != NULL;
    return shape->family->pod_group.workload
               ? cluster->unavailable[KIND_POD_GROUP_SET] != NULL
               : cluster->unavailable[KIND_POD_GROUP] || cluster->unavailable[KIND_ALPHA_POD_GROUP];
}
