/* Decides each autoscaler's replicas, in the order of "One sync" in docs/replicas.md: check that it may act, ask for
 * the operator's limit, measure its metrics, ask the policies for a proposal, and apply its behavior. */
#include "core/decide/hpa/replicas.h"

#include <inttypes.h>
#include <math.h>

#include "core/base/text.h"
#include "core/cluster/files/snapshot_file.h"
#include "core/cluster/pause.h"
#include "core/decide/hpa/ahead.h"
#include "core/decide/hpa/behavior.h"
#include "core/decide/hpa/measure.h"
#include "core/decide/hpa/replica_pods.h"
#include "core/fit/work_limit.h"
#include "core/plan/replica_restart.h"

#define BELOW_MINIMUM "Current number of replicas below Spec.MinReplicas"
#define NEED_TO_MEASURE "the need for a pod to measure"

/* Worded as in Kubernetes' HPA controller, since people search their events for these phrases. */
static const char *label_metric(struct arena *arena, const struct hpa_metric *spec)
{
    const char *share = spec->target_type == TARGET_UTILIZATION ? " utilization (percentage of request)" : "";

    switch (spec->source) {
    case SOURCE_RESOURCE:
        return arena_printf(arena, "%s resource%s", spec->name, share);
    case SOURCE_CONTAINER_RESOURCE:
        return arena_printf(arena, "%s container resource%s", spec->name, share);
    case SOURCE_OBJECT:
        return arena_printf(arena, "%s metric %s", spec->described.kind, spec->name);
    default:
        return arena_printf(arena, "%s metric %s", metric_source_fields[spec->source], spec->name);
    }
}

static void note_measurement(struct decision_env *env, const struct scaler *scaler, const char *label,
                             const struct metric_facts *metric)
{
    struct arena *arena = env->arena;
    const struct hpa_metric *spec = metric->spec;
    const char *total = metric_format_amount(arena, spec, metric->total);
    const char *left_out = metric->unready.count || metric->missing.count
                               ? arena_printf(arena, " Left out: %d unready, %d without a reading.",
                                              metric->unready.count, metric->missing.count)
                               : "";

    if (spec->target_type == TARGET_UTILIZATION)
        scaler_note_step(env, scaler,
                         "%s: %s used of %s requested by %d pod%s is %" PRId64 "%%; the target is %" PRId64
                         "%%, so the ratio is %.4g.%s",
                         label, total, metric_format_amount(arena, spec, metric->requests), metric->pod_count,
                         text_plural(metric->pod_count), metric->current, spec->target, metric->ratio, left_out);
    else if (spec->target_type == TARGET_AVERAGE_VALUE)
        scaler_note_step(env, scaler, "%s: %s over %d pod%s is %s each; the target is %s, so the ratio is %.4g.%s",
                         label, total, metric->pod_count, text_plural(metric->pod_count),
                         metric_format_amount(arena, spec, metric->current),
                         metric_format_amount(arena, spec, spec->target), metric->ratio, left_out);
    else
        scaler_note_step(env, scaler, "%s: the value is %s; the target is %s, so the ratio is %.4g.", label, total,
                         metric_format_amount(arena, spec, spec->target), metric->ratio);
}

static void note_answer(struct decision_env *env, const struct scaler *scaler, const char *verb, int32_t count,
                        const struct replica_answer *answer)
{
    if (count >= 0)
        scaler_note_step(env, scaler, "%s %s %d%s%s.", answer->policy, verb, count, answer->why ? ": " : "",
                         answer->why ? answer->why : "");
}

static void describe_workload(const struct decision_env *env, struct scaler *scaler)
{
    const struct hpa *hpa = scaler->hpa;
    struct workload_facts *facts = &scaler->facts;
    double tolerance = env->settings->hpa_tolerance;

    *facts = (struct workload_facts){.hpa = hpa,
                                     .scale = scaler->scale,
                                     .tolerance_up = hpa->up.tolerance < 0 ? tolerance : hpa->up.tolerance,
                                     .tolerance_down = hpa->down.tolerance < 0 ? tolerance : hpa->down.tolerance,
                                     .proposal = -1};
    vec_sort(&scaler->pods, compare_object_keys);
    vec_each (pod, &scaler->pods)
        facts->ready_pods +=
            (*pod)->never_applied || ((*pod)->phase == POD_RUNNING && (*pod)->readiness == READINESS_TRUE);
}

