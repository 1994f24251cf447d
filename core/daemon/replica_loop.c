#include "core/daemon/replica_loop.h"

#include <math.h>

#include "core/base/log.h"
#include "core/base/metrics.h"
#include "core/daemon/node_loop.h"
#include "core/daemon/shadow.h"
#include "core/record/demand_log.h"

/* The autoscalers of a batch share each hook's CPU time for one decision. */
enum { LARGEST_BATCH = 1000 };
/* Seconds: how long observed autoscalers wait for the others before they are decided, and how soon a sync that could
 * not start tries again. */
static const double GATHER_SECONDS = 0.5, RETRY_SECONDS = 0.1;

static struct metric decisions =
    COUNTER_OF("autoscaler_replica_decisions_total",
               "Syncs of an autoscaler, by the reason of its most telling condition.", "reason");
static struct metric backlog =
    GAUGE_OF("autoscaler_replica_backlog", "Autoscalers whose sync has not ended, by what it waits for.", "stage");

void replica_loop_set_gauges(const struct replica_loop *replicas)
{
    metric_set(&backlog, replicas ? observer_under_way(replicas->env->observer) : 0, "metrics");
    metric_set(&backlog, replicas ? replicas->waiting.count + replicas->batch.count : 0, "decision");
    metric_set(&backlog, replicas ? rescaler_backlog(replicas->rescaler) : 0, "write");
}

static void on_replicas_added(void *context)
{
    struct loop_env *env = context;

    if (env->settings->provision_ahead)
        node_loop_wake(env->nodes);
}

/* The autoscaler as it is now; NULL if it has since been deleted or edited, or its view cannot be trusted. */
static const struct hpa *find_unchanged(const struct replica_loop *replicas, const struct hpa *hpa)
{
    const struct hpa *present = cluster_get(replicas->env->cluster, hpa->kind, hpa->object.key);
    return present && present->spec_hash == hpa->spec_hash && observer_trusts(replicas->env->observer, hpa->kind)
               ? present
               : NULL;
}

static bool open_rescaler(struct replica_loop *replicas)
{
    struct loop_env *env = replicas->env;
    struct rescaler_env writes = {env->connection->loop,
                                  &env->connection->kube_settings,
                                  env->settings,
                                  &replicas->history,
                                  loop_may_write,
                                  on_replicas_added,
                                  env,
                                  env->cluster};
    struct error err;

    if (!replicas->rescaler && !(replicas->rescaler = rescaler_open(&writes, &err)))
        log_error("no replicas can be written: %s", err.message);
    return replicas->rescaler != NULL;
}

static void carry_out(struct replica_loop *replicas, const struct plan *plan)
{
    struct loop_env *env = replicas->env;
    bool writes = !env->settings->dry_run && open_rescaler(replicas);

    for (int i = 0; i < plan->workloads.count; i++) {
        const struct observation *observation = replicas->batch.items[i];
        const struct plan_workload *plan_workload = &plan->workloads.items[i];
        const struct hpa *hpa = find_unchanged(replicas, observation->hpa);

        if (!hpa)
            continue;
        replica_history_absorb(&replicas->history, observation, plan_workload, env->settings, plan->now);
        demand_log_note_load(env->demand_log, hpa, plan_workload);
        metric_add(&decisions, 1, plan_workload_main_condition(plan_workload)->reason);
        if (writes)
            rescaler_carry_out(replicas->rescaler, hpa, observation, plan_workload);
        else if (env->settings->dry_run && plan_workload->to != plan_workload->from)
            report_intent(&replicas->reporter, "%s would scale %s from %d to %d: %s", hpa->id, plan_workload->target,
                          plan_workload->from, plan_workload->to, plan_workload->cause);
    }
    loop_keep_policy_states(env, plan);
    report_policy_work(&replicas->reporter, &plan->policies);
}

static void put_batch_back(struct replica_loop *replicas)
{
    vec_each (observation, &replicas->waiting)
        vec_push(&replicas->batch, *observation);
    vec_free(&replicas->waiting);
    replicas->waiting = replicas->batch;
    replicas->batch = (observation_list){0};
}

