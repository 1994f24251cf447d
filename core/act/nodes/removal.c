#include "core/act/nodes/removal.h"

#include <math.h>

#include "core/act/action_log.h"
#include "core/act/announce.h"
#include "core/act/nodes/eviction.h"
#include "core/act/nodes/gauges.h"
#include "core/act/nodes/node_edits.h"
#include "core/act/nodes/surges.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/names.h"
#include "core/cluster/provider_id.h"
#include "core/net/timer.h"
#include "core/plan/wording.h"

static const double POLL_SECONDS = 0.2, HELD_POLL_SECONDS = 2, CLOUD_RETRY_SECONDS = 10;
/* The longest wait for a confirming decision, for a hold to lift, and for a cloud that keeps saying "not now". */
static const double PATIENCE_SECONDS = 300;

struct removal {
    struct arena arena;
    struct actor *actor;
    struct plan_node node;                  /* a partial copy from the plan that began the removal */
    struct removal_record *record;          /* the history's; it holds the phase */
    double started, drained_at, held_since; /* steady clock */
    bool maybe_deleted; /* a deletion got no clear answer. Releasing the node could put pods on a dying machine */
    bool node_is_down;  /* it was not ready when last read */
    bool checked;       /* the API server was read after the confirmation, so evictions may begin */
    const char *id;     /* of its steps in the action log */
    bool *recorded;     /* by pod of the drain: whether its eviction is in the action log */

    struct timer timer;
    struct update *update;
    struct kube_call *call;
};

static void stop_waiting(struct removal *removal)
{
    timer_stop(&removal->timer);
    update_cancel(removal->update);
    kube_cancel(removal->call);
    removal->update = NULL;
    removal->call = NULL;
}

/* on_timer goes on with whichever phase the removal is in by then. */
static void resume_after(struct removal *removal, double seconds)
{
    stop_waiting(removal);
    timer_start(&removal->timer, seconds);
}

static void free_removal(struct removal *removal)
{
    stop_waiting(removal);
    arena_free(&removal->arena);
    free(removal);
}

static void record_step(const struct removal *removal, struct action step)
{
    step.id = removal->id;
    step.node = removal->node.name;
    step.group = removal->node.group;
    action_record(&step);
}

/* Records the evictions that have been accepted since the last call. */
static void record_evictions(struct removal *removal)
{
    const struct node_drain *drain = removal->record->drain;
    string_list pods = {0};

    if (!drain)
        return;
    if (!removal->recorded)
        removal->recorded = arena_array(&removal->arena, bool, drain->pods.count);
    for (int i = 0; i < drain->pods.count; i++) {
        const char *key = drain->pods.items[i].ref.key;

        if (removal->recorded[i] || drain->pods.items[i].due_to_stop == 0)
            continue;
        removal->recorded[i] = true;
        vec_push(&pods, key);
        log_next_is_about(removal->node.name, key, removal->node.group);
        log_info("evicted pod %s from node %s", key, removal->node.name);
    }
    if (pods.count)
        record_step(removal, (struct action){ACTION_EVICT, .pods = pods});
    vec_free(&pods);
}

/* After a deletion the next decision is urgent, because another removal may be waiting for its turn. */
static void end(struct removal *removal)
{
    struct actor *actor = removal->actor;
    bool deleted = removal->record->phase == REMOVAL_DELETED;

    evictions_cancel(removal->record->drain);
    if (!deleted)
        removal_forget(actor->env.history, removal->node.name);
    free_removal(map_remove(&actor->removals, removal->node.name));
    actor_changed_history(actor, deleted);
}

/* If the release has failed, a later plan finds the taint and has it taken off. */
static void on_released(void *context, const struct kube_reply *)
{
    struct removal *removal = context;

    removal->update = NULL;
    end(removal);
}

static void give_up(const struct actor_env *env, struct removal_record *record, const char *uid, bool failed,
                    const char *why)
{
    SCOPED(arena) scratch = {0};
    const char *message =
        arena_printf(&scratch, "Scale-down of node %s %s: %s", record->node, failed ? "failed" : "was dropped", why);

    log_next_is_about(record->node, NULL, record->group);
    log_warning("%s", message);
    announce_on_node(env->recorder, record->node, uid, WARNING, "ScaleDownFailed", message);
    removal_drop(env->history, record, env->settings, failed, clock_wall());
}