static void measure_all(struct decision_env *env, struct scaler *scaler)
{
    const struct hpa *hpa = scaler->hpa;
    /* What is remembered of each metric goes by its position, so it is void once the list of metrics is edited. */
    const struct hpa_past *past = scaler->past && scaler->past->metrics_hash == hpa->metrics_hash ? scaler->past : NULL;
    struct workload_facts *facts = &scaler->facts;

    facts->metrics.items = arena_array(env->arena, struct metric_facts, hpa->metrics.count);
    facts->metrics.count = hpa->metrics.count;
    for (int i = 0; i < hpa->metrics.count; i++) {
        struct metric_facts *metric = &facts->metrics.items[i];

        *metric = (struct metric_facts){.spec = &hpa->metrics.items[i], .proposal = -1};
        if (past && i < past->samples.count)
            metric->history = past->samples.items[i];
        if (!scaler->scale->replicas && metric_is_per_pod(metric->spec))
            metric->problem = "the workload is at 0 replicas";
        else
            measure_metric(env, scaler,
                           scaler->observation ? scaler->observation->readings[i]
                                               : snapshot_file_readings(env->arena, env->cluster, hpa, metric->spec),
                           metric);
        if (!metric->current && past && i < past->idle_since.count && past->idle_since.items[i] != 0)
            metric->idle_seconds = fmax(env->now - past->idle_since.items[i], 0);
    }
}

/* Where the proposal and the bounds came from, for conditions and events. */
struct metrics_outcome {
    const char *source;               /* of the proposal: a metric's label or a policy's name; NULL for none */
    const char *bounded_by;           /* the last policy to narrow the bounds, or NULL */
    const struct plan_metric *failed; /* the first metric that failed, or NULL */
};

static void ask_replicas_hooks(struct decision_env *env, struct scaler *scaler, struct panel *panel,
                               struct metrics_outcome *outcome)
{
    struct plan_workload *plan_workload = scaler->plan_workload;

    plan_workload->metrics.items = arena_array(env->out, struct plan_metric, scaler->facts.metrics.count);
    vec_each (metric, &scaler->facts.metrics) {
        struct plan_metric *entry = &plan_workload->metrics.items[plan_workload->metrics.count++];

        *entry = (struct plan_metric){label_metric(env->out, metric->spec),
                                      arena_strdup(env->out, metric->problem),
                                      .total = metric->total,
                                      .average = metric->average,
                                      .current = metric->current,
                                      .proposal = -1};
        if (metric->problem) {
            scaler_note_step(env, scaler, "%s: not measured: %s.", entry->label, entry->problem);
            if (!scaler->scale->replicas && metric_is_per_pod(metric->spec))
                continue;
            entry->reason = arena_printf(env->out, "FailedGet%sMetric", metric_source_names[metric->spec->source]);
            outcome->failed = outcome->failed ? outcome->failed : entry;
            continue;
        }
        if (!scaler->input->history)
            note_measurement(env, scaler, entry->label, metric);
        struct replica_answer answer = panel_ask_replicas(panel, metric);
        note_answer(env, scaler, "asks for", answer.replicas, &answer);
        /* If no policy answers for a metric, it asks for the present count, so that the workload does not shrink. */
        entry->proposal = metric->proposal = answer.policy ? answer.replicas : scaler->scale->replicas;
        if (metric->proposal > scaler->facts.proposal) {
            scaler->facts.proposal = metric->proposal;
            outcome->source = entry->label;
        }
    }
    /* If all metrics are measured on pods, one pod must stay to be measured. Only a policy can take that pod away. */
    if (!hpa_can_wake(scaler->hpa) &&
        (!plan_workload->from || (!scaler->hpa->min_replicas && !scaler->facts.proposal))) {
        scaler->facts.proposal = 1;
        outcome->source = NEED_TO_MEASURE;
    }
    if (plan_workload->metrics.count > 1 && outcome->source)
        scaler_note_step(env, scaler, "The largest is %d, from %s.", scaler->facts.proposal, outcome->source);
}

