#include "core/daemon/shadow.h"

#include "core/base/log.h"
#include "core/base/metrics.h"
#include "core/plan/difference.h"

enum { MOST_LINES = 20 }; /* for one decision */

static struct metric decisions =
    COUNTER_OF("autoscaler_shadow_decisions_total",
               "Decisions that the shadow policies also made, by whether they were the same.", "outcome");
static struct metric differences_found =
    COUNTER_OF("autoscaler_shadow_differences_total",
               "Where the shadow policies would have acted otherwise. One that lasts counts once.", "kind");

static void end_comparison(struct shadow_comparison *comparison)
{
    if (comparison->shadow && comparison->lane->awaiting == comparison)
        comparison->lane->awaiting = NULL;
    job_free(&comparison->job);
    decider_free(&comparison->active);
    comparison->plan = NULL;
    comparison->shadow = NULL;
}

static void compare_when_ready(struct shadow_comparison *comparison)
{
    struct shadow_lane *lane = comparison->lane;
    SCOPED(arena) scratch = {0};
    int lines = 0;

    if (!comparison->plan || lane->awaiting == comparison)
        return;
    const struct plan *active = decider_plan(&comparison->active);
    difference_list differences = plans_compare(&scratch, active, comparison->plan);
    metric_add(&decisions, !differences.count, "same");
    metric_add(&decisions, differences.count > 0, "different");
    vec_each (difference, &differences) {
        if (!repeats_is_new(&lane->differences, arena_printf(&scratch, "%s %s %s", difference->subject,
                                                             difference->base, difference->other)))
            continue;
        metric_add(&differences_found, 1, difference->kind);
        if (lines++ < MOST_LINES)
            log_info("shadow: %s: policies@%s %s; shadow@%s %s", difference->subject, active->policies.version,
                     difference->base, comparison->plan->policies.version, difference->other);
    }
    repeats_end_round(&lane->differences);
    end_comparison(comparison);
}

static void on_decided(void *context, const struct plan *plan, const struct error *err)
{
    struct shadow_comparison *comparison = context;
    struct shadow *shadow = comparison->shadow;

    overrun_backoff_add(&shadow->watcher.backoff, &comparison->job.decider.overruns);
    if (!plan) {
        log_warning("shadow: %s", err->message);
        end_comparison(comparison);
        return;
    }
    history_absorb_policy_states(&shadow->history, &plan->policies);
    comparison->plan = plan;
    compare_when_ready(comparison);
}

void shadow_start(struct shadow *shadow, const struct decision_input *input)
{
    struct decision_input own = *input;
    struct shadow_lane *lane = &shadow->lanes[input->kind];
    SCOPED(arena) scratch = {0};

    if (!shadow->watcher.set || shadow->watcher.on_defaults || !set_inputs_ready(shadow->watcher.inputs))
        return;
    if (lane->awaiting) /* its active decision gave no plan */
        end_comparison(lane->awaiting);
    for (int i = 0; i < MOST_COMPARISONS && !lane->awaiting; i++)
        if (!lane->comparisons[i].shadow)
            lane->awaiting = &lane->comparisons[i];
    metric_add(&decisions, !lane->awaiting, "skipped");
    if (!lane->awaiting)
        return;
    own.policies.set = shadow->watcher.set;
    own.policies.states = history_policy_states(&scratch, &shadow->history);
    own.policies.overruns = overrun_backoff_list(&scratch, &shadow->watcher.backoff);
    lane->awaiting->shadow = shadow;
    lane->awaiting->lane = lane;
    job_start(&lane->awaiting->job, shadow->watcher.connection->loop, &own, on_decided, lane->awaiting);
    /* A second child may start after the size loop has freed these. */
    struct decider *decider = &lane->awaiting->job.decider;
    decider->input.sizes.no_metrics = arena_strdup(&decider->arena, own.sizes.no_metrics);
    decider->input.sizes.no_evictions = arena_strdup(&decider->arena, own.sizes.no_evictions);
}

void shadow_offer(struct shadow *shadow, struct decider *decider)
{
    struct shadow_lane *lane = &shadow->lanes[decider->input.kind];
    struct shadow_comparison *comparison = lane->awaiting;

    if (!comparison)
        return;
    lane->awaiting = NULL;
    comparison->active = *decider;
    *decider = (struct decider){0};
    compare_when_ready(comparison);
}

void shadow_cancel(struct shadow *shadow)
{
    for (size_t kind = 0; kind < COUNT_OF(shadow->lanes); kind++)
        for (int i = 0; i < MOST_COMPARISONS; i++)
            end_comparison(&shadow->lanes[kind].comparisons[i]);
}

void shadow_close(struct shadow *shadow)
{
    shadow_cancel(shadow);
    policy_watcher_close(&shadow->watcher);
    history_free(&shadow->history);
    for (size_t kind = 0; kind < COUNT_OF(shadow->lanes); kind++)
        repeats_free(&shadow->lanes[kind].differences);
}
