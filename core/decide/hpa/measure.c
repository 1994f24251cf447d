#include "core/decide/hpa/measure.h"

#include "core/base/text.h"
#include "core/cluster/vpa/boost.h"

static int64_t add_saturating(int64_t left, int64_t right)
{
    int64_t sum;
    return __builtin_add_overflow(left, right, &sum) ? INT64_MAX : sum;
}

/* The pod's use of the metric's resource; -1 if a container that counts has no reading. */
static int64_t sum_usage(const struct pod_usage *pod, const struct hpa_metric *spec)
{
    int64_t total = -1;

    vec_each (container, &pod->containers) {
        if (spec->container && !text_equal(container->name, spec->container))
            continue;
        const struct amount *amount = amounts_find(&container->usage, spec->name);
        if (!amount)
            return -1;
        total = add_saturating(MAX_OF(total, 0), amount->value);
    }
    return total;
}

static int64_t sum_requests(struct arena *arena, const struct pod *pod, struct metric_facts *metric)
{
    const struct hpa_metric *spec = metric->spec;
    bool pod_level = !spec->container && pod->shape->pod_level_requests.count;
    const struct amount *stated = amounts_find(&pod->shape->pod_level_requests, spec->name);
    const struct shape *shape = boost_unboosted_shape(arena, pod);
    int64_t total = 0;

    if (pod_level && stated)
        return stated->value;
    vec_each (container, &shape->containers) {
        if (spec->container && container->name != spec->container)
            continue;
        const struct amount *request = amounts_find(&container->requests, spec->name);
        if (request)
            total = add_saturating(total, request->value);
        else if (!pod_level && !metric->problem)
            metric->problem = arena_printf(arena, "missing request for %s in container %s of Pod %s", spec->name,
                                           container->name, pod->object.name);
    }
    return total;
}

/* A pod burns CPU as it starts, which says nothing about its load. */
static bool is_warming_up(const struct decision_env *env, const struct pod *pod, const struct pod_usage *usage)
{
    const struct settings *settings = env->settings;

    /* A pod from a manifest has no start time, and counts as warmed up. */
    if (pod->never_applied)
        return false;
    if (pod->readiness == READINESS_ABSENT || pod->started == 0)
        return true;
    if (env->now < pod->started + settings->hpa_cpu_initialization_period)
        return pod->readiness == READINESS_FALSE || usage->at < pod->readiness_changed + usage->window;
    return pod->readiness == READINESS_FALSE &&
           pod->readiness_changed < pod->started + settings->hpa_initial_readiness_delay;
}

static bool is_boosted(const struct decision_env *env, const struct pod *pod, const struct hpa_metric *spec)
{
    return vec_any(container, &pod->shape->containers,
                   (!spec->container || container->name == spec->container) &&
                       boost_is_running(pod, container, env->now));
}

static void count_pod(struct decision_env *env, const struct pod *pod, const struct readings *readings,
                      struct metric_facts *metric)
{
    const struct hpa_metric *spec = metric->spec;
    int64_t request = spec->target_type == TARGET_UTILIZATION ? sum_requests(env->arena, pod, metric) : 0;
    const struct pod_usage *usage = spec->source == SOURCE_PODS ? NULL : map_get(&readings->pods, pod->object.key);
    const struct reading *custom =
        spec->source == SOURCE_PODS
            ? readings_of_object(readings, spec->name, "Pod", pod->object.namespace, pod->object.name)
            : NULL;
    const char *problem = usage ? usage->problem : custom ? custom->problem : NULL;

    if (pod->deleted != 0 || pod->phase == POD_FAILED)
        return;
    if (problem || pod->object.problem) {
        metric->problem = arena_printf(env->arena, "%sPod %s: %s", problem ? "the reading of " : "", pod->object.name,
                                       problem ? problem : pod->object.problem);
        return;
    }
    int64_t value = usage ? sum_usage(usage, spec) : custom ? custom->value : -1;
    /* A manifest's pods are pending, but one that has a reading is plainly meant to be running. */
    bool pending = pod->phase == POD_PENDING && !(pod->never_applied && value >= 0);
    if (pending || (value >= 0 && usage && text_equal(spec->name, "cpu") &&
                    (is_warming_up(env, pod, usage) || is_boosted(env, pod, spec)))) {
        vec_add(env->arena, &metric->unready, request);
    } else if (value < 0) {
        vec_add(env->arena, &metric->missing, request);
    } else {
        metric->pod_count++;
        metric->total = add_saturating(metric->total, value);
        metric->requests = add_saturating(metric->requests, request);
    }
}

