#include "core/plan/replica_history.h"

#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "core/base/times.h"
#include "core/plan/replica_restart.h"

enum {
    LONGEST_PERIOD = 1800,
    SAMPLE_SECONDS = 15 * 60,
    MAX_SAMPLES = 120,
    EXPECTATION_SECONDS = 120, /* pods that have not been made by then are held back by something, such as a quota */
    WATCH_LAG_SECONDS = 120,
};

double hpa_down_window(const struct hpa *hpa, const struct settings *settings)
{
    return hpa->down.window < 0 ? settings->hpa_downscale_stabilization : hpa->down.window;
}

const struct hpa_past *replica_history_find(const struct replica_history *history, const struct hpa *hpa)
{
    const struct hpa_past *past = history ? map_get(&history->pasts, hpa->id) : NULL;
    return past && text_equal(past->uid, hpa->object.uid) ? past : NULL;
}

bool hpa_scaled_to_zero(const struct hpa *hpa, const struct hpa_past *past)
{
    return past ? past->scaled_to_zero || (hpa->scaled_to_zero && !past->left_zero) : hpa->scaled_to_zero;
}

static void outdate_text(struct hpa_past *past)
{
    free(past->stored_text);
    past->stored_text = NULL;
}

static void forget_samples(struct hpa_past *past)
{
    vec_each (samples, &past->samples)
        vec_free(samples);
    vec_free(&past->samples);
    if (past->idle_since.count)
        outdate_text(past);
    vec_free(&past->idle_since);
}

static void free_past(struct hpa_past *past)
{
    if (!past)
        return;
    forget_samples(past);
    vec_free(&past->proposals);
    vec_free(&past->changes);
    object_release(past->scale);
    object_release(past->expected.scale);
    free(past->stored_text);
    free(past->id);
    free(past->uid);
    free(past);
}

static struct hpa_past *past_of(struct replica_history *history, const struct hpa *hpa, int32_t replicas, double now)
{
    struct hpa_past *past = (struct hpa_past *)replica_history_find(history, hpa);

    if (past)
        return past;
    past = mem_zeroed(sizeof *past);
    *past = hpa_past_restore(NULL, hpa, replicas, now);
    past->id = mem_strdup(hpa->id);
    past->uid = mem_strdup(hpa->object.uid);
    free_past(map_put(&history->pasts, past->id, past));
    return past;
}

static void forget_before(dated_count_list *list, double instant)
{
    int old = 0;

    while (old < list->count && list->items[old].at < instant)
        old++;
    vec_cut(list, 0, old);
}

/* Only the highest and the lowest in a window matter, so a repeat just moves the time on. */
static void note_proposal(struct hpa_past *past, int32_t proposal, double now)
{
    if (past->proposals.count && vec_last(&past->proposals)->count == proposal)
        past->proposals.count--;
    else
        outdate_text(past);
    vec_push(&past->proposals, (struct dated_count){now, proposal});
}

/* Only a reading above 0 ends a metric's idle time. A missing reading does not, and neither does a restart. */
static void note_idle_time(struct hpa_past *past, int index, bool idle, double now)
{
    while (past->idle_since.count <= index)
        vec_push(&past->idle_since, 0);
    if (idle == (past->idle_since.items[index] != 0))
        return;
    past->idle_since.items[index] = idle ? now : 0;
    outdate_text(past);
}

static void note_samples(struct hpa_past *past, const struct plan_workload *plan_workload, double now)
{
    for (int i = 0; i < plan_workload->metrics.count; i++) {
        const struct plan_metric *metric = &plan_workload->metrics.items[i];
        int old = 0;

        if (i == past->samples.count)
            vec_push(&past->samples, (sample_list){0});
        sample_list *samples = &past->samples.items[i];
        if (!metric->problem) {
            vec_push(samples, (struct metric_sample){now, metric->current, metric->total});
            note_idle_time(past, i, metric->current == 0, now);
        }
        while (old < samples->count &&
               (samples->count - old > MAX_SAMPLES || samples->items[old].at < now - SAMPLE_SECONDS))
            old++;
        vec_cut(samples, 0, old);
    }
}

static void expect(struct hpa_past *past, struct expectation expectation)
{
    object_retain(expectation.scale);
    object_release(past->expected.scale);
    past->expected = expectation;
}

static void set_scaled_to_zero(struct hpa_past *past, bool scaled_to_zero)
{
    past->scaled_to_zero = scaled_to_zero;
    past->left_zero = !scaled_to_zero;
}

static void note_size(struct hpa_past *past, const struct hpa *hpa, int32_t replicas, double now)
{
    const struct scale_attempt *attempt = &past->attempt;

    if (attempt->at != 0 && !past->awaits_reply) {
        if (replicas != attempt->from)
            vec_push(&past->changes, (struct dated_count){attempt->at, attempt->to - attempt->from});
        past->attempt.at = 0;
        outdate_text(past);
    }
    if (replicas != past->replicas)
        outdate_text(past);
    past->replicas = replicas;

    if (replicas != past->stale.count)
        past->stale.at = 0;
    if (replicas && now >= past->stale.at)
        set_scaled_to_zero(past, false);
    past->left_zero &= hpa->scaled_to_zero;
}

/* While an autoscaler may not touch its target, the target's size counts as its proposal. When it may again, a whole
 * stabilization window thus starts from that size. */
