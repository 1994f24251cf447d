#include "core/plan/node_drain.h"

#include <math.h>

#include "core/base/text.h"
#include "core/cluster/names.h"

/* Added to the longest grace period, for the delays of the kubelet and the API server. */
static const double SLACK_SECONDS = 30;
/* Each check of a drain's surges is a pass over all the cluster's pods. */
static const double SURGE_CHECK_SECONDS = 1;

/* 0 means no limit: each pod keeps its own grace period. */
static int grace_limit(const struct settings *settings, int band)
{
    return settings->drain_bands.count ? settings->drain_bands.items[band].grace_seconds
                                       : settings->max_graceful_termination_sec;
}

static int longest_grace(const struct node_drain *drain)
{
    int longest = grace_limit(drain->settings, drain->band);

    vec_each (target, &drain->pods)
        if (target->band == drain->band && target->awaited)
            longest = MAX_OF(longest, target->grace_seconds);
    return longest;
}

static bool wants_daemon_evicted(const struct settings *settings, const struct pod *pod, bool node_is_empty)
{
    const char *annotation = labels_get(pod->annotations, ANNOTATION_DAEMONSET_EVICTION);

    if (annotation)
        return text_equal(annotation, "true");
    return node_is_empty ? settings->daemonset_eviction_for_empty_nodes
                         : settings->daemonset_eviction_for_occupied_nodes;
}

static void add_pod(struct node_drain *drain, const struct pod *pod)
{
    const struct settings *settings = drain->settings;
    struct drain_pod target = {
        .drain = drain,
        .ref = {arena_strdup(&drain->arena, pod->object.key), arena_strdup(&drain->arena, pod->object.uid), NULL},
        .best_effort = pod->daemonset,
        .awaited = !pod->daemonset || settings->drain_bands.count,
        .settled = pod->deleted != 0};

    while (target.band + 1 < settings->drain_bands.count &&
           settings->drain_bands.items[target.band + 1].priority <= pod->shape->priority)
        target.band++;
    int limit = grace_limit(settings, target.band);
    target.grace_seconds = limit > 0 ? MIN_OF(pod->shape->grace_seconds, limit) : pod->shape->grace_seconds;
    vec_add(&drain->arena, &drain->pods, target);
}

struct node_drain *node_drain_new(const struct cluster *cluster, const struct settings *settings,
                                  const struct plan_node *node)
{
    struct node_drain *drain = mem_zeroed(sizeof *drain);

    drain->cluster = cluster;
    drain->settings = settings;
    node_drain_follow(drain, node);
    vec_each (uid, &node->judged_uids)
        vec_add(&drain->arena, &drain->judged_uids, arena_strdup(&drain->arena, *uid));
    for (const struct pod *pod = cluster_pods_on(cluster, node->name); pod; pod = pod->next) {
        if (pod->mirror || pod_finished(pod))
            continue;
        if (pod->daemonset ? wants_daemon_evicted(settings, pod, node->empty)
                           : pod->deleted != 0 || vec_find_named(&node->evictions, pod->object.key))
            add_pod(drain, pod);
    }
    return drain;
}

void node_drain_free(struct node_drain *drain)
{
    if (!drain)
        return;
    vec_each (target, &drain->pods)
        free(target->refusal);
    arena_free(&drain->arena);
    free(drain);
}

void node_drain_follow(struct node_drain *drain, const struct plan_node *node)
{
    drain->awaits_moved_pods = node->awaits_moved_pods;
    if (!drain->stopped)
        drain->stopped = arena_strdup(&drain->arena, node->stop_drain);
}

void node_drain_note_accepted(struct drain_pod *target, double steady)
{
    target->request = NULL;
    target->settled = target->drain->disrupted = true;
    target->due_to_stop = steady + target->grace_seconds;
}

void node_drain_note_detached(struct drain_pod *target)
{
    target->request = NULL;
    target->surge.detached = target->drain->disrupted = true;
}

