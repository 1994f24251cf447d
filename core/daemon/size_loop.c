#include "core/daemon/size_loop.h"

#include <malloc.h>
#include <math.h>

#include "core/base/log.h"
#include "core/base/metrics.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/daemon/shadow.h"
#include "core/daemon/webhook.h"
#include "core/fit/new_pod_size.h"
#include "core/kube/observer.h"

/* Seconds until the loop looks again: when it cannot start a round, and when it has no autoscaler. */
static const double RETRY_SECONDS = 0.1, IDLE_SECONDS = 1;

static struct metric rounds = COUNTER_OF(
    "autoscaler_size_rounds_total", "Decisions about containers' sizes, after a reading or for an update.", "kind");
static struct metric reachable =
    GAUGE_OF("autoscaler_webhook_reachable", "1 if the last test of the webhook through the API server passed.");

static bool can_decide(struct loop_env *env)
{
    return loop_can_decide(env) && connection_settled(env->connection) &&
           informer_kind_state(env->webhook->informer, KIND_VPA) == WATCH_CURRENT;
}

static bool open_writers(struct size_loop *sizes)
{
    struct loop_env *env = sizes->env;
    struct kube_settings client = env->connection->kube_settings;
    struct error err;

    if (sizes->kube)
        return true;
    client.qps = env->settings->vpa_write_qps;
    client.burst = (int)MAX_OF(10, MIN_OF(client.qps, 10000));
    sizes->kube = kube_open(env->connection->loop, &client, &err);
    if (!sizes->kube) {
        log_error("no sizes can be written: %s", err.message);
        return false;
    }
    sizes->recorder = recorder_open(sizes->kube, "vertical-pod-autoscaler", env->settings->record_duplicated_events);
    struct size_writes writes = {sizes->kube,     sizes->recorder, env->cluster, env->settings,
                                 &sizes->history, loop_may_write,  env};
    sizes->publisher = size_publisher_open(&writes);
    sizes->updater = size_updater_open(&writes);
    return true;
}

static void log_intent(struct size_loop *sizes, const struct plan *plan)
{
    SCOPED(arena) scratch = {0};

    vec_each (sizing, &plan->sizings) {
        vec_each (container, &sizing->containers)
            report_intent(&sizes->reporter, "%s would recommend %s for %s", sizing->autoscaler,
                          size_describe(&scratch, container->target), container->container);
        vec_each (change, &sizing->pods)
            if (change->action != CHANGE_HELD)
                report_intent(&sizes->reporter, "%s would %s %s: %s", sizing->autoscaler,
                              change->action == CHANGE_EVICT ? "evict" : "resize", change->pod, change->detail);
    }
}

static void carry_out(struct size_loop *sizes, const struct plan *plan)
{
    struct loop_env *env = sizes->env;

    metric_add(&rounds, 1, sizes->updating ? "update" : "reading");
    if (env->settings->dry_run) {
        log_intent(sizes, plan);
    } else if (open_writers(sizes)) {
        if (sizes->updating) {
            size_updater_carry_out(sizes->updater, plan);
            eviction_pace_spend(&sizes->allowance, &plan->sizings);
        }
        size_publisher_follow(sizes->publisher, plan);
    }
    loop_keep_policy_states(env, plan);
    report_policy_work(&sizes->reporter, &plan->policies);
}

static void end_round(struct size_loop *sizes)
{
    const struct settings *settings = sizes->env->settings;
    double now = clock_steady();

    if (sizes->updating) {
        sizes->next_update = now + settings->updater_interval;
    } else {
        sizes->next_reading = now + settings->recommender_interval;
        /* Pods are changed only to sizes that the status has, so leave time for the status to be written. */
        sizes->next_update =
            fmax(sizes->next_update, now + fmin(settings->recommender_interval, settings->updater_interval) / 2);
    }
    repeats_end_round(&sizes->reporter.said);
    timer_start(&sizes->wake, 0);
}

static void on_decided(void *context, const struct plan *plan, const struct error *err)
{
    struct size_loop *sizes = context;

    overrun_backoff_add(&sizes->env->policies->backoff, &sizes->decision.decider.overruns);
    if (plan && can_decide(sizes->env))
        carry_out(sizes, plan);
    else if (!plan && repeats_is_new(&sizes->reporter.said, err->message))
        log_error("no sizes can be decided: %s", err->message);
    if (plan)
        shadow_offer(sizes->env->shadow, &sizes->decision.decider);
    job_free(&sizes->decision);
    end_round(sizes);
}

struct sizing_input size_loop_input(struct size_loop *sizes)
{
    struct loop_env *env = sizes->env;
    bool stale = informer_stale(env->connection->informer) || informer_stale(env->webhook->informer);
    struct sizing_input sizing = {&sizes->history, sizes->no_metrics,
                                  stale ? "the view of the cluster is not current" : NULL,
                                  .no_evictions = sizes->no_webhook};

    eviction_pace_limit(&sizes->allowance, env->cluster, env->settings, clock_steady(), clock_wall(), &sizing);
    return sizing;
}

static void start_decision(struct size_loop *sizes)
{
    struct loop_env *env = sizes->env;
    SCOPED(arena) scratch = {0};

    if (!can_decide(env)) {
        end_round(sizes);
        return;
    }
    connection_recount(env->connection);
    struct decision_input input = loop_workload_decision_input(env, &scratch);
    input.kind = DECIDE_SIZES;
    input.sizes = size_loop_input(sizes);
    input.sizes.hold = input.replicas.hold;
    job_start(&sizes->decision, env->connection->loop, &input, on_decided, sizes);
    shadow_start(env->shadow, &input);
}