static void on_decided(void *context, const struct plan *plan, const struct error *err)
{
    struct replica_loop *replicas = context;

    overrun_backoff_add(&replicas->env->policies->backoff, &replicas->decision.decider.overruns);
    if (plan && loop_can_decide(replicas->env))
        carry_out(replicas, plan);
    else if (!plan && repeats_is_new(&replicas->reporter.said, err->message))
        log_error("no replicas can be decided: %s", err->message);
    if (plan)
        shadow_offer(replicas->env->shadow, &replicas->decision.decider);
    job_free(&replicas->decision);
    observations_free(&replicas->batch);
    timer_start(&replicas->gather, 0);
}

/* Moves the longest-waiting observations to the batch. Only an autoscaler's latest observation counts. */
static void fill_batch(struct replica_loop *replicas)
{
    observation_list *waiting = &replicas->waiting, left = {0}, outdated = {0};
    SCOPED(map) latest = {0};

    vec_each (observation, waiting)
        map_put(&latest, (*observation)->hpa->id, *observation);
    vec_each (observation, waiting) {
        const struct hpa *hpa = (*observation)->hpa;

        if (map_get(&latest, hpa->id) != *observation || !find_unchanged(replicas, hpa))
            vec_push(&outdated, *observation);
        else if (replicas->batch.count < LARGEST_BATCH)
            vec_push(&replicas->batch, *observation);
        else
            vec_push(&left, *observation);
    }
    observations_free(&outdated);
    vec_free(waiting);
    *waiting = left;
}

static void on_gathered(void *context)
{
    struct replica_loop *replicas = context;
    struct loop_env *env = replicas->env;
    SCOPED(arena) scratch = {0};

    if (!loop_can_decide(env))
        observations_free(&replicas->waiting);
    if (replicas->decision.running)
        return;
    fill_batch(replicas);
    if (!replicas->batch.count)
        return;
    struct decision_input input = loop_workload_decision_input(env, &scratch);
    input.kind = DECIDE_REPLICAS;
    input.replicas.observations = &replicas->batch;
    job_start(&replicas->decision, env->connection->loop, &input, on_decided, replicas);
    shadow_start(env->shadow, &input);
}

void replica_loop_observe(struct replica_loop *replicas, struct observation *observation)
{
    vec_push(&replicas->waiting, observation);
    if (!observer_under_way(replicas->env->observer))
        timer_start(&replicas->gather, 0);
    else if (!ev_is_active(&replicas->gather.watcher))
        timer_start(&replicas->gather, fmin(GATHER_SECONDS, replicas->env->settings->hpa_sync_period / 4));
}

static void on_sync(void *context)
{
    struct replica_loop *replicas = context;
    struct loop_env *env = replicas->env;
    bool ready = observer_settle(replicas->env->observer) && loop_can_decide(env);

    timer_start(&replicas->sync, ready ? env->settings->hpa_sync_period : RETRY_SECONDS);
    if (!ready)
        return;
    replica_history_prune(&replicas->history, env->cluster);
    if (replicas->rescaler)
        rescaler_prune(replicas->rescaler, env->cluster);
    repeats_end_round(&replicas->reporter.said);
    observer_start(replicas->env->observer);
}

void replica_loop_begin(struct replica_loop *replicas, struct loop_env *env)
{
    *replicas = (struct replica_loop){
        .env = env, .reporter = {env->cluster, env->settings, env->recorder}, .decision.group = &env->jobs};
    timer_prepare(&replicas->sync, env->connection->loop, on_sync, replicas);
    timer_prepare(&replicas->gather, env->connection->loop, on_gathered, replicas);
    timer_start(&replicas->sync, 0);
}

void replica_loop_start_over(struct replica_loop *replicas)
{
    job_free(&replicas->decision);
    put_batch_back(replicas);
    timer_start(&replicas->gather, 0);
}

void replica_loop_end(struct replica_loop *replicas)
{
    replica_loop_start_over(replicas);
    timer_stop(&replicas->sync);
    timer_stop(&replicas->gather);
    observer_cancel(replicas->env->observer);
    observations_free(&replicas->waiting);
    rescaler_close(replicas->rescaler);
    replicas->rescaler = NULL;
    replica_history_free(&replicas->history);
    reporter_close(&replicas->reporter);
    replicas->reporter = (struct reporter){0};
}
