#include "core/decide/nodes.h"

#include "core/cluster/names.h"
#include "core/decide/consolidate/rotation.h"
#include "core/decide/consolidate/swap_follow.h"
#include "core/decide/consolidate/swap_search.h"
#include "core/decide/placement/pending.h"
#include "core/decide/scale_down/obstacles.h"
#include "core/decide/scale_up/provisioning.h"
#include "core/decide/scale_up/scale_up.h"
#include "core/decide/survey/adjust_groups.h"
#include "core/decide/survey/fleets.h"
#include "core/decide/survey/survey.h"

struct decision *survey_nodes(struct decision_env *env, const struct nodes_input *input)
{
    struct decision *decision = arena_new(env->arena, struct decision);

    *decision = (struct decision){.env = env,
                                  .input = input,
                                  .cluster = env->cluster,
                                  .settings = env->settings,
                                  .history = input->history,
                                  .now = env->now,
                                  .arena = env->arena,
                                  .out = env->out,
                                  .plan = env->plan};
    env->plan->halt = input->halt;
    survey_cluster(decision);
    vec_each (group, &decision->groups)
        vec_add(env->arena, &env->facts.groups, &(*group)->facts);
    vec_each (node, &decision->nodes)
        vec_add(env->arena, &env->facts.nodes, &(*node)->facts);
    return decision;
}

/* Gives the phase the time since `started`, and starts the next phase. */
static void end_phase(const struct decision *decision, enum phase phase, double *started)
{
    double now = decision_stopwatch(decision);

    decision->plan->seconds[phase] = now - *started;
    *started = now;
}

/* Decides which nodes to replace and to remove. */
static void judge_nodes(struct orders *orders, const struct headroom *headroom)
{
    struct drainer drainer = {.decision = orders->decision, .placement = orders->placement, .headroom = headroom};
    const struct replacement **replacements = follow_swaps(orders, &drainer);
    rotate_nodes(orders, &drainer, replacements);
    struct remaining remaining = plan_scale_down(&drainer, &orders->totals, replacements);
    find_swaps(orders, &drainer, remaining);
    list_obstacles(&drainer, &remaining);
}

/* The history takes its timers from each plan, so a plan that judges no node hands them on. */
static void keep_timers(const struct decision *decision)
{
    decision->plan->only_grows = true;
    decision->plan->savings.search = swap_search_copy(decision->out, &decision->history->swap_search);
    vec_each (node, &decision->nodes) {
        (*node)->plan_node->unneeded_since = (*node)->facts.unneeded_since;
        (*node)->plan_node->unneeded = (*node)->facts.unneeded_since != 0;
    }
}

void decide_nodes(struct decision *surveyed, const struct new_replicas *ahead)
{
    double started = decision_stopwatch(surveyed);

    adjust_groups(surveyed);
    struct placement *placement = placement_new(surveyed);
    struct orders *orders = orders_new(placement);
    pending_group_list pending_groups = place_pending(placement, ahead);
    struct provisioner *provisioner = hold_booked_room(orders);
    pending_groups = fill_room(orders, pending_groups);
    end_phase(surveyed, PHASE_PENDING, &started);

    const struct headroom *headroom = plan_scale_up(orders, pending_groups);
    answer_open_requests(provisioner);
    end_phase(surveyed, PHASE_SCALE_UP, &started);

    if (surveyed->input->only_grows)
        keep_timers(surveyed);
    else
        judge_nodes(orders, headroom);
    end_phase(surveyed, PHASE_SCALE_DOWN, &started);

    omit_unused_offerings(surveyed);
    vec_sort(&surveyed->plan->unhelped, compare_leading_strings);
    vec_sort(&surveyed->plan->waiting, compare_leading_strings);
    surveyed->nodes_decided = true;
}

const struct inventory *nodes_inventory(const struct decision *surveyed)
{
    struct arena *arena = surveyed->arena;
    struct inventory *inventory = arena_new(arena, struct inventory);

    vec_each_value (const struct known_group, group, &surveyed->groups)
        vec_add(
            arena, &inventory->groups,
            (struct inventory_group){group->name, group->facts.spec->max_size, group->facts.template, group->daemons});
    vec_each_value (const struct known_node, known, &surveyed->nodes) {
        bool draining = known->removal || node_find_taint(known->facts.node, TAINT_TO_BE_DELETED) ||
                        known->plan_node->fate == FATE_REMOVE;
        vec_add(arena, &inventory->nodes, (struct inventory_node){known->facts.node, known->group != NULL, draining});
    }
    vec_each (node, &inventory->nodes)
        map_put(&inventory->node_by_name, node->node->object.name, node);
    map_free_with(arena, &inventory->node_by_name);
    inventory->drains_are_budgeted = surveyed->nodes_decided;
    return inventory;
}
