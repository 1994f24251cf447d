#include "core/decide/survey/decision.h"

#include <string.h>

bool decision_reached(const struct decision *decision, double instant)
{
    return env_reached(decision->env, instant);
}

const struct remembered_template *decision_recall(const struct decision *decision, const struct known_group *group)
{
    const struct remembered_template *memory = &group->past->template;

    if (!memory->node || decision_reached(decision, memory->at + decision->settings->node_info_cache_expire_time) ||
        memcmp(&memory->provider_template, &group->facts.spec->template_digest, sizeof(struct digest)) != 0)
        return NULL;
    return memory;
}

double decision_stopwatch(const struct decision *decision)
{
    return env_stopwatch(decision->env);
}

bool decision_is_expendable(const struct decision *decision, const struct pod *pod)
{
    return pod->shape->priority < decision->settings->expendable_pods_priority_cutoff;
}

bool decision_may_use_sums(const struct decision *decision, const struct known_node *node)
{
    return !node->pods->unsummed && decision->settings->expendable_pods_priority_cutoff <= 0;
}

const char *decision_text(const struct decision *decision, const char *text)
{
    return arena_strdup(decision->out, text);
}

const char *decision_workload_of(const struct decision *decision, const struct pod *pod)
{
    const char *workload = map_get(decision->workload_by_shape, &pod->shape->digest);

    if (!workload && pod->shape->owner.kind) {
        const char *kind, *name = pod_workload_name(decision->arena, pod->shape, pod->labels, &kind);

        workload = arena_printf(decision->out, "%s %s/%s", kind, pod->object.namespace, name);
        map_put(decision->workload_by_shape, &pod->shape->digest, (void *)workload);
    }
    return workload;
}

struct pod_ref decision_pod_ref(const struct decision *decision, const struct pod *pod)
{
    return (struct pod_ref){decision_text(decision, pod->object.key), decision_text(decision, pod->object.uid),
                            decision_workload_of(decision, pod)};
}
