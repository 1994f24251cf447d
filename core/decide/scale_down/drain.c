#include "core/decide/scale_down/drain.h"

#include "core/base/text.h"
#include "core/cluster/names.h"

enum { MOST_OBSTACLES = 1000 };

static void note_obstacle(const struct decision *decision, obstacle_list *obstacles, struct node_obstacle obstacle)
{
    vec_each (known, obstacles)
        if (text_equal(known->reason, obstacle.reason) && text_equal(known->detail, obstacle.detail))
            return;
    if (obstacles->count < MOST_OBSTACLES)
        vec_add(decision->out, obstacles, obstacle);
}

bool keep_node(const struct decision *decision, const struct known_node *node, const char *reason, const char *format,
               ...)
{
    node->plan_node->detail = ARENA_FORMAT_ARGUMENTS(decision->out, format);
    node->plan_node->reason = decision_text(decision, reason);
    if (!node->plan_node->obstacles)
        return false;
    note_obstacle(decision, node->plan_node->obstacles,
                  (struct node_obstacle){node->plan_node->reason, node->plan_node->detail, node->plan_node->policy});
    node->plan_node->policy = NULL;
    return true;
}

bool keep_for_annotation(const struct decision *decision, const struct known_node *node, const struct pod *pod)
{
    struct eviction_ban ban = pod_eviction_ban(pod, decision->now);

    decision_reached(decision, ban.until);
    if (pod->safe_to_evict != EVICT_UNKNOWN_VALUE)
        return keep_node(decision, node, ban.reason, "%s is %s", pod->object.key, ban.why);
    cJSON *value = json_from_text(decision->arena, labels_get(pod->annotations, ANNOTATION_SAFE_TO_EVICT));
    return keep_node(decision, node, ban.reason, "%s is %s (safe-to-evict is %.64s)", pod->object.key, ban.why,
                     json_to_text(decision->arena, value));
}

/* One disruption left is enough for all of a node's pods: the eviction API lets them go in turn, each as the last
 * one's replacement turns ready. */
static const struct allowance *find_spent_budget(const struct decision *decision, const struct drain *drain)
{
    vec_each (pod, &drain->evicted)
        vec_each (allowance, budget_index_spent_by_drain(decision->env->facts.budgets, *pod))
            if ((*allowance)->left < 1)
                return *allowance;
    return NULL;
}

static bool keep_for_budget(const struct decision *decision, const struct drain *drain,
                            const struct allowance *allowance)
{
    const struct object *budget = &allowance->budget->object;

    if (budget->problem)
        return keep_node(decision, drain->node, "NotUnderstood", "disruption budget %s: %s", budget->key,
                         budget->problem);
    return keep_node(decision, drain->node, "NotEnoughPdb", "%s allows %d disruption%s%s", budget->key,
                     allowance->initial, text_plural(allowance->initial),
                     allowance->initial ? ", which other removals have a claim on" : "");
}

bool drain_has_budget(const struct decision *decision, const struct drain *drain)
{
    const struct allowance *spent = find_spent_budget(decision, drain);
    return !spent || keep_for_budget(decision, drain, spent);
}

void drain_spend_budgets(const struct decision *decision, const struct drain *drain, int sign)
{
    vec_each (pod, &drain->evicted)
        vec_each (allowance, budget_index_spent_by_drain(decision->env->facts.budgets, *pod))
            (*allowance)->left -= sign;
}
