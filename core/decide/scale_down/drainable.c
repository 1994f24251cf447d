#include "core/decide/scale_down/drainable.h"

#include <string.h>

#include "core/base/intern.h"
#include "core/base/text.h"
#include "core/cluster/names.h"
#include "core/cluster/pause.h"
#include "core/cluster/surge.h"
#include "core/cluster/workload.h"
#include "core/decide/scale_down/gang_rule.h"
#include "core/decide/scale_down/local_volumes.h"
#include "core/fit/placement.h"
#include "core/policy/group_settings.h"
#include "core/policy/veto_hooks.h"

static bool keep_for_policy(const struct decision *decision, const struct known_node *node,
                            const struct objection *objection)
{
    node->plan_node->policy = decision_text(decision, objection->policy);
    return keep_node(decision, node, objection->reason, "%s", objection->detail);
}

static bool node_is_eligible(const struct decision *decision, const struct known_node *node)
{
    const struct node *real = node->facts.node;
    const struct node_group *spec = node->group ? node->group->facts.spec : NULL;

    if (text_equal(labels_get(real->annotations, ANNOTATION_SCALE_DOWN_DISABLED), "true") &&
        !keep_node(decision, node, "ScaleDownDisabledAnnotation", "it is annotated " ANNOTATION_SCALE_DOWN_DISABLED))
        return false;
    if (text_equal(labels_get(real->annotations, ANNOTATION_DO_NOT_DISRUPT), "true") &&
        !keep_node(decision, node, "DoNotDisruptAnnotation", "it is annotated " ANNOTATION_DO_NOT_DISRUPT))
        return false;
    if (!spec) {
        keep_node(decision, node, "NotAutoscaled", "it is in no node group");
        return false;
    }
    if (!decision->settings->scale_down_enabled &&
        !keep_node(decision, node, "ScaleDownDisabled", "--scale-down-enabled is false"))
        return false;
    const char *pause = pause_find(decision->cluster, decision->settings->namespace, PAUSE_SCALE_DOWN,
                                   node->group->name, decision->now);
    if (pause && !keep_node(decision, node, "Paused", "%s", pause))
        return false;
    if (decision->plan->halt && !keep_node(decision, node, "ClusterUnhealthy", "%s", decision->plan->halt))
        return false;
    if (real->object.problem && !keep_node(decision, node, "NotUnderstood", "%s", real->object.problem))
        return false;
    if (spec->object.problem && !keep_node(decision, node, "NotUnderstood", "its group: %s", spec->object.problem))
        return false;
    const struct objection *failure = group_settings_failure(&node->group->facts);
    if (failure && !keep_for_policy(decision, node, failure))
        return false;
    if (node->deletion_blocked &&
        !keep_node(decision, node, "DeletionBlocked", "its machine cannot be deleted: %s", node->deletion_blocked))
        return false;
    if (node->state == NODE_NOT_STARTED && !keep_node(decision, node, "NotUnreadyLongEnough", "it is still starting"))
        return false;
    if (!node->facts.ready && !decision->settings->scale_down_unready_enabled &&
        !keep_node(decision, node, "ScaleDownUnreadyDisabled",
                   "it is not ready, and --scale-down-unready-enabled is false"))
        return false;
    return true;
}

/* The node as the scheduler sees it during a drain. */
static const struct node *imagine_draining(const struct decision *decision, const struct node *node)
{
    struct arena *arena = decision->arena;
    struct node *draining = arena_copy(arena, node, sizeof *node);
    /* The taint's value is the time, which no toleration can foresee. */
    struct taint deletion = {intern_in(arena, TAINT_TO_BE_DELETED), intern_in(arena, "0"), EFFECT_NO_SCHEDULE};
    struct taint cordon = {intern_in(arena, TAINT_UNSCHEDULABLE), intern_in(arena, ""), EFFECT_NO_SCHEDULE};

    draining->taints.capacity = draining->taints.count; /* so that adding one copies the rest */
    vec_add(arena, &draining->taints, deletion);
    if (decision->settings->cordon_node_before_terminating || node->cordoned)
        vec_add(arena, &draining->taints, cordon);
    return draining;
}

/* Nothing can keep a pod that tolerates the drain's taints off the node, and the scheduler favours an emptied node.
 * Such a drain would evict the pod only to find its replacement there. A node that is not ready may still go, since
 * the replacement could not start on it. */
