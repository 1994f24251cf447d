#include "core/decide/scale_up/binpack.h"

#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "core/cluster/names.h"
#include "core/decide/scale_up/demands.h"
#include "core/decide/scale_up/estimate_key.h"
#include "core/decide/scale_up/gangs.h"
#include "core/decide/scale_up/similar.h"
#include "core/decide/scale_up/ties.h"

/* One packing of the pods. Its lists are on the heap, as a decision can make thousands of packings. */
struct packing {
    struct rounds *rounds;
    const struct known_group *chosen; /* the group that was asked about */
    group_list groups;                /* that one first, then the similar ones */
    pending_group_list pending_groups;
    bool has_listed_pods;                   /* `pending_groups` is filled in */
    const struct pods_summary *shared_pods; /* set if other estimates of the round may pack the same list */
    int node_limit;
    bool is_estimate;
    bool is_tentative;             /* the pods being packed get nodes all together or not at all */
    bool is_in_gang;               /* those pods are a gang's, so none is bought before all are packed */
    bool has_begun_gang;           /* a gang needs more nodes than it got here, so no other pod may take any */
    bool is_capped;                /* a pod has needed a node when none of the groups could open one */
    struct map done;               /* the demands, ties and gangs that have had their turn */
    group_list refused;            /* the groups that can_add has stopped during this packing */
    group_list untried;            /* open_node's list, kept to reuse its memory */
    int bought_nodes, bought_pods; /* how many of `node_infos` and of `packed` are in the plan */
    node_info_list node_infos;
    group_list node_groups; /* the group of each of `node_infos` */
    VEC(struct packed_pods) packed;
    VEC(struct shortfall) shortfalls;
};

/* A workload whose `at_least` a purchase could not meet. */
struct shortfall {
    struct workload_demand *demand;
    struct service service;
};

/* The next `count` pods of a pending group, on one node. */
struct packed_pods {
    struct pending_group *pending_group;
    struct node_info *node_info;
    int count;
    struct pod_class *pod_class; /* the pending group's, copied so that both can be prefetched at once */
};

static bool wants_nodes(const struct pending_group *pending_group)
{
    return pending_group->may_buy && pending_group->placed < pending_group->pods.count;
}

static bool sits_out(const struct rounds *rounds, const struct pending_group *pending_group)
{
    const struct gang *gang = gang_of(rounds, pending_group);

    if (rounds->begun_gang)
        return gang != rounds->begun_gang;
    return (gang && gang->given_up) || pending_group->pod_class->key.shape->priority < rounds->least_priority;
}

static bool spreads_over_zones(const struct shape *shape)
{
    vec_each (spread, &shape->family->spreads)
        if (text_equal(spread->topology_key, LABEL_ZONE))
            return true;
    return false;
}

void binpack_begin_round(struct rounds *rounds)
{
    SCOPED(map) pending_group_by_pod_class = {.key_size = sizeof(struct pod_class *)};

    rounds->wanting.count = rounds->kept_pods_added = 0;
    rounds->met_cap = rounds->spreads_over_zones = false;
    if (rounds->begun_gang && !gang_missing(rounds->begun_gang))
        rounds->begun_gang = NULL;
    vec_each (group, &rounds->decision->groups)
        rounds->caches[(*group)->index].pods.known = false;
    vec_each (pending_group, &rounds->pending_groups) {
        if (!wants_nodes(*pending_group) || sits_out(rounds, *pending_group))
            continue;
        struct pending_group *twin = map_put(&pending_group_by_pod_class, &(*pending_group)->pod_class, *pending_group);
        (*pending_group)->shares_pod_class = twin != NULL;
        if (twin)
            twin->shares_pod_class = true;
        rounds->spreads_over_zones |= spreads_over_zones((*pending_group)->pod_class->key.shape);
        const struct pending_group *last = rounds->wanting.count ? *vec_last(&rounds->wanting) : NULL;
        bool is_alike = last && fit_spread_alike(last->pod_class, (*pending_group)->pod_class);
        (*pending_group)->spread_run = is_alike ? last->spread_run : rounds->wanting.count;
        vec_add(rounds->decision->arena, &rounds->wanting, *pending_group);
    }
}

/* Whether can_serve lets `other` do for the pods all that it lets `group` do. */
static bool serves_as_freely(const struct pending_group *pending_group, const struct known_group *group,
                             const struct known_group *other)
{
    if (!pending_group->demand)
        return true;
    const struct service *own = pending_group->demand->answers[group->index],
                         *theirs = pending_group->demand->answers[other->index];
    return theirs && theirs->least.count <= own->least.count && theirs->nodes.count >= own->nodes.count &&
           theirs->most.count >= MIN_OF(own->most.count, pending_group->demand->facts->pods.count);
}

