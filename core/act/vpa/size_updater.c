#include "core/act/vpa/size_updater.h"

#include "core/act/action_log.h"
#include "core/act/announce.h"
#include "core/act/nodes/eviction.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/pause.h"
#include "core/cluster/vpa/boost.h"
#include "core/cluster/vpa/resize.h"
#include "core/kube/informer.h"
#include "core/plan/eviction_pace.h"

struct task {
    struct size_updater *updater;
    const char *autoscaler;
    uint64_t spec_hash, targets_hash;
    double newest_pod;
    struct plan_pod_change change;
    struct kube_call *call;
};

struct size_updater {
    struct size_writes env;
    struct arena arena;
    VEC(struct task) tasks;
    int started, running;
};

/* The task's pod; NULL if it has gone or been replaced since the decision. */
static const struct pod *find_pod(const struct task *task)
{
    const struct pod *pod = cluster_get(task->updater->env.cluster, KIND_POD, task->change.pod);
    return pod && pod->deleted == 0 && text_equal(pod->object.uid, task->change.uid) ? pod : NULL;
}

static bool ends_boost(const struct task *task)
{
    return text_equal(task->change.reason, BOOST_ENDED);
}

static void tell_of_success(const struct task *task, const struct vpa *vpa, struct arena *arena)
{
    const struct size_writes *env = &task->updater->env;
    const struct plan_pod_change *change = &task->change;
    bool evicted = change->action == CHANGE_EVICT;
    const struct pod *pod = cluster_get(env->cluster, KIND_POD, change->pod);
    const char *message = arena_printf(arena, "%s %s (%s): %s", evicted ? "evicted" : "resized", change->pod,
                                       change->reason, change->detail);

    announce_on_pod(env->recorder, &(struct pod_ref){change->pod, change->uid, NULL}, NORMAL,
                    evicted ? "EvictedByVPA" : "InPlaceResizedByVPA", message);
    action_record(&(struct action){
        ACTION_RESIZE, .autoscaler = vpa->object.key,
        .workload = arena_printf(arena, "%s %s/%s", vpa->target.kind, vpa->object.namespace, vpa->target.name),
        .pods = {(const char *[]){change->pod}, 1, 1}, .detail = message});
    if (evicted && pod)
        announce_on_owner(env->recorder, env->cluster, pod, "EvictedPod", message);
    log_next_is_about(pod ? pod->node : NULL, change->pod, NULL);
    size_writes_tell(env, vpa, false, evicted ? "EvictedPod" : "ResizedPod", message);
}

static void remember(const struct task *task, const struct kube_reply *reply)
{
    struct workload_past *past = map_get(&task->updater->env.history->workloads, task->autoscaler);
    bool may_have_happened = reply->ok || reply->status >= 500 || (!reply->status && reply->maybe_sent);
    /* A 404 for a pod that has gone names it in `details`. A 404 for a server without the resize subresource does
     * not. */
    bool impossible = reply->status == 422 || (reply->status == 404 && !json_at(reply->body, "details.name"));

    if (task->change.action == CHANGE_EVICT && may_have_happened)
        eviction_remember(past, &task->change, task->newest_pod, task->targets_hash, clock_wall());
    if (past && task->change.action == CHANGE_RESIZE && impossible && find_pod(task) && !ends_boost(task))
        past->refused_targets_hash = task->targets_hash;
    if (task->change.action == CHANGE_RESIZE && reply->status == 403)
        resize_remember_forbidden(past, task->change.uid, task->targets_hash, reply->body, clock_wall());
}

static void start_tasks(struct size_updater *updater);

static void on_answer(void *context, const struct kube_reply *reply)
{
    struct task *task = context;
    const struct size_writes *env = &task->updater->env;
    const struct vpa *vpa = size_writes_find(env, task->autoscaler, task->spec_hash);
    bool eviction = task->change.action == CHANGE_EVICT;

    task->call = NULL;
    task->updater->running--;
    size_writes_count(eviction ? "eviction" : "resize", reply);
    remember(task, reply);
    if (vpa && reply->ok)
        tell_of_success(task, vpa, reply->arena);
    else if (vpa && reply->status != 429 && find_pod(task))
        size_writes_tell(env, vpa, true, eviction ? "FailedEviction" : "FailedResize", reply->message);
    start_tasks(task->updater);
}

