#include "core/decide/scale_down/scale_down.h"

#include <math.h>

#include "core/base/times.h"
#include "core/cluster/names.h"
#include "core/decide/scale_down/disruptions.h"
#include "core/decide/scale_down/drainable.h"
#include "core/decide/scale_down/early_removal.h"
#include "core/decide/scale_down/remove_node.h"
#include "core/decide/survey/adjust_groups.h"
#include "core/decide/survey/gpus.h"
#include "core/decide/survey/limits.h"
#include "core/policy/removal_rank.h"
#include "core/policy/veto_hooks.h"

struct removal_candidate {
    struct drain drain;
    bool replaced; /* a swap has found places for its pods already */
    enum { RANK_UNDER_WAY, RANK_EMPTY, RANK_REPLACED, RANK_UNNEEDED_BEFORE, RANK_NEW, RANK_UNFINISHED } rank;
    double since; /* when it was first found unneeded */
    double fullness;
    removal_ranks policy_ranks;
};

typedef VEC(struct removal_candidate) candidate_list;

int compare_replaced_nodes(const struct known_node *first, const struct known_node *second)
{
    double one = fmax(first->group->facts.price, 0), other = fmax(second->group->facts.price, 0);

    return one != other ? COMPARE(other, one) : COMPARE(first->index, second->index);
}

static bool is_empty(const struct drain *drain)
{
    return !drain->evicted.count && !drain->awaits_pods && !drain->unfinished;
}

static bool is_under_way(const struct known_node *node)
{
    return node->removal && node->removal->phase <= REMOVAL_TO_JUDGE;
}

/* Adds the node to the candidates, or tells the plan why it stays. */
static void consider(struct drainer *drainer, const struct known_node *node, const struct replacement *replacement,
                     candidate_list *candidates)
{
    const struct decision *decision = drainer->decision;
    const struct node *real = node->facts.node;
    double avoided_until = decision->history ? history_timer(&decision->history->avoid_until, real->object.name, 0) : 0;
    bool was_unneeded = decision->history && node->facts.unneeded_since != 0;
    struct removal_candidate candidate = {.since = was_unneeded ? node->facts.unneeded_since : decision->now};

    if (node->removal && node->removal->phase == REMOVAL_TO_JUDGE)
        node->plan_node->fate = FATE_SPARE;
    if (node->state == NODE_LEAVING && !is_under_way(node)) {
        bool leftover = decision->history && node->group && !node->removal && !node->machine_going && !real->deleting;
        node->plan_node->fate = leftover ? FATE_RELEASE : FATE_KEEP;
        keep_node(decision, node, "CurrentlyBeingDeleted",
                  leftover ? "an earlier removal left its taint behind" : "it is being removed");
        return;
    }
    if (!decision_reached(decision, avoided_until)) {
        keep_node(decision, node, "RecentlyUnremovable", "its last removal failed; the next try is at %s",
                  timestamp_format(decision->arena, avoided_until, 0));
        return;
    }
    if (node->interrupted) {
        keep_node(decision, node, "Interrupted", "the cloud is about to take it, and its pods get room elsewhere");
        return;
    }
    if (replacement ? !replacement->due : !drain_is_allowed(drainer, node, &candidate.drain, "remove"))
        return;
    if (replacement)
        candidate =
            (struct removal_candidate){.drain = replacement->drain, .replaced = true, .since = replacement->since};
    /* Its removal began as that of an empty node, which does not count against --max-drain-parallelism. */
    if (is_under_way(node) && node->removal->empty && candidate.drain.evicted.count) {
        keep_node(decision, node, "NotUnneededOtherReason", "it was empty, but %s has arrived",
                  candidate.drain.evicted.items[0]->object.key);
        return;
    }
    if (is_under_way(node))
        candidate.rank = RANK_UNDER_WAY;
    else if (candidate.drain.unfinished)
        candidate.rank = RANK_UNFINISHED;
    else if (is_empty(&candidate.drain))
        candidate.rank = RANK_EMPTY;
    else if (replacement)
        candidate.rank = RANK_REPLACED;
    else
        candidate.rank = candidate.since < decision->now ? RANK_UNNEEDED_BEFORE : RANK_NEW;
    candidate.fullness = node->facts.ready ? fmax(node->facts.utilization.cpu, node->facts.utilization.memory) : -1;
    vec_add(decision->arena, candidates, candidate);
}

/* By rank, then the longest unneeded, then the emptiest. Nodes that were chosen before thus come first, and their
 * timers keep running. */