/* Gives the removal up, and takes the taint off the node. */
PRINTF_LIKE(3) static void drop(struct removal *removal, bool failed, const char *format, ...)
{
    const struct actor_env *env = &removal->actor->env;
    const struct plan_node *node = &removal->node;

    const char *why = ARENA_FORMAT_ARGUMENTS(&removal->arena, format);
    record_evictions(removal);
    record_step(removal, (struct action){ACTION_RELEASE, .detail = why});
    give_up(env, removal->record, node->uid, failed, why);
    stop_waiting(removal);
    evictions_cancel(removal->record->drain);
    surges_return_pods(removal->actor);
    removal->update = node_edit(env->kube, node->name, node_release, KUBE_LANE_NORMAL, on_released, removal);
}

/* Drops the removal if scale-down is paused, and returns whether it did. A deletion that may have reached the cloud is
 * seen through. The pause is no fault of the node's, so the node is not backed off for it. */
static bool dropped_for_pause(struct removal *removal)
{
    const char *pause = actor_find_pause(removal->actor, PAUSE_SCALE_DOWN, removal->node.group);
    struct history *history = removal->actor->env.history;
    enum removal_phase phase = removal->record->phase;

    if (!pause || removal->maybe_deleted || phase == REMOVAL_RELEASING || phase >= REMOVAL_DELETING)
        return false;
    const struct removal_backoff *known = map_get(&history->avoid_until, removal->node.name);
    struct removal_backoff before = known ? *known : (struct removal_backoff){.until = clock_wall()};

    drop(removal, false, "%s", pause);
    removal_set_backoff(history, removal->node.name, before);
    return true;
}

static void end_deleted(struct removal *removal)
{
    const struct actor_env *env = &removal->actor->env;
    const struct plan_node *node = &removal->node;

    while (removal->record->phase != REMOVAL_DELETED)
        removal_advance(removal->record, clock_wall());
    record_step(removal, (struct action){.kind = ACTION_REMOVE});
    log_next_is_about(node->name, NULL, node->group);
    if (node->empty)
        announce(env->recorder, env->settings, NORMAL, "ScaleDownEmpty", "Scale-down: empty node %s removed",
                 node->name);
    else
        announce(env->recorder, env->settings, NORMAL, "ScaleDown", "Scale-down: node %s removed with drain",
                 node->name);
    announce_on_node(env->recorder, node->name, node->uid, NORMAL, "ScaleDown", "nodes removed by cluster autoscaler");
    count_scale_down(node);
    observe_duration("scaleDown:nodeDeletion", clock_steady() - removal->started);
    end(removal);
}

static void on_deleted(void *context, const struct provider_result *result)
{
    struct removal *removal = context;

    removal->maybe_deleted |= result->maybe_done;
    if (result->outcome == PROVIDER_OK) {
        end_deleted(removal);
    } else if ((result->outcome == PROVIDER_LATER || removal->maybe_deleted) &&
               clock_steady() - removal->drained_at < PATIENCE_SECONDS) {
        log_detail(1, "node %s cannot be deleted just now: %s", removal->node.name, result->message);
        removal_retry_deletion(removal->record);
        resume_after(removal, CLOUD_RETRY_SECONDS);
    } else {
        drop(removal, true, "the cloud did not delete it: %s", result->message);
    }
}

static bool would_pass_minimum(const struct removal *removal)
{
    const struct node_group *group = cluster_get(removal->actor->env.cluster, KIND_NODE_GROUP, removal->node.group);
    int going = 1;

    map_each_value (const struct removal, other, &removal->actor->removals)
        going += other->record->phase == REMOVAL_DELETING && text_equal(other->node.group, removal->node.group);
    return !group || group->target_size - going < group->min_size;
}

/* Returns whether removals are on hold. If so this one pauses, because dropping it for a short outage would have
 * evicted its pods for nothing. After PATIENCE_SECONDS it is dropped, so that the node does not stay tainted. */