static void apply_ceiling(struct scaler *scaler)
{
    scaler->least = MIN_OF(scaler->least, scaler->ceiling.replicas);
    scaler->most = MIN_OF(scaler->most, scaler->ceiling.replicas);
}

/* Asks each policy's `scale` hook in turn. A count replaces the proposal, and bounds narrow those so far. */
static void ask_scale_hooks(struct decision_env *env, struct scaler *scaler, struct panel *panel,
                            struct metrics_outcome *outcome)
{
    const struct hpa *hpa = scaler->hpa;
    bool ignores_metrics = false;

    vec_each (policy, &panel->policies) {
        struct replica_answer answer = panel_ask_scale(panel, *policy);

        note_answer(env, scaler, "makes it", answer.replicas, &answer);
        note_answer(env, scaler, "wants at least", answer.least, &answer);
        note_answer(env, scaler, "wants at most", answer.most, &answer);
        if (answer.ignores_metrics || (answer.replicas >= 0 && answer.replicas != scaler->facts.proposal)) {
            ignores_metrics = answer.ignores_metrics;
            scaler->facts.proposal = answer.replicas;
            outcome->source = answer.policy;
        }
        if (answer.least >= 0 || answer.most >= 0)
            outcome->bounded_by = answer.policy;
        scaler->least = MAX_OF(scaler->least, MIN_OF(answer.least, hpa->max_replicas));
        if (answer.most >= 0)
            scaler->most = MIN_OF(scaler->most, answer.most);
    }
    scaler->most =
        MAX_OF(scaler->most, panel->failure ? MAX_OF(scaler->least, scaler->scale->replicas) : scaler->least);
    apply_ceiling(scaler);
    if (!ignores_metrics)
        return;
    outcome->failed = NULL;
    vec_each (metric, &scaler->plan_workload->metrics)
        metric->reason = NULL;
}

static void consider_fallback(struct decision_env *env, struct scaler *scaler, struct metrics_outcome *outcome)
{
    const struct hpa *hpa = scaler->hpa;
    double since = scaler->past && scaler->past->failing_since != 0 ? scaler->past->failing_since : env->now;

    if (!hpa->fallback_replicas)
        return;
    if (!outcome->failed || (scaler->past && env->now < since + hpa->fallback_after)) {
        scaler_set_condition(env, scaler, FALLING_BACK, false, "NotNeeded", "no metric has been missing for %ds",
                             hpa->fallback_after);
        return;
    }
    scaler_set_condition(env, scaler, FALLING_BACK, true, "MetricMissing",
                         "%s is missing, so the target gets at least %d replicas", outcome->failed->label,
                         hpa->fallback_replicas);
    scaler_note_step(env, scaler, "The fallback asks for at least %d.", hpa->fallback_replicas);
    if (hpa->fallback_replicas > scaler->facts.proposal) {
        scaler->facts.proposal = hpa->fallback_replicas;
        outcome->source = "spec.fallback";
    }
}

static void report_activity(struct decision_env *env, const struct scaler *scaler, const struct panel *panel,
                            const struct metrics_outcome *outcome, bool stalled)
{
    const struct plan_metric *failed = outcome->failed;

    if (failed && (stalled || scaler->plan_workload->conditions[FALLING_BACK].holds))
        scaler_set_condition(env, scaler, SCALING_ACTIVE, false, failed->reason, "cannot measure %s: %s", failed->label,
                             failed->problem);
    else if (panel->failure)
        scaler_set_condition(env, scaler, SCALING_ACTIVE, false, "PolicyError", "%s", panel->failure);
    else if (failed)
        scaler_set_condition(env, scaler, SCALING_ACTIVE, true, "ValidMetricFound",
                             "the count comes from %s, but will not fall while %s fails: %s", outcome->source,
                             failed->label, failed->problem);
    else
        scaler_set_condition(env, scaler, SCALING_ACTIVE, true, "ValidMetricFound", "the count comes from %s",
                             outcome->source);
}