/* Lists the pending groups that could fit the chosen group, unless that is done. */
static void list_pods(struct packing *packing)
{
    if (packing->has_listed_pods)
        return;
    packing->has_listed_pods = true;
    vec_each (pending_group, &packing->rounds->wanting)
        if (wants_nodes(*pending_group) && (*pending_group)->could_fit[packing->chosen->index] &&
            !demand_refuses(*pending_group, packing->chosen))
            vec_push(&packing->pending_groups, *pending_group);
}

static bool takes_the_same_pods(struct packing *packing, const struct known_group *other)
{
    const struct rounds *rounds = packing->rounds;

    if (!rounds->orders->asks_can_serve &&
        rounds->caches[other->index].first_alike == rounds->caches[packing->chosen->index].first_alike)
        return true;
    list_pods(packing);
    vec_each (pending_group, &packing->pending_groups)
        if (!(*pending_group)->could_fit[other->index] ||
            !serves_as_freely(*pending_group, packing->groups.items[0], other))
            return false;
    return true;
}

static enum purchase_purpose purpose_of(const struct packing *packing, const struct known_group *group)
{
    const struct orders *orders = packing->rounds->orders;

    return group == packing->chosen ? orders->purpose : orders_partner_purpose(orders);
}

static bool may_open(const struct packing *packing, const struct known_group *group)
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

/* Opens a node of the group, if the pod would fit it. */
static struct node_info *open_node_in(struct packing *packing, const struct known_group *group,
                                      struct pod_class *pod_class)
{
    struct placement *placement = packing->rounds->placement;
    int trial = snapshot_try(placement->snapshot);
    bool is_plain =
        packing->shared_pods && packing->shared_pods->have_their_tallies && !packing->rounds->gang_by_pod_class.count;
    struct node_info *node_info = is_plain ? add_estimated_node(placement, group) : add_template_node(placement, group);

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
        if (may_open(packing, *group))
            vec_push(&untried, *group);
    bool is_capped = untried.count < packing->groups.count;
    packing->is_capped = !untried.count;
    while (!opened && untried.count) {
        const struct known_group **smallest = untried.items;
        vec_each (group, &untried)
            if ((*group)->facts.size < (*smallest)->facts.size)
                smallest = group;

        opened = open_node_in(packing, *smallest, pod_class);
        *smallest = untried.items[--untried.count];
    }
    packing->rounds->met_cap |= !opened && is_capped;
    packing->untried = untried;
    return opened;
}

/* Lists the chosen group, and the similar groups that could take all of its pods too. */
static void list_groups(struct packing *packing, bool has_pods)
{
    const struct known_group *group = packing->chosen;

    vec_push(&packing->groups, group);
    if (has_pods)
        vec_each (other, similar_groups(packing->rounds, group))
            if (!packing->rounds->caches[(*other)->index].declined_by && takes_the_same_pods(packing, *other))
                vec_push(&packing->groups, *other);
}

/* Whether a spread constraint keeps the pods off new nodes of all the packing's groups. With a group for each zone
 * that is common, and it is cheaper to find out than by opening nodes. */
static bool is_barred(const struct packing *packing, const struct pending_group *pending_group)
{
    vec_each (group, &packing->groups)
        if (!fit_spread_bars(pending_group->pod_class, (*group)->facts.template))
            return false;
    return true;
}

static void drop_barred_pending_groups(struct packing *packing)
{
    vec_keep(pending_group, &packing->pending_groups, !is_barred(packing, *pending_group));
}

/* The pods that are not barred. Hundreds of estimates pack one of a few such lists, one for each zone. */
static struct size_runs *find_kept_pods(struct packing *packing)
{
    struct rounds *rounds = packing->rounds;
    struct digest key = estimate_key_of_domains(rounds, &packing->groups, packing->shared_pods);

    for (int i = 0; i < MIN_OF(rounds->kept_pods_added, MOST_KEPT_PODS); i++)
        if (memcmp(&rounds->kept_pods[i].key, &key, sizeof key) == 0)
            return &rounds->kept_pods[i].runs;
    struct kept_pods *kept = &rounds->kept_pods[rounds->kept_pods_added++ % MOST_KEPT_PODS];
    list_pods(packing);
    drop_barred_pending_groups(packing);
    kept->key = key;
    size_runs_fill(&kept->runs, &packing->pending_groups);
    return &kept->runs;
}