static bool held_back(struct removal *removal)
{
    const struct actor_env *env = &removal->actor->env;
    const char *hold = env->find_hold(env->context);

    if (!hold || removal->held_since == 0)
        removal->held_since = hold ? clock_steady() : 0;
    if (!hold)
        return false;
    if (clock_steady() - removal->held_since > PATIENCE_SECONDS)
        drop(removal, false, "removals are on hold: %s", hold);
    else
        resume_after(removal, HELD_POLL_SECONDS);
    return true;
}

static void delete_machine(struct removal *removal)
{
    struct provider *provider = removal->actor->env.provider;

    if (dropped_for_pause(removal) || held_back(removal))
        return;
    /* After an unanswered deletion the group's target may already be lower by this node, so the minimum cannot be
     * checked here. The provider checks it too. */
    if (!removal->maybe_deleted && would_pass_minimum(removal)) {
        drop(removal, false, "group %s is now at its minimum size, or gone", removal->node.group);
        return;
    }
    removal_advance(removal->record, clock_wall());
    provider->type->remove(provider, removal->node.group, removal->node.provider_id, on_deleted, removal);
}

/* Drops the removal if this pod stands in its way, and returns whether it did. */
static bool dropped_for_pod(struct removal *removal, const struct pod *pod)
{
    struct node_drain *drain = removal->record->drain;
    struct drain_time now = {clock_steady(), clock_wall()};
    const char *objection = node_drain_objection(drain, pod, removal->node_is_down, now.wall);

    if (objection)
        drop(removal, false, "%s", objection);
    else if (removal->record->phase == REMOVAL_DRAINED && node_drain_awaits(drain, pod, now))
        drop(removal, false, "pod %s is still on it", pod->object.key);
    return removal->record->phase == REMOVAL_RELEASING;
}

static void evict(struct removal *removal)
{
    const char *protection =
        node_find_protection(cluster_get(removal->actor->env.cluster, KIND_NODE, removal->node.name));
    struct error err;

    record_evictions(removal);
    if (dropped_for_pause(removal) || held_back(removal))
        return;
    if (protection) {
        drop(removal, false, "it is now annotated %s", protection);
        return;
    }
    for (const struct pod *pod = cluster_pods_on(removal->actor->env.cluster, removal->node.name); pod; pod = pod->next)
        if (dropped_for_pod(removal, pod))
            return;
    enum drain_status status = evictions_advance(removal->actor, removal->record->drain, &err);
    if (status == DRAIN_FAILED) {
        drop(removal, true, "%s", err.message);
    } else if (status == DRAIN_GOING_ON) {
        resume_after(removal, POLL_SECONDS);
    } else {
        removal->drained_at = clock_steady();
        removal_advance(removal->record, clock_wall());
        resume_after(removal, 0);
    }
}

static void on_pods_listed(void *context, const struct kube_reply *reply)
{
    struct removal *removal = context;

    removal->call = NULL;
    if (!reply->ok || !text_equal(json_text(reply->body, "kind"), "PodList")) {
        drop(removal, true, "its pods could not be listed: %s",
             reply->ok ? "the answer is no PodList" : reply->message);
        return;
    }
    json_each (item, json_at(reply->body, "items")) {
        struct pod *pod = pod_read(&(struct reader){.root = item}, item);
        bool dropped = dropped_for_pod(removal, pod);

        pod_free(pod);
        if (dropped)
            return;
    }
    removal->checked = true;
    if (removal->record->phase == REMOVAL_DRAINING)
        evict(removal);
    else
        delete_machine(removal);
}

static bool asks_for_delay(const struct node *node)
{
    for (int i = 0; node->annotations && i < node->annotations->count; i++)
        if (text_starts_with(node->annotations->items[i].key, ANNOTATION_DELAY_DELETION_PREFIX))
            return true;
    return false;
}

static void inspect_node(struct removal *removal, const struct node *node)
{
    const struct actor_env *env = &removal->actor->env;

    removal->node_is_down = !node->ready;
    if (!text_equal(node->object.uid, removal->node.uid)) {
        drop(removal, false, "another node has taken its name");
    } else if (!node_find_taint(node, TAINT_TO_BE_DELETED)) {
        drop(removal, true, "its taint was taken off");
    } else if (node_find_protection(node)) {
        drop(removal, false, "it is now annotated %s", node_find_protection(node));
    } else if (removal->record->phase == REMOVAL_DRAINED && asks_for_delay(node) &&
               clock_steady() - removal->drained_at < env->settings->node_deletion_delay_timeout) {
        resume_after(removal, HELD_POLL_SECONDS);
    } else {
        const char *path = kube_path(&removal->arena, "/api/v1/pods?fieldSelector=%s",
                                     arena_printf(&removal->arena, "spec.nodeName=%s", node->object.name));
        removal->call = kube_send(env->kube, &(struct kube_request){.path = path}, on_pods_listed, removal);
    }
}