static const char *describe_cause(struct decision_env *env, const struct scaler *scaler,
                                  const struct metrics_outcome *outcome)
{
    const struct plan_workload *plan_workload = scaler->plan_workload;

    if (plan_workload->from < scaler->hpa->min_replicas)
        return BELOW_MINIMUM;
    if (plan_workload->from < scaler->least || plan_workload->from > scaler->most)
        return arena_printf(env->out, "the bounds of %s", outcome->bounded_by);
    if (plan_workload->conditions[FALLING_BACK].holds)
        return "a metric is missing";
    if (text_ends_with(outcome->source, ".lua"))
        return arena_printf(env->out, "%s asked for it", outcome->source);
    if (plan_workload->to < plan_workload->from)
        return "All metrics below target";
    if (text_equal(outcome->source, NEED_TO_MEASURE))
        return NEED_TO_MEASURE;
    return arena_printf(env->out, "%s above target", outcome->source);
}

static void follow_metrics(struct decision_env *env, struct scaler *scaler)
{
    struct plan_workload *plan_workload = scaler->plan_workload;
    struct metrics_outcome outcome = {0};

    measure_all(env, scaler);
    struct panel panel = panel_gather(env->host, &scaler->facts);
    if (!panel.failure)
        panel.failure = scaler->input->hold;
    plan_workload->wants_samples = panel.beyond_default;
    ask_replicas_hooks(env, scaler, &panel, &outcome);
    ask_scale_hooks(env, scaler, &panel, &outcome);
    consider_fallback(env, scaler, &outcome);

    int32_t proposal = scaler->facts.proposal;
    bool stalled = proposal < 0 || ((outcome.failed || panel.failure) && proposal < plan_workload->from);
    report_activity(env, scaler, &panel, &outcome, stalled);
    if (panel.failure)
        scaler_note_step(env, scaler, "A policy failed: %s.", panel.failure);
    if (stalled) {
        plan_workload->to = MAX_OF(scaler->least, MIN_OF(plan_workload->from, scaler->most));
        scaler_note_step(env, scaler, "A metric or a policy has failed, so the count may not fall. It is %d.",
                         plan_workload->to);
    } else {
        plan_workload->proposal = proposal;
        plan_workload->to = apply_behavior(env, scaler, proposal);
    }
    if (plan_workload->to != plan_workload->from)
        plan_workload->cause = describe_cause(env, scaler, &outcome);
}

static const char *describe_absence(struct decision_env *env, const struct scaler *scaler)
{
    const struct hpa *hpa = scaler->hpa;
    const struct reference *target = &hpa->target;

    if (scaler->scale)
        return scaler->scale->object.problem;
    if (scaler->observation)
        return scaler->observation->problem;
    const struct readings *recorded = snapshot_file_readings(env->arena, env->cluster, hpa, NULL);
    if (recorded && recorded->problem)
        return recorded->problem;
    return arena_printf(env->arena, "spec.scaleTargetRef: the input has no %s%s %s/%s of apiVersion %s",
                        scale_kind_of(target) == KIND_SCALE ? "Scale for " : "", target->kind, hpa->object.namespace,
                        target->name, target->api_version);
}

/* Reports what keeps an autoscaler from touching its target, and returns whether anything does. */
static bool is_barred(struct decision_env *env, const struct scaler *scaler)
{
    const struct hpa *hpa = scaler->hpa;
    const char *hpas_unknown = hpa->kind == KIND_POD_AUTOSCALER ? env->cluster->unavailable[KIND_HPA] : NULL;

    if (hpa->object.problem)
        scaler_set_condition(env, scaler, ABLE_TO_SCALE, false, "InvalidSpec", "%s", hpa->object.problem);
    else if (scaler->holder)
        scaler_set_condition(env, scaler, ABLE_TO_SCALE, false, "TargetHasHPA",
                             "HorizontalPodAutoscaler %s has the same target; delete it to hand the target over",
                             scaler->holder->object.name);
    else if (hpas_unknown)
        scaler_set_condition(env, scaler, ABLE_TO_SCALE, false, "FailedListHPAs",
                             "cannot tell whether a HorizontalPodAutoscaler has the same target: %s", hpas_unknown);
    else if (!scaler->plan_workload->has_scale)
        scaler_set_condition(env, scaler, ABLE_TO_SCALE, false, "FailedGetScale", "cannot get the target's scale: %s",
                             describe_absence(env, scaler));
    else
        scaler_set_condition(env, scaler, ABLE_TO_SCALE, true, "SucceededGetScale", "the target's scale was read");
    return !scaler->plan_workload->conditions[ABLE_TO_SCALE].holds;
}

