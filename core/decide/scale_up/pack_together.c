#include "core/decide/scale_up/pack_together.h"

#include "core/decide/scale_up/gangs.h"
#include "core/decide/scale_up/ties.h"

/* How far a packing had come when a trial began. */
struct packing_mark {
    int trial, nodes, packed, refused;
};

static struct packing_mark begin_trial(struct packing *packing)
{
    return (struct packing_mark){snapshot_try(packing->rounds->placement->snapshot), packing->node_infos.count,
                                 packing->packed.count, packing->refused.count};
}

/* Takes back the pods and nodes that were packed since the mark. */
static void undo_trial(struct packing *packing, struct packing_mark mark, struct first_fit *search)
{
    snapshot_undo(packing->rounds->placement->snapshot, mark.trial);
    while (packing->node_groups.count > mark.nodes)
        orders_count(packing->rounds->orders, packing->node_groups.items[--packing->node_groups.count], -1);
    packing->node_infos.count = mark.nodes;
    packing->packed.count = mark.packed;
    packing->refused.count = mark.refused;
    room_index_forget(search->room_index);
}

/* The pods in `packed` from index `first` on: those of one pending group, or with NULL of all. */
static int count_packed(const struct packing *packing, int first, const struct pending_group *pending_group)
{
    int pods = 0;

    for (int i = first; i < packing->packed.count; i++)
        if (!pending_group || packing->packed.items[i].pending_group == pending_group)
            pods += packing->packed.items[i].count;
    return pods;
}

/* Packs as many of a workload's pods as `service` allows. If they are fewer than its `least`, takes them back with
 * their nodes, and returns false. */
static bool pack_within(struct packing *packing, struct workload_demand *demand, const struct service *service,
                        struct first_fit *search)
{
    struct packing_mark mark = begin_trial(packing);
    int node_limit = packing->node_limit;

    demand_share_out(demand, packing->chosen, service->most.count);
    packing->is_tentative = packing->is_in_gang || service->least.count > 0;
    packing->node_limit = mark.nodes + MIN_OF(node_limit - mark.nodes, service->nodes.count);
    vec_each (part, &demand->parts)
        pack_pending_group(packing, part->pending_group, 0, part->allowed, search);
    packing->node_limit = node_limit;
    packing->is_tentative = packing->is_in_gang;
    if (count_packed(packing, mark.packed, NULL) >= service->least.count) {
        snapshot_keep(packing->rounds->placement->snapshot);
        return true;
    }
    undo_trial(packing, mark, search);
    return false;
}

/* What can_serve allows the demand. A purchase asks afresh. */
static struct service find_service(struct packing *packing, struct workload_demand *demand)
{
    if (packing->is_estimate)
        return *demand->answers[packing->chosen->index];
    return demand_confirm(packing->rounds->orders, demand, &packing->groups, &packing->rounds->answers_changed);
}

static void pack_demand(struct packing *packing, struct workload_demand *demand, struct first_fit *search)
{
    struct service service = find_service(packing, demand);

    if (service.most.count && !pack_within(packing, demand, &service, search) && !packing->is_estimate)
        vec_push(&packing->shortfalls, (struct shortfall){demand, service});
}

/* Whether can_serve leaves the tie's pods free to be packed in any number and order. */
static bool is_unbounded(struct packing *packing, const struct tie *tie)
{
    vec_each (member, &tie->members) {
        struct pending_group *pending_group = member->pending_group;
        int left = pending_group->pods.count - pending_group->placed;

        if (!pending_group->demand || demand_refuses(pending_group, packing->chosen))
            continue;
        vec_each (part, &pending_group->demand->parts)
            if (wants_nodes(part->pending_group) && tie_of(packing->rounds, part->pending_group) != tie)
                return false;
        struct service service = find_service(packing, pending_group->demand);
        left = MAX_OF(left, pending_group->demand->facts->pods.count);
        if (service.least.count || service.most.count < left || service.nodes.count < left)
            return false;
    }
    return true;
}

/* Packs the pods whose seats are on the packing's nodes. Returns how many that was. */
static int pack_seats(struct packing *packing, const struct seating *seating)
{
    struct snapshot *snapshot = packing->rounds->placement->snapshot;
    struct node_info *opened[MOST_SEATS] = {0};
    int count = 0;

    for (int i = 0; i < seating->count; i++) {
        const struct seat *seat = &seating->seats[i];
        struct pending_group *pending_group = seat->member->pending_group;
        struct node_info *node_info = seat->group ? opened[seat->opener] : seat->node_info;

        if (seat->is_elsewhere)
            continue;
        if (!node_info && packing_may_open(packing, seat->group))
            node_info = opened[seat->opener] = packing_open_node_in(packing, seat->group, pending_group->pod_class);
        if (!node_info || fit_quickly(snapshot, pending_group->pod_class, node_info) != FITS)
            continue;
        snapshot_place(snapshot, node_info, pending_group->pods.items[pending_group->placed + seat->member->packed++],
                       pending_group->pod_class);
        vec_push(&packing->packed,
                 (struct packed_pods){pending_group, node_info, 1, .pod_class = pending_group->pod_class});
        count++;
    }
    return count;
}

