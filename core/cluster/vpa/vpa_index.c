/* A pod is matched by who controls it, and not by its labels, so that no target has to be fetched. */
#include "core/cluster/vpa/vpa_index.h"

#include <stdio.h>
#include <string.h>

#include "core/base/intern.h"
#include "core/base/text.h"
#include "core/cluster/workload.h"

static int compare_precedence(const void *left, const void *right)
{
    const struct vpa *first = *(const struct vpa *const *)left, *second = *(const struct vpa *const *)right;
    int order = COMPARE(first->mode == MODE_OFF, second->mode == MODE_OFF);

    if (!order)
        order = COMPARE(first->created, second->created);
    return order ? order : compare_object_keys(left, right);
}

void vpa_index_build(struct vpa_index *index, const struct cluster *cluster)
{
    vpa_index_free(index);
    index->by_target.key_size = sizeof(struct vpa_target);
    map_each_value (const struct vpa, vpa, &cluster->objects[KIND_VPA]) {
        vpa_list *rivals = map_ensure(&index->arena, &index->by_target, &vpa->target, vpa_list);
        vec_add(&index->arena, rivals, vpa);
    }
    map_each (entry, &index->by_target)
        vec_sort((vpa_list *)entry->value, compare_precedence);
}

/* A new ReplicaSet's first pods may be seen before the ReplicaSet is. Its name is then enough: the Deployment's name,
 * followed by the pods' template hash. */
static struct vpa_target guess_deployment(const struct pod *pod)
{
    const char *replica_set = pod->shape->owner.name, *hash = labels_get(pod->labels, "pod-template-hash");
    char name[256];

    if (!hash || !text_equal(pod->shape->owner.kind, "ReplicaSet") || !text_ends_with(replica_set, hash) ||
        strlen(replica_set) <= strlen(hash))
        return (struct vpa_target){0};
    snprintf(name, sizeof name, "%.*s", (int)(strlen(replica_set) - strlen(hash) - 1), replica_set);
    return (struct vpa_target){pod->object.namespace, intern_find("Deployment"), intern_find(name)};
}

const vpa_list *vpa_index_find(const struct vpa_index *index, const struct cluster *cluster, const struct pod *pod)
{
    const struct owner *owner = &pod->shape->owner;
    const struct workload *controller;

    if (!owner->kind || !index->by_target.count)
        return NULL;
    cluster_find_owner(cluster, pod->shape, &controller);
    struct vpa_target top =
        controller ? (struct vpa_target){pod->object.namespace, controller->owner_kind, controller->owner_name}
                   : guess_deployment(pod);
    const vpa_list *found = map_get(&index->by_target, &top);
    return found ? found
                 : map_get(&index->by_target, &(struct vpa_target){pod->object.namespace, owner->kind, owner->name});
}

void vpa_index_free(struct vpa_index *index)
{
    map_free(&index->by_target);
    arena_free(&index->arena);
    *index = (struct vpa_index){0};
}
