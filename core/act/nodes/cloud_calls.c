#include "core/act/nodes/cloud_calls.h"

#include <string.h>

#include "core/act/action_log.h"
#include "core/act/announce.h"
#include "core/act/nodes/gauges.h"
#include "core/act/nodes/node_relist.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/plan/order.h"
#include "core/plan/wording.h"

/* Between warnings about unregistered machines that are kept. */
static const double WARNING_SECONDS = 600;

/* One call to the cloud. It copies what its callback needs from the plan, which is freed before the answer comes. */
struct cloud_call {
    struct arena arena;
    struct actor *actor;
    const char *group;
    struct plan_scale_up order;
    const char *credit;
    struct action purchase; /* for the action log, once the cloud has agreed */
    struct plan_repair repair;

    /* For a repair that deletes a machine: */
    struct instance machine;
    struct provider_id machine_id;
    bool awaits_node_relist;
    const char *doubt; /* why the machine must stay, as when the relist suggests that it is a node; or NULL */
};

static struct cloud_call *add_call(struct actor *actor, const char *group)
{
    struct cloud_call *call = mem_zeroed(sizeof *call);

    call->actor = actor;
    call->group = arena_strdup(&call->arena, group);
    vec_push(&actor->cloud_calls, call);
    return call;
}

static void free_call(struct cloud_call *call)
{
    arena_free(&call->arena);
    free(call);
}

static void end_call(struct cloud_call *call, bool urgently)
{
    struct actor *actor = call->actor;

    vec_each (each, &actor->cloud_calls)
        if (*each == call)
            *each = actor->cloud_calls.items[--actor->cloud_calls.count];
    free_call(call);
    actor_changed_history(actor, urgently);
}

static void report_scale_up(struct cloud_call *call)
{
    const struct actor_env *env = &call->actor->env;
    const struct plan_scale_up *order = &call->order;
    const char *message = arena_printf(&call->arena, "pod triggered scale-up: [{%s %d->%d (max: %d)}], by %s",
                                       call->group, order->from, order->to, order->max_size, call->credit);

    action_record(&call->purchase);
    log_next_is_about(NULL, NULL, call->group);
    announce(env->recorder, env->settings, NORMAL, "ScaledUpGroup",
             "Scale-up: group %s size set to %d instead of %d (max: %d)", call->group, order->to, order->from,
             order->max_size);
    vec_each (pod, &order->pods)
        announce_on_pod(env->recorder, pod, NORMAL, "TriggeredScaleUp", message);
    count_scale_up(order->to - order->from, order->gpu);
}

static void on_grown(void *context, const struct provider_result *result)
{
    struct cloud_call *call = context;
    const struct actor_env *env = &call->actor->env;

    if (result->outcome == PROVIDER_OK) {
        order_accepted(env->history, call->group);
        report_scale_up(call);
    } else if (result->outcome == PROVIDER_LATER) {
        log_next_is_about(NULL, NULL, call->group);
        log_warning("group %s cannot grow just now, and will be asked again: %s", call->group, result->message);
        order_postponed(env->history, call->group, clock_wall());
    } else {
        order_failed(env->history, call->group, env->settings, result->code ? result->code : "cloudProviderError",
                     result->message, result->maybe_done, clock_wall());
        log_next_is_about(NULL, NULL, call->group);
        announce(env->recorder, env->settings, WARNING, "FailedToScaleUpGroup",
                 "Scale-up failed for group %s, which is passed over for %s: %s", call->group,
                 duration_format(&call->arena, history_group(env->history, call->group)->backoff_duration),
                 result->message);
        count_failed_scale_up("cloudProviderError", call->order.to - call->order.from, call->order.gpu);
    }
    end_call(call, result->outcome == PROVIDER_FAILED);
}

static struct action describe_purchase(struct cloud_call *call, const struct plan_scale_up *order)
{
    struct arena *arena = &call->arena;
    const char *purpose = order->pods.count     ? arena_printf(arena, " for %s", describe_pods(arena, &order->pods, 3))
                          : order->for_swap     ? " to replace other nodes"
                          : order->for_headroom ? " to keep headroom"
                                                : "";
    struct action purchase = {ACTION_ADD, .group = call->group, .policy = arena_strdup(arena, order->policy)};

    purchase.detail = arena_printf(arena, "grew from %d to %d%s%s%s", order->from, order->to, purpose,
                                   order->why ? "; " : "", order->why ? order->why : "");
    vec_each (pod, &call->order.pods)
        if (!strchr(pod->key, '+')) /* with one, it stands for a replica that does not exist yet */
            vec_add(arena, &purchase.pods, pod->key);
    return purchase;
}

