/* Buys nodes for the pods that fit nowhere, in rounds: every group makes its offer, the policies choose one, and
 * what is left goes to the next round. */
#include <limits.h>

#include "core/decide/growth/binpack.h"
#include "core/decide/limits.h"
#include "core/decide/savings/headroom.h"
#include "core/decide/savings/split.h"
#include "core/policy/node_hooks.h"

static bool has_pods_left(const struct run *run)
{
    return run->placed < run->pods.count;
}

/* Tries each run that has pods left on a new, otherwise empty node of the group. */
static void probe(struct decision *decision, const struct group *group,
                  void (*take)(struct decision *, const struct group *, struct run *, const struct slot *))
{
    int trial = layout_try(decision->layout);
    const struct slot *slot = group->facts.template ? add_template_slot(decision, group) : NULL;

    vec_each (run, &decision->runs)
        if (has_pods_left(*run))
            take(decision, group, *run, slot);
    layout_undo(decision->layout, trial);
}

static void note_prospect(struct decision *decision, const struct group *group, struct run *run,
                          const struct slot *slot)
{
    if (!run->could_fit)
        run->could_fit = arena_array(decision->arena, bool, decision->groups.count);
    run->could_fit[group->index] = slot && !misfit_is_lasting(fit_quickly(decision->layout, run->crowd, slot));
}

/* A misfit comes before a limit: lifting the limit would not help such a pod. */
static void note_reason(struct decision *decision, const struct group *group, struct run *run, const struct slot *slot)
{
    struct misfit misfit = slot ? fit_check(decision->layout, run->crowd, slot) : (struct misfit){.kind = FITS};
    const char *reason = misfit.kind != FITS ? misfit_describe(decision->arena, misfit, run->crowd, slot)
                                             : growth_obstacle(decision, group);

    if (slot && misfit.kind == FITS && run->may_buy && group->facts.size < group->facts.spec->max_size)
        decision->plan->limits_up |= limits_against_adding(decision, group->facts.template);
    if (!reason && group->declined_by)
        reason = arena_printf(decision->arena, "declined by %s", group->declined_by);
    if (reason)
        vec_add(decision->out, &run->reasons,
                (struct group_reason){group->status->name, decision_text(decision, reason)});
    else
        run->has_prospect = true;
}

static void report_leftovers(struct decision *decision)
{
    vec_each (group, &decision->groups)
        if (!decision->plan->halt)
            probe(decision, *group, note_reason);
    vec_each (each, &decision->runs) {
        struct run *run = *each;

        if (decision->plan->halt && has_pods_left(run))
            run->reasons = reason_for_all(decision, decision->plan->halt);
        else if (run->failed_by && has_pods_left(run))
            run->reasons =
                reason_for_all(decision, arena_printf(decision->arena, "paused, as new nodes of %s have not helped it",
                                                      run->failed_by));
        if (run->is_headroom && run->has_prospect)
            decision->plan->next_due = decision->now;
        for (int i = run->placed; i < run->pods.count && !run->is_headroom; i++) {
            if (!run->may_buy && !run->failed_by) {
                report_waiting(decision, run->pods.items[i], "TooYoung", "it is within its scale-up delay");
            } else if (run->has_prospect && !run->failed_by) {
                report_waiting(decision, run->pods.items[i], "NextScaleUp",
                               "this decision has reached --max-nodes-per-scaleup");
                decision->plan->next_due = decision->now;
            } else {
                report_unhelped(decision, run->pods.items[i], run->reasons);
            }
        }
    }
}

static void enforce_minimums(struct decision *decision)
{
    vec_each (each, &decision->groups) {
        struct group *group = *each;
        while (group->facts.size < group->facts.spec->min_size && !growth_obstacle(decision, group)) {
            lay_out(decision);
            buy_node(decision, group);
            group->order.why = "below its minimum size";
        }
    }
}

static struct group *group_of(const struct decision *decision, const struct option_facts *option)
{
    return map_get(&decision->group_by_name, option->group->spec->object.name);
}

/* Returns whether it bought anything. */
static bool play_round(struct decision *decision)
{
    option_list options = {0};
    struct map estimates = {.key_size = sizeof(struct digest)};
    double started = decision_stopwatch(decision);

    binpack_begin_round(decision);
    vec_each (group, &decision->groups) {
        if (growth_obstacle(decision, *group))
            continue;
        struct option_facts option = binpack_estimate(decision, *group, &estimates);
        if (option.node_count)
            vec_add(decision->arena, &options, option);
    }
    map_free(&estimates);
    split_offer(decision, &options);
    decision->plan->estimate_seconds += decision_stopwatch(decision) - started;
    if (!options.count)
        return false;

    decision->host->views++;
    struct expansion expansion = policies_expand(decision->host, options.items, options.count);
    if (expansion.chosen < 0) {
        const char *who =
            expansion.why ? arena_printf(decision->arena, "%s: %s", expansion.policy, expansion.why) : expansion.policy;
        vec_each (option, &options)
            group_of(decision, option)->declined_by = who;
        return false;
    }
    const struct option_facts *chosen = &options.items[expansion.chosen];
    group_list grown = chosen->share ? split_commit(decision, chosen, expansion.node_limit)
                                     : binpack_commit(decision, group_of(decision, chosen), expansion.node_limit);
    vec_each (group, &grown)
        if (!(*group)->order.policy) {
            (*group)->order.policy = decision_text(decision, expansion.policy);
            (*group)->order.why = decision_text(decision, expansion.why);
        }
    return grown.count > 0;
}

static void buy_for_pods(struct decision *decision)
{
    vec_each (group, &decision->groups)
        probe(decision, *group, note_prospect);
    do {
        while (seat_in_room(decision))
            continue;
    } while (play_round(decision));
}

static bool any_pods_left(const struct decision *decision)
{
    vec_each (run, &decision->runs)
        if (has_pods_left(*run))
            return true;
    return false;
}

void buy_for_runs(struct decision *decision)
{
    if (!decision->plan->halt && any_pods_left(decision))
        buy_for_pods(decision);
    if (any_pods_left(decision))
        report_leftovers(decision);
    decision->host->views++;
}

void list_orders(struct decision *decision)
{
    decision->plan->scale_ups.count = 0;
    vec_each (each, &decision->groups) {
        struct group *group = *each;
        struct plan_scale_up *order = &group->order;

        if (group->facts.size == group->status->target)
            continue;
        order->group = group->status->name;
        order->from = group->status->target;
        order->to = group->facts.size;
        order->max_size = group->status->max_size;
        order->deferred = !decision_reached(decision, group->past->retry_at);
        order->gpu = decision_gpu_kind(decision, group->facts.template);
        vec_sort(&order->pods, compare_leading_strings);
        vec_add(decision->out, &decision->plan->scale_ups, *order);
    }
}

void plan_scale_up(struct decision *decision)
{
    int most = decision->settings->max_nodes_per_scaleup;

    decision->nodes_left_to_buy = decision->history && most > 0 ? most : INT_MAX;
    if (!decision->plan->halt && decision->settings->enforce_node_group_min_size)
        enforce_minimums(decision);
    buy_for_runs(decision);
    keep_headroom(decision);
    list_orders(decision);
}