static int compare_candidates(const void *left, const void *right)
{
    const struct removal_candidate *first = left, *second = right;

    if (first->rank != second->rank)
        return COMPARE(first->rank, second->rank);
    if (first->rank == RANK_REPLACED)
        return compare_replaced_nodes(first->drain.node, second->drain.node);
    if (first->since != second->since)
        return COMPARE(first->since, second->since);
    if (first->fullness != second->fullness)
        return COMPARE(first->fullness, second->fullness);
    return COMPARE(first->drain.node->index, second->drain.node->index);
}

/* Policies order the ordinary candidates. Removals under way and nodes whose replacements are paid for stay ahead of
 * those, and nodes that wait for a pod to end stay behind. */
static int tier_of(const struct removal_candidate *candidate)
{
    if (candidate->rank == RANK_UNDER_WAY || candidate->rank == RANK_UNFINISHED)
        return candidate->rank == RANK_UNDER_WAY ? 0 : 3;
    return candidate->replaced ? 1 : 2;
}

static int compare_ranked_candidates(const void *left, const void *right)
{
    const struct removal_candidate *first = left, *second = right;
    int order = COMPARE(tier_of(first), tier_of(second));

    order = order ? order : compare_removal_ranks(&first->policy_ranks, &second->policy_ranks);
    return order ? order : compare_candidates(left, right);
}

static void sort_candidates(const struct decision *decision, candidate_list *candidates)
{
    bool asks = policies_have_hook(decision->env->host, HOOK_REMOVAL_RANK), ranked = false;

    vec_each (candidate, candidates) {
        if (!asks || candidate->replaced || candidate->rank == RANK_UNDER_WAY)
            continue;
        struct node_facts *node = arena_copy(decision->arena, &candidate->drain.node->facts, sizeof *node);
        node->unneeded_since = node->unneeded_since != 0 ? node->unneeded_since : candidate->since;
        candidate->policy_ranks = policies_removal_rank(decision->env->host, node);
        ranked |= candidate->policy_ranks.count > 0;
    }
    vec_sort(candidates, ranked ? compare_ranked_candidates : compare_candidates);
}

/* Nodes that stay in any case, then the candidates that are least likely to go. */
static node_info_list list_destinations(struct placement *placement, const candidate_list *candidates)
{
    node_info_list node_infos = {0};

    vec_each (node, &placement->decision->nodes)
        if ((*node)->plan_node->reason && (*node)->state == NODE_READY &&
            !placement->nodes[(*node)->index].room_unknown)
            vec_add(placement->decision->arena, &node_infos, node_info_of(placement, *node));
    for (int i = candidates->count - 1; i >= 0; i--)
        if (candidates->items[i].drain.node->state == NODE_READY)
            vec_add(placement->decision->arena, &node_infos, node_info_of(placement, candidates->items[i].drain.node));
    return node_infos;
}

/* Lower limits count only the nodes that are there and will stay: one that is ordered may never come. */
static struct remaining count_what_stays(const struct decision *decision, const struct cluster_totals *totals,
                                         const struct replacement *const *replacements)
{
    struct remaining remaining = {limits_copy(decision->settings, decision->arena, totals),
                                  arena_array(decision->arena, int, decision->groups.count)};

    vec_each_value (const struct known_group, group, &decision->groups) {
        limits_count(decision->settings, &remaining.totals, group->facts.template,
                     group->status->target - group->facts.size - group->unregistered);
        remaining.nodes[group->index] = group->status->target - group->unregistered;
    }
    vec_each_value (const struct known_node, node, &decision->nodes) {
        const struct replacement *replacement = replacements[node->index];

        if ((node->state != NODE_LEAVING || is_under_way(node)) && !(replacement && replacement->reserved))
            continue;
        limits_count(decision->settings, &remaining.totals, limits_size_of(node), -1);
        if (node->group && !node->machine_going)
            remaining.nodes[node->group->index]--;
    }
    return remaining;
}

bool removal_is_within_limits(const struct decision *decision, const struct remaining *remaining,
                              const struct known_node *node)
{
    int min_size = node->group->facts.spec->min_size;
    unsigned limits = limits_against_removing(decision->settings, &remaining->totals, limits_size_of(node));

    if (remaining->nodes[node->group->index] <= min_size) {
        node->plan_node->policy = group_minimum_policy(decision, node->group);
        return keep_node(decision, node, "NodeGroupMinSizeReached", "%s would fall below its minimum size of %d",
                         node->group->name, min_size);
    }
    decision->plan->limits_down |= limits;
    return !limits || keep_node(decision, node, "MinimalResourceLimitExceeded", "the cluster would fall below %s",
                                limits_describe(decision->arena, limits));
}