static void place_order(struct actor *actor, const struct plan *plan, const struct plan_scale_up *order)
{
    const struct actor_env *env = &actor->env;
    struct cloud_call *call = add_call(actor, order->group);
    struct arena *arena = &call->arena;

    order_begin(env->history, order, clock_wall());
    env->provider->type->grow(env->provider, order->group, order->to - order->from, on_grown, call);

    call->order = (struct plan_scale_up){
        .from = order->from, .to = order->to, .max_size = order->max_size, .gpu = gpu_kind_copy(arena, order->gpu)};
    vec_each (pod, &order->pods)
        vec_add(arena, &call->order.pods,
                (struct pod_ref){arena_strdup(arena, pod->key), arena_strdup(arena, pod->uid), NULL});
    call->credit = arena_strdup(arena, describe_choice(arena, plan, order));
    call->purchase = describe_purchase(call, order);
    log_next_is_about(NULL, NULL, call->group);
    announce(env->recorder, env->settings, NORMAL, "ScaledUpGroup",
             "Scale-up: setting group %s size to %d instead of %d (max: %d)%s%s, by %s", order->group, order->to,
             order->from, order->max_size, order->pods.count ? " for " : "", describe_pods(arena, &order->pods, 3),
             call->credit);
}

static void record_repair(struct cloud_call *call)
{
    const struct plan_repair *repair = &call->repair;
    const char *detail =
        repair->kind == REPAIR_CANCEL
            ? arena_printf(&call->arena, "cancelled the order for %d node%s that did not come", repair->count,
                           text_plural(repair->count))
            : arena_printf(&call->arena, "machine %s %s", repair->provider_id,
                           repair->kind == REPAIR_UNREGISTERED ? "never registered as a node" : "failed to start");

    action_record(&(struct action){ACTION_REMOVE, .group = call->group, .detail = detail});
}

static void on_repaired(void *context, const struct provider_result *result)
{
    struct cloud_call *call = context;
    const struct actor_env *env = &call->actor->env;
    const struct plan_repair *repair = &call->repair;
    bool ok = result->outcome == PROVIDER_OK;

    repair_end(env->history, call->group, ok, clock_wall());
    if (ok)
        record_repair(call);
    log_next_is_about(NULL, NULL, call->group);
    if (repair->kind == REPAIR_CANCEL && ok)
        log_info("cancelled the order for %d node%s of group %s", repair->count, text_plural(repair->count),
                 call->group);
    else if (repair->kind == REPAIR_CANCEL)
        log_warning("cannot cancel the unfilled order of group %s: %s", call->group, result->message);
    else if (ok)
        announce(env->recorder, env->settings, NORMAL, "DeleteUnregistered", "Removed %s of group %s, which %s",
                 repair->provider_id, call->group,
                 repair->kind == REPAIR_UNREGISTERED ? "never registered as a node" : "failed to start");
    else
        announce(env->recorder, env->settings, WARNING, "DeleteUnregisteredFailed",
                 "Failed to remove %s of group %s: %s", repair->provider_id, call->group, result->message);
    if (ok && repair->kind == REPAIR_UNREGISTERED)
        count_unregistered_removed();
    end_call(call, false);
}

static void on_node_present(void *context, const struct node_identity *node)
{
    const struct actor *actor = context;

    vec_each_value (struct cloud_call, call, &actor->cloud_calls) {
        if (!call->awaits_node_relist)
            continue;
        if (text_equal(node->id.path, call->machine_id.path))
            call->doubt = "it is a node after all";
        else if (!call->doubt && node_could_be_instance(node, &call->machine, &call->machine_id))
            call->doubt = arena_printf(&call->arena, "it could be the node %s", node->name);
    }
}

static void on_node_relist_done(void *context, const char *failure)
{
    struct actor *actor = context;
    const struct actor_env *env = &actor->env;
    const char *hold = failure ? failure : env->find_hold(env->context);

    /* Backwards, because end_call moves the last call into the place of the one that ends. */
    for (int i = actor->cloud_calls.count - 1; i >= 0; i--) {
        struct cloud_call *call = actor->cloud_calls.items[i];

        if (!call->awaits_node_relist)
            continue;
        call->awaits_node_relist = false;
        if (!call->doubt)
            call->doubt = actor_find_pause(actor, PAUSE_SCALE_DOWN, call->group);
        if (!hold && !call->doubt) {
            env->provider->type->remove(env->provider, call->group, call->repair.provider_id, on_repaired, call);
            continue;
        }
        log_info("%s of group %s is not removed: %s", call->repair.provider_id, call->group, hold ? hold : call->doubt);
        repair_end(env->history, call->group, false, clock_wall());
        end_call(call, false);
    }
    node_relist_free(actor->node_relist);
    actor->node_relist = NULL;
}

