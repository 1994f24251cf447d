#include "core/decide/consolidate/swap_offer.h"

#include <limits.h>
#include <math.h>

#include "core/decide/consolidate/swap_limits.h"
#include "core/decide/scale_down/disruptions.h"
#include "core/decide/scale_down/movers.h"
#include "core/decide/scale_up/promising.h"
#include "core/decide/survey/limits.h"
#include "core/fit/pod_affinity.h"
#include "core/policy/expand_hook.h"
#include "core/policy/veto_hooks.h"

/* Prices that differ by less are the same, but for rounding. */
static const double MARGIN = 1e-9;

enum { GROUPS_TRIED_ALONE = 3 };

static bool is_cheaper(double price, double than)
{
    return price < than * (1 - MARGIN);
}

static void set_emptied(struct placement *placement, const drain_list *drains, bool emptied)
{
    vec_each (drain, drains)
        role_of(placement, node_info_of(placement, (*drain)->node))->emptied = emptied;
}

static int compare_drains(const void *left, const void *right)
{
    return compare_replaced_nodes((*(const struct drain *const *)left)->node,
                                  (*(const struct drain *const *)right)->node);
}

/* Starts the new nodes of the batch and of `offer`, which may be NULL, and drains their old ones in turn. */
static struct stranding play(struct swap_batch *batch, const struct swap_offer *offer, node_info_list *node_infos,
                             struct map *moved_to)
{
    struct stranding stranding = {0};
    drain_list drains = {0};

    vec_each (node_info, &batch->destinations)
        vec_add(&batch->scratch, node_infos, *node_info);
    vec_each (group, &batch->decision->groups)
        for (int i = batch->add[(*group)->index] + (offer ? offer->add[(*group)->index] : 0); i > 0; i--)
            swap_add_node(batch->placement, &batch->scratch, *group, node_infos);
    vec_each (drain, &batch->drains)
        vec_add(&batch->scratch, &drains, *drain);
    for (int i = 0; offer && i < offer->drains.count; i++)
        vec_add(&batch->scratch, &drains, offer->drains.items[i]);
    vec_sort(&drains, compare_drains);
    for (int i = 0; !stranding.pod && i < drains.count; i++)
        stranding =
            simulate_drain(batch->drainer, node_info_of(batch->placement, drains.items[i]->node), node_infos, moved_to);
    return stranding;
}

node_info_list batch_apply(struct swap_batch *batch, struct map *moved_to)
{
    node_info_list node_infos = {0};

    play(batch, NULL, &node_infos, moved_to);
    return node_infos;
}

static void add_demand(struct arena *arena, demand_list *demands, const struct pod_info *mover)
{
    vec_each (demand, demands)
        if (demand->pod_class == mover->pod_class) {
            demand->count++;
            return;
        }
    vec_add(arena, demands, (struct pod_demand){mover->pod, mover->pod_class, 1, NULL});
}

static bool strands_follower(const mover_list *movers)
{
    return vec_any(mover, movers, !mover->node_info && mover->pod_class->key.shape->family->affinity.count);
}

/* Moves from `movers` to `demands` the pods that affinity ties to one another, so that they get new nodes together. */
static void demand_tied_movers(struct swap_batch *batch, mover_list *movers, demand_list *demands)
{
    struct snapshot *snapshot = batch->placement->snapshot;
    bool *tied = arena_array(&batch->scratch, bool, movers->count);
    int kept = 0;

    for (int i = 0; i < movers->count; i++)
        for (int j = 0; j < movers->count; j++)
            if (i != j && fit_follows(snapshot, movers->items[i].pod_class, movers->items[j].pod_class))
                tied[i] = tied[j] = true;
    for (int i = 0; i < movers->count; i++) {
        movers->items[i].node_info = NULL;
        if (tied[i])
            add_demand(&batch->scratch, demands, &movers->items[i]);
        else
            movers->items[kept++] = movers->items[i];
    }
    movers->count = kept;
}

