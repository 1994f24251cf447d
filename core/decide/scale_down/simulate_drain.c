#include "core/decide/scale_down/simulate_drain.h"

#include <string.h>

#include "core/decide/scale_down/movers.h"
#include "core/fit/devices.h"
#include "core/fit/scores.h"

/* The node that the scheduler would likely choose, or NULL. `siblings` counts the pods of this class, by node_info
 * index. `feasible` is scratch space on the heap. */
static struct node_info *find_favourite(struct snapshot *snapshot, struct pod_class *pod_class,
                                        const node_info_list *node_infos, const int *siblings, node_info_list *feasible)
{
    enum { ENOUGH_NODES = 100 };

    feasible->count = 0;
    if (devices_scheduler_error(snapshot, pod_class))
        return NULL;
    /* The scheduler, too, stops looking in a large cluster. */
    for (int i = 0; i < node_infos->count && feasible->count < ENOUGH_NODES; i++)
        if (fit_quickly(snapshot, pod_class, node_infos->items[i]) == FITS)
            vec_push(feasible, node_infos->items[i]);
    return scores_likely_choice(pod_class->key.shape, feasible, siblings);
}

static void count_siblings(struct snapshot *snapshot, const struct pod_class *pod_class, int *siblings)
{
    snapshot_list_namespace(snapshot, pod_class->key.shape->namespace);
    memset(siblings, 0, (size_t)snapshot->node_infos.count * sizeof *siblings);
    for (const struct pod_info *pod_info = pod_class->pod_infos; pod_info; pod_info = pod_info->next_in_pod_class)
        if (pod_info->node_info)
            siblings[pod_info->node_info->index]++;
}

/* Places each mover where the scheduler would, and sets its `node_info`. Stops at a mover that fits nowhere,
 * unless it awaits a partner: the scheduler tries such a pod again. */
static struct stranding place_all(struct placement *placement, mover_list *movers, const node_info_list *node_infos,
                                  bool backwards)
{
    struct snapshot *snapshot = placement->snapshot;
    int *siblings = mem_zeroed((size_t)snapshot->node_infos.count * sizeof *siblings);
    const struct pod_class *counted = NULL;
    const struct pod *stranded = NULL;
    node_info_list feasible = {0};

    vec_each (mover, movers)
        mover->node_info = NULL;
    for (bool again = true; again && !stranded;) {
        const struct pod *deferred = NULL;
        bool moved = false;

        for (int i = 0; !stranded && i < movers->count; i++) {
            struct pod_info *mover = &movers->items[backwards ? movers->count - 1 - i : i];

            if (mover->node_info)
                continue;
            if (!counted || counted != mover->pod_class)
                count_siblings(snapshot, counted = mover->pod_class, siblings);
            mover->node_info = find_favourite(snapshot, mover->pod_class, node_infos, siblings, &feasible);
            if (mover->node_info) {
                snapshot_place(snapshot, mover->node_info, mover->pod, mover->pod_class);
                siblings[mover->node_info->index]++;
                moved = true;
            } else if (mover_awaits_partner(snapshot, movers, mover)) {
                deferred = mover->pod;
            } else {
                stranded = mover->pod;
            }
        }
        again = deferred != NULL;
        stranded = stranded || moved ? stranded : deferred;
    }
    free(siblings);
    vec_free(&feasible);
    return (struct stranding){stranded, NULL};
}

/* Finds a reserve that had room on the ready nodes, and has less on `node_infos` without `source` and the emptied
 * nodes. */
static struct stranding headroom_find_loss(struct drainer *drainer, const node_info_list *node_infos,
                                           const struct node_info *source)
{
    struct placement *placement = drainer->placement;
    struct stranding loss = {0};
    node_info_list ordered = {0};

    if (!drainer->headroom)
        return loss;
    bool *is_offered = mem_zeroed((size_t)placement->snapshot->node_infos.count * sizeof *is_offered);
    vec_each (node_info, node_infos)
        is_offered[(*node_info)->index] = *node_info != source && !role_of(placement, *node_info)->emptied;
    for (int i = 0; i < placement->snapshot->node_infos.count; i++)
        if (is_offered[i])
            vec_push(&ordered, placement->snapshot->node_infos.items[i]);
    free(is_offered);
    int trial = snapshot_try(placement->snapshot);
    vec_each_value (struct reserve, reserve, &drainer->headroom->reserves)
        if (!loss.pod && headroom_claim_room(placement, &reserve->pending_group, &ordered, reserve->report.ready) <
                             reserve->report.ready)
            loss = (struct stranding){reserve->pending_group.pods.items[0], reserve->report.name};
    snapshot_undo(placement->snapshot, trial);
    vec_free(&ordered);
    return loss;
}

struct stranding simulate_drain(struct drainer *drainer, struct node_info *source, const node_info_list *destinations,
                                struct map *moved_to)
{
    struct placement *placement = drainer->placement;
    struct snapshot *snapshot = placement->snapshot;
    struct stranding stranding = {0};
    mover_list movers = {0};
    int trial = snapshot_try(snapshot);

    snapshot_close_node(snapshot, source);
    drain_lift_all(placement, source, &movers);
    node_info_list node_infos = drain_shortlist(placement, destinations, &movers, source);
    if (movers.count > 1 && movers.items[0].pod_class != vec_last(&movers)->pod_class) {
        int inner = snapshot_try(snapshot);
        stranding = place_all(placement, &movers, &node_infos, true);
        stranding = stranding.pod ? stranding : headroom_find_loss(drainer, destinations, source);
        snapshot_undo(snapshot, inner);
    }
    if (!stranding.pod)
        stranding = place_all(placement, &movers, &node_infos, false);
    if (!stranding.pod)
        stranding = headroom_find_loss(drainer, destinations, source);

    if (stranding.pod)
        snapshot_undo(snapshot, trial);
    else
        snapshot_keep(snapshot);
    for (int i = 0; moved_to && !stranding.pod && i < movers.count; i++)
        map_put(moved_to, movers.items[i].pod->object.key, movers.items[i].node_info);
    vec_free(&movers);
    vec_free(&node_infos);
    return stranding;
}

const char *describe_stranding(const struct decision *decision, struct stranding stranding)
{
    if (stranding.headroom)
        return arena_printf(decision->arena, "the headroom \"%s\" would fall short", stranding.headroom);
    return arena_printf(decision->arena, "%s might find no place", stranding.pod->object.key);
}
