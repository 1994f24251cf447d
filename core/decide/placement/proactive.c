#include "core/decide/placement/proactive.h"

#include "core/base/text.h"
#include "core/cluster/pod.h"
#include "core/cluster/workload.h"

struct controller_pods {
    const struct workload *workload;
    const struct pod *newest;
    int pods;
    bool has_pending;
};

typedef VEC(struct controller_pods *) controller_list;

/* A pod that the scheduler has not tried buys nothing itself, so it is still counted as missing. */
static bool is_accounted_for(const struct settings *settings, const struct pod *pod)
{
    return pod_is_live(pod) && (*pod->node || pod->attempt != ATTEMPT_NONE || pod->shape->gated ||
                                string_list_has(&settings->bypassed_scheduler_names, pod->shape->family->scheduler));
}

static int compare_controllers(const void *left, const void *right)
{
    return compare_object_keys(&(*(struct controller_pods *const *)left)->newest,
                               &(*(struct controller_pods *const *)right)->newest);
}

/* Also adds the pods without a node to `pending`. */
static controller_list list_controllers(struct decision_env *env, int *pending)
{
    controller_list controllers = {0};
    SCOPED(map) by_workload = {.key_size = sizeof(const struct workload *)};

    map_each_value (const struct pod, pod, &env->cluster->objects[KIND_POD]) {
        const struct workload *workload;

        if (!is_accounted_for(env->settings, pod))
            continue;
        *pending += !*pod->node;
        if (!text_is_any(pod->shape->owner.kind, "ReplicaSet", "StatefulSet", "Job") ||
            cluster_find_owner(env->cluster, pod->shape, &workload) != OWNER_PRESENT || !workload)
            continue;
        struct controller_pods *controller = map_get(&by_workload, &workload);
        if (!controller) {
            controller = arena_new(env->arena, struct controller_pods);
            *controller = (struct controller_pods){.workload = workload, .newest = pod};
            map_put(&by_workload, &controller->workload, controller);
            vec_add(env->arena, &controllers, controller);
        }
        controller->pods++;
        controller->has_pending |= !*pod->node;
        if (pod->created > controller->newest->created ||
            (pod->created == controller->newest->created && compare_object_keys(&pod, &controller->newest) > 0))
            controller->newest = pod;
    }
    vec_sort(&controllers, compare_controllers);
    return controllers;
}

void imagine_missing_pods(struct decision_env *env, struct new_replicas *ahead)
{
    int pending = ahead->stand_ins.count;
    controller_list controllers = list_controllers(env, &pending);

    vec_each (each, &controllers) {
        const struct workload *workload = (*each)->workload;
        const struct pod *model = (*each)->newest;
        const char *kind = model->shape->owner.kind;
        int wanted = workload->replicas - workload->unneeded_replicas;

        /* A controller whose pods all have nodes may be unable to create more, as under a full ResourceQuota. Room
         * for those would stay empty for ever. */
        if (!(*each)->has_pending || !stand_in_can_copy(env->settings, model, kind))
            continue;
        /* A pod's name cannot contain a plus, so these keys cannot clash with a real pod's. */
        for (int i = (*each)->pods; i < wanted && pending < env->settings->pod_injection_limit; i++, pending++)
            add_stand_in(env, ahead, model, arena_printf(env->arena, "%s+%s-%d", workload->object.key, kind, i + 1));
    }
}