void node_drain_note_refused(struct drain_pod *target, const char *cause, double next_try)
{
    target->request = NULL;
    target->settled = target->best_effort;
    target->awaited &= !target->best_effort;
    target->next_try = next_try;
    mem_replace_text(&target->refusal, cause);
}

/* A dead kubelet never reports a pod's end, so on a node that is not ready the end of the grace period must do. */
static double find_overdue_at(const struct cluster *cluster, const struct pod *pod)
{
    const struct node *node = pod->deleted != 0 && pod->node ? cluster_get(cluster, KIND_NODE, pod->node) : NULL;

    return node && !node->ready ? pod->deleted : pod_given_up_at(pod);
}

/* A terminating pod counts as gone once it is overdue on both clocks, so that a wall clock that runs ahead of the API
 * server's does not cut a grace period short. */
static bool counts_as_present(const struct pod *pod, const struct drain_pod *target, struct drain_time now)
{
    return pod && text_equal(pod->object.uid, target->ref.uid) && !pod_finished(pod) &&
           (now.wall < find_overdue_at(target->drain->cluster, pod) ||
            (target->due_to_stop != 0 && now.steady < target->due_to_stop));
}

/* When a refusal that stands fails the drain. Time spent waiting for a replacement does not count. */
static double refusal_deadline(const struct drain_pod *target)
{
    return fmax(target->drain->band_started, target->last_waited) + target->drain->settings->max_pod_eviction_time;
}

/* Returns false, with `err` set, if the wait for the pod's replacement is over. */
static bool keep_waiting(struct drain_pod *target, enum surge_step step, double steady, struct error *err)
{
    const struct node_drain *drain = target->drain;
    double waited = steady - target->surge.started;
    /* A rotation stops its whole group for a replacement that is not ready in that time, and must be first to say so.
     */
    double patience = drain->settings->group_defaults.provision_time * (drain->awaits_moved_pods ? 2 : 1);

    target->last_waited = steady;
    free(target->refusal);
    target->refusal = NULL;
    if (step == SURGE_AWAIT_CREATION && waited >= fmax(drain->settings->max_pod_eviction_time, SURGE_CHECK_SECONDS))
        error_set(err,
                  "no replacement for pod %s was created within --max-pod-eviction-time; its ReplicaSet's events say "
                  "why, such as a full ResourceQuota",
                  target->ref.key);
    else if (target->surge.enough_since == 0 && waited >= patience)
        error_set(err, "the replacement of pod %s was not ready within --max-node-provision-time", target->ref.key);
    else
        return true;
    return false;
}

/* Sends the request that the pod is due for, if any. Returns false, with `err` set, if the pod fails the drain.
 * `counts` is NULL if it is not time to check surges. */
static bool advance_pod(struct drain_pod *target, const struct pod *pod, struct deployment_counts *counts,
                        double steady, const struct drain_requests *requests, struct error *err)
{
    struct node_drain *drain = target->drain;
    enum surge_step step = SURGE_EVICT;

    if (target->refusal && steady >= refusal_deadline(target)) {
        error_set(err, "pod %s could not be evicted within --max-pod-eviction-time: %s", target->ref.key,
                  target->refusal);
        return false;
    }
    /* If someone else undoes the detachment, the pod has no controller for a moment, and so no Deployment. */
    if (target->surge.detached || pod_surges(drain->cluster, pod)) {
        if (!counts)
            return true;
        drain->next_surge_check = steady + fmin(SURGE_CHECK_SECONDS, drain->settings->scan_interval);
        step = surge_wait_advance(&target->surge, counts, drain->settings, pod, steady);
    }
    if (step == SURGE_IMPOSSIBLE) {
        error_set(err, "pod %s must be replaced before it is evicted, but %s", target->ref.key,
                  surge_obstacle(&drain->arena, drain->cluster, pod));
        return false;
    }
    if (step != SURGE_DETACH && step != SURGE_EVICT)
        return keep_waiting(target, step, steady, err);
    if (!target->request && steady >= target->next_try)
        (step == SURGE_DETACH ? requests->detach : requests->evict)(requests->context, target, pod);
    return true;
}