/* A relist that is under way may already have passed the node of the newest repair's machine, so it starts over. */
static void restart_node_relist(struct actor *actor)
{
    static const struct node_relist_handlers handlers = {on_node_present, on_node_relist_done};

    node_relist_free(actor->node_relist);
    actor->node_relist = node_relist_start(actor->env.kube, &handlers, actor);
}

/* Copies what the relist compares nodes with, because the NodeGroup object may be replaced in the meantime. */
static void remember_machine(struct cloud_call *call)
{
    const struct node_group *group = cluster_get(call->actor->env.cluster, KIND_NODE_GROUP, call->group);

    call->machine_id = provider_id_parse(&call->arena, call->repair.provider_id);
    call->machine = (struct instance){.provider_id = call->repair.provider_id, .state = INSTANCE_RUNNING};
    for (int i = 0; group && i < group->instances.count; i++) {
        const struct instance *listed = &group->instances.items[i];

        if (text_equal(listed->provider_id, call->repair.provider_id)) {
            call->machine.state = listed->state;
            call->machine.error.code = arena_strdup(&call->arena, listed->error.code);
        }
    }
}

static void start_repair(struct actor *actor, const struct plan_repair *repair)
{
    const struct actor_env *env = &actor->env;

    if (env->find_hold(env->context) || actor_find_pause(actor, PAUSE_SCALE_DOWN, repair->group))
        return;
    struct cloud_call *call = add_call(actor, repair->group);
    call->repair =
        (struct plan_repair){repair->kind, call->group, arena_strdup(&call->arena, repair->provider_id), repair->count};
    repair_begin(env->history, repair->group);
    call->awaits_node_relist = repair->kind != REPAIR_CANCEL;
    if (call->awaits_node_relist) {
        remember_machine(call);
        restart_node_relist(actor);
    } else {
        env->provider->type->cancel(env->provider, repair->group, repair->count, on_repaired, call);
    }
}

static void report_failure(const struct actor_env *env, const struct plan_failure *failure)
{
    log_next_is_about(NULL, NULL, failure->group);
    if (failure->timed_out)
        announce(env->recorder, env->settings, WARNING, "ScaleUpTimedOut",
                 "Nodes added to group %s failed to register: %s", failure->group, failure->message);
    else
        announce(env->recorder, env->settings, WARNING, "ScaleUpFailed",
                 "Failed adding %d node%s to group %s due to %s: %s", failure->count, text_plural(failure->count),
                 failure->group, failure->code, failure->message);
    count_failed_scale_up(failure->code, failure->count, failure->gpu);
}

/* Warns of unregistered machines that are kept because they might be nodes. They cost money until someone mends the
 * providerIDs, so the warning is repeated. */
static void report_kept_machines(struct actor *actor, const struct plan *plan)
{
    const struct plan_sighting *first = NULL;
    int count = 0;

    vec_each (sighting, &plan->unregistered)
        if (sighting->overdue && sighting->doubt && !count++)
            first = sighting;
    if (!first || clock_steady() < actor->next_kept_machines_warning)
        return;
    actor->next_kept_machines_warning = clock_steady() + WARNING_SECONDS;
    announce(actor->env.recorder, actor->env.settings, WARNING, "UnregisteredKept",
             "Keeping %d machine%s that no node matches. %s of group %s is not removed, because %s", count,
             text_plural(count), first->provider_id, first->group, first->doubt);
}

void cloud_calls_start(struct actor *actor, const struct plan *plan)
{
    report_kept_machines(actor, plan);
    vec_each (failure, &plan->failures)
        report_failure(&actor->env, failure);
    vec_each (repair, &plan->repairs)
        start_repair(actor, repair);
    vec_each (order, &plan->scale_ups)
        if (!order->deferred && !actor_find_pause(actor, PAUSE_SCALE_UP, order->group))
            place_order(actor, plan, order);
}

void cloud_calls_free(struct actor *actor)
{
    node_relist_free(actor->node_relist);
    vec_each (call, &actor->cloud_calls)
        free_call(*call);
    vec_free(&actor->cloud_calls);
}
