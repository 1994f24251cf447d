#include "core/decide/scale_up/gang_release.h"

#include "core/decide/scale_up/gangs.h"
#include "core/decide/scale_up/spare_nodes.h"

/* --max-nodes-per-scaleup starts afresh in the next decision, and pods outgrow their scale-up delay. */
static bool may_start_later(const struct rounds *rounds, const struct gang *gang)
{
    vec_each (part, &gang->parts)
        if (!(*part)->may_buy && !(*part)->failed_by)
            return true;
    return !rounds->orders->nodes_left || rounds->decision->plan->halt;
}

/* Takes the pods off the node, and the node out of the orders if it is new and was there only for them. */
static void clear_node(struct rounds *rounds, struct node_info *node_info, const struct map *pod_by_key)
{
    struct placement *placement = rounds->placement;
    const struct node_role *role = role_of(placement, node_info);
    const struct pod *other = NULL;
    bool lifted = false;

    for (struct pod_info *pod_info = node_info->pod_infos, *next; pod_info; pod_info = next) {
        const struct pod *pod = pod_info->pod;

        next = pod_info->next;
        if (pod_belongs_to_node(pod) || pod->node == node_info->node->object.name)
            continue;
        if (map_get(pod_by_key, pod->object.key)) {
            snapshot_lift(placement->snapshot, pod_info);
            lifted = true;
        } else {
            other = pod;
        }
    }
    const struct pod **claimed_by = role->node ? &placement->nodes[role->node->index].claimed_by : NULL;
    if (claimed_by && *claimed_by && map_get(pod_by_key, (*claimed_by)->object.key))
        *claimed_by = other;
    if (lifted && !other && role->order && may_take_back(rounds, role->group)) {
        snapshot_close_node(placement->snapshot, node_info);
        take_back_node(rounds, node_info);
    }
}

static void forget_places(const struct decision *decision, const struct map *pod_by_key)
{
    struct planned *planned = &decision->env->host->planned;
    int count = planned->pods.count, kept = 0;

    planned_truncate(planned, 0);
    for (int i = 0; i < count; i++) {
        struct planned_pod entry = planned->pods.items[i];

        if (!map_get(pod_by_key, entry.pod->object.key))
            vec_add(decision->arena, &planned->pods, entry);
    }
    vec_each (waiting, &decision->plan->waiting)
        if (!map_get(pod_by_key, waiting->pod.key))
            decision->plan->waiting.items[kept++] = *waiting;
    decision->plan->waiting.count = kept;
}

bool gangs_release(struct rounds *rounds, const struct gang *only)
{
    const struct decision *decision = rounds->decision;
    SCOPED(map) pod_by_key = {0};

    if (!rounds->gang_by_key.count)
        return false;
    vec_each (entry, &decision->env->host->planned.pods) {
        struct gang *gang = pod_is_displaced(entry->pod) ? NULL : gang_of_shape(rounds, entry->pod->shape);

        if (!gang || (only && gang != only) || !gang_missing(gang) || may_start_later(rounds, gang))
            continue;
        gang->given_up = true;
        map_put(&pod_by_key, entry->pod->object.key, (void *)entry->pod);
        report_unhelped(decision, entry->pod, reason_for_all(decision, gang_describe_shortfall(decision->arena, gang)));
    }
    if (!pod_by_key.count)
        return false;
    for (int i = rounds->placement->room.count - 1; i >= 0; i--)
        clear_node(rounds, rounds->placement->room.items[i], &pod_by_key);
    forget_places(decision, &pod_by_key);
    record_moves(rounds);
    return true;
}
