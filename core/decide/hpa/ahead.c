#include "core/decide/hpa/ahead.h"

/* For each workload, so that a mistyped maxReplicas cannot exhaust memory. */
enum { MAX_STAND_INS = 10000 };

/* The pod for stand-ins to copy: the newest, which is likeliest to have the present template. May be NULL. */
static const struct pod *choose_model(struct arena *arena, const struct scaler *scaler)
{
    const struct pod **newest = NULL;

    vec_each (pod, &scaler->pods)
        if (pod_is_live(*pod) && (!newest || (*pod)->created > (*newest)->created ||
                                  ((*pod)->created == (*newest)->created && compare_object_keys(pod, newest) > 0)))
            newest = pod;
    if (newest)
        return *newest;
    return scaler->scale->shape ? pod_imagine(arena, scaler->scale->shape, scaler->scale->pod_labels) : NULL;
}

/* A pod's name cannot contain a plus, so this key cannot clash with a real pod's. */
static const char *stand_in_key(struct arena *arena, const struct hpa *hpa, int ordinal)
{
    return arena_printf(arena, "%s/%s+%d", hpa->object.namespace, hpa->target.name, ordinal);
}

static void inherit_groups(struct decision_env *env, const struct scaler *scaler, int arrived,
                           const struct map *assigned_groups, struct new_replicas *ahead)
{
    vec_each (pod, &scaler->pods) {
        void *group = NULL;

        if (*(*pod)->node || (*pod)->attempt == ATTEMPT_NONE || map_get(assigned_groups, (*pod)->object.key))
            continue;
        while (!group && arrived > 0)
            group = map_get(assigned_groups, stand_in_key(env->arena, scaler->hpa, arrived--));
        if (group)
            map_put(&ahead->inherited_groups, (*pod)->object.key, group);
    }
}

void imagine_new_replicas(struct decision_env *env, const struct scaler *scaler, int32_t replicas,
                          const struct map *assigned_groups, struct new_replicas *ahead)
{
    const struct pod *model = choose_model(env->arena, scaler);
    int arrived = 0;

    if (!model || !stand_in_can_copy(env->settings, model, scaler->hpa->target.kind))
        return;
    /* A pod that the scheduler has not tried buys nothing itself, so its stand-in stays. */
    vec_each (pod, &scaler->pods)
        arrived += pod_is_live(*pod) &&
                   (*(*pod)->node || (*pod)->attempt != ATTEMPT_NONE ||
                    string_list_has(&env->settings->bypassed_scheduler_names, (*pod)->shape->family->scheduler));
    if (assigned_groups)
        inherit_groups(env, scaler, arrived, assigned_groups, ahead);
    /* Replicas that were lacking before this change are not new, and may never come. */
    arrived = MAX_OF(arrived, scaler->scale->replicas);
    for (int made = 0; made < MIN_OF(replicas - arrived, MAX_STAND_INS); made++)
        add_stand_in(env, ahead, model, stand_in_key(env->arena, scaler->hpa, arrived + made + 1));
}
