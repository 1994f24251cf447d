#include "core/cli/explain/pod_outcome.h"

#include "core/base/text.h"
#include "core/plan/wording.h"

pod_list list_unplaced(struct arena *arena, const struct cluster *cluster)
{
    pod_list pods = {0};

    for (const struct pod *pod = cluster_pods_on(cluster, ""); pod; pod = pod->next)
        vec_add(arena, &pods, pod);
    vec_sort(&pods, compare_object_keys);
    return pods;
}

static const char *describe_waiting(struct arena *arena, const struct plan_waiting *waiting)
{
    if (text_equal(waiting->reason, "FitsExistingNode"))
        return arena_printf(arena, "it needs no new node: it fits node %s", waiting->detail);
    if (text_equal(waiting->reason, "FitsUpcomingNode"))
        return arena_printf(arena, "a node that it fits is on its way, in group %s", waiting->upcoming_group);
    if (text_equal(waiting->reason, "Nominated"))
        return arena_printf(arena, "the scheduler is making room for it on %s", waiting->detail);
    return arena_printf(arena, "it triggers no scale-up now: %s", waiting->detail);
}

struct pod_outcome find_outcome(struct arena *arena, const struct plan *plan, const char *key)
{
    const struct plan_unhelped *unhelped = vec_find_named(&plan->unhelped, key);
    const struct plan_waiting *waiting = vec_find_named(&plan->waiting, key);

    if (unhelped)
        return (struct pod_outcome){"unhelped",
                                    plan->groups.count || plan->fleets.count ? "no node group can help it"
                                                                             : "there is no node group to help it",
                                    unhelped->reasons};
    if (waiting)
        return (struct pod_outcome){.kind = "waiting", .words = describe_waiting(arena, waiting)};
    vec_each (scale_up, &plan->scale_ups)
        if (vec_find_named(&scale_up->pods, key))
            return (struct pod_outcome){
                .kind = "scaleUp",
                .words = arena_printf(arena, "the plan adds a node for it: group %s grows from %d to %d",
                                      scale_up->group, scale_up->from, scale_up->to)};
    return (struct pod_outcome){.kind = "none", .words = "it needs no node: it has finished, or is being deleted"};
}

const char *describe_outcome(struct arena *arena, const struct pod_outcome *outcome)
{
    return outcome->reasons.count
               ? arena_printf(arena, "%s: %s", outcome->words, describe_reasons(arena, &outcome->reasons))
               : outcome->words;
}

void outcome_add_to_json(struct arena *arena, cJSON *json, const struct pod_outcome *outcome)
{
    json_put_text(arena, json, "outcome", outcome->kind);
    json_put_text(arena, json, "detail", outcome->words);
    cJSON *groups = json_ensure_object(arena, json, "groups");
    vec_each (reason, &outcome->reasons)
        json_set(arena, groups, describe_groups(arena, reason), json_from_text(arena, reason->reason));
}

pending_set_list group_by_outcome(struct arena *arena, const struct plan *plan, const pod_list *pods)
{
    pending_set_list sets = {0};
    SCOPED(map) by_key = {0};

    vec_each_value (const struct pod, pod, pods) {
        struct pod_outcome outcome = find_outcome(arena, plan, pod->object.key);
        const char *kind = NULL, *name = pod_workload_name(arena, pod->shape, pod->labels, &kind);
        const char *workload = name ? arena_printf(arena, "%s %s/%s", kind, pod->object.namespace, name) : NULL;

        if (!pod_is_live(pod))
            continue;
        /* Pods that are alike share one array of reasons. */
        const char *key =
            arena_printf(arena, "%s %p %s", workload ? workload : "", (void *)outcome.reasons.items, outcome.words);
        struct pending_set *set = map_get(&by_key, key);
        if (!set) {
            set = arena_copy(arena, &(struct pending_set){workload, .outcome = outcome}, sizeof *set);
            map_put(&by_key, key, set);
            vec_add(arena, &sets, set);
        }
        vec_add(arena, &set->pods, pod->object.key);
    }
    return sets;
}

cJSON *pending_set_to_json(struct arena *arena, const struct pending_set *set, int most_names)
{
    string_list names = {set->pods.items, MIN_OF(set->pods.count, most_names), 0};
    cJSON *json = json_object(arena);

    json_put_text(arena, json, "workload", set->workload);
    json_put_number(arena, json, "count", set->pods.count);
    json_put(arena, json, "pods", json_from_texts(arena, &names));
    outcome_add_to_json(arena, json, &set->outcome);
    return json;
}