/* Reorders `packed` from index `first` on, so that each member's pods stand together, as an option lists them. */
static void sort_by_member(struct packing *packing, int first, const struct tie *tie)
{
    VEC(struct packed_pods) sorted = {0};

    vec_each (member, &tie->members)
        for (int i = first; i < packing->packed.count; i++)
            if (packing->packed.items[i].pending_group == member->pending_group)
                vec_push(&sorted, packing->packed.items[i]);
    for (int i = 0; i < sorted.count; i++)
        packing->packed.items[first + i] = sorted.items[i];
    vec_free(&sorted);
}

/* Once a zone has its first partners, the rest of a large tie needs no search. Each node does need its own. */
static void pack_tie(struct packing *packing, struct tie *tie, struct first_fit *search)
{
    int first = packing->packed.count;
    bool has_more = false;

    do {
        struct seating seating = tie_seat(packing->rounds, tie, &packing->groups, &packing->node_infos,
                                          packing->node_limit - packing->node_infos.count);
        has_more = pack_seats(packing, &seating) == MOST_SEATS;
        if (!packing->is_estimate)
            tie_save_partners(packing->rounds, tie, &seating);
    } while (has_more && tie->by_hostname);
    vec_each (member, &tie->members) {
        if (has_more && member->pending_group->could_fit[packing->chosen->index] &&
            !demand_refuses(member->pending_group, packing->chosen))
            pack_pending_group(packing, member->pending_group, member->packed, INT_MAX, search);
        member->packed = 0;
    }
    packing->rounds->met_cap |= !packing_may_open(packing, packing->chosen);
    sort_by_member(packing, first, tie);
}

/* True the first time that it is called for a demand, a tie or a gang. */
static bool takes_turn(struct packing *packing, void *unit)
{
    if (map_get(&packing->done, &unit))
        return false;
    map_put(&packing->done, arena_copy(packing->rounds->decision->arena, &unit, sizeof unit), unit);
    return true;
}

/* Packs the pods, and with them the rest of their tie or their workload's demand. */
static void pack_with_companions(struct packing *packing, struct pending_group *pending_group, struct first_fit *search)
{
    struct tie *tie = tie_of(packing->rounds, pending_group);
    struct workload_demand *demand = pending_group->demand;

    /* The room that is left on this packing's nodes is no better a place for them. */
    if (tie && !packing->is_estimate && !tie_may_start_in(tie, packing->chosen))
        tie_save_leaders(packing->rounds, tie);
    if (tie && (!tie_may_start_in(tie, packing->chosen) || map_get(&packing->done, &tie)))
        return;
    if (tie && is_unbounded(packing, tie) && takes_turn(packing, tie))
        pack_tie(packing, tie, search);
    else if (!demand)
        pack_pending_group(packing, pending_group, 0, INT_MAX, search);
    else if (demand->parts.count == 1 || takes_turn(packing, demand))
        pack_demand(packing, demand, search);
}

/* Packs a gang's pods, and takes them back unless they are enough, or later rounds can make them enough. */
static void pack_gang(struct packing *packing, const struct gang *gang, struct first_fit *search)
{
    struct rounds *rounds = packing->rounds;
    struct packing_mark mark = begin_trial(packing);
    int *packed = mem_zeroed((size_t)gang->parts.count * sizeof *packed);

    packing->is_in_gang = packing->is_tentative = true;
    vec_each (pending_group, &packing->pending_groups)
        if (gang_of(rounds, *pending_group) == gang)
            pack_with_companions(packing, *pending_group, search);
    packing->is_in_gang = packing->is_tentative = false;
    for (int i = 0; i < gang->parts.count; i++)
        packed[i] = count_packed(packing, mark.packed, gang->parts.items[i]);

    int pods = count_packed(packing, mark.packed, NULL), missing = gang_missing(gang) - pods;
    /* What `expand` has limited, it would limit again. --max-nodes-per-scaleup starts afresh in the next decision. */
    bool is_limited =
        packing->node_infos.count == packing->node_limit && packing->node_limit < rounds->orders->nodes_left;
    if (missing > 0 && (!pods || !gang_can_be_completed(rounds, gang, packed, missing,
                                                        is_limited ? &packing->groups : &packing->refused))) {
        undo_trial(packing, mark, search);
        rounds->met_cap |= pods > 0;
    } else {
        snapshot_keep(rounds->placement->snapshot);
        packing->has_begun_gang = missing > 0;
        if (packing->has_begun_gang && !packing->is_estimate)
            rounds->begun_gang = gang;
    }
    free(packed);
}

void pack_in_turn(struct packing *packing, struct pending_group *pending_group, struct first_fit *search)
{
    struct gang *gang = gang_of(packing->rounds, pending_group);

    if (!gang || (!gang_missing(gang) && !map_get(&packing->done, &gang)))
        pack_with_companions(packing, pending_group, search);
    else if (takes_turn(packing, gang))
        pack_gang(packing, gang, search);
}
