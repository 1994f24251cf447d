#include "core/act/nodes/surges.h"

#include "core/act/announce.h"
#include "core/base/log.h"
#include "core/base/times.h"
#include "core/cluster/names.h"
#include "core/cluster/surge.h"
#include "core/kube/forbidden.h"
#include "core/kube/informer.h"

static const double REVIEW_SECONDS = 30;
/* The waits between patches of one pod. Any tenant can make a pod look detached, in a way that no patch mends. */
static const double FIRST_RETURN_WAIT = 2, LONGEST_RETURN_WAIT = 3600;

struct pod_return {
    struct kube_call *call; /* NULL unless in flight */
    double wait, next_try;  /* steady clock */
    char key[];
};

static struct kube_call *send_patch(struct kube *kube, struct arena *arena, const struct pod *pod, const cJSON *patch,
                                    kube_done *done, void *context)
{
    struct kube_request request = {.method = "PATCH",
                                   .path = informer_path(arena, KIND_POD, pod->object.namespace, pod->object.name),
                                   .body = patch,
                                   .content_type = "application/strategic-merge-patch+json",
                                   .once = true};

    return kube_send(kube, &request, done, context);
}

struct kube_call *surge_send_detach(const struct actor_env *env, const struct pod *pod, kube_done *done, void *context)
{
    SCOPED(arena) arena = {0};
    const cJSON *patch = surge_detach_patch(&arena, env->cluster, pod);
    struct kube_call *call = patch ? send_patch(env->kube, &arena, pod, patch, done, context) : NULL;

    if (call)
        announce_on_owner(
            env->recorder, env->cluster, pod, "ReplacingPod",
            arena_printf(&arena, "Starting a replacement for pod %s, which is evicted from node %s once that is ready",
                         pod->object.name, pod->node));
    return call;
}

static void on_returned(void *context, const struct kube_reply *reply)
{
    struct pod_return *write = context;

    log_next_is_about(NULL, write->key, NULL);
    if (reply->ok)
        log_info("returned pod %s to its ReplicaSet, as its node is not being drained", write->key);
    else if (reply->status != 404)
        log_warning("pod %s stays detached from its ReplicaSet for now: %s", write->key, reply->message);
    write->call = NULL;
    /* An outage is no fault of the pod's, so it does not lengthen the wait. */
    if (reply->status && reply->status != 429 && reply->status < 500)
        write->wait = MIN_OF(MAX_OF(2 * write->wait, FIRST_RETURN_WAIT), LONGEST_RETURN_WAIT);
    write->next_try = clock_steady() + write->wait;
}

/* A node with the taint and no removal of ours may be another autoscaler's. If the taint is only left over from an
 * earlier leader, a plan takes it off. */
static bool is_being_drained(const struct actor_env *env, const char *name)
{
    const struct removal_record *removal = map_get(&env->history->removals, name);
    const struct node *node = cluster_get(env->cluster, KIND_NODE, name);

    return (removal ? removal->phase == REMOVAL_DRAINING : node && node_find_taint(node, TAINT_TO_BE_DELETED)) ||
           (node && env->provider->notices && node_tainted_at(node, TAINT_INTERRUPTED) > 0);
}

void surges_return_pods(struct actor *actor)
{
    const struct actor_env *env = &actor->env;
    SCOPED(arena) arena = {0};

    map_each_backwards (entry, &actor->pod_returns) {
        const struct pod_return *write = entry->value;
        const struct pod *pod = cluster_get(env->cluster, KIND_POD, write->key);

        if (!write->call && !(pod && pod->detached))
            free(map_remove(&actor->pod_returns, write->key));
    }
    if (!env->cluster->detached_pods)
        return;
    map_each_value (const struct pod, pod, &env->cluster->objects[KIND_POD]) {
        if (!pod->detached || pod->deleted != 0 || is_being_drained(env, pod->node))
            continue;
        struct pod_return *write = map_get(&actor->pod_returns, pod->object.key);
        write = write ? write : map_add_keyed(&actor->pod_returns, struct pod_return, key, pod->object.key);
        if (!write->call && clock_steady() >= write->next_try)
            write->call = send_patch(env->kube, &arena, pod, surge_return_patch(&arena, pod), on_returned, write);
    }
}

/* If the review itself fails, the patch is tried. Its refusal would fail the drain, and evict no pod that surges. */
static void on_reviewed(void *context, const struct kube_reply *reply)
{
    struct actor *actor = context;
    bool denied = reply->ok && !cJSON_IsTrue(json_at(reply->body, "status.allowed"));

    actor->patch_review = NULL;
    if (denied)
        warn_forbidden("", "pods", "patch", "the pods of Deployments annotated " ANNOTATION_SURGE " keep their nodes");
    if (denied != actor->patch_denied)
        actor_changed_history(actor, true);
    actor->patch_denied = denied;
}

static void review_patch_right(struct actor *actor)
{
    SCOPED(arena) arena = {0};
    cJSON *body = json_object(&arena);
    struct kube_request request = {
        .method = "POST", .path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", .body = body};

    json_put_text(&arena, body, "spec.resourceAttributes.resource", "pods");
    json_put_text(&arena, body, "spec.resourceAttributes.verb", "patch");
    actor->next_patch_review = clock_steady() + REVIEW_SECONDS;
    actor->patch_review = kube_send(actor->env.kube, &request, on_reviewed, actor);
}

void surges_scan(struct actor *actor)
{
    surges_return_pods(actor);
    if (actor->env.cluster->surging_workloads && actor->env.settings->scale_down_enabled && !actor->patch_review &&
        clock_steady() >= actor->next_patch_review)
        review_patch_right(actor);
}

const char *surges_find_hold(const struct actor *actor)
{
    return actor->patch_denied ? "the autoscaler's role lacks the right to patch pods" : NULL;
}

bool surges_idle(const struct actor *actor)
{
    map_each_value (const struct pod_return, write, &actor->pod_returns)
        if (write->call)
            return false;
    return true;
}

void surges_free(struct actor *actor)
{
    map_each_value (struct pod_return, write, &actor->pod_returns)
        kube_cancel(write->call);
    map_free_values(&actor->pod_returns);
    kube_cancel(actor->patch_review);
}