/* Moves what fits the nodes that stay, and returns the rest. */
static demand_list move_what_fits(struct swap_batch *batch, const drain_list *drains,
                                  const node_info_list *destinations)
{
    struct placement *placement = batch->placement;
    demand_list demands = {0};
    mover_list movers = {0};

    vec_each (drain, drains)
        drain_lift_all(placement, node_info_of(placement, (*drain)->node), &movers);
    node_info_list node_infos = drain_shortlist(placement, destinations, &movers, NULL);
    int trial = snapshot_try(placement->snapshot);
    movers_place(&batch->search, placement->snapshot, &movers, &node_infos, false);
    if (strands_follower(&movers)) {
        snapshot_undo(placement->snapshot, trial);
        demand_tied_movers(batch, &movers, &demands);
        movers_place(&batch->search, placement->snapshot, &movers, &node_infos, false);
    } else {
        snapshot_keep(placement->snapshot);
    }
    vec_each (mover, &movers)
        if (!mover->node_info)
            add_demand(&batch->scratch, &demands, mover);
    vec_free(&movers);
    vec_free(&node_infos);
    return demands;
}

/* Sets `most` to 0 for the drained nodes' own groups. Buying a node like one that goes would evict its pods only to
 * pack them afresh, and the scheduler would not keep to that packing. A group whose rotation has stopped
 * is ruled out too, since its new nodes may be broken. */
static int *rule_out_groups(const struct decision *decision, const drain_list *drains, int *most)
{
    vec_each (group, &decision->groups)
        if ((*group)->status->rotation_stop.why)
            most[(*group)->index] = 0;
    vec_each (drain, drains)
        most[(*drain)->node->group->index] = 0;
    return most;
}

static int *allow_others(struct swap_batch *batch, const drain_list *drains)
{
    int *most = arena_array(&batch->scratch, int, batch->decision->groups.count);

    for (int i = 0; i < batch->decision->groups.count; i++)
        most[i] = INT_MAX;
    return rule_out_groups(batch->decision, drains, most);
}

static int compare_names(const void *left, const void *right)
{
    return COMPARE((*(const struct drain *const *)left)->node->index,
                   (*(const struct drain *const *)right)->node->index);
}

struct swap_offer offer_estimate(struct swap_batch *batch, drain_list drains, const node_info_list *destinations)
{
    struct placement *placement = batch->placement;
    struct swap_offer offer = {.drains = drains};
    int trial = snapshot_try(placement->snapshot);

    set_emptied(placement, &drains, true);
    offer.demands = move_what_fits(batch, &drains, destinations);
    struct mix mix = mix_cheapest(batch->orders, &batch->scratch, &offer.demands, allow_others(batch, &drains));
    set_emptied(placement, &drains, false);
    snapshot_undo(placement->snapshot, trial);

    vec_sort(&offer.drains, compare_names);
    vec_each (drain, &drains) {
        offer.before += (*drain)->node->group->facts.price;
        offer.evictions += (*drain)->evicted.count;
    }
    offer.add = mix.nodes;
    offer.after = mix.left_out ? INFINITY : mix.price;
    return offer;
}

static void count_members(const drain_list *drains, int count)
{
    vec_each (drain, drains)
        orders_count_member((*drain)->node, count);
}

static struct option_facts describe_option(const struct decision *decision, const struct known_group *group,
                                           const demand_list *demands, const struct mix *mix)
{
    struct option_facts option = {.group = &group->facts, .node_count = mix->nodes[group->index]};

    resources_add(decision->arena, &option.capacity, &group->facts.template->capacity, option.node_count);
    resources_add(decision->arena, &option.allocatable, &group->facts.template->allocatable, option.node_count);
    for (int i = 0; i < demands->count; i++) {
        int count = mix->pods[group->index][i];

        resources_add(decision->arena, &option.requested, &demands->items[i].pod->shape->requests, count);
        while (count--)
            vec_add(decision->arena, &option.pods, (struct pod_slice){&demands->items[i].pod, 1});
    }
    return option;
}

/* Asks `expand` which groups the pods may go to, as if the old nodes were gone and their pods pending. Otherwise a
 * swap could undo the choice of an expander, which would then undo the swap. Returns the most nodes that each group
 * may get. Sets `alone`, by group, to the price of taking all the pods, or to infinity if the group cannot. */
