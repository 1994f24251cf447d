#include "core/daemon/node_loop.h"

#include "core/act/nodes/gauges.h"
#include "core/act/nodes/interruptions.h"
#include "core/act/nodes/status.h"
#include "core/act/nodes/surges.h"
#include "core/base/times.h"
#include "core/cluster/names.h"
#include "core/config/taints.h"
#include "core/daemon/group_gauges.h"
#include "core/daemon/reporter.h"
#include "core/daemon/shadow.h"
#include "core/plan/resume.h"

/* Why no node may be removed now, or NULL. */
static const char *find_hold(void *context)
{
    const struct node_loop *nodes = context;
    struct loop_env *env = nodes->env;
    const char *stale = informer_stale(env->connection->informer);

    if (!loop_may_write(env))
        return "this process no longer leads";
    if (env->policies->on_defaults)
        return NO_POLICIES;
    if (env->policies->stage != POLICIES_FOLLOWING)
        return "the policies are being loaded";
    return stale ? stale : env->connection->refresh_failure;
}

/* A machine goes at its deadline whatever the state of the policies or of the cloud's other calls. */
static bool may_act_on_notices(void *context)
{
    struct loop_env *env = ((struct node_loop *)context)->env;

    return loop_may_write(env) && !informer_unsynced(env->connection->informer) && connection_settled(env->connection);
}

static void on_history_changed(void *context, bool urgently)
{
    struct node_loop *nodes = context;

    nodes->history_changed = true;
    gauges_follow_removals(&nodes->env->history);
    if (urgently)
        node_loop_wake(nodes);
}

static void carry_out_growth(struct node_loop *nodes, const struct plan *plan)
{
    struct loop_env *env = nodes->env;

    history_absorb(&env->history, plan, env->cluster, env->settings);
    nodes->history_changed = true; /* so that the next scan decides */
    actor_carry_out(nodes->actor, plan);
    report_plan(env->reporter, plan, !env->connection->refresh_failure);
    gauges_follow_growth(plan, env->cluster);
    state_store_sync(env->states);
}

static void carry_out(struct node_loop *nodes, const struct plan *plan)
{
    struct loop_env *env = nodes->env;
    const struct connection *connection = env->connection;

    history_absorb(&env->history, plan, env->cluster, env->settings);
    nodes->next_due = plan->next_due;
    plan_summary_update(&nodes->last_plan, plan);
    if (nodes->actor) {
        double started = clock_steady();
        actor_carry_out(nodes->actor, plan);
        capacity_writer_follow(nodes->capacity, plan);
        observe_duration("scaleDown", plan->seconds[PHASE_SCALE_DOWN] + clock_steady() - started);
    }
    report_plan(env->reporter, plan, connection->provider && !connection->refresh_failure);
    if (nodes->actor)
        blocked_nodes_announce(&nodes->blocked, env->recorder, env->cluster, plan);
    gauges_follow(plan, env->cluster, &env->history, env->settings);
    double cost = group_gauges_follow(plan, env->cluster);
    trend_note(&nodes->trend, (struct trend_sample){.at = plan->now, .cost = (float)cost, .nodes = plan->nodes.count});
    state_store_sync(env->states);
    if (nodes->status) {
        status_follow(nodes->status, plan, &env->history);
        status_write(nodes->status, *env->scan_error);
    }
}

/* The decision starts from a timer, since the caller may be in the middle of changing the cluster. */
static void wake(struct node_loop *nodes)
{
    nodes->wanted = true;
    timer_start(&nodes->wake, 0);
}

static void on_decided(void *context, const struct plan *plan, const struct error *err)
{
    struct node_loop *nodes = context;
    struct loop_env *env = nodes->env;

    nodes->early = false;
    overrun_backoff_add(&env->policies->backoff, &nodes->decision.decider.overruns);
    if (!plan || !plan->only_grows)
        remember_text(&nodes->decision_failure, plan ? NULL : err->message);
    /* The Lease or the watches may have been lost while the child was deciding. */
    if (plan && loop_may_write(env) && !informer_unsynced(env->connection->informer)) {
        (plan->only_grows ? carry_out_growth : carry_out)(nodes, plan);
        shadow_offer(env->shadow, &nodes->decision.decider);
    } else {
        nodes->history_changed = true;
        shadow_cancel(env->shadow);
    }
    job_free(&nodes->decision);
    observe_duration("main", clock_steady() - nodes->decision_started);
    if (nodes->wanted)
        wake(nodes);
}

