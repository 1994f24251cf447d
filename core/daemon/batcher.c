#include "core/daemon/batcher.h"

#include <math.h>
#include <string.h>

#include "core/cluster/workload.h"

/* Seconds to wait: after a pod that has no siblings, after each pod of a burst, and for a sibling that is late. */
static const double ALONE = 0.01, QUIET = 0.2, LATE = 1;

/* The most seconds for a whole batch. A controller creates 20 pods a second by default, and a batch of a few dozen
 * would get small nodes, which waste the most. So the shorter limit holds only once there are MANY_PODS. */
static const double LONGEST = 5, LONGEST_FOR_MANY = 2;
enum { MANY_PODS = 100 };

static bool asks_for_node(const struct settings *settings, const struct pod *pod)
{
    if (*pod->node || pod->deleted != 0 || pod->daemonset || pod->shape->gated)
        return false;
    return pod->attempt == ATTEMPT_UNSCHEDULABLE ||
           (pod->attempt == ATTEMPT_NONE &&
            string_list_has(&settings->bypassed_scheduler_names, pod->shape->family->scheduler));
}

static const struct workload *find_owner(const struct batcher *batcher)
{
    const struct workload *owner;

    cluster_find_owner(batcher->cluster, batcher->latest, &owner);
    return owner;
}

/* Whether the last pod's controller has more to create, or the scheduler has yet to try some of them. */
static bool siblings_are_coming(const struct batcher *batcher)
{
    const struct workload *owner = find_owner(batcher);

    if (!owner || owner->replicas <= 1)
        return false;
    for (const struct pod *pod = cluster_pods_on(batcher->cluster, ""); pod; pod = pod->next)
        if (pod->shape == batcher->latest && pod->attempt == ATTEMPT_NONE && !asks_for_node(batcher->settings, pod))
            return true;
    return owner->status_replicas < owner->replicas;
}

static double time_left(const struct batcher *batcher)
{
    double end = batcher->opened_at + (batcher->pods < MANY_PODS ? LONGEST : LONGEST_FOR_MANY);

    return fmin(end, batcher->noted_at + LATE) - ev_now(batcher->loop);
}

static void wait_for(struct batcher *batcher, double seconds)
{
    timer_start(&batcher->timer, fmax(0, fmin(seconds, time_left(batcher))));
}

static void on_quiet(void *context)
{
    struct batcher *batcher = context;

    if (time_left(batcher) > ALONE && siblings_are_coming(batcher)) {
        batcher->alone = false;
        wait_for(batcher, QUIET);
        return;
    }
    batcher_stop(batcher);
    batcher->ready(batcher->context);
}

void batcher_note(struct batcher *batcher, const struct pod *pod)
{
    if (!asks_for_node(batcher->settings, pod))
        return;
    uint64_t key_hash = hash_bytes(pod->object.key, strlen(pod->object.key));
    bool in_burst = batcher_is_open(batcher);

    /* A second change to one pod, such as the scheduler marking it unschedulable, is no sign of a burst. */
    if (in_burst && key_hash == batcher->latest_key_hash)
        return;
    batcher->latest_key_hash = key_hash;
    if (!in_burst) {
        timer_prepare(&batcher->timer, batcher->loop, on_quiet, batcher);
        batcher->opened_at = ev_now(batcher->loop);
        batcher->pods = 0;
    }
    batcher->noted_at = ev_now(batcher->loop);
    batcher->pods++;
    shape_release(batcher->latest);
    batcher->latest = shape_retain(pod->shape);

    const struct workload *owner = find_owner(batcher);
    batcher->alone = !in_burst && !(owner && owner->replicas > 1);
    wait_for(batcher, batcher->alone ? ALONE : QUIET);
}

bool batcher_is_open(const struct batcher *batcher)
{
    return batcher->latest != NULL;
}

void batcher_stop(struct batcher *batcher)
{
    if (batcher_is_open(batcher))
        timer_stop(&batcher->timer);
    shape_release(batcher->latest);
    batcher->latest = NULL;
}