static int *ask_expanders(struct swap_batch *batch, struct swap_offer *offer, const demand_list *demands, double *alone)
{
    const struct decision *decision = batch->decision;
    int *most = arena_array(&batch->scratch, int, decision->groups.count);
    option_list options = {0};
    group_list groups = {0};

    count_members(&batch->drains, -1);
    count_members(&offer->drains, -1);
    const bool *offered = groups_to_offer(batch->orders, &batch->scratch, demands);
    vec_each (group, &decision->groups) {
        if (offered && !offered[(*group)->index])
            continue;
        struct mix mix = mix_of_one(batch->orders, &batch->scratch, demands, *group);
        alone[(*group)->index] = mix.left_out ? INFINITY : mix.price;
        if (!mix.nodes[(*group)->index])
            continue;
        vec_add(decision->arena, &options, describe_option(decision, *group, demands, &mix));
        vec_add(&batch->scratch, &groups, *group);
    }
    decision->env->host->views++;
    struct hook_subject subject = {0};
    vec_each (drain, &offer->drains)
        subject_add_swapped_node(&batch->scratch, &subject, (*drain)->node->facts.node);
    struct shortlist shortlist = policies_narrow(decision->env->host, options.items, options.count, subject, "replace");
    count_members(&batch->drains, 1);
    count_members(&offer->drains, 1);
    decision->env->host->views++;

    for (int i = 0; i < groups.count && !shortlist.failure; i++)
        most[groups.items[i]->index] = shortlist.limits[i];
    if (shortlist.failure)
        offer->obstacle = (struct swap_obstacle){"PolicyError", shortlist.failure, shortlist.policy};
    else if (shortlist.narrowed)
        offer->obstacle = (struct swap_obstacle){
            "NotPreferred",
            arena_printf(decision->arena, "%s prefers groups that would save nothing", shortlist.policy),
            shortlist.policy};
    return rule_out_groups(decision, &offer->drains, most);
}

/* The cheapest group with a node to spare that would take the pod, or NULL. */
static const struct known_group *find_patch(struct swap_batch *batch, const struct pod *pod, const int *add,
                                            const int *most)
{
    struct pod_demand demand = {pod, snapshot_pod_class(batch->placement->snapshot, pod), 1, NULL};
    int *spare = arena_array(&batch->scratch, int, batch->decision->groups.count);

    vec_each (group, &batch->decision->groups) {
        spare[(*group)->index] = most[(*group)->index] - add[(*group)->index];
        orders_count(batch->orders, *group, add[(*group)->index]);
    }
    struct mix mix = mix_cheapest(batch->orders, &batch->scratch, &(demand_list){&demand, 1, 1}, spare);
    const struct known_group *patch = NULL;
    vec_each (group, &batch->decision->groups) {
        orders_count(batch->orders, *group, -add[(*group)->index]);
        patch = mix.nodes[(*group)->index] ? *group : patch;
    }
    return patch;
}

/* Starts from the cheapest packing on the groups that `most` allows, and adds a node for each pod that the scheduler
 * might strand. If that ends below the offer's `after`, it becomes the offer, unless can_add or can_serve refuses one
 * of its groups. That group is then returned. */