static bool can_decide_nodes(const struct node_loop *nodes)
{
    return loop_can_decide(nodes->env) && !nodes->decision.running && connection_settled(nodes->env->connection);
}

struct decision_input node_loop_input(struct node_loop *nodes, struct arena *scratch)
{
    struct loop_env *env = nodes->env;

    history_resume(&env->history, env->cluster, env->settings, clock_wall());
    struct decision_input input = loop_decision_input(env, scratch);
    input.nodes.hold = find_hold(nodes);
    input.nodes.surge_hold = nodes->actor ? surges_find_hold(nodes->actor) : NULL;
    input.nodes.writes_requests = nodes->actor != NULL;
    input.nodes.copies_buffer_pods = nodes->capacity != NULL;
    return input;
}

/* A removal under way needs every plan, and a dry run or a shadow is there to show whole plans. */
static bool may_only_grow(const struct node_loop *nodes)
{
    const struct loop_env *env = nodes->env;

    return !nodes->wants_all && nodes->actor && env->history.has_plan && !env->history.removals.count &&
           !env->shadow->watcher.set;
}

static void start_decision(struct node_loop *nodes)
{
    struct loop_env *env = nodes->env;
    SCOPED(arena) scratch = {0};

    nodes->decision_started = clock_steady();
    nodes->early = batcher_is_open(&nodes->batcher) && !nodes->batch_closed;
    if (!nodes->early)
        batcher_stop(&nodes->batcher);
    connection_recount(env->connection);
    nodes->wanted = nodes->batch_closed = nodes->history_changed = false;
    nodes->decided_revision = env->cluster->revision;

    struct decision_input input = node_loop_input(nodes, &scratch);
    input.nodes.only_grows = may_only_grow(nodes);
    nodes->wants_all = false;
    job_start(&nodes->decision, env->connection->loop, &input, on_decided, nodes);
    if (nodes->early)
        job_hold(&nodes->decision);
    shadow_start(env->shadow, &input);
}

static void on_wake(void *context)
{
    struct node_loop *nodes = context;

    /* Wait for an open batch, which wakes the loop when it closes. But once one has closed, do not wait for the next:
     * in a steady stream of pods there is always one open. */
    if (nodes->wanted && can_decide_nodes(nodes) &&
        (nodes->batch_closed || !batcher_is_open(&nodes->batcher) || nodes->batcher.alone))
        start_decision(nodes);
}

void node_loop_wake(struct node_loop *nodes)
{
    nodes->wants_all = true;
    wake(nodes);
}

static void drop_decision(struct node_loop *nodes)
{
    nodes->wants_all |= nodes->decision.running && !nodes->decision.decider.input.nodes.only_grows;
    job_free(&nodes->decision);
    nodes->early = false;
}

static void on_batch_closed(void *context)
{
    struct node_loop *nodes = context;

    if (nodes->early && nodes->batcher.alone) {
        nodes->early = false;
        job_release(&nodes->decision);
        return;
    }
    if (nodes->early)
        drop_decision(nodes);
    nodes->batch_closed = true;
    wake(nodes);
}

static void note_pod(struct node_loop *nodes, const struct pod *pod)
{
    bool was_open = batcher_is_open(&nodes->batcher);

    batcher_note(&nodes->batcher, pod);
    if (!was_open && batcher_is_open(&nodes->batcher))
        wake(nodes);
}

static bool reports_failure(const struct node_group *group)
{
    vec_each (instance, &group->instances)
        if (instance->error.code)
            return true;
    return group->order_error.code != NULL;
}