/* The flag whose cool-down is running, or NULL. */
static const char *find_cooldown(const struct decision *decision, struct activity activity, bool growing_now)
{
    const struct settings *settings = decision->settings;

    if (!decision_reached(decision,
                          (growing_now ? decision->now : activity.scaled_up) + settings->scale_down_delay_after_add))
        return "--scale-down-delay-after-add";
    if (!decision_reached(decision, activity.scale_down_failed + settings->scale_down_delay_after_failure))
        return "--scale-down-delay-after-failure";
    if (!decision_reached(decision, activity.scaled_down + settings->scale_down_delay_after_delete))
        return "--scale-down-delay-after-delete";
    return NULL;
}

const char *cooldown_of_group(const struct decision *decision, const struct known_group *group)
{
    if (!decision->history)
        return NULL;
    if (decision->settings->scale_down_delay_type_local)
        return find_cooldown(decision, group->past->activity, group->facts.size > group->status->target);
    return find_cooldown(decision, decision->history->activity, decision->plan->scale_ups.count > 0);
}

/* How many more removals may start. */
struct pace {
    int removals, drains;
    const char *cooldown;
};

static struct pace find_pace(const struct decision *decision)
{
    const struct settings *settings = decision->settings;
    struct pace pace = {settings->max_scale_down_parallelism, settings->max_drain_parallelism, NULL};

    if (!decision->history)
        return pace;
    map_each_value (const struct removal_record, removal, &decision->history->removals) {
        pace.removals -= removal->phase != REMOVAL_DELETED;
        pace.drains -= removal->phase != REMOVAL_DELETED && !removal->empty;
    }
    if (!settings->scale_down_delay_type_local)
        pace.cooldown = find_cooldown(decision, decision->history->activity, decision->plan->scale_ups.count > 0);
    decision->plan->cooling_down = pace.cooldown != NULL;
    return pace;
}

static double required_wait(const struct known_node *node)
{
    return node->facts.ready ? node->group->facts.options.unneeded_time : node->group->facts.options.unready_time;
}

static bool has_waited(const struct decision *decision, const struct removal_candidate *candidate,
                       const struct pace *pace)
{
    const struct known_node *node = candidate->drain.node;
    const struct known_group *group = node->group;
    double wait = required_wait(node);
    const char *cooldown =
        decision->settings->scale_down_delay_type_local ? cooldown_of_group(decision, group) : pace->cooldown;
    bool is_due = decision_reached(decision, candidate->since + wait);

    /* A swap has waited before it bought its nodes. From then on, waiting means paying for both the old nodes and the
     * new. */
    bool skips_timers = candidate->replaced ||
                        ((!is_due || cooldown) && may_remove_early(decision, &candidate->drain, candidate->since));

    if (!skips_timers && !is_due)
        return keep_node(decision, node, node->facts.ready ? "NotUnneededLongEnough" : "NotUnreadyLongEnough",
                         "unneeded since %s, and must stay so for %s",
                         timestamp_format(decision->arena, candidate->since, 0),
                         duration_format(decision->arena, wait));
    if (!skips_timers && cooldown)
        return keep_node(decision, node, "ScaleDownCooldown", "unneeded, but %s has not passed", cooldown);
    if (pace->removals <= 0 || (pace->drains <= 0 && !is_empty(&candidate->drain)))
        return keep_node(decision, node, "NodeGroupMaxDeletionCountReached",
                         "unneeded, and waiting for other removals to end");
    return true;
}

/* A swap has asked the node budgets when it began. */
static bool take_node_budget(struct drainer *drainer, const struct removal_candidate *candidate)
{
    const struct known_node *node = candidate->drain.node;
    struct swap_obstacle refusal =
        candidate->replaced ? (struct swap_obstacle){0} : disruption_start(drainer, node, "Unneeded");

    if (!refusal.reason)
        return true;
    node->plan_node->policy = refusal.policy;
    return keep_node(drainer->decision, node, refusal.reason, "unneeded, but %s", refusal.detail);
}

static void confirm(const struct decision *decision, const struct known_node *node)
{
    node->plan_node->fate = FATE_CONFIRM;
    for (const struct pod *pod = cluster_pods_on(decision->cluster, node->facts.node->object.name); pod;
         pod = pod->next)
        vec_add(decision->out, &node->plan_node->judged_uids, decision_text(decision, pod->object.uid));
}