/* A decision without a history, as in `plan`, has a past only for the autoscalers whose status stores one. */
static void restore_past(struct decision_env *env, struct scaler *scaler)
{
    if (scaler->past || (!scaler->input->history && !scaler->hpa->stored_history))
        return;
    struct hpa_past past = hpa_past_restore(env->arena, scaler->hpa, scaler->scale->replicas, env->now);
    scaler->past = arena_copy(env->arena, &past, sizeof past);
}

/* Whether a target at 0 was put there by an autoscaler. A PodAutoscaler copies the answer of an HPA that has its
 * target, so that it can wake a target that is handed over at 0. */
static bool may_wake(const struct scaler *scaler)
{
    const struct hpa *hpa = scaler->holder ? scaler->holder : scaler->hpa;
    return hpa_scaled_to_zero(hpa, replica_history_find(scaler->input->history, hpa));
}

/* Asks the `max_replicas` hooks. If one fails, the present count is the ceiling. So it is while the operator's policies
 * have not loaded, if their text names that hook. Otherwise a policy that did not load stops only the workloads whose
 * status shows them at a ceiling, so that a fault in a policy about nodes does not keep every workload from growing. */
static void find_ceiling(struct decision_env *env, struct scaler *scaler)
{
    struct replica_ceiling *ceiling = &scaler->ceiling;

    *ceiling = policies_max_replicas(env->host, &scaler->facts);
    if (!ceiling->failure && text_is_any(scaler->hpa->conditions[SCALING_LIMITED].reason, "PolicyLimit", "PolicyError"))
        ceiling->failure = ceiling->unloaded ? ceiling->unloaded : scaler->input->hold;
    if (!ceiling->failure && scaler->input->limit_not_loaded)
        ceiling->failure = scaler->input->hold;
    if (ceiling->policy)
        note_answer(env, scaler, "allows at most", ceiling->replicas,
                    &(struct replica_answer){.policy = ceiling->policy, .why = ceiling->why});
    if (ceiling->failure) {
        ceiling->replicas = MIN_OF(ceiling->replicas, scaler->scale->replicas);
        scaler_note_step(env, scaler, "A limit is unknown, so the count may not rise: %s.", ceiling->failure);
    }
    scaler->plan_workload->has_ceiling = ceiling->asked;
    apply_ceiling(scaler);
}

static void report_ceiling(struct decision_env *env, const struct scaler *scaler)
{
    const struct replica_ceiling *ceiling = &scaler->ceiling;

    if (scaler->plan_workload->to < ceiling->replicas || ceiling->replicas >= scaler->hpa->max_replicas)
        return;
    if (ceiling->failure)
        scaler_set_condition(env, scaler, SCALING_LIMITED, true, "PolicyError", "the count may not rise: %s",
                             ceiling->failure);
    else
        scaler_set_condition(env, scaler, SCALING_LIMITED, true, "PolicyLimit", "%s allows at most %d replicas%s%s",
                             ceiling->policy, ceiling->replicas, ceiling->why ? ": " : "",
                             ceiling->why ? ceiling->why : "");
}

