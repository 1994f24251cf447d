#include "core/decide/scale_down/movers.h"

#include "core/cluster/surge.h"
#include "core/decide/placement/successor.h"
#include "core/fit/devices.h"
#include "core/fit/pod_affinity.h"

static int compare_movers(const void *left, const void *right)
{
    const struct pod *first = ((const struct pod_info *)left)->pod, *second = ((const struct pod_info *)right)->pod;
    const struct resources *one = &first->shape->requests, *other = &second->shape->requests;

    if (one->cpu != other->cpu)
        return COMPARE(other->cpu, one->cpu);
    return one->memory != other->memory ? COMPARE(other->memory, one->memory) : compare_object_keys(&first, &second);
}

/* A running pod moves as its successor. A pending pod that this decision placed on the node moves as it is. */
static void add_mover(struct placement *placement, mover_list *movers, struct pod_info mover)
{
    const struct pod *pod = mover.pod;

    if (pod->deleted != 0 || (*pod->node && pod->safe_to_evict == EVICT_ON_COMPLETION))
        return;
    mover.pod = *pod->node ? pod_successor(placement, pod) : pod;
    if (mover.pod != pod)
        mover.pod_class = snapshot_pod_class(placement->snapshot, mover.pod);
    mover.node_info = NULL;
    vec_push(movers, mover);
}

bool pod_hinders_replacement(const struct cluster *cluster, const struct pod *pod)
{
    return (pod->shape->family->anti_affinity.count || pod->shape->family->spreads.count) && pod_surges(cluster, pod);
}

void drain_lift_all(struct placement *placement, const struct node_info *node_info, mover_list *movers)
{
    snapshot_list_node(placement->snapshot, node_info);
    for (struct pod_info *pod_info = node_info->pod_infos, *next; pod_info; pod_info = next) {
        next = pod_info->next;
        if (pod_belongs_to_node(pod_info->pod))
            continue;
        add_mover(placement, movers, *pod_info);
        if (pod_info->pod->node != node_info->node->object.name ||
            !pod_hinders_replacement(placement->decision->cluster, pod_info->pod))
            snapshot_lift(placement->snapshot, pod_info);
    }
    vec_sort(movers, compare_movers);
}

bool movers_have_affinity(const mover_list *movers)
{
    return vec_any(mover, movers, mover->pod_class->key.shape->family->affinity.count);
}

bool mover_awaits_partner(struct snapshot *snapshot, const mover_list *movers, const struct pod_info *mover)
{
    for (int i = 0; mover->pod_class->key.shape->family->affinity.count && i < movers->count; i++) {
        const struct pod_info *other = &movers->items[i];

        if (!other->node_info && other->pod_class != mover->pod_class &&
            fit_follows(snapshot, mover->pod_class, other->pod_class))
            return true;
    }
    return false;
}

const struct pod_info *movers_place(struct first_fit *search, struct snapshot *snapshot, mover_list *movers,
                                    const node_info_list *node_infos, bool gives_up)
{
    for (;;) {
        const struct pod_info *stranded = NULL;
        bool moved = false, deferred = false;

        search->pod_class = NULL;
        vec_each (mover, movers) {
            if (mover->node_info)
                continue;
            if (!search->pod_class || search->pod_class != mover->pod_class)
                first_fit_start(search, snapshot, mover->pod_class, node_infos);
            mover->node_info = devices_scheduler_error(snapshot, mover->pod_class) ? NULL : first_fit_next(search);
            if (mover->node_info) {
                snapshot_place(snapshot, mover->node_info, mover->pod, mover->pod_class);
                moved = true;
                continue;
            }
            stranded = stranded ? stranded : mover;
            if (mover_awaits_partner(snapshot, movers, mover))
                deferred = true;
            else if (gives_up)
                return mover;
        }
        if (!moved || !deferred)
            return stranded;
    }
}

/* Most nodes of a busy cluster have no room for even the smallest of the pods. */
node_info_list drain_shortlist(const struct placement *placement, const node_info_list *destinations,
                               const mover_list *movers, const struct node_info *source)
{
    int64_t cpu = INT64_MAX, memory = INT64_MAX;
    node_info_list node_infos = {0};

    vec_each (mover, movers) {
        cpu = MIN_OF(cpu, mover->pod_class->must_fit->cpu);
        memory = MIN_OF(memory, mover->pod_class->must_fit->memory);
    }
    for (int i = 0; movers->count && i < destinations->count; i++) {
        enum { AHEAD = 16 }; /* nodes: this loop does little but wait for memory */
        struct node_info *node_info = destinations->items[i];

        __builtin_prefetch(destinations->items[MIN_OF(i + AHEAD, destinations->count - 1)]);
        if ((!cpu || node_info->free_cpu >= cpu) && (!memory || node_info->free_memory >= memory) &&
            node_info != source && !role_of(placement, node_info)->emptied)
            vec_push(&node_infos, node_info);
    }
    return node_infos;
}
