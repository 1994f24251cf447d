#include "core/decide/hpa/behavior.h"

#include <math.h>

#include "core/base/times.h"

/* The highest or the lowest proposal of the last `window` seconds, this one included. */
static int32_t extreme(const struct decision_env *env, const struct scaler *scaler, int32_t proposal, double window,
                       bool highest)
{
    if (!scaler->past)
        return proposal;
    vec_each (entry, &scaler->past->proposals)
        if (entry->at > env->now - window && (entry->count > proposal) == highest)
            proposal = entry->count;
    return proposal;
}

static int32_t stabilize(struct decision_env *env, const struct scaler *scaler, int32_t proposal)
{
    const struct hpa *hpa = scaler->hpa;
    int32_t current = scaler->scale->replicas;
    int32_t stable = extreme(env, scaler, proposal, hpa_down_window(hpa, env->settings), true);

    if (hpa->has_behavior)
        stable = MIN_OF(stable, MAX_OF(current, extreme(env, scaler, proposal, hpa->up.window, false)));
    if (stable == proposal)
        scaler_set_condition(env, scaler, ABLE_TO_SCALE, true, "ReadyForNewScale",
                             "no earlier proposal holds the present one back");
    else if (stable > proposal)
        scaler_set_condition(env, scaler, ABLE_TO_SCALE, true, "ScaleDownStabilized",
                             "a higher proposal in the stabilization window still counts");
    else
        scaler_set_condition(env, scaler, ABLE_TO_SCALE, true, "ScaleUpStabilized",
                             "a lower proposal in the stabilization window still counts");
    if (scaler->past && stable != proposal)
        scaler_note_step(env, scaler, "The earlier proposals that its status stores make it %d.", stable);
    else if (!scaler->past && proposal < current && hpa_down_window(hpa, env->settings) > 0)
        scaler_note_step(env, scaler, "A running autoscaler would first see it stay this low for %s.",
                         duration_format(env->arena, hpa_down_window(hpa, env->settings)));
    return stable;
}

static double replicas_at(const struct scaler *scaler, double instant)
{
    const struct hpa_past *past = scaler->past;
    double replicas = scaler->scale->replicas;

    if (!past)
        return replicas;
    vec_each (change, &past->changes)
        if (change->at > instant)
            replicas -= change->count;
    /* A write whose result is unknown counts if the target is no longer at the size that it started from. */
    if (past->attempt.at != 0 && past->attempt.at > instant && scaler->scale->replicas != past->attempt.from)
        replicas -= past->attempt.to - past->attempt.from;
    return replicas;
}

/* The furthest that the replicas may go now. `sign` is 1 for up and -1 for down. */
static double rate_limit(const struct decision_env *env, const struct scaler *scaler, int sign)
{
    const struct scaling_rules *rules = sign > 0 ? &scaler->hpa->up : &scaler->hpa->down;
    double current = scaler->scale->replicas, step = NAN;

    if (!scaler->hpa->has_behavior)
        return sign > 0 ? fmax(2 * current, 4) : 0;
    if (rules->select == SELECT_DISABLED)
        return current;
    vec_each (limit, &rules->limits) {
        double start = replicas_at(scaler, env->now - limit->period);
        double end = limit->percent ? start * (1 + sign * (limit->value / 100.0)) : start + sign * limit->value;
        double allowed = sign > 0 ? ceil(end) - current : current - trunc(end);

        step = rules->select == SELECT_MAX ? fmax(step, allowed) : fmin(step, allowed);
    }
    /* A percentage of 0 is 0, so a workload at 0 may always gain one replica. */
    return current + sign * fmax(step, current == 0);
}

int32_t apply_behavior(struct decision_env *env, struct scaler *scaler, int32_t proposal)
{
    int32_t wanted = stabilize(env, scaler, proposal);
    double fastest_up = rate_limit(env, scaler, 1), fastest_down = rate_limit(env, scaler, -1);
    /* A policy's bound may lie beyond a rate limit, and beats it as the spec's bounds do. */
    int32_t highest = (int32_t)fmax(fmin(fastest_up, scaler->most), scaler->least);
    int32_t lowest = (int32_t)fmin(fmax(fastest_down, scaler->least), scaler->most);
    int32_t replicas = MAX_OF(lowest, MIN_OF(wanted, highest));

    if (wanted > highest && highest < scaler->most)
        scaler_set_condition(env, scaler, SCALING_LIMITED, true, "ScaleUpLimit",
                             "the rate limit allows at most %d replicas now", replicas);
    else if (wanted > highest)
        scaler_set_condition(env, scaler, SCALING_LIMITED, true, "TooManyReplicas",
                             "more are wanted than the maximum of %d", replicas);
    else if (wanted < lowest && lowest > scaler->least)
        scaler_set_condition(env, scaler, SCALING_LIMITED, true, "ScaleDownLimit",
                             "the rate limit allows no fewer than %d replicas now", replicas);
    else if (wanted < lowest)
        scaler_set_condition(env, scaler, SCALING_LIMITED, true, "TooFewReplicas",
                             "fewer are wanted than the minimum of %d", replicas);
    else
        scaler_set_condition(env, scaler, SCALING_LIMITED, false, "DesiredWithinRange",
                             "the count is within the bounds and the rate limits");
    scaler_note_step(env, scaler, "The bounds are %d to %d, and the rate limits allow %.0f to %.0f, so %d.",
                     scaler->least, scaler->most, fmax(fastest_down, 0), fastest_up, replicas);
    return replicas;
}