/* Gives an unneeded node its fate. A hold lets the timers run, but starts and confirms nothing. */
static void schedule(struct drainer *drainer, const struct removal_candidate *candidate, struct pace *pace)
{
    const struct decision *decision = drainer->decision;
    const struct known_node *node = candidate->drain.node;
    struct plan_node *plan_node = node->plan_node;
    const char *hold = decision->input->hold ? decision->input->hold : node->group->facts.spec->cloud_problem;

    plan_node->empty = is_empty(&candidate->drain);
    plan_node->unneeded = !is_under_way(node);
    plan_node->unneeded_since = candidate->since;
    plan_node->removable_at = candidate->since + required_wait(node);
    node->group->status->unneeded += plan_node->unneeded;
    if (hold) {
        keep_node(decision, node, "RemovalsOnHold", "%s", hold);
    } else if (candidate->drain.unfinished) {
        keep_for_annotation(decision, node, candidate->drain.unfinished);
    } else if (is_under_way(node)) {
        keep_node(decision, node, "CurrentlyBeingDeleted", "it is being removed");
        if (plan_node->fate == FATE_SPARE)
            confirm(decision, node);
    } else if ((!decision->history || has_waited(decision, candidate, pace)) && take_node_budget(drainer, candidate)) {
        pace->removals--;
        pace->drains -= !plan_node->empty;
        plan_node->fate = FATE_REMOVE;
        plan_node->uid = decision_text(decision, node->facts.node->object.uid);
        plan_node->provider_id =
            decision_text(decision, node->instance ? node->instance->provider_id : node->facts.node->provider_id);
        plan_node->gpu = decision_gpu_kind(decision, node->facts.node, node->facts.slices);
    }
}

static void list_evictions(struct placement *placement, const struct drain *drain, const struct map *moved_to)
{
    vec_each (pod, &drain->evicted) {
        const struct node_info *node_info = map_get(moved_to, (*pod)->object.key);
        struct plan_eviction eviction = {decision_pod_ref(placement->decision, *pod),
                                         node_info ? role_of(placement, node_info)->node->plan_node->name : NULL};
        vec_add(placement->decision->out, &drain->node->plan_node->evictions, eviction);
    }
}

static bool takes_moved_pods(const struct placement *placement, const struct known_node *node)
{
    for (const struct pod_info *pod_info = node_info_of(placement, node)->pod_infos; pod_info;
         pod_info = pod_info->next)
        if (pod_info->pod->node != node->facts.node->object.name)
            return true;
    return false;
}

struct remaining plan_scale_down(struct drainer *drainer, const struct cluster_totals *totals,
                                 const struct replacement *const *replacements)
{
    const struct decision *decision = drainer->decision;
    struct placement *placement = drainer->placement;
    candidate_list candidates = {0}, chosen = {0};
    SCOPED(map) moved_to = {0};
    struct pace pace = find_pace(decision);

    vec_each (node, &decision->nodes)
        consider(drainer, *node, replacements[(*node)->index], &candidates);
    if (candidates.count)
        build_snapshot(placement);
    sort_candidates(decision, &candidates);
    struct destinations destinations = {.all = list_destinations(placement, &candidates)};
    struct remaining remaining = count_what_stays(decision, totals, replacements);
    drainer->staying = remaining.nodes;
    drainer->size_readers = policies_that_read_sizes(decision->env->host);

    vec_each (candidate, &candidates) {
        const struct known_node *node = candidate->drain.node;
        /* A node that can go now counts on room here, and outranks this one, which must wait for a pod to end. */
        if (candidate->drain.unfinished && takes_moved_pods(placement, node)) {
            keep_for_annotation(decision, node, candidate->drain.unfinished);
            continue;
        }
        if (!removal_is_within_limits(decision, &remaining, node) ||
            (!candidate->replaced && (!drain_is_still_allowed(drainer, node) ||
                                      !try_removing_node(drainer, &candidate->drain, &destinations, &moved_to))))
            continue;
        remaining.nodes[node->group->index]--;
        limits_count(decision->settings, &remaining.totals, limits_size_of(node), -1);
        vec_add(decision->arena, &chosen, *candidate);
    }
    vec_each (candidate, &chosen) {
        schedule(drainer, candidate, &pace);
        if (!candidate->replaced && !candidate->drain.unfinished)
            list_evictions(placement, &candidate->drain, &moved_to);
    }
    return remaining;
}
