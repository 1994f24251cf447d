#include "core/decide/hpa/replica_pods.h"

#include "core/cluster/label_index.h"
#include "core/fit/work_limit.h"

/* Of several rivals the first by name is kept, so that the result does not depend on the order of the pods. */
static void note_rival(struct scaler *scaler, const struct hpa *rival)
{
    if (!scaler->rival || compare_object_keys(&rival, &scaler->rival) < 0)
        scaler->rival = rival;
}

/* Returns false once the namespace has reached its limit on work. */
static bool offer(struct arena *arena, struct scaler *scaler, const struct pod *pod, scaler_list *claimants)
{
    enum { STEPS_TO_MEASURE = 50 };

    if (!work_limit_spend(scaler->work, 1 + scaler->scale->pods.requirements.count))
        return false;
    if (!selector_matches(&scaler->scale->pods, pod->labels))
        return true;
    vec_add(arena, &scaler->pods, pod);
    if (scaler->claims_pods)
        vec_add(arena, claimants, scaler);
    return work_limit_spend(scaler->work, STEPS_TO_MEASURE);
}

void find_scaler_pods(struct decision_env *env, const scaler_list *scalers)
{
    struct arena *arena = env->arena;
    struct label_index *index = label_index_new(arena);
    label_bucket_list found = {0};
    scaler_list claimants = {0};
    struct work_limits *work = work_limits_new(arena, env->cluster);

    vec_each (scaler, scalers) {
        const char *namespace = (*scaler)->hpa->object.namespace;

        (*scaler)->work = work_limit_of(work, namespace);
        if ((*scaler)->scale && scale_selects_pods((*scaler)->scale))
            label_index_add_selector(index, namespace, &(*scaler)->scale->pods, *scaler);
    }
    if (!index->buckets.count)
        return;
    map_each_value (const struct pod, pod, &env->cluster->objects[KIND_POD]) {
        found.count = claimants.count = 0;
        label_index_find_selectors(index, pod->object.namespace, pod->labels, &found);
        vec_each (bucket, &found)
            vec_each (scaler, &(*bucket)->items)
                if (!offer(arena, *scaler, pod, &claimants))
                    break;
        for (int i = 1; i < claimants.count; i++) {
            note_rival(claimants.items[0], claimants.items[i]->hpa);
            note_rival(claimants.items[i], claimants.items[0]->hpa);
        }
    }
}