void node_loop_note_change(struct node_loop *nodes, enum kind kind, const void *object)
{
    struct loop_env *env = nodes->env;

    if (kind == KIND_POD && object && env->connection->provider && nodes->decided_revision &&
        !informer_unsynced(env->connection->informer))
        note_pod(nodes, object);
    if (kind == KIND_CONFIG_MAP ? object != NULL : kind == KIND_NODE_GROUP && object && reports_failure(object))
        node_loop_wake(nodes);
    if (kind == KIND_POLICY_INPUT)
        node_loop_wake(nodes);
    if (kind == KIND_NODE && object &&
        (node_is_interrupted(env->settings, object) || node_find_taint(object, TAINT_FLEET_STARTUP)))
        node_loop_wake(nodes);
    /* The delay gathers a burst of requests into one decision, and limits how many decisions a tenant can cause. */
    nodes->wants_all |= kind == KIND_PROVISIONING_REQUEST && object;
    if (kind == KIND_PROVISIONING_REQUEST && object && !nodes->wanted) {
        nodes->wanted = true;
        timer_start(&nodes->wake, 1);
    }
    /* A watch or the provider has changed state, so a decision that could not start may now be able to. */
    if (!object && nodes->wanted)
        wake(nodes);
}

void node_loop_scan(struct node_loop *nodes)
{
    struct loop_env *env = nodes->env;
    double started = clock_steady();
    bool retry = overrun_backoff_has_ended(&env->policies->backoff);

    if (nodes->actor)
        actor_begin_scan(nodes->actor);
    gauges_note_scan();
    connection_recount(env->connection);
    if (nodes->actor && loop_may_write(env)) {
        state_store_sync_templates(env->states, env->cluster);
        surges_scan(nodes->actor);
    }
    if (retry || nodes->wanted || nodes->history_changed || env->cluster->revision != nodes->decided_revision ||
        clock_wall() >= nodes->next_due || capacity_writer_is_due(nodes->capacity, clock_wall()))
        node_loop_wake(nodes);
    if (!loop_may_write(env) || (nodes->wanted && can_decide_nodes(nodes)))
        return;
    state_store_sync(env->states);
    if (nodes->status)
        status_write(nodes->status, *env->scan_error);
    if (!nodes->wanted)
        observe_duration("main", clock_steady() - started);
}

void node_loop_start_over(struct node_loop *nodes)
{
    drop_decision(nodes);
    shadow_cancel(nodes->env->shadow);
    node_loop_wake(nodes);
}

void node_loop_begin(struct node_loop *nodes, struct loop_env *env)
{
    struct connection *connection = env->connection;

    *nodes = (struct node_loop){.env = env,
                                .batcher = {connection->loop, env->cluster, env->settings, on_batch_closed, nodes},
                                .decision.group = &env->jobs};
    timer_prepare(&nodes->wake, connection->loop, on_wake, nodes);
    gauges_open(env->settings);
    gauges_note_scan();
    if (connection->provider && !env->settings->dry_run) {
        nodes->actor =
            actor_open(&(struct actor_env){connection->kube, connection->provider, env->recorder, env->cluster,
                                           env->settings, &env->history, find_hold, on_history_changed, nodes});
        nodes->capacity = capacity_writer_open(connection->kube, env->cluster, env->settings);
        nodes->interruptions = interruptions_open(&nodes->actor->env, may_act_on_notices);
        if (env->settings->write_status_configmap)
            nodes->status = status_open(connection->kube, env->cluster, env->settings);
    }
    node_loop_wake(nodes);
}

static void stop_deciding(struct node_loop *nodes)
{
    batcher_stop(&nodes->batcher);
    drop_decision(nodes);
    shadow_cancel(nodes->env->shadow);
}

void node_loop_wind_down(struct node_loop *nodes)
{
    stop_deciding(nodes);
    if (nodes->actor)
        actor_wind_down(nodes->actor);
}

void node_loop_end(struct node_loop *nodes)
{
    stop_deciding(nodes);
    connection_close_provider(nodes->env->connection); /* first, as its calls in flight point into the actor */
    interruptions_close(nodes->interruptions);
    actor_close(nodes->actor);
    capacity_writer_close(nodes->capacity);
    status_close(nodes->status);
    timer_stop(&nodes->wake);
    free(nodes->decision_failure);
    arena_free(&nodes->last_plan.arena);
    trend_free(&nodes->trend);
    blocked_nodes_free(&nodes->blocked);
    gauges_close();
    group_gauges_clear();
}