/* Leaves in `pending_groups` those that are not barred, largest first. */
static void order_pods(struct packing *packing)
{
    const struct node *node = packing->groups.items[0]->facts.template;

    if (!packing->shared_pods) {
        list_pods(packing);
        drop_barred_pending_groups(packing);
        sort_largest_first(&packing->pending_groups, node);
        return;
    }
    struct size_runs *runs = find_kept_pods(packing);
    packing->pending_groups.count = 0;
    vec_each (pending_group, &runs->pending_groups)
        vec_push(&packing->pending_groups, *pending_group);
    size_runs_sort(runs, node, packing->pending_groups.items);
}

/* Places up to `most` of the pods on the open nodes, but for the first `skipped`, and opens more as needed. An estimate
 * is undone afterwards, so it only takes the room of a pod, without placing it, where no filter would look for that
 * pod. */
static void pack_pending_group(struct packing *packing, struct pending_group *pending_group, int skipped, int most,
                               struct first_fit *search)
{
    struct snapshot *snapshot = packing->rounds->placement->snapshot;
    int end = pending_group->placed + MIN_OF(most, pending_group->pods.count - pending_group->placed);
    /* Room that is only taken cannot be given back to a node that stays open. */
    bool only_takes_room = packing->is_estimate && !packing->is_tentative;

    if (is_barred(packing, pending_group))
        return;
    bool one_to_a_node =
        only_takes_room && !pending_group->shares_pod_class && fit_only_keeps_apart(pending_group->pod_class);
    /* With spread pods, room in other zones reopens after every pod or two. An estimate that stopped there would make a
     * fleet's smallest machine look best each time, so an offering's estimate sizes its nodes for all the pods. */
    bool stops_for_room = !packing->is_tentative && !(packing->is_estimate && packing->chosen->fleet);

    first_fit_start(search, snapshot, pending_group->pod_class, &packing->node_infos);
    for (int next = pending_group->placed + skipped; next < end;) {
        struct packed_pods pods = {pending_group, first_fit_next(search), 1, pending_group->pod_class};

        /* The pods placed so far may have opened up room that is there already, which the next round fills. */
        if (!pods.node_info && ((stops_for_room && first_fit_reopened(&pending_group->in_room)) ||
                                !(pods.node_info = open_node(packing, pending_group->pod_class))))
            return;
        if (one_to_a_node) {
            snapshot_take_room_for_one(pods.node_info, pending_group->pod_class);
            first_fit_move_past(search, pods.node_info);
        } else {
            snapshot_place(snapshot, pods.node_info, pending_group->pods.items[next], pending_group->pod_class);
            if (only_takes_room)
                pods.count += snapshot_take_room(pods.node_info, pending_group->pod_class, end - next - 1);
        }
        vec_push(&packing->packed, pods);
        next += pods.count;
        if (next < end && is_barred(packing, pending_group))
            return;
    }
}

/* Puts in the plan the nodes and pods that have been packed since the last call. */
static void buy_packed(struct packing *packing)
{
    struct rounds *rounds = packing->rounds;

    for (int *next = &packing->bought_nodes; *next < packing->node_infos.count; ++*next)
        orders_record(rounds->orders, packing->node_groups.items[*next], packing->node_infos.items[*next]);
    for (int *next = &packing->bought_pods; *next < packing->packed.count; ++*next)
        report_placed(rounds->placement, packing->packed.items[*next].pending_group,
                      packing->packed.items[*next].node_info);
}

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
        if (!node_info && may_open(packing, seat->group))
            node_info = opened[seat->opener] = open_node_in(packing, seat->group, pending_group->pod_class);
        if (!node_info || fit_quickly(snapshot, pending_group->pod_class, node_info) != FITS)
            continue;
        snapshot_place(snapshot, node_info, pending_group->pods.items[pending_group->placed + seat->member->packed++],
                       pending_group->pod_class);
        vec_push(&packing->packed, (struct packed_pods){pending_group, node_info, 1, pending_group->pod_class});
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
    packing->rounds->met_cap |= !may_open(packing, packing->chosen);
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

/* Thousands of pending groups outgrow the processor's cache, and packing one follows a chain of pointers. So each link
 * is fetched a few turns before the next. */
static void prefetch_ahead(const pending_group_list *pending_groups, int turn)
{
    enum { LEAD = 3 }; /* turns */

    if (turn + 4 * LEAD >= pending_groups->count)
        return;
    struct pending_group *const *ahead = &pending_groups->items[turn];

    PREFETCH(ahead[4 * LEAD]);
    PREFETCH(ahead[3 * LEAD]->pod_class);
    __builtin_prefetch(ahead[3 * LEAD]->pods.items);
    fit_prefetch_rules(ahead[2 * LEAD]->pod_class);
    fit_prefetch_tallies(ahead[LEAD]->pod_class);
}

