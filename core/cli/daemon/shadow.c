#include "core/cli/daemon/shadow.h"

#include "core/base/log.h"
#include "core/base/metrics.h"
#include "core/decide/difference.h"

enum { MOST_LINES = 20 }; /* for one decision */

static struct metric decisions = {.name = "autoscaler_shadow_decisions_total",
                                  .type = METRIC_COUNTER,
                                  .labels = {"outcome"},
                                  .help =
                                      "Decisions that the shadow policies also made, by whether they were the same."};
static struct metric differences_found = {
    .name = "autoscaler_shadow_differences_total",
    .type = METRIC_COUNTER,
    .labels = {"kind"},
    .help = "Where the shadow policies would have acted otherwise. One that lasts counts once."};

static void compare_when_ready(struct shadow *shadow)
{
    struct arena scratch = {0};
    int lines = 0;

    if (!shadow->plan || shadow->awaits_active)
        return;
    const struct plan *active = decider_plan(&shadow->active);
    difference_list differences = plans_compare(&scratch, active, shadow->plan);
    metric_add(&decisions, !differences.count, "same");
    metric_add(&decisions, differences.count > 0, "different");
    vec_each (difference, &differences) {
        if (!repeats_is_new(&shadow->differences, arena_printf(&scratch, "%s %s %s", difference->subject,
                                                               difference->base, difference->other)))
            continue;
        metric_add(&differences_found, 1, difference->kind);
        if (lines++ < MOST_LINES)
            log_info("shadow: %s: policies@%s %s; shadow@%s %s", difference->subject, active->policies.version,
                     difference->base, shadow->plan->policies.version, difference->other);
    }
    repeats_end_round(&shadow->differences);
    arena_free(&scratch);
    shadow_cancel(shadow);
}

static void on_decided(void *context, const struct plan *plan, const struct error *err)
{
    struct shadow *shadow = context;

    quarantine_add(&shadow->feed.quarantine, &shadow->job.decider.overruns);
    if (!plan) {
        log_warning("shadow: %s", err->message);
        shadow_cancel(shadow);
        return;
    }
    vec_each (state, &plan->policies.states)
        history_set_policy_state(&shadow->history, state->policy, state->json);
    shadow->plan = plan;
    compare_when_ready(shadow);
}

void shadow_start(struct shadow *shadow, const struct decision_input *input)
{
    struct decision_input own = *input;
    struct arena scratch = {0};

    if (!shadow->feed.set || shadow->feed.on_defaults || shadow->job.running)
        return;
    own.policies.set = shadow->feed.set;
    own.policies.states = history_policy_states(&scratch, &shadow->history);
    own.policies.overruns = quarantine_list(&scratch, &shadow->feed.quarantine);
    shadow_cancel(shadow);
    shadow->awaits_active = true;
    job_start(&shadow->job, shadow->feed.connection->loop, &own, on_decided, shadow);
    arena_free(&scratch);
}

void shadow_offer(struct shadow *shadow, struct decider *decider)
{
    if (!shadow->awaits_active)
        return;
    shadow->awaits_active = false;
    shadow->active = *decider;
    *decider = (struct decider){0};
    compare_when_ready(shadow);
}

void shadow_cancel(struct shadow *shadow)
{
    job_free(&shadow->job);
    decider_free(&shadow->active);
    shadow->plan = NULL;
    shadow->awaits_active = false;
}

void shadow_close(struct shadow *shadow)
{
    shadow_cancel(shadow);
    policy_feed_close(&shadow->feed);
    history_free(&shadow->history);
    repeats_free(&shadow->differences);
}
