#include "core/fit/alone.h"

struct snapshot *snapshot_as_it_stands(struct arena *arena, const struct cluster *cluster)
{
    struct snapshot *snapshot = snapshot_new(arena, cluster);
    object_list nodes = cluster_list(arena, cluster, KIND_NODE);

    snapshot->judges_alone = true;
    vec_each (each, &nodes) {
        const struct node *node = *each;
        struct node_info *node_info =
            snapshot_add_node(snapshot, node, cluster_get(cluster, KIND_CSI_NODE, node->object.name), false);
        const struct node_pods *pods = cluster_node_pods(cluster, node->object.name);

        if (!snapshot_add_sums(snapshot, node_info, pods))
            node_pods_each (pod, pods)
                snapshot_place(snapshot, node_info, pod, snapshot_pod_class(snapshot, pod));
    }
    for (const struct pod *pod = cluster_pods_on(cluster, ""); pod; pod = pod->next)
        if (pod->nominated_node && !pod_finished(pod))
            vec_add(arena, &snapshot->nominated, pod);
    return snapshot;
}

/* A pod must fit both with and without the pods of at least its priority that are nominated to the node. */
static struct fit_result check_beside_nominated(struct snapshot *snapshot, const struct pod *pod,
                                                struct pod_class *pod_class, struct node_info *node_info)
{
    int trial = snapshot_try(snapshot);
    bool any = false;

    vec_each (other, &snapshot->nominated)
        if (*other != pod && (*other)->nominated_node == node_info->node->object.name &&
            (*other)->shape->priority >= pod->shape->priority) {
            snapshot_place(snapshot, node_info, *other, snapshot_pod_class(snapshot, *other));
            any = true;
        }
    struct fit_result misfit = fit_check(snapshot, pod_class, node_info);
    snapshot_undo(snapshot, trial);
    return any && misfit.kind == FITS ? fit_check(snapshot, pod_class, node_info) : misfit;
}

const char **judge_alone(struct arena *arena, struct snapshot *snapshot, const struct pod *pod)
{
    const char **reasons = arena_array(arena, const char *, snapshot->node_infos.count);
    const char *mystery = fit_not_understood(arena, snapshot->cluster, pod);
    struct pod_class *pod_class = snapshot_pod_class(snapshot, pod);

    if (mystery)
        mystery = arena_printf(arena, "pod not understood: %s", mystery);
    vec_each (node_info, &snapshot->node_infos) {
        struct fit_result result =
            mystery ? (struct fit_result){0} : check_beside_nominated(snapshot, pod, pod_class, *node_info);
        reasons[(*node_info)->index] =
            result.kind == FITS ? mystery : misfit_describe(arena, result, pod_class, *node_info);
    }
    return reasons;
}