static void return_to_bounds(struct decision_env *env, const struct scaler *scaler)
{
    struct plan_workload *workload = scaler->plan_workload;

    workload->to = MAX_OF(scaler->least, MIN_OF(workload->from, scaler->most));
    if (workload->to > workload->from)
        workload->cause = BELOW_MINIMUM;
    else if (workload->to == scaler->hpa->max_replicas)
        workload->cause = "Current number of replicas above Spec.MaxReplicas";
    else
        workload->cause = arena_printf(env->out, "the limit of %s", scaler->ceiling.policy);
    scaler_note_step(env, scaler, "%d is outside the bounds, %d to %d, so no metric is read.", workload->from,
                     scaler->least, scaler->most);
}

static void decide_scaler(struct decision_env *env, struct scaler *scaler)
{
    const struct hpa *hpa = scaler->hpa;
    const struct workload *scale = scaler->scale;
    struct plan_workload *plan_workload = scaler->plan_workload;

    *plan_workload =
        (struct plan_workload){.autoscaler = arena_strdup(env->out, hpa->object.key),
                               .kind = hpa->kind,
                               .target = arena_printf(env->out, "%s/%s", hpa->target.kind, hpa->target.name),
                               .has_scale = scale && !scale->object.problem,
                               .proposal = -1};
    if (scale && plan_workload->has_scale)
        plan_workload->from = plan_workload->to = scale->replicas;
    if (is_barred(env, scaler) || !scale)
        return;
    restore_past(env, scaler);
    if (!plan_workload->from && !may_wake(scaler)) {
        scaler_set_condition(env, scaler, SCALING_ACTIVE, false, "ScalingDisabled",
                             "the autoscaler did not put the target at 0, so it is paused; scale it to 1 to resume");
        return;
    }
    describe_workload(env, scaler);
    find_ceiling(env, scaler);
    if (plan_workload->from > scaler->most || (plan_workload->from && plan_workload->from < scaler->least)) {
        return_to_bounds(env, scaler);
    } else if (!scale_selects_pods(scale)) {
        scaler_set_condition(env, scaler, SCALING_ACTIVE, false, "InvalidSelector",
                             "the target's scale has no selector, or one that does not parse");
    } else if (work_limit_reached(scaler->work)) {
        scaler_set_condition(env, scaler, SCALING_ACTIVE, false, "SelectorsTooCostly",
                             "the selectors of its namespace's autoscalers passed the limit on work in one decision");
    } else if (scaler->rival) {
        scaler_set_condition(env, scaler, SCALING_ACTIVE, false, "AmbiguousSelector",
                             "its pods are also selected by %s", scaler->rival->id);
    } else {
        follow_metrics(env, scaler);
    }
    report_ceiling(env, scaler);
}

/* The metrics are still followed during a pause, so that the status and the stabilization window stay current. */
static void obey_pause(struct decision_env *env, const struct scaler *scaler)
{
    struct plan_workload *workload = scaler->plan_workload;
    const char *pause = pause_find(env->cluster, env->settings->namespace, PAUSE_REPLICAS, NULL, env->now);

    if (!pause || !workload->conditions[ABLE_TO_SCALE].holds)
        return;
    workload->to = workload->from;
    workload->cause = NULL;
    scaler_set_condition(env, scaler, ABLE_TO_SCALE, false, "Paused", "%s", pause);
    scaler_note_step(env, scaler, "The count stays at %d, because %s.", workload->from, pause);
}

static struct scaler *add_scaler(struct decision_env *env, const struct replicas_input *input, scaler_list *scalers,
                                 const struct hpa *hpa, const struct observation *observation)
{
    struct scaler *scaler = arena_new(env->arena, struct scaler);

    *scaler = (struct scaler){.input = input,
                              .hpa = hpa,
                              .observation = observation,
                              .scale = observation ? observation->scale : scale_find(env->cluster, hpa),
                              .past = replica_history_find(input->history, hpa),
                              .least = hpa->min_replicas,
                              .most = hpa->max_replicas};
    if (!observation && !scaler->scale && scaler->past)
        scaler->scale = scaler->past->scale;
    vec_add(env->arena, scalers, scaler);
    return scaler;
}

