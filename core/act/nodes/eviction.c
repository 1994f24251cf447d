#include "core/act/nodes/eviction.h"

#include "core/act/announce.h"
#include <string.h>

#include "core/act/nodes/gauges.h"
#include "core/act/nodes/surges.h"
#include "core/base/log.h"
#include "core/base/times.h"
#include "core/kube/forbidden.h"
#include "core/kube/informer.h"

/* Bounds on the wait after a refusal. Between them, the server's Retry-After is followed. */
static const double LEAST_RETRY_SECONDS = 2, MOST_RETRY_SECONDS = 10;

const char *eviction_refusal(const struct kube_reply *reply)
{
    /* The server's own message does not name the budget; its details do. */
    const char *cause = json_text(json_first(json_at(reply->body, "details.causes")), "message");

    return cause ? cause : reply->message;
}

static void on_answer(void *context, const struct kube_reply *reply)
{
    struct drain_pod *target = context;

    if ((reply->status >= 200 && reply->status < 300) || reply->status == 404) {
        node_drain_note_accepted(target, clock_steady());
        count_eviction(true);
        return;
    }
    double wait = MAX_OF(LEAST_RETRY_SECONDS, MIN_OF(reply->retry_after, MOST_RETRY_SECONDS));

    node_drain_note_refused(target, eviction_refusal(reply), clock_steady() + wait);
    if (target->settled)
        count_eviction(false);
    /* An admission webhook, or a budget in a bad state, answers 403 too. Only the authorizer uses these words. */
    if (reply->status == 403 && strstr(reply->message, "cannot create resource"))
        warn_forbidden("", "pods/eviction", "create", "no node can be drained");
    log_next_is_about(NULL, target->ref.key, NULL);
    log_detail(1, "the eviction of %s was refused: %s", target->ref.key, target->refusal);
}

struct kube_request eviction_describe(struct arena *arena, const struct pod *pod, int grace_seconds)
{
    cJSON *body = json_object(arena);
    const char *path =
        arena_printf(arena, "%s/eviction", informer_path(arena, KIND_POD, pod->object.namespace, pod->object.name));

    json_put_text(arena, body, "apiVersion", "policy/v1");
    json_put_text(arena, body, "kind", "Eviction");
    json_put_text(arena, body, "metadata.namespace", pod->object.namespace);
    json_put_text(arena, body, "metadata.name", pod->object.name);
    json_put_number(arena, body, "deleteOptions.gracePeriodSeconds", grace_seconds);
    /* A StatefulSet's next pod has the same name, and may be on another node. */
    json_put_text(arena, body, "deleteOptions.preconditions.uid", pod->object.uid);
    return (struct kube_request){.method = "POST", .path = path, .body = body, .once = true};
}

static void send_eviction(void *context, struct drain_pod *target, const struct pod *pod)
{
    const struct actor_env *env = context;
    SCOPED(arena) arena = {0};
    struct kube_request request = eviction_describe(&arena, pod, target->grace_seconds);

    if (!target->refusal) {
        announce_on_pod(env->recorder, &target->ref, NORMAL, "ScaleDown",
                        arena_printf(&arena, "deleting pod for node scale down: %s is being removed", pod->node));
        announce_on_owner(
            env->recorder, env->cluster, pod, "EvictingPod",
            arena_printf(&arena, "Evicting pod %s, because node %s is being removed", pod->object.name, pod->node));
    }
    target->request = kube_send(env->kube, &request, on_answer, target);
}

static void on_detached(void *context, const struct kube_reply *reply)
{
    struct drain_pod *target = context;

    if (reply->ok)
        node_drain_note_detached(target);
    else
        node_drain_note_refused(target, reply->message, clock_steady() + LEAST_RETRY_SECONDS);
}

static void send_detach(void *context, struct drain_pod *target, const struct pod *pod)
{
    target->request = surge_send_detach(context, pod, on_detached, target);
    if (!target->request)
        node_drain_note_refused(target, "its ReplicaSet is gone", clock_steady() + LEAST_RETRY_SECONDS);
}

enum drain_status evictions_advance(struct actor *actor, struct node_drain *drain, struct error *err)
{
    struct drain_time now = {clock_steady(), clock_wall()};
    enum drain_status status =
        node_drain_advance(drain, now, &(struct drain_requests){send_eviction, send_detach, &actor->env}, err);

    if (status == DRAIN_FAILED && drain->stuck) {
        announce_on_pod(actor->env.recorder, &drain->stuck->ref, WARNING, "ScaleDownFailed", err->message);
        if (!drain->stuck->settled)
            count_eviction(false);
    }
    return status;
}

void evictions_cancel(struct node_drain *drain)
{
    for (int i = 0; drain && i < drain->pods.count; i++) {
        kube_cancel(drain->pods.items[i].request);
        drain->pods.items[i].request = NULL;
    }
}