/* How many of the pending groups after `turn` spread as that one does, and are barred. When replicas are groups of
 * their own, the first few fill their zone's share, and the rest need not be looked at. */
static int count_barred_after(const struct packing *packing, int turn)
{
    struct pending_group *const *from = &packing->pending_groups.items[turn];
    int left = packing->pending_groups.count - turn - 1, count = 0;

    /* Demands, ties and gangs take their turn even with a member that is barred. */
    if (!packing->shared_pods || packing->rounds->gang_by_pod_class.count || !left ||
        from[1]->spread_run != from[0]->spread_run || !is_barred(packing, from[1]))
        return 0;
    while (count < left && from[count + 1]->spread_run == from[0]->spread_run)
        count++;
    return count;
}

/* Whether no more nodes can be opened, and none of the open ones has room for such a pod. A group near its maximum
 * size takes only some of the pods, and this spares the rest their filters. */
static bool is_full_for(struct packing *packing, const struct pending_group *pending_group)
{
    struct rounds *rounds = packing->rounds;

    /* Demands, ties and gangs take their turn even with a member that has no room. */
    if (!packing->is_capped || !packing->shared_pods || rounds->gang_by_pod_class.count)
        return false;
    return room_index_next(&rounds->packing_index, rounds->placement->snapshot->arena, &packing->node_infos, 0,
                           pending_group->pod_class->must_fit) >= packing->node_infos.count;
}

/* Pods that go together are packed when the largest of them comes up. */
static void pack(struct packing *packing)
{
    struct first_fit search = {.room_index = &packing->rounds->packing_index};

    room_index_forget(search.room_index);
    order_pods(packing);
    packing->done.key_size = sizeof(void *);
    for (int i = 0; i < packing->pending_groups.count && !packing->has_begun_gang; i++) {
        struct pending_group *pending_group = packing->pending_groups.items[i];
        struct gang *gang = gang_of(packing->rounds, pending_group);

        prefetch_ahead(&packing->pending_groups, i);
        if (is_full_for(packing, pending_group))
            continue;
        if (!gang || (!gang_missing(gang) && !map_get(&packing->done, &gang)))
            pack_with_companions(packing, pending_group, &search);
        else if (takes_turn(packing, gang))
            pack_gang(packing, gang, &search);
        /* The next workload's answer from can_serve must see these pods planned. */
        if (pending_group->demand && !packing->is_estimate)
            buy_packed(packing);
        i += count_barred_after(packing, i);
    }
    map_free(&packing->done);
}

static void free_packing(struct packing *packing)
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

/* Whether the pods of two classes may share a slice. precedence.c judges a slice by its first pod. */
static bool may_share_slice(const struct pod_class *one, const struct pod_class *other)
{
    return one->key.shape->priority == other->key.shape->priority && !one->key.shape->volumes.count &&
           !other->key.shape->volumes.count && !one->key.device_needs && !other->key.device_needs;
}

/* Fetches what summing up will soon read about the pods after `packed[next]`. */
static void prefetch_packed(const struct packing *packing, int next)
{
    enum { LEAD = 8 }; /* entries */

    if (next + 2 * LEAD >= packing->packed.count)
        return;
    const struct packed_pods *ahead = &packing->packed.items[next];

    __builtin_prefetch(ahead[2 * LEAD].pending_group);
    __builtin_prefetch(ahead[2 * LEAD].pod_class);
    PREFETCH(&ahead[LEAD].pod_class->key.shape->requests);
    __builtin_prefetch(&ahead[LEAD].pod_class->key.shape->volumes);
}

/* Packs, sums the result up as an option, and undoes the packing. */
static struct option_facts try_packing(struct packing *packing)
{
    struct arena *arena = packing->rounds->decision->arena;
    struct option_facts option = {0};
    VEC(struct pod_slice) slices = {0};
    const struct pod_class *previous = NULL;
    int trial = snapshot_try(packing->rounds->placement->snapshot);

    pack(packing);
    snapshot_undo(packing->rounds->placement->snapshot, trial);