static void settle_claims(struct decision_env *env, const scaler_list *scalers)
{
    SCOPED(map) first_by_target = {0};

    for (enum kind kind = KIND_HPA; kind <= KIND_POD_AUTOSCALER; kind++)
        vec_each_value (struct scaler, scaler, scalers) {
            const struct hpa *hpa = scaler->hpa;

            if (hpa->kind != kind || (kind == KIND_POD_AUTOSCALER && hpa->object.problem))
                continue;
            const char *target = arena_printf(env->arena, "%s/%s/%s/%s", hpa->object.namespace, hpa->target.group,
                                              hpa->target.kind, hpa->target.name);
            struct scaler *first = map_get(&first_by_target, target);
            if (!first) {
                map_put(&first_by_target, target, scaler);
            } else if (kind == KIND_POD_AUTOSCALER && first->hpa->kind == KIND_HPA) {
                scaler->holder = first->hpa;
            } else if (kind == KIND_POD_AUTOSCALER) {
                /* Rivals are usually found by their pods, but a target at 0 replicas has none. */
                scaler->rival = first->hpa;
                first->rival = hpa;
            }
            scaler->claims_pods = scaler->scale && !scaler->holder && scaler->scale->replicas >= hpa->min_replicas &&
                                  scaler->scale->replicas <= hpa->max_replicas;
        }
}

/* Lists the autoscalers to decide, and returns how many they are. All other autoscalers follow in the list, as they may
 * claim the same targets or pods. */
static int list_scalers(struct decision_env *env, const struct replicas_input *input, scaler_list *scalers)
{
    const observation_list *observations = input->observations;
    hpa_list all = hpa_list_all(env->arena, env->cluster);
    SCOPED(map) observed = {0};

    for (int i = 0; observations && i < observations->count; i++) {
        const struct hpa *hpa = observations->items[i]->hpa;
        map_put(&observed, hpa->id, add_scaler(env, input, scalers, hpa, observations->items[i]));
    }
    vec_each (hpa, &all)
        if (!map_get(&observed, (*hpa)->id))
            add_scaler(env, input, scalers, *hpa, NULL);
    return observations ? observations->count : scalers->count;
}

void await_replicas(struct decision_env *env, const struct replicas_input *input, const struct map *assigned_groups,
                    struct new_replicas *ahead)
{
    hpa_list all = hpa_list_all(env->arena, env->cluster);
    scaler_list scalers = {0};

    vec_each (hpa, &all) {
        const struct hpa_past *past = replica_history_find(input->history, *hpa);
        if (past && past->expected.scale && !env_reached(env, past->expected.until))
            add_scaler(env, input, &scalers, *hpa, NULL)->scale = past->expected.scale;
    }
    find_scaler_pods(env, &scalers);
    vec_each_value (const struct scaler, scaler, &scalers) {
        const struct workload *latest = scale_find(env->cluster, scaler->hpa);
        /* The model may not show our change yet. If it shows some other size, someone has scaled the target since. */
        bool overruled = latest && latest->replicas != scaler->scale->replicas;

        imagine_new_replicas(env, scaler,
                             MIN_OF(scaler->past->expected.replicas, overruled ? latest->replicas : INT32_MAX),
                             assigned_groups, ahead);
    }
}

void decide_replicas(struct decision_env *env, const struct replicas_input *input, struct new_replicas *ahead)
{
    plan_workload_list *workloads = &env->plan->workloads;
    scaler_list scalers = {0};

    workloads->count = list_scalers(env, input, &scalers);
    workloads->items = arena_array(env->out, struct plan_workload, workloads->count);
    settle_claims(env, &scalers);
    find_scaler_pods(env, &scalers);
    for (int i = 0; i < workloads->count; i++) {
        struct scaler *scaler = scalers.items[i];

        scaler->plan_workload = &workloads->items[i];
        decide_scaler(env, scaler);
        obey_pause(env, scaler);
        if (scaler->plan_workload->has_scale)
            plan_workload_set_scaled_to_zero(scaler->plan_workload, scaler->hpa,
                                             !scaler->plan_workload->to &&
                                                 (scaler->plan_workload->from || may_wake(scaler)));
        if (ahead && scaler->plan_workload->to > scaler->plan_workload->from)
            imagine_new_replicas(env, scaler, scaler->plan_workload->to, NULL, ahead);
    }
}