static enum drain_status advance_band(struct node_drain *drain, struct drain_time now,
                                      const struct drain_requests *requests, struct error *err)
{
    struct deployment_counts counts = {.cluster = drain->cluster};
    bool checks_surges = now.steady >= drain->next_surge_check;
    const struct drain_pod *lingering = NULL;
    bool all_settled = true;

    if (checks_surges)
        drain->next_surge_check = 0;
    if (drain->band_started == 0)
        drain->band_started = now.steady;
    vec_each (target, &drain->pods) {
        const struct pod *pod = cluster_get(drain->cluster, KIND_POD, target->ref.key);

        all_settled &= !target->request;
        if (target->band != drain->band || !counts_as_present(pod, target, now))
            continue;
        if (!target->settled && pod->deleted == 0) {
            if (!advance_pod(target, pod, checks_surges ? &counts : NULL, now.steady, requests, err)) {
                drain->stuck = target;
                break;
            }
            all_settled &= target->settled;
        }
        if (target->awaited)
            lingering = target;
    }
    deployment_counts_free(&counts);
    if (drain->stuck)
        return DRAIN_FAILED;
    if (!all_settled)
        return DRAIN_GOING_ON;
    if (!lingering)
        return DRAIN_DONE;
    if (drain->all_accepted == 0)
        drain->all_accepted = now.steady;
    if (now.steady - drain->all_accepted <= longest_grace(drain) + SLACK_SECONDS)
        return DRAIN_GOING_ON;
    drain->stuck = lingering;
    error_set(err, "pod %s is still there after the longest grace period", lingering->ref.key);
    return DRAIN_FAILED;
}

enum drain_status node_drain_advance(struct node_drain *drain, struct drain_time now,
                                     const struct drain_requests *requests, struct error *err)
{
    if (drain->stopped) {
        error_set(err, "%s", drain->stopped);
        return DRAIN_FAILED;
    }
    for (; drain->band < MAX_OF(drain->settings->drain_bands.count, 1); drain->band++) {
        enum drain_status status = advance_band(drain, now, requests, err);

        if (status != DRAIN_DONE)
            return status;
        drain->band_started = drain->all_accepted = 0;
    }
    return drain->awaits_moved_pods ? DRAIN_GOING_ON : DRAIN_DONE;
}

double node_drain_deadline(const struct node_drain *drain)
{
    double deadline = drain->next_surge_check != 0 ? drain->next_surge_check : INFINITY;

    vec_each (target, &drain->pods)
        if (target->band == drain->band && target->refusal && !target->settled)
            deadline = fmin(deadline, refusal_deadline(target));
    return deadline;
}

const char *node_drain_objection(struct node_drain *drain, const struct pod *pod, bool node_is_down, double wall)
{
    if (!pod_belongs_to_node(pod) && !pod_finished(pod) && !string_list_has(&drain->judged_uids, pod->object.uid)) {
        /* A pod that tolerates every taint is scheduled even to a dead node, where it never starts. */
        bool never_starts = node_is_down && pod->started == 0 && pod->phase == POD_PENDING;
        return never_starts ? NULL : arena_printf(&drain->arena, "pod %s has arrived on it", pod->object.key);
    }
    struct eviction_ban ban = pod_eviction_ban(pod, wall);
    if (ban.keeps_node && pod->deleted == 0)
        return arena_printf(&drain->arena, "pod %s is now %s", pod->object.key, ban.why);
    return NULL;
}

bool node_drain_awaits(const struct node_drain *drain, const struct pod *pod, struct drain_time now)
{
    return vec_any(target, &drain->pods, target->awaited && counts_as_present(pod, target, now));
}

bool node_drain_has_disrupted(const struct node_drain *drain)
{
    vec_each (target, &drain->pods)
        if (target->request)
            return true;
    return drain->disrupted;
}