    option.node_count = packing->node_infos.count;
    vec_each (group, &packing->groups) {
        int count = 0;

        vec_each (owner, &packing->node_groups)
            count += *owner == *group;
        if (!count)
            continue;
        orders_count(packing->rounds->orders, *group, -count);
        resources_add(arena, &option.capacity, &(*group)->facts.template->capacity, count);
        resources_add(arena, &option.allocatable, &(*group)->facts.template->allocatable, count);
    }
    for (int next = 0; next < packing->packed.count;) {
        const struct pending_group *pending_group = packing->packed.items[next].pending_group;
        struct pod_slice slice = {.first = &pending_group->pods.items[pending_group->placed]};

        while (next < packing->packed.count && packing->packed.items[next].pending_group == pending_group) {
            prefetch_packed(packing, next);
            slice.count += packing->packed.items[next++].count;
        }
        if (previous && vec_last(&slices)->first + vec_last(&slices)->count == slice.first &&
            may_share_slice(previous, pending_group->pod_class))
            vec_last(&slices)->count += slice.count;
        else
            vec_push(&slices, slice);
        previous = pending_group->pod_class;
        resources_add(arena, &option.requested, &pending_group->pod_class->key.shape->requests, slice.count);
    }
    option.pods.items = arena_copy(arena, slices.items, (size_t)slices.count * sizeof *slices.items);
    option.pods.count = option.pods.capacity = slices.count;
    vec_free(&slices);
    return option;
}

static int compare_groups(const void *left, const void *right)
{
    return COMPARE((*(const struct known_group *const *)left)->index,
                   (*(const struct known_group *const *)right)->index);
}

/* Which of the balanced groups comes first decides only where the odd nodes go. In a large burst that hardly shows in
 * an estimate, and with one order for all of them they share it. */
static void ignore_order_if_large(struct packing *packing, int pods)
{
    enum { LARGE_BURST = 1000 }; /* pods */

    if (pods >= LARGE_BURST)
        vec_sort(&packing->groups, compare_groups);
}

/* Within a round, groups that could fit the same pending groups share a summary, so an estimate that is shared too
 * does not go through the pods at all. Demands and ties tell such groups apart. */
static struct pods_summary summarize_pods(struct packing *packing, bool may_share)
{
    struct rounds *rounds = packing->rounds;
    struct pods_summary own = {0}, *summary = &own;

    if (may_share && !rounds->orders->asks_can_serve && !rounds->tie_by_pending_group.count)
        packing->shared_pods = summary = &rounds->caches[rounds->caches[packing->chosen->index].first_alike].pods;
    if (!summary->known) {
        list_pods(packing);
        *summary = estimate_summarize_pods(rounds, packing->chosen, &packing->pending_groups);
    }
    return *summary;
}

struct option_facts binpack_estimate(struct rounds *rounds, const struct known_group *group, struct map *known)
{
    struct packing packing = {
        .rounds = rounds, .chosen = group, .node_limit = rounds->orders->nodes_left, .is_estimate = true};
    struct pods_summary summary = summarize_pods(&packing, known != NULL);
    bool comparable = known && summary.is_complete;

    list_groups(&packing, summary.pods > 0);
    ignore_order_if_large(&packing, summary.pods);
    struct digest estimate_key =
        comparable ? estimate_key_of_packing(rounds, group, &packing.groups, &summary) : (struct digest){0};
    const struct option_facts *earlier = comparable ? map_get(known, &estimate_key) : NULL;
    struct option_facts option = earlier ? *earlier : try_packing(&packing);

    if (comparable && !earlier)
        map_put(known, arena_copy(rounds->decision->arena, &estimate_key, sizeof estimate_key),
                arena_copy(rounds->decision->arena, &option, sizeof option));
    option.group = &group->facts;
    option.partners = packing.groups.count - 1;
    vec_each (partner, &packing.groups)
        if (*partner != group && !isnan((*partner)->facts.price))
            option.partners_surcharge += ((*partner)->facts.price - group->facts.price) / packing.groups.count;
    free_packing(&packing);
    return option;
}

group_list binpack_commit(struct rounds *rounds, const struct known_group *group, int node_limit)
{
    struct packing packing = {
        .rounds = rounds, .chosen = group, .node_limit = MIN_OF(node_limit, rounds->orders->nodes_left)};
    group_list grown = {0};

    list_pods(&packing);
    list_groups(&packing, packing.pending_groups.count > 0);
    pack(&packing);
    buy_packed(&packing);
    vec_each (owner, &packing.node_groups)
        vec_add(rounds->decision->arena, &grown, *owner);
    /* Otherwise the next round would make the same offer, and the other groups would never get their turn. */
    for (int i = 0; !grown.count && i < packing.shortfalls.count; i++) {
        demand_refuse(rounds->orders, packing.shortfalls.items[i].demand, group,
                      demand_describe_shortfall(rounds->decision->arena, &packing.shortfalls.items[i].service));
        rounds->answers_changed = true;
    }
    rounds->orders->nodes_left -= grown.count;
    free_packing(&packing);
    return grown;
}
