#include "core/decide/scale_down/gang_rule.h"

#include "core/cluster/pod_group.h"
#include "core/decide/scale_up/gangs.h"

/* By gang_key, the running pods that have a controller. Any other pod may be gone for good after some drain. */
static struct map *count_lasting_pods(const struct decision *decision)
{
    struct map *counts = arena_new(decision->arena, struct map);

    map_free_with(decision->arena, counts);
    vec_each (node, &decision->nodes)
        node_pods_each (pod, (*node)->pods) {
            if (!pod->shape->family->pod_group.name || !pod->shape->owner.kind || !pod_is_live(pod))
                continue;
            const char *key = gang_key(decision->arena, pod->shape);
            int *count = map_ensure(decision->arena, counts, key, int);
            ++*count;
        }
    return counts;
}

bool gangs_can_recover(struct drainer *drainer, const struct drain *drain)
{
    const struct decision *decision = drainer->decision;

    vec_each_value (const struct pod, pod, &drain->evicted) {
        int min_count = pod_group_min_count(decision->cluster, pod->shape);

        if (pod_group_is_unreadable(decision->cluster, pod->shape))
            return keep_node(decision, drain->node, "NotUnderstood", "%s is in the pod group %s, which cannot be read",
                             pod->object.key, pod->shape->family->pod_group.name);
        if (min_count <= 1)
            continue;
        if (!drainer->lasting_gang_pods)
            drainer->lasting_gang_pods = count_lasting_pods(decision);
        const int *lasting = map_get(drainer->lasting_gang_pods, gang_key(decision->arena, pod->shape));
        if (!lasting || *lasting < min_count)
            return keep_node(
                decision, drain->node, "NoPlaceToMovePods",
                "%s could not start again: its gang %s needs %d pods, and has %d running under a controller",
                pod->object.key, pod->shape->family->pod_group.name, min_count, lasting ? *lasting : 0);
    }
    return true;
}