static void on_read(void *context, struct readings *readings)
{
    struct size_loop *sizes = context;
    struct loop_env *env = sizes->env;

    sizes->fetch = NULL;
    if (remember_text(&sizes->no_metrics, readings->problem) && readings->problem)
        log_warning("containers' use cannot be read, so no recommendation is lowered: %s", readings->problem);
    sizes->history.killed_pods = &sizes->killed.pods;
    double now = usage_history_follow_clock(&sizes->history, readings, clock_steady(), clock_wall());
    usage_history_observe(&sizes->history, env->cluster, readings, env->settings, env->settings->own_vpas, now);
    readings_release(readings);
    malloc_trim(0);
    start_decision(sizes);
}

static void on_probed(void *context, const struct kube_reply *reply)
{
    struct size_loop *sizes = context;
    const char *fault = webhook_probe_fault(reply);

    sizes->probe = NULL;
    sizes->env->webhook_works = !fault;
    metric_set(&reachable, !fault);
    bool changed = remember_text(&sizes->no_webhook, fault);
    if (changed && fault)
        log_warning("no pod is evicted for a new size: %s", fault);
    else if (changed)
        log_info("the webhook answers");
    start_decision(sizes);
}

static void start_round(struct size_loop *sizes)
{
    struct loop_env *env = sizes->env;
    const struct settings *settings = env->settings;
    struct kube *kube = env->connection->kube;
    struct error err;

    if (!sizes->updating)
        sizes->fetch = usage_fetch_start(kube, env->cluster, settings, settings->own_vpas, on_read, sizes, &err);
    else if (webhook_is_needed(env->cluster, settings) && !settings->dry_run && !size_updater_busy(sizes->updater))
        sizes->probe = webhook_probe(kube, settings, on_probed, sizes);
    if (!sizes->fetch && !sizes->probe)
        end_round(sizes);
}

/* Whether an autoscaler of ours sizes Jobs. Only a Job's pod fails on an OOM kill: under the other built-in controllers
 * the container is restarted. */
static bool sizes_jobs(struct loop_env *env)
{
    map_each_value (const struct vpa, vpa, &env->cluster->objects[KIND_VPA])
        if (vpa_is_ours(vpa, env->settings->own_vpas) &&
            !text_is_any(vpa->target.kind, "Deployment", "ReplicaSet", "ReplicationController", "StatefulSet",
                         "DaemonSet"))
            return true;
    return false;
}

/* No reading is taken until the checkpoints have loaded, since a history begun without them would overwrite them. */
static bool has_loaded(struct size_loop *sizes)
{
    struct loop_env *env = sizes->env;

    if (!sizes->checkpoints) {
        sizes->checkpoints = informer_open(env->connection->kube, env->cluster, NULL, NULL);
        informer_follow(sizes->checkpoints, KIND_CHECKPOINT, false);
    }
    if (sizes_jobs(env))
        killed_pods_follow(&sizes->killed, env->connection->kube);
    return webhook_settle(env->webhook) && observer_settle(env->observer) && !informer_stale(sizes->checkpoints);
}

static void on_wake(void *context)
{
    struct size_loop *sizes = context;
    struct loop_env *env = sizes->env;
    double wait = fmin(sizes->next_reading, sizes->next_update) - clock_steady();

    sizes->updating = sizes->next_update < sizes->next_reading;
    if (wait > 0) {
        timer_start(&sizes->wake, wait);
    } else if (!vpa_any_ours(env->cluster, env->settings->own_vpas, MODE_OFF)) {
        usage_history_free(&sizes->history);
        sizes->next_reading = sizes->next_update = 0;
        timer_start(&sizes->wake, fmin(IDLE_SECONDS, env->settings->recommender_interval));
    } else if (has_loaded(sizes) && can_decide(env)) {
        start_round(sizes);
    } else {
        timer_start(&sizes->wake, RETRY_SECONDS);
    }
}

void size_loop_begin(struct size_loop *sizes, struct loop_env *env)
{
    *sizes =
        (struct size_loop){.env = env,
                           .decision.group = &env->jobs,
                           .reporter = {.cluster = env->cluster, .settings = env->settings, .recorder = env->recorder}};
    timer_prepare(&sizes->wake, env->connection->loop, on_wake, sizes);
    timer_start(&sizes->wake, 0);
}

void size_loop_start_over(struct size_loop *sizes)
{
    if (!sizes->decision.running)
        return;
    job_free(&sizes->decision);
    timer_start(&sizes->wake, 0);
}

void size_loop_end(struct size_loop *sizes)
{
    if (!sizes->env)
        return;
    timer_stop(&sizes->wake);
    usage_fetch_cancel(sizes->fetch);
    kube_cancel(sizes->probe);
    job_free(&sizes->decision);
    webhook_registrar_stop(&sizes->env->webhook->registrar);
    size_updater_close(sizes->updater);
    size_publisher_close(sizes->publisher);
    recorder_close(sizes->recorder);
    kube_close(sizes->kube);
    killed_pods_close(&sizes->killed);
    informer_close(sizes->checkpoints);
    cluster_begin_listing(sizes->env->cluster, KIND_CHECKPOINT);
    cluster_end_listing(sizes->env->cluster, KIND_CHECKPOINT);
    usage_history_free(&sizes->history);
    reporter_close(&sizes->reporter);
    metric_clear(&reachable);
    free(sizes->no_metrics);
    free(sizes->no_webhook);
    *sizes = (struct size_loop){0};
}
