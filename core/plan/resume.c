#include "core/plan/resume.h"

#include <math.h>

#include "core/cluster/scale_down_record.h"

/* An unneeded time survives a gap without a leader of up to --scale-down-unneeded-time, within these bounds. The
 * lower lets a Lease expire. The upper is just above the kubelet's longest delay before it restarts a container. */
static const double LEAST_BRIDGED_GAP = 60, MOST_BRIDGED_GAP = 6 * 60;

/* Whether the node's pods show that it was put to use after `instant`. Their times are in whole seconds. */
static bool was_used_since(const struct cluster *cluster, const struct node *node, double instant)
{
    for (const struct pod *pod = cluster_pods_on(cluster, node->object.name); pod; pod = pod->next)
        if (!pod_belongs_to_node(pod) && fmax(pod->created, pod->started) >= floor(instant))
            return true;
    return false;
}

/* Only the time during which a leader watched the node counts, so the timer moves on by the length of the gap. It
 * starts over if the gap was long or the node was used in it. */
static void resume_unneeded_time(struct history *history, const struct cluster *cluster, const struct node *node,
                                 double since, double checked, double longest_gap, double now)
{
    if (since != 0 && since <= checked && fabs(now - checked) <= longest_gap && !was_used_since(cluster, node, checked))
        history_set_timer(history, &history->unneeded_since, node->object.name, now - (checked - since));
}

/* Without this, a resumed timer would let a node go within --scale-down-delay-after-add. The records do not say which
 * group grew, so every group waits. */
static void resume_scale_up_time(struct history *history, const struct cluster *cluster, double scaled_up)
{
    history->activity.scaled_up = fmax(history->activity.scaled_up, scaled_up);
    map_each (entry, &cluster->objects[KIND_NODE_GROUP]) {
        struct activity *activity = &history_group(history, entry->key)->activity;
        activity->scaled_up = fmax(activity->scaled_up, scaled_up);
    }
}

void history_resume(struct history *history, const struct cluster *cluster, const struct settings *settings, double now)
{
    struct recorded_node {
        const struct node *node;
        struct scale_down_record record;
    };
    VEC(struct recorded_node) nodes = {0};
    struct scale_down_record newest = {0}; /* the newest record that vouches for all */
    SCOPED(arena) scratch = {0};
    double scaled_up = 0;

    if (history->has_plan)
        return;
    map_each (entry, &cluster->objects[KIND_NODE]) {
        struct recorded_node found = {.node = entry->value};

        if (!scale_down_record_read(found.node, &found.record))
            continue;
        vec_add(&scratch, &nodes, found);
        if (found.record.vouches_for_all && found.record.checked > newest.checked)
            newest = found.record;
    }
    history_clear_timers(history);
    vec_each (each, &nodes) {
        const struct scale_down_record *record = &each->record;
        double checked = record->term == newest.term ? fmax(record->checked, newest.checked) : record->checked;
        double longest_gap = fmax(LEAST_BRIDGED_GAP, fmin(settings->group_defaults.unneeded_time, MOST_BRIDGED_GAP));

        resume_unneeded_time(history, cluster, each->node, record->unneeded_since, checked, longest_gap, now);
        scaled_up = fmax(scaled_up, fmin(record->scaled_up, now));
        if (record->failures)
            removal_set_backoff(
                history, each->node->object.name,
                (struct removal_backoff){fmin(record->retry_at, now + LONGEST_REMOVAL_BACKOFF), record->failures});
    }
    resume_scale_up_time(history, cluster, scaled_up);
}