static bool replacements_stay_away(const struct decision *decision, const struct drain *drain)
{
    const struct known_node *node = drain->node;

    if (!drain->evicted.count || !node->facts.ready)
        return true;
    const struct node *draining = imagine_draining(decision, node->facts.node);
    vec_each_value (const struct pod, pod, &drain->evicted) {
        const struct workload *controller;

        if (!pod->shape->owner.kind)
            continue;
        if (fit_would_run_on(pod->shape, draining))
            return keep_node(decision, node, "PodWouldReturn",
                             "%s tolerates the taints of a drain, so its replacement could land there again",
                             pod->object.key);
        cluster_find_owner(decision->cluster, pod->shape, &controller);
        if (controller && text_equal(controller->template.node_name, pod->node))
            return keep_node(decision, node, "PodWouldReturn", "the template of %s names the node in spec.nodeName",
                             pod->object.key);
    }
    return true;
}

/* False if the pod surges and its replacement cannot be started first. */
static bool surge_is_possible(const struct decision *decision, const struct known_node *node, const struct pod *pod)
{
    if (!pod_surges(decision->cluster, pod))
        return true;
    const char *why = surge_obstacle(decision->arena, decision->cluster, pod);

    why = why ? why : decision->input->surge_hold;
    return !why || keep_node(decision, node, "CannotSurge", "%s must be replaced before it is evicted, but %s",
                             pod->object.key, why);
}

/* Returns false if the pod keeps its node. Otherwise adds it to the drain if it must be evicted. */
static bool pod_may_go(const struct decision *decision, struct drain *drain, const struct pod *pod)
{
    const char *key = pod->object.key;
    const char *mystery = fit_not_understood(decision->arena, decision->cluster, pod);

    if (pod->object.problem)
        return keep_node(decision, drain->node, "NotUnderstood", "%s: %s", key, mystery);
    struct eviction_ban ban = pod_eviction_ban(pod, decision->now);
    if (ban.keeps_node && !ban.until_finished)
        return keep_for_annotation(decision, drain->node, pod);
    if (pod_belongs_to_node(pod))
        return true;
    if (ban.keeps_node) {
        drain->unfinished = drain->unfinished ? drain->unfinished : pod;
        return true;
    }
    if (pod->deleted != 0) {
        drain->awaits_pods = true;
        return true;
    }
    if (decision->cluster->unavailable[KIND_BUDGET])
        return keep_node(decision, drain->node, "NotUnderstood",
                         "%s may have a disruption budget, and those cannot be read", key);

    const allowance_list *budgets = budget_index_enforced(decision->env->facts.budgets, pod);
    if (budgets->count > 1)
        return keep_node(decision, drain->node, "MultiplePdbs",
                         "%s is under two disruption budgets, %s and %s, and the eviction API refuses such a pod", key,
                         budgets->items[0]->budget->object.name, budgets->items[1]->budget->object.name);
    if (!surge_is_possible(decision, drain->node, pod))
        return false;
    if (decision_is_expendable(decision, pod) && !budget_index_covering(decision->env->facts.budgets, pod)->count &&
        !pod_surges(decision->cluster, pod))
        return true;
    if (mystery)
        return keep_node(decision, drain->node, "NotUnderstood", "%s: %s", key, mystery);
    vec_add(decision->arena, &drain->evicted, pod);
    return true;
}

/* False if a headroom hook failed, so no node may be removed. */
static bool headroom_is_known(struct drainer *drainer, const struct known_node *node)
{
    if (!drainer->headroom || !drainer->headroom->failure.policy)
        return true;
    return keep_for_policy(drainer->decision, node, &drainer->headroom->failure);
}

/* How many of the group's nodes are being removed, or have been chosen to be. */
static int count_going(const struct drainer *drainer, const struct known_group *group)
{
    return drainer->staying ? group->status->target - group->unregistered - drainer->staying[group->index] : 0;
}

/* Whether the group, less `going` nodes, is above a max_size that a policy gave it. */
static bool has_surplus(const struct known_group *group, int going)
{
    return group_has_setting(&group->facts, SETTING_MAX_SIZE) &&
           group->status->target - group->unregistered - going > group->facts.spec->max_size;
}

/* Takes the nodes that are going off the sizes that policies see if `sign` is -1, and puts them back if it is 1.
 * Returns whether any are going. */
