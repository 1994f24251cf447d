#include "core/plan/eviction_pace.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>

#include "core/base/text.h"

/* A new leader does not know when the last eviction was. Each one is followed by a pod that the webhook sizes, so it
 * takes the newest such pod's age. Otherwise every restart would grant a fresh burst. */
static double seconds_since_last_sized_pod(const struct cluster *cluster, double now)
{
    double youngest = INFINITY;

    map_each_value (const struct pod, pod, &cluster->objects[KIND_POD])
        if (now - pod->created < youngest && labels_get(pod->annotations, ANNOTATION_SIZED))
            youngest = now - pod->created;
    return fmax(youngest, 0);
}

void eviction_pace_limit(struct eviction_allowance *allowance, const struct cluster *cluster,
                         const struct settings *settings, double steady, double now, struct sizing_input *input)
{
    double rate = settings->eviction_rate_limit, burst = settings->eviction_rate_burst;
    double most = fmax(fmax(burst, 1), rate * settings->updater_interval);

    /* Only a replacement shows that the API server and the scheduler accept the new size. */
    input->evictions_per_controller = 1;
    input->evictions_left = INT_MAX;
    if (rate <= 0)
        return;
    if (allowance->begun)
        allowance->saved = fmin(allowance->saved + rate * (steady - allowance->counted_at), most);
    else
        allowance->saved = fmin(rate * seconds_since_last_sized_pod(cluster, now), burst);
    allowance->begun = true;
    allowance->counted_at = steady;
    input->evictions_left = (int)fmin(allowance->saved, INT_MAX);
}

void eviction_pace_spend(struct eviction_allowance *allowance, const plan_sizing_list *sizings)
{
    vec_each (sizing, sizings)
        vec_each (change, &sizing->pods)
            allowance->saved -= change->action == CHANGE_EVICT;
}

static void forget_old_refusals(struct map *refusals, double now)
{
    map_each_backwards (entry, refusals)
        if (fabs(now - ((const struct forbidden_resize *)entry->value)->at) >= FORBIDDEN_RESIZE_PAUSE)
            free(map_remove(refusals, entry->key));
}

void resize_remember_forbidden(struct workload_past *past, const char *uid, uint64_t targets_hash, const cJSON *body,
                               double now)
{
    const char *message = json_text(body, "message");

    if (!past)
        return;
    forget_old_refusals(&past->forbidden_resizes, now);
    struct forbidden_resize *refusal = map_add_keyed(&past->forbidden_resizes, struct forbidden_resize, uid, uid);
    refusal->at = now;
    refusal->targets_hash = targets_hash;
    snprintf(refusal->message, sizeof refusal->message, "%s", message ? message : "forbidden");
    /* Any other cause, such as a quota or an admission policy, would refuse the pod's replacement too. */
    json_each (cause, json_at(body, "details.causes"))
        refusal->node_at_fault |= text_is_any(json_text(cause, "reason"), "NodeCapacity", "UnsupportedPlatform");
}

void eviction_remember(struct workload_past *past, const struct plan_pod_change *change, double newest_pod,
                       uint64_t targets_hash, double now)
{
    if (!past)
        return;
    past->evicted = (struct evicted_pod){now, newest_pod, change->pod_id, change->siblings};
    /* A pod whose resize failed has its new size already, so its replacement is meant to be the same size. */
    if (!change->rescues_resize)
        past->eviction = (struct eviction_memory){now, newest_pod, change->requests_hash, targets_hash};
}