static void measure_pods(struct decision_env *env, const struct scaler *scaler, const struct readings *readings,
                         struct metric_facts *metric)
{
    const struct hpa_metric *spec = metric->spec;

    vec_each (pod, &scaler->pods)
        if (!metric->problem)
            count_pod(env, *pod, readings, metric);
    if (metric->problem)
        return;
    if (!metric->pod_count) {
        metric->problem = !scaler->pods.count
                              ? "the target's selector matches no pod"
                              : arena_printf(env->arena, "no ready pod has a reading (%d unready, %d without one)",
                                             metric->unready.count, metric->missing.count);
        return;
    }
    metric->current = metric->average = metric->total / metric->pod_count;
    if (spec->target_type == TARGET_UTILIZATION && !metric->requests)
        metric->problem = arena_printf(env->arena, "the pods request no %s", spec->name);
    else if (spec->target_type == TARGET_UTILIZATION)
        metric->current = (int64_t)MIN_OF((__int128)metric->total * 100 / metric->requests, INT32_MAX);
    metric->ratio = (double)metric->current / (double)spec->target;
}

static bool add_reading(const struct reading *reading, struct metric_facts *metric)
{
    if (!reading)
        return false;
    if (reading->problem)
        metric->problem = reading->problem;
    else
        metric->total = add_saturating(metric->total, reading->value);
    return true;
}

static bool sum_series(const struct scaler *scaler, const struct readings *readings, struct metric_facts *metric)
{
    const struct hpa_metric *spec = metric->spec;
    const char *namespace = scaler->hpa->object.namespace;
    bool found = false;

    if (spec->source == SOURCE_OBJECT && !readings->selected)
        return add_reading(
            readings_of_object(readings, spec->name, spec->described.kind, namespace,
                               text_equal(spec->described.kind, "Namespace") ? namespace : spec->described.name),
            metric);
    vec_each (series, &readings->series)
        if (readings->selected || (series->metric == spec->name && selector_matches(&spec->series, series->labels)))
            found = add_reading(series, metric);
    return found;
}

static void measure_whole(const struct scaler *scaler, const struct readings *readings, struct metric_facts *metric)
{
    const struct hpa_metric *spec = metric->spec;
    bool averaged = spec->target_type == TARGET_AVERAGE_VALUE;

    if (!sum_series(scaler, readings, metric))
        metric->problem = "there is no value for it";
    metric->pod_count = averaged ? scaler->scale->status_replicas : scaler->facts.ready_pods;

    int64_t shares = averaged ? MAX_OF(metric->pod_count, 1) : 1;
    metric->current = metric->average = metric->total / shares + (metric->total % shares != 0);
    metric->ratio = (double)metric->total / ((double)spec->target * (double)shares);

    /* For a Value target the formula multiplies by the number of pods, so it needs pods unless the value is within
     * tolerance. */
    bool level = 1 - scaler->facts.tolerance_down <= metric->ratio && metric->ratio <= 1 + scaler->facts.tolerance_up;
    if (!averaged && !level && !scaler->pods.count && scaler->scale->replicas && !metric->problem)
        metric->problem = "the target's selector matches no pod";
}

void measure_metric(struct decision_env *env, const struct scaler *scaler, const struct readings *readings,
                    struct metric_facts *metric)
{
    static const struct readings none;

    readings = readings ? readings : &none;
    metric->problem = metric->spec->problem ? metric->spec->problem : readings->problem;
    if (metric->problem)
        return;
    if (metric_is_per_pod(metric->spec))
        measure_pods(env, scaler, readings, metric);
    else
        measure_whole(scaler, readings, metric);
}
