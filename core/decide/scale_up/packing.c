#include "core/decide/scale_up/packing.h"

#include "core/fit/pod_affinity.h"
#include "core/fit/spread.h"

static enum purchase_purpose purpose_of(const struct packing *packing, const struct known_group *group)
{
    const struct orders *orders = packing->rounds->orders;

    return group == packing->chosen ? orders->purpose : orders_partner_purpose(orders);
}

bool packing_may_open(const struct packing *packing, const struct known_group *group)
{
    vec_each (refused, &packing->refused)
        if (*refused == group)
            return false;
    return packing->node_infos.count < packing->node_limit &&
           orders_allowed_for(packing->rounds->orders, group, purpose_of(packing, group));
}

/* Asks can_add about the next node, if that node is really to be bought. */
static bool confirm(struct packing *packing, const struct known_group *group)
{
    if (packing->is_estimate || orders_confirm(packing->rounds->orders, group, purpose_of(packing, group)).count)
        return true;
    vec_push(&packing->refused, group);
    return false;
}

struct node_info *packing_open_node_in(struct packing *packing, const struct known_group *group,
                                       struct pod_class *pod_class)
{
    struct placement *placement = packing->rounds->placement;
    int trial = snapshot_try(placement->snapshot);
    struct node_info *node_info =
        packing->is_plain ? add_estimated_node(placement, group) : add_template_node(placement, group);

    if (fit_quickly(placement->snapshot, pod_class, node_info) != FITS || !confirm(packing, group)) {
        snapshot_undo(placement->snapshot, trial);
        return NULL;
    }
    snapshot_keep(placement->snapshot);
    orders_count(packing->rounds->orders, group, 1);
    vec_push(&packing->node_infos, node_info);
    vec_push(&packing->node_groups, group);
    return node_info;
}

/* Opens a node for one pod in the smallest of the groups where the pod would fit. */
static struct node_info *open_node(struct packing *packing, struct pod_class *pod_class)
{
    group_list untried = packing->untried;
    struct node_info *opened = NULL;

    untried.count = 0;
    vec_each (group, &packing->groups)
        if (packing_may_open(packing, *group))
            vec_push(&untried, *group);
    bool is_capped = untried.count < packing->groups.count;
    packing->is_capped = !untried.count;
    while (!opened && untried.count) {
        const struct known_group **smallest = untried.items;
        vec_each (group, &untried)
            if ((*group)->facts.size < (*smallest)->facts.size)
                smallest = group;

        opened = packing_open_node_in(packing, *smallest, pod_class);
        *smallest = untried.items[--untried.count];
    }
    packing->rounds->met_cap |= !opened && is_capped;
    packing->untried = untried;
    return opened;
}

bool packing_is_barred(const struct packing *packing, const struct pending_group *pending_group)
{
    vec_each (group, &packing->groups)
        if (!fit_spread_bars(pending_group->pod_class, (*group)->facts.template))
            return false;
    return true;
}

void pack_pending_group(struct packing *packing, struct pending_group *pending_group, int skipped, int most,
                        struct first_fit *search)
{
    struct snapshot *snapshot = packing->rounds->placement->snapshot;
    int end = pending_group->placed + MIN_OF(most, pending_group->pods.count - pending_group->placed);
    /* Room that is only taken cannot be given back to a node that stays open. */
    bool only_takes_room = packing->is_estimate && !packing->is_tentative;

    if (packing_is_barred(packing, pending_group))
        return;
    bool one_to_a_node =
        only_takes_room && !pending_group->shares_pod_class && fit_only_keeps_apart(pending_group->pod_class);
    /* With spread pods, room in other zones reopens after every pod or two. An estimate that stopped there would make a
     * fleet's smallest machine look best each time, so an offering's estimate sizes its nodes for all the pods. */
    bool stops_for_room = !packing->is_tentative && !(packing->is_estimate && packing->chosen->fleet);

    first_fit_start(search, snapshot, pending_group->pod_class, &packing->node_infos);
    for (int next = pending_group->placed + skipped; next < end;) {
        struct packed_pods pods = {pending_group, first_fit_next(search), 1, .pod_class = pending_group->pod_class};

        /* The pods placed so far may have opened up room that is there already, which the next round fills. */
        if (!pods.node_info && ((stops_for_room && first_fit_reopened(&pending_group->in_room)) ||
                                !(pods.node_info = open_node(packing, pending_group->pod_class))))
            return;
        if (one_to_a_node) {
            snapshot_take_room_for_one(pods.node_info, pending_group->pod_class);
            first_fit_move_past(search, pods.node_info);
        } else {
            pods.is_only_counted = packing->is_plain && !pods.pod_class->move_pod_rows;
            if (pods.is_only_counted) {
                snapshot_take_room_for_one(pods.node_info, pods.pod_class);
                snapshot_count_in_tallies(pods.node_info, pods.pod_class, 1);
            } else {
                snapshot_place(snapshot, pods.node_info, pending_group->pods.items[next], pods.pod_class);
            }
            if (only_takes_room)
                pods.count += snapshot_take_room(pods.node_info, pending_group->pod_class, end - next - 1);
        }
        vec_push(&packing->packed, pods);
        next += pods.count;
        if (next < end && packing_is_barred(packing, pending_group))
            return;
    }
}

void packing_count_out(struct packing *packing, int first)
{
    for (int i = first; i < packing->packed.count; i++) {
        struct packed_pods *pods = &packing->packed.items[i];

        if (pods->is_only_counted)
            snapshot_count_in_tallies(pods->node_info, pods->pod_class, -1);
        pods->is_only_counted = false;
    }
}

void packing_buy(struct packing *packing)
{
    struct rounds *rounds = packing->rounds;

    for (int *next = &packing->bought_nodes; *next < packing->node_infos.count; ++*next)
        orders_record(rounds->orders, packing->node_groups.items[*next], packing->node_infos.items[*next]);
    for (int *next = &packing->bought_pods; *next < packing->packed.count; ++*next)
        report_placed(rounds->placement, packing->packed.items[*next].pending_group,
                      packing->packed.items[*next].node_info);
}

void packing_free(struct packing *packing)
{
    vec_free(&packing->groups);
    vec_free(&packing->refused);
    vec_free(&packing->untried);
    vec_free(&packing->shortfalls);
    vec_free(&packing->pending_groups);
    vec_free(&packing->node_infos);
    vec_free(&packing->node_groups);
    vec_free(&packing->packed);
}