static void stand_aside(struct hpa_past *past, const struct plan_workload *plan_workload, double now)
{
    if (past->proposals.count > 1)
        outdate_text(past);
    past->proposals.count = past->proposals.count == 1 && past->proposals.items[0].count == plan_workload->from;
    note_proposal(past, plan_workload->from, now);
    if (!plan_workload->from)
        set_scaled_to_zero(past, plan_workload->conditions[SCALED_TO_ZERO].holds);
}

void replica_history_absorb(struct replica_history *history, const struct observation *observation,
                            const struct plan_workload *plan_workload, const struct settings *settings, double now)
{
    const struct hpa *hpa = observation->hpa;
    bool failing = false;

    if (!plan_workload->has_scale)
        return;
    struct hpa_past *past = past_of(history, hpa, plan_workload->from, now);
    note_size(past, hpa, plan_workload->from, now);
    if (!plan_workload->conditions[ABLE_TO_SCALE].holds)
        stand_aside(past, plan_workload, now);
    bool proposing = plan_workload->proposal >= 0 || !plan_workload->conditions[ABLE_TO_SCALE].holds;
    if (proposing != past->proposing)
        outdate_text(past);
    past->proposing = proposing;
    if (plan_workload->proposal >= 0)
        note_proposal(past, plan_workload->proposal, now);
    forget_before(&past->proposals, now - fmax(hpa->up.window, hpa_down_window(hpa, settings)));
    forget_before(&past->changes, now - LONGEST_PERIOD);

    vec_each (metric, &plan_workload->metrics)
        failing |= metric->reason != NULL;
    if (failing != (past->failing_since != 0)) {
        past->failing_since = failing ? now : 0;
        outdate_text(past);
    }
    if (past->metrics_hash != hpa->metrics_hash || (plan_workload->metrics.count && !plan_workload->wants_samples))
        forget_samples(past);
    past->metrics_hash = hpa->metrics_hash;
    if (plan_workload->wants_samples)
        note_samples(past, plan_workload, now);

    object_release(past->scale);
    past->scale = scale_kind_of(&hpa->target) == KIND_SCALE ? object_retain(observation->scale) : NULL;
    if (past->expected.until <= now || plan_workload->from < past->expected.replicas)
        expect(past, (struct expectation){0});
}

void replica_history_begin_attempt(struct replica_history *history, const struct hpa *hpa, int32_t from, int32_t to,
                                   double now)
{
    struct hpa_past *past = past_of(history, hpa, from, now);

    past->attempt = (struct scale_attempt){now, from, to};
    past->awaits_reply = true;
    outdate_text(past);
}

void replica_history_fail_attempt(struct replica_history *history, const struct hpa *hpa, bool may_have_succeeded)
{
    struct hpa_past *past = (struct hpa_past *)replica_history_find(history, hpa);

    if (!past)
        return;
    /* An attempt to reach 0 has already set ScaledToZero in the status. That stays true only if the write may have
     * succeeded. */
    if (!past->attempt.to && !past->scaled_to_zero)
        set_scaled_to_zero(past, may_have_succeeded);
    if (!may_have_succeeded)
        past->attempt.at = 0;
    past->awaits_reply = false;
    outdate_text(past);
}

void replica_history_note_change(struct replica_history *history, const struct hpa *hpa, const struct workload *before,
                                 int32_t replicas, double now)
{
    struct hpa_past *past = (struct hpa_past *)replica_history_find(history, hpa);

    if (!past)
        return;
    vec_push(&past->changes, (struct dated_count){now, replicas - before->replicas});
    past->replicas = replicas;
    past->attempt.at = 0;
    past->awaits_reply = false;
    set_scaled_to_zero(past, replicas == 0);
    past->stale = (struct dated_count){replicas ? 0 : now + WATCH_LAG_SECONDS, before->replicas};
    outdate_text(past);
    expect(past,
           (struct expectation){replicas > before->replicas ? before : NULL, replicas, now + EXPECTATION_SECONDS});
}

const char *replica_history_text(struct replica_history *history, const struct hpa *hpa,
                                 const struct settings *settings, double now)
{
    struct hpa_past *past = (struct hpa_past *)replica_history_find(history, hpa);
    SCOPED(arena) scratch = {0};

    if (!past)
        return NULL;
    if (past->spec_hash != hpa->spec_hash)
        outdate_text(past);
    past->spec_hash = hpa->spec_hash;
    if (!past->stored_text)
        past->stored_text = mem_strdup(hpa_past_format(&scratch, past, hpa, settings, now));
    return past->stored_text;
}

void replica_history_shift(struct replica_history *history, double seconds)
{
    map_each_value (struct hpa_past, past, &history->pasts) {
        vec_each (proposal, &past->proposals)
            proposal->at += seconds;
        vec_each (change, &past->changes)
            change->at += seconds;
        vec_each (samples, &past->samples)
            vec_each (sample, samples)
                sample->at += seconds;
        vec_each (since, &past->idle_since)
            instant_shift(since, seconds);
        instant_shift(&past->failing_since, seconds);
        instant_shift(&past->attempt.at, seconds);
        instant_shift(&past->stale.at, seconds);
        past->expected.until += seconds;
        outdate_text(past);
    }
}

void replica_history_prune(struct replica_history *history, const struct cluster *cluster)
{
    map_each_backwards (entry, &history->pasts) {
        const struct hpa_past *past = entry->value;
        if (!cluster_get(cluster, past->kind, hpa_key_in(past->id)))
            free_past(map_remove(&history->pasts, past->id));
    }
}

void replica_history_free(struct replica_history *history)
{
    map_each (entry, &history->pasts)
        free_past(entry->value);
    map_free(&history->pasts);
}