static const struct known_group *rehearse_once(struct swap_batch *batch, struct swap_offer *offer, const int *most)
{
    struct mix mix = mix_cheapest(batch->orders, &batch->scratch, &offer->demands, most);
    struct swap_offer tried = {.drains = offer->drains, .add = mix.nodes, .after = mix.price};

    while (!mix.left_out && is_cheaper(tried.after, offer->after)) {
        int trial = snapshot_try(batch->placement->snapshot);
        struct map moved_to = {0};
        struct stranding stranding =
            play(batch, &tried, &(node_info_list){0}, batch->orders->asks_can_serve ? &moved_to : NULL);
        struct swap_refusal refusal = {0};

        if (!stranding.pod)
            refusal = swap_ask_can_add(batch->orders, tried.add);
        if (!stranding.pod && !refusal.group)
            refusal = swap_ask_can_serve(batch->orders, &moved_to);
        map_free(&moved_to);
        snapshot_undo(batch->placement->snapshot, trial);
        if (refusal.group) {
            if (!is_cheaper(offer->after, offer->before))
                offer->obstacle = refusal.obstacle;
            return refusal.group;
        }
        if (!stranding.pod) {
            offer->add = tried.add;
            offer->after = tried.after;
            offer->obstacle = (struct swap_obstacle){0};
            return NULL;
        }
        if (!offer->obstacle.reason && !is_cheaper(offer->after, offer->before))
            offer->obstacle = (struct swap_obstacle){stranding.headroom ? "Headroom" : "NoPlaceToMovePods",
                                                     arena_printf(batch->decision->arena, "on nodes that cost less, %s",
                                                                  describe_stranding(batch->decision, stranding)),
                                                     NULL};
        const struct known_group *patch = find_patch(batch, stranding.pod, tried.add, most);
        /* Free nodes would be added for ever. */
        if (!patch || tried.add[patch->index]++ > offer->evictions)
            return NULL;
        tried.after += patch->facts.price;
    }
    return NULL;
}

/* Rehearses, and does so again without each group that a policy refuses. */
static void rehearse_with(struct swap_batch *batch, struct swap_offer *offer, const int *most)
{
    const struct known_group *refused = rehearse_once(batch, offer, most);
    int *others =
        refused ? arena_copy(&batch->scratch, most, (size_t)batch->decision->groups.count * sizeof *most) : NULL;

    while (refused && others[refused->index]) {
        others[refused->index] = 0;
        refused = rehearse_once(batch, offer, others);
    }
}

/* Tries the few cheapest groups, each alone. One group is often cheaper in the end than a mix, as the scheduler does
 * not know which node was meant for which pod. */
static void try_groups_alone(struct swap_batch *batch, struct swap_offer *offer, const int *most, double *alone)
{
    int groups = batch->decision->groups.count;

    for (int tries = 0; tries < GROUPS_TRIED_ALONE; tries++) {
        int best = -1;

        for (int i = 0; i < groups; i++)
            if (most[i] && isfinite(alone[i]) && (best < 0 || alone[i] < alone[best]))
                best = i;
        if (best < 0)
            return;
        int *only_best = arena_array(&batch->scratch, int, groups);
        only_best[best] = most[best];
        rehearse_with(batch, offer, only_best);
        alone[best] = INFINITY;
    }
}

/* Sets the offer's `add` and `after`, or its obstacle. Tries buying nothing, then the cheapest mix, then single
 * groups. */
static void choose_nodes(struct swap_batch *batch, struct swap_offer *offer)
{
    const int *none = arena_array(&batch->scratch, int, batch->decision->groups.count);
    double *alone = arena_array(&batch->scratch, double, batch->decision->groups.count);
    demand_list all = {0};

    offer->after = offer->before;
    rehearse_with(batch, offer, none);
    if (is_cheaper(offer->after, offer->before))
        return;
    offer->obstacle = (struct swap_obstacle){0};
    vec_each (drain, &offer->drains)
        snapshot_list_node(batch->placement->snapshot, node_info_of(batch->placement, (*drain)->node));
    vec_each (drain, &offer->drains)
        for (const struct pod_info *pod_info = node_info_of(batch->placement, (*drain)->node)->pod_infos; pod_info;
             pod_info = pod_info->next)
            if (!pod_belongs_to_node(pod_info->pod))
                add_demand(&batch->scratch, &all, pod_info);
    const int *most = ask_expanders(batch, offer, offer->demands.count ? &offer->demands : &all, alone);
    rehearse_with(batch, offer, most);
    try_groups_alone(batch, offer, most, alone);
    if (!offer->obstacle.reason && !is_cheaper(offer->after, offer->before))
        offer->obstacle = (struct swap_obstacle){"NoSaving", "no cheaper nodes would hold its pods", NULL};
}

/* Counts the offer towards the lower limits, in `totals`. Returns the limits that it would break. */
static unsigned count_lower(const struct decision *decision, const struct swap_offer *offer,
                            struct cluster_totals *totals)
{
    unsigned broken = 0;