static void on_node_read(void *context, const struct kube_reply *reply)
{
    struct removal *removal = context;

    removal->call = NULL;
    if (reply->status == 404 && removal->maybe_deleted) {
        end_deleted(removal);
        return;
    }
    if (!reply->ok) {
        drop(removal, reply->status != 404, "it could not be read: %s", reply->message);
        return;
    }
    const struct node *node =
        object_read(&(struct reader){.root = reply->body}, reply->body, sizeof *node, false, node_decode);
    inspect_node(removal, node);
    object_release(node);
}

static void on_timer(void *context)
{
    struct removal *removal = context;

    if (removal->record->phase == REMOVAL_DELAYING) {
        removal_advance(removal->record, clock_wall());
        resume_after(removal, PATIENCE_SECONDS);
        actor_changed_history(removal->actor, true);
    } else if (removal->record->phase == REMOVAL_TO_JUDGE) {
        drop(removal, false, "no decision came to confirm it");
    } else if (removal->record->phase == REMOVAL_DRAINING && removal->checked) {
        evict(removal);
    } else {
        const char *path = kube_path(&removal->arena, "/api/v1/nodes/%s", removal->node.name);
        removal->call =
            kube_send(removal->actor->env.kube, &(struct kube_request){.path = path}, on_node_read, removal);
    }
}

static void on_tainted(void *context, const struct kube_reply *reply)
{
    struct removal *removal = context;
    const struct actor_env *env = &removal->actor->env;

    removal->update = NULL;
    if (!reply->ok) {
        drop(removal, reply->status != 404, "it could not be tainted: %s", reply->message);
        return;
    }
    announce_on_node(env->recorder, removal->node.name, removal->node.uid, NORMAL, "ScaleDown",
                     "marked the node as toBeDeleted/unschedulable");
    removal_advance(removal->record, clock_wall());
    resume_after(removal, env->settings->node_delete_delay_after_taint);
}

/* Why the plan removes the node. */
static const char *describe_cause(struct arena *arena, const struct plan_node *node)
{
    if (node->swap)
        return arena_printf(arena, "part of replacing %s", describe_swap(arena, node->swap));
    const char *cause = node->empty ? "it was empty"
                                    : arena_printf(arena, "its pods fit on other nodes (utilization: %s)",
                                                   describe_utilization(arena, node->utilization));
    return arena_printf(arena, "%s for %s: %s", node->ready ? "unneeded" : "not ready and unneeded",
                        duration_format(arena, round(MAX_OF(0, clock_wall() - node->unneeded_since))), cause);
}

static void start(struct actor *actor, const struct plan *plan, const struct plan_node *node)
{
    const struct actor_env *env = &actor->env;
    struct removal *removal = mem_zeroed(sizeof *removal);
    struct arena *arena = &removal->arena;

    removal->actor = actor;
    removal->started = clock_steady();
    removal->node = (struct plan_node){.name = arena_strdup(arena, node->name),
                                       .uid = arena_strdup(arena, node->uid),
                                       .group = arena_strdup(arena, node->group),
                                       .provider_id = arena_strdup(arena, node->provider_id),
                                       .ready = node->ready,
                                       .empty = node->empty,
                                       .gpu = gpu_kind_copy(arena, node->gpu)};
    removal->record = removal_begin(env->history, node, clock_wall());
    timer_prepare(&removal->timer, actor->loop, on_timer, removal);
    map_put(&actor->removals, removal->node.name, removal);

    removal->id = arena_printf(arena, "%llx", (unsigned long long)(clock_wall() * 10) & 0xFFFFFF);
    record_step(removal, (struct action){ACTION_DRAIN, .detail = describe_cause(arena, node)});
    log_next_is_about(node->name, NULL, node->group);
    if (node->empty)
        announce(env->recorder, env->settings, NORMAL, "ScaleDownEmpty",
                 "Scale-down: removing empty node \"%s\" of group %s, by policies@%s", node->name, node->group,
                 plan->policies.version);
    else
        announce(env->recorder, env->settings, NORMAL, "ScaleDown",
                 "Scale-down: removing node %s of group %s, by policies@%s, utilization: %s, pods to reschedule: %s",
                 node->name, node->group, plan->policies.version, describe_utilization(arena, node->utilization),
                 node->evictions.count ? describe_evictions(arena, node, 10) : "none");
    removal->update =
        node_edit(env->kube, node->name,
                  env->settings->cordon_node_before_terminating ? node_taint_and_cordon : node_taint_for_deletion,
                  KUBE_LANE_NORMAL, on_tainted, removal);
}

