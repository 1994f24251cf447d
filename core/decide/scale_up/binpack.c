#include "core/decide/scale_up/binpack.h"

#include <math.h>

#include "core/base/text.h"
#include "core/cluster/names.h"
#include "core/decide/scale_up/estimate_key.h"
#include "core/decide/scale_up/gangs.h"
#include "core/decide/scale_up/pack_together.h"
#include "core/decide/scale_up/packed_option.h"
#include "core/decide/scale_up/packing_lists.h"
#include "core/fit/spread.h"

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
    struct pending_group **by_pod_class =
        mem_zeroed((size_t)rounds->placement->snapshot->pod_classes.count * sizeof(struct pending_group *));

    rounds->wanting.count = rounds->kept_pods_added = 0;
    rounds->met_cap = rounds->spreads_over_zones = false;
    if (rounds->begun_gang && !gang_missing(rounds->begun_gang))
        rounds->begun_gang = NULL;
    vec_each (group, &rounds->decision->groups)
        rounds->caches[(*group)->index].pods.known = false;
    vec_each (pending_group, &rounds->pending_groups) {
        if (!wants_nodes(*pending_group) || sits_out(rounds, *pending_group))
            continue;
        struct pending_group *twin = by_pod_class[(*pending_group)->pod_class->index];
        by_pod_class[(*pending_group)->pod_class->index] = *pending_group;
        (*pending_group)->shares_pod_class = twin != NULL;
        if (twin)
            twin->shares_pod_class = true;
        rounds->spreads_over_zones |= spreads_over_zones((*pending_group)->pod_class->key.shape);
        const struct pending_group *last = rounds->wanting.count ? *vec_last(&rounds->wanting) : NULL;
        bool is_alike = last && fit_spread_alike(last->pod_class, (*pending_group)->pod_class);
        (*pending_group)->spread_run = is_alike ? last->spread_run : rounds->wanting.count;
        vec_add(rounds->decision->arena, &rounds->wanting, *pending_group);
    }
    free(by_pod_class);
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
    if (ahead[2 * LEAD]->pod_class->move_pod_rows)
        __builtin_prefetch(&ahead[2 * LEAD]->pods.items[0]->deleted);
    fit_prefetch_tallies(ahead[LEAD]->pod_class);
}

/* How many of the pending groups after `turn` spread as that one does, and are barred. When replicas are groups of
 * their own, the first few fill their zone's share, and the rest need not be looked at. */
static int count_barred_after(const struct packing *packing, int turn)
{
    struct pending_group *const *from = &packing->pending_groups.items[turn];
    int left = packing->pending_groups.count - turn - 1, count = 0;

    /* Demands, ties and gangs take their turn even with a member that is barred. */
    if (!packing->is_plain || !left || from[1]->spread_run != from[0]->spread_run ||
        !packing_is_barred(packing, from[1]))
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
    if (!packing->is_capped || !packing->is_plain)
        return false;
    return room_index_next(&rounds->packing_index, rounds->placement->snapshot->arena, &packing->node_infos, 0,
                           pending_group->pod_class->must_fit) >= packing->node_infos.count;
}

/* Pods that go together are packed when the largest of them comes up. */
static void pack(struct packing *packing)
{
    struct first_fit search = {.room_index = &packing->rounds->packing_index};

    room_index_forget(search.room_index);
    packing_order_pods(packing);
    packing->done.key_size = sizeof(void *);
    for (int i = 0; i < packing->pending_groups.count && !packing->has_begun_gang; i++) {
        struct pending_group *pending_group = packing->pending_groups.items[i];
        int packed_before = packing->packed.count;

        prefetch_ahead(&packing->pending_groups, i);
        if (is_full_for(packing, pending_group))
            continue;
        pack_in_turn(packing, pending_group, &search);
        /* It is quickest now, while the tallies are in the processor's cache. */
        if (packing->is_plain && !pending_group->shares_pod_class && fit_is_counted_privately(pending_group->pod_class))
            packing_count_out(packing, packed_before);
        /* The next workload's answer from can_serve must see these pods planned. */
        if (pending_group->demand && !packing->is_estimate)
            packing_buy(packing);
        i += count_barred_after(packing, i);
    }
    map_free(&packing->done);
}

/* Packs, and undoes the packing. */
static struct option_facts make_estimate(struct packing *packing)
{
    struct snapshot *snapshot = packing->rounds->placement->snapshot;
    int trial = snapshot_try(snapshot);

    pack(packing);
    packing_count_out(packing, 0);
    snapshot_undo(snapshot, trial);
    return packing_sum_up(packing);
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
        packing_list_pods(packing);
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

    packing.is_plain = packing.shared_pods && !rounds->gang_by_pod_class.count;
    packing_list_groups(&packing, summary.pods > 0);
    ignore_order_if_large(&packing, summary.pods);
    struct digest estimate_key =
        comparable ? estimate_key_of_packing(rounds, group, &packing.groups, &summary) : (struct digest){0};
    const struct option_facts *earlier = comparable ? map_get(known, &estimate_key) : NULL;
    struct option_facts option = earlier ? *earlier : make_estimate(&packing);

    if (comparable && !earlier)
        map_put(known, arena_copy(rounds->decision->arena, &estimate_key, sizeof estimate_key),
                arena_copy(rounds->decision->arena, &option, sizeof option));
    option.group = &group->facts;
    option.partners = packing.groups.count - 1;
    vec_each (partner, &packing.groups)
        if (*partner != group && !isnan((*partner)->facts.price))
            option.partners_surcharge += ((*partner)->facts.price - group->facts.price) / packing.groups.count;
    packing_free(&packing);
    return option;
}

group_list binpack_commit(struct rounds *rounds, const struct known_group *group, int node_limit)
{
    struct packing packing = {
        .rounds = rounds, .chosen = group, .node_limit = MIN_OF(node_limit, rounds->orders->nodes_left)};
    group_list grown = {0};

    packing_list_pods(&packing);
    packing_list_groups(&packing, packing.pending_groups.count > 0);
    pack(&packing);
    packing_buy(&packing);
    vec_each (owner, &packing.node_groups)
        vec_add(rounds->decision->arena, &grown, *owner);
    /* Otherwise the next round would make the same offer, and the other groups would never get their turn. */
    for (int i = 0; !grown.count && i < packing.shortfalls.count; i++) {
        demand_refuse(rounds->orders, packing.shortfalls.items[i].demand, group,
                      demand_describe_shortfall(rounds->decision->arena, &packing.shortfalls.items[i].service));
        rounds->answers_changed = true;
    }
    rounds->orders->nodes_left -= grown.count;
    packing_free(&packing);
    return grown;
}