static resize_list resize_to_targets(struct arena *arena, const struct cluster *cluster, const struct vpa *vpa,
                                     const struct pod *pod)
{
    struct size_rules rules = size_rules_of(cluster, pod->object.namespace);
    resize_list resizes = resize_work_out(arena, boost_unboosted_shape(arena, pod), vpa, &vpa->recommendations, &rules);

    boost_leave_alone(pod, &resizes);
    return resizes;
}

/* The patch for a resize. It names only the fields that change, so that it undoes nobody else's edit. NULL if none
 * changes. */
static const cJSON *describe_resize(struct arena *arena, const struct task *task, const struct vpa *vpa,
                                    const struct pod *pod)
{
    resize_list resizes = ends_boost(task) ? boost_take_back(arena, pod, clock_wall())
                                           : resize_to_targets(arena, task->updater->env.cluster, vpa, pod);
    cJSON *patch = json_object(arena);

    json_put_text(arena, patch, "metadata.uid", pod->object.uid);
    vec_each (resize, &resizes) {
        if (!resize_changes(resize))
            continue;
        cJSON *list =
            json_ensure_array(arena, patch, resize->container->sidecar ? "spec.initContainers" : "spec.containers");
        json_put_text(arena, json_append(list, json_object(arena)), "name", resize->container->name);
    }
    return json_first(resize_apply(arena, &resizes, patch)) ? patch : NULL;
}

static void start_task(struct task *task)
{
    const struct size_writes *env = &task->updater->env;
    const struct vpa *vpa = size_writes_find(env, task->autoscaler, task->spec_hash);
    const struct pod *pod = find_pod(task);
    SCOPED(arena) arena = {0};
    struct kube_request request;

    if (!vpa || !pod || !env->may_write(env->context))
        return;
    if (!ends_boost(task) && hash_targets(&vpa->recommendations) != task->targets_hash)
        return;
    if (pause_find(env->cluster, env->settings->namespace, PAUSE_SIZES, NULL, clock_wall()))
        return;
    /* The pod may have been annotated since the decision. */
    if (task->change.action == CHANGE_EVICT && pod_eviction_ban(pod, clock_wall()).why)
        return;
    if (task->change.action == CHANGE_EVICT) {
        request = eviction_describe(&arena, pod, pod->shape->grace_seconds);
    } else {
        const char *path = informer_path(&arena, KIND_POD, pod->object.namespace, pod->object.name);
        request = (struct kube_request){"PATCH", arena_printf(&arena, "%s/resize", path),
                                        describe_resize(&arena, task, vpa, pod),
                                        "application/strategic-merge-patch+json", .once = true};
    }
    if (request.body) {
        task->call = kube_send(env->kube, &request, on_answer, task);
        task->updater->running++;
    }
}

static void start_tasks(struct size_updater *updater)
{
    while (updater->running < MOST_SIZE_WRITES && updater->started < updater->tasks.count)
        start_task(&updater->tasks.items[updater->started++]);
}

static void add_tasks(struct size_updater *updater, const struct plan *plan, bool evictions)
{
    struct arena *arena = &updater->arena;

    vec_each (sizing, &plan->sizings)
        vec_each (change, &sizing->pods) {
            if (change->action != (evictions ? CHANGE_EVICT : CHANGE_RESIZE))
                continue;
            struct task task = {updater,
                                arena_strdup(arena, sizing->autoscaler),
                                sizing->spec_hash,
                                hash_targets(&sizing->containers),
                                sizing->newest_pod,
                                .change = *change};

            task.change.pod = arena_strdup(arena, change->pod);
            task.change.uid = arena_strdup(arena, change->uid);
            task.change.detail = arena_strdup(arena, change->detail);
            vec_add(arena, &updater->tasks, task);
        }
}

void size_updater_carry_out(struct size_updater *updater, const struct plan *plan)
{
    arena_free(&updater->arena);
    *updater = (struct size_updater){.env = updater->env};
    /* Evictions go first, while the test of the webhook is fresh. */
    add_tasks(updater, plan, true);
    add_tasks(updater, plan, false);
    start_tasks(updater);
}

bool size_updater_busy(const struct size_updater *updater)
{
    return updater && updater->running;
}

struct size_updater *size_updater_open(const struct size_writes *env)
{
    struct size_updater *updater = mem_zeroed(sizeof *updater);

    updater->env = *env;
    return updater;
}

void size_updater_close(struct size_updater *updater)
{
    if (!updater)
        return;
    vec_each (task, &updater->tasks)
        kube_cancel(task->call);
    arena_free(&updater->arena);
    free(updater);
}