/* `plan_node` is NULL if the plan no longer has the node. */
static void judge(struct removal *removal, const struct plan_node *plan_node)
{
    const struct actor_env *env = &removal->actor->env;
    const char *why =
        plan_node ? removal_judge(removal->record, plan_node, env->cluster, env->settings) : "the node is gone";

    if (why)
        drop(removal, false, "%s", why);
    else
        resume_after(removal, 0);
}

/* Why the cloud has failed to delete the node's machine after agreeing to, or NULL. */
static const char *find_deletion_error(struct arena *arena, const struct node_group *group, const struct node *node)
{
    vec_each (instance, &group->instances)
        if (instance->deletion_error && (text_equal(instance->node_name, node->object.name) ||
                                         text_equal(provider_id_parse(arena, instance->provider_id).path,
                                                    provider_id_parse(arena, node->provider_id).path)))
            return instance->deletion_error;
    return NULL;
}

/* Counts a deletion that failed after it was accepted as a failed removal. With the record gone, the next plan finds
 * the taint left behind and has it taken off. */
static void drop_failed_deletions(struct actor *actor)
{
    const struct actor_env *env = &actor->env;
    SCOPED(arena) arena = {0};

    map_each_backwards (entry, &env->history->removals) {
        struct removal_record *record = entry->value;
        const struct node_group *group = cluster_get(env->cluster, KIND_NODE_GROUP, record->group);
        const struct node *node = cluster_get(env->cluster, KIND_NODE, record->node);
        const char *error =
            record->phase == REMOVAL_DELETED && group && node ? find_deletion_error(&arena, group, node) : NULL;

        if (!error)
            continue;
        const char *why = arena_printf(&arena, "the cloud did not delete it: %s", error);
        action_record(&(struct action){ACTION_RELEASE, .node = record->node, .group = record->group, .detail = why});
        give_up(env, record, node->object.uid, true, why);
        removal_forget(env->history, record->node);
        actor_changed_history(actor, true);
    }
}

void removals_follow(struct actor *actor, const struct plan *plan)
{
    const struct actor_env *env = &actor->env;

    map_each_value (struct removal, removal, &actor->removals) {
        const struct plan_node *plan_node = plan_find_node(plan, removal->node.name);

        if (removal->record->phase == REMOVAL_TO_JUDGE &&
            (!plan_node || plan_node->fate == FATE_CONFIRM || plan_node->fate == FATE_SPARE))
            judge(removal, plan_node);
    }
    vec_each (node, &plan->nodes)
        if (node->fate == FATE_REMOVE && !map_get(&env->history->removals, node->name) &&
            !env->find_hold(env->context) && !actor_find_pause(actor, PAUSE_SCALE_DOWN, node->group))
            start(actor, plan, node);
    drop_failed_deletions(actor);
}

void removals_drop_all(struct actor *actor, const char *why)
{
    map_each_value (struct removal, removal, &actor->removals)
        if (removal->record->phase != REMOVAL_RELEASING && removal->record->phase < REMOVAL_DELETING)
            drop(removal, false, "%s", why);
}

void removals_obey_pauses(struct actor *actor)
{
    map_each (entry, &actor->removals)
        dropped_for_pause(entry->value);
}

void removals_free(struct actor *actor)
{
    map_each_value (struct removal, removal, &actor->removals) {
        evictions_cancel(removal->record->drain);
        free_removal(removal);
    }
    map_free(&actor->removals);
}