    vec_each (group, &decision->groups)
        limits_count(decision->settings, totals, (*group)->facts.template, offer->add[(*group)->index]);
    vec_each (drain, &offer->drains) {
        broken |= limits_against_removing(decision->settings, totals, limits_size_of((*drain)->node));
        limits_count(decision->settings, totals, limits_size_of((*drain)->node), -1);
    }
    return broken;
}

static struct swap_obstacle check_limits(struct swap_batch *batch, const struct swap_offer *offer)
{
    const struct decision *decision = batch->decision;
    struct cluster_totals lower = limits_copy(decision->settings, &batch->scratch, &batch->remaining.totals);
    unsigned broken = count_lower(decision, offer, &lower);

    if (!broken)
        return (struct swap_obstacle){0};
    return (struct swap_obstacle){
        "MinimalResourceLimitExceeded",
        arena_printf(decision->arena, "the cluster would fall below %s", limits_describe(decision->arena, broken)),
        NULL};
}

/* Starts the disruption of each of the offer's nodes, up to the first that a node budget refuses. With `trial`, takes
 * them back. */
static struct swap_obstacle take_node_budgets(struct swap_batch *batch, const struct swap_offer *offer, bool trial)
{
    struct swap_obstacle refusal = {0};
    int started = 0;

    while (!refusal.reason && started < offer->drains.count) {
        refusal = disruption_start(batch->drainer, offer->drains.items[started]->node, "Cheaper");
        started += !refusal.reason;
    }
    while (trial && started--)
        disruption_take_back(batch->drainer);
    return refusal;
}

struct swap_obstacle offer_ask_policies(struct swap_batch *batch, const struct swap_offer *offer)
{
    const struct decision *decision = batch->decision;
    struct swap_facts facts = {.price_before = offer->before,
                               .price_after = offer->after,
                               .evictions = offer->evictions,
                               .moving = batch->drains.count};

    if (decision->history)
        facts.last_scale_up_at =
            decision->plan->scale_ups.count ? decision->now : decision->history->activity.scaled_up;
    vec_each (drain, &offer->drains)
        vec_add(&batch->scratch, &facts.remove, &(*drain)->node->facts);
    vec_each (group, &decision->groups)
        if (offer->add[(*group)->index])
            vec_add(&batch->scratch, &facts.add,
                    (struct addition_facts){&(*group)->facts, offer->add[(*group)->index]});
    struct objection objection = policies_can_replace(decision->env->host, &facts);
    if (!objection.policy)
        return take_node_budgets(batch, offer, true);
    return (struct swap_obstacle){objection.reason, objection.detail, objection.policy};
}

void offer_settle(struct swap_batch *batch, struct swap_offer *offer)
{
    set_emptied(batch->placement, &offer->drains, true);
    choose_nodes(batch, offer);
    set_emptied(batch->placement, &offer->drains, false);
    if (!offer->obstacle.reason)
        offer->obstacle = check_limits(batch, offer);
    if (!offer->obstacle.reason)
        offer->obstacle = offer_ask_policies(batch, offer);
}

void batch_ask_can_add(struct swap_batch *batch)
{
    vec_each (group, &batch->decision->groups)
        orders_ask(batch->orders, *group, FOR_REPLACE);
}

void batch_accept(struct swap_batch *batch, const struct swap_offer *offer)
{
    const struct decision *decision = batch->decision;

    take_node_budgets(batch, offer, false);
    count_lower(decision, offer, &batch->remaining.totals);
    set_emptied(batch->placement, &offer->drains, true);
    vec_each (drain, &offer->drains) {
        vec_add(decision->arena, &batch->drains, *drain);
        drain_spend_budgets(decision, *drain, 1);
        batch->remaining.nodes[(*drain)->node->group->index]--;
    }
    vec_each (group, &decision->groups) {
        batch->add[(*group)->index] += offer->add[(*group)->index];
        orders_count(batch->orders, *group, offer->add[(*group)->index]);
    }
    decision->env->host->views++;
    batch_ask_can_add(batch);
}
