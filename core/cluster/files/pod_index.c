#include "core/cluster/files/pod_index.h"

#include "core/base/text.h"

static void build(struct pod_index *index)
{
    index->pods = label_index_new(&index->arena);
    map_each_value (struct pod, pod, &index->cluster->objects[KIND_POD]) {
        label_index_add_labels(index->pods, pod->object.namespace, pod->labels, pod);
        if (pod->shape->owner.name)
            label_index_add_named(index->pods, pod->object.namespace, pod->shape->owner.name, pod);
    }
}

bool pod_index_has_pods(struct pod_index *index, enum kind kind, const struct workload *workload)
{
    if (!index->pods)
        build(index);
    index->found.count = 0;
    label_index_find_named(index->pods, workload->object.namespace, workload->object.name, &index->found);
    label_index_find_labels(index->pods, workload->object.namespace, &workload->pods, &index->found);
    vec_each (bucket, &index->found)
        vec_each (item, &(*bucket)->items) {
            const struct pod *pod = *item;
            const struct owner *owner = &pod->shape->owner;

            if ((owner->name == workload->object.name && text_equal(owner->kind, kinds[kind].name)) ||
                selector_matches(&workload->pods, pod->labels))
                return true;
        }
    return false;
}

void pod_index_free(struct pod_index *index)
{
    arena_free(&index->arena);
}