static bool shift_sizes(const struct drainer *drainer, int sign)
{
    bool any = false;

    if (!drainer->size_readers.count)
        return false;
    vec_each (group, &drainer->decision->groups) {
        *(*group)->planned_size += sign * count_going(drainer, *group);
        any |= count_going(drainer, *group) != 0;
    }
    drainer->decision->env->host->sizes += any;
    return any;
}

/* The node's pod whose key starts the objection's detail, as the bundled drain rules word it; or NULL. */
static const struct pod *find_blamed_pod(const struct known_node *node, const struct objection *objection)
{
    node_pods_each (pod, node->pods)
        if (text_starts_with(objection->detail, pod->object.key) && objection->detail[strlen(pod->object.key)] == ' ')
            return pod;
    return NULL;
}

/* For list_obstacles: asks each policy by itself. A policy gives one objection, so one that blames a pod is asked again
 * without that pod, for as long as it blames another. */
static void note_each_objection(const struct drainer *drainer, const struct known_node *node, bool surplus)
{
    const struct decision *decision = drainer->decision;
    struct host *host = decision->env->host;

    vec_each (policy, &host->policies) {
        struct node_facts *facts = arena_copy(decision->arena, &node->facts, sizeof *facts);

        for (;;) {
            struct objection objection =
                policies_can_remove_among(host, facts, "remove", &(policy_list){policy, 1, 1}, surplus);
            const struct pod *blamed = find_blamed_pod(node, &objection);
            bool blames_another = blamed && !string_list_has(&facts->hidden_pods, blamed->object.key);

            if (objection.policy && (blames_another || !facts->hidden_pods.count))
                keep_for_policy(decision, node, &objection);
            if (!blames_another)
                break;
            vec_add(decision->arena, &facts->hidden_pods, blamed->object.key);
        }
    }
}

/* Asks `can_remove` of `policies`, or with NULL of all. */
static bool policies_allow(const struct drainer *drainer, const struct known_node *node, const char *purpose,
                           const policy_list *policies)
{
    bool surplus = text_equal(purpose, "remove") && has_surplus(node->group, count_going(drainer, node->group));
    bool shifted = shift_sizes(drainer, -1);
    struct objection objection = {0};

    if (node->plan_node->obstacles)
        note_each_objection(drainer, node, surplus);
    else if (shifted || !policies)
        objection = policies_can_remove_among(drainer->decision->env->host, &node->facts, purpose, policies, surplus);
    shift_sizes(drainer, 1);
    return !objection.policy || keep_for_policy(drainer->decision, node, &objection);
}

bool drain_is_still_allowed(const struct drainer *drainer, const struct known_node *node)
{
    if (has_surplus(node->group, 0) && !has_surplus(node->group, count_going(drainer, node->group)))
        return policies_allow(drainer, node, "remove", NULL);
    return policies_allow(drainer, node, "remove", &drainer->size_readers);
}

bool drain_is_allowed(struct drainer *drainer, const struct known_node *node, struct drain *drain, const char *purpose)
{
    const struct decision *decision = drainer->decision;
    pod_list pods = {0};

    *drain = (struct drain){.node = node};
    if (!node_is_eligible(decision, node) || !headroom_is_known(drainer, node) ||
        !policies_allow(drainer, node, purpose, NULL))
        return false;

    node_pods_each (pod, node->pods)
        if (!decision_reached(decision, pod_given_up_at(pod)))
            vec_add(decision->arena, &pods, pod);
    vec_sort(&pods, compare_object_keys);
    vec_each (pod, &pods)
        if (!pod_may_go(decision, drain, *pod))
            return false;
    const struct pod *claimant = drainer->placement->nodes[node->index].claimed_by;
    bool booked = claimant && text_equal(claimant->shape->owner.kind, kinds[KIND_PROVISIONING_REQUEST].name);
    if (claimant && !keep_node(decision, node, "NotUnneededOtherReason",
                               booked ? "it is booked for %s" : "%s is about to run there",
                               booked ? decision_workload_of(decision, claimant) : claimant->object.key))
        return false;
    if (drain->unfinished && (node->removal || !text_equal(purpose, "remove")) &&
        !keep_for_annotation(decision, node, drain->unfinished))
        return false;
    return local_volumes_allow(drainer, drain) && replacements_stay_away(decision, drain) &&
           gangs_can_recover(drainer, drain);
}
