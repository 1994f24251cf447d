#include "core/decide/consolidate/swap_search.h"

#include <math.h>

#include "core/decide/consolidate/swap_offer.h"
#include "core/plan/wording.h"

/* These bound one search in a large cluster. The daemon's next search goes on from the seed where this one stopped. */
enum { MOST_SEEDS = 100, MOST_SEEDS_IN_A_PLAN = 500, SEEDS_WITH_PARTNERS = 16, MOST_IN_A_SET = 6, MOST_SETTLED = 60 };
static const double SEARCH_PERIOD = 60;

struct seed {
    struct drain drain; /* first, so that a pointer to it is one to the seed */
    double waste;       /* money for an hour; see find_waste */
    double since;       /* when it was first found worth replacing; infinity if it was not at the last search */
    int failures;
    int place; /* among all the seeds, for the cursor */
};

struct searcher {
    const struct decision *decision;
    struct swap_batch batch;
    VEC(struct seed) seeds;
    int settled; /* how many offers have been settled */
    /* While the batch is applied, in the snapshot trial `trial`: its destinations. Otherwise empty. */
    node_info_list applied;
    int trial;
    VEC(struct plan_swap *) swap_of; /* for each of the batch's drains; NULL if it is not yet to start */
};

static double part_used(int64_t allocatable, int64_t left, int64_t of)
{
    return (double)(allocatable - left) / (double)MAX_OF(of, 1);
}

/* The node's price, less what its requests would cost at the best rate of any group. It only orders the seeds. */
static double find_waste(const struct placement *placement, const struct known_node *node)
{
    const struct resources *own = &node->facts.node->allocatable;
    double price = node->group->facts.price, least = price;

    vec_each (each, &placement->decision->groups) {
        const struct group_facts *group = &(*each)->facts;
        if (!group->template || group->backed_off || group->gpu != node->group->facts.gpu)
            continue;
        double share = fmax(
            part_used(own->cpu, node_info_of(placement, node)->free_cpu, group->template->allocatable.cpu),
            part_used(own->memory, node_info_of(placement, node)->free_memory, group->template->allocatable.memory));
        least = fmin(least, share * group->price);
    }
    return price - least;
}

static void consider(struct searcher *searcher, const struct known_node *node)
{
    const struct decision *decision = searcher->decision;
    const struct swap_timer *timer =
        decision->history ? vec_find_named(&decision->history->swap_search.timers, node->plan_node->name) : NULL;
    struct seed seed = {.drain.node = node, .since = timer ? timer->since : INFINITY};
    struct swap_obstacle backoff = swap_await_retry(decision, node, &seed.failures);
    struct swap_obstacle *obstacle = &node->plan_node->unreplaced;

    if (isnan(node->group->facts.price)) {
        *obstacle = (struct swap_obstacle){
            "UnknownPrice", arena_printf(decision->out, "the price of %s is unknown", node->group->name), NULL};
    } else if (node->group->facts.spec->cloud_problem) {
        swap_refuse(decision, node,
                    (struct swap_obstacle){"RemovalsOnHold", node->group->facts.spec->cloud_problem, NULL});
    } else if (backoff.reason) {
        *obstacle = backoff;
    } else {
        *obstacle = (struct swap_obstacle){"NotTried", "more wasteful nodes are tried first", NULL};
        seed.waste = find_waste(searcher->batch.placement, node);
        vec_add(decision->arena, &searcher->seeds, seed);
    }
}

/* Seeds that an earlier search found worth replacing come first, so that a swap that starts depends on none that
 * still waits. Then the most wasteful. */
static int compare_seeds(const void *left, const void *right)
{
    const struct seed *first = left, *second = right;

    if (first->since != second->since)
        return COMPARE(first->since, second->since);
    return first->waste != second->waste ? COMPARE(second->waste, first->waste)
                                         : COMPARE(first->drain.node->index, second->drain.node->index);
}

/* Keeps the seeds that are within this search's reach, and that may be drained. */
static void choose_seeds(struct searcher *searcher)
{
    struct swap_search *search = &searcher->decision->plan->savings.search;
    int total = searcher->seeds.count, skipped = search->cursor < total ? search->cursor : 0;
    int left = searcher->decision->history ? MOST_SEEDS : MOST_SEEDS_IN_A_PLAN, next = 0;

    vec_sort(&searcher->seeds, compare_seeds);
    searcher->seeds.count = 0;
    for (; next < total && left; next++) {
        struct seed seed = searcher->seeds.items[next];
        if (next < skipped && isinf(seed.since))
            continue;
        left--;
        seed.place = next;
        struct swap_obstacle obstacle = swap_ask_drain(searcher->batch.drainer, seed.drain.node, &seed.drain);
        if (obstacle.reason)
            seed.drain.node->plan_node->unreplaced = obstacle;
        else
            searcher->seeds.items[searcher->seeds.count++] = seed;
    }
    search->cursor = next < total ? next : 0;
}

static bool is_taken(const struct placement *placement, const struct seed *seed)
{
    return role_of(placement, node_info_of(placement, seed->drain.node))->emptied;
}

/* Takes the node off its group's remaining nodes, if the minimum size allows, and spends its disruptions. give_back
 * undoes both. */
static struct swap_obstacle claim(struct swap_batch *batch, const struct drain *drain)
{
    const struct known_group *group = drain->node->group;

    if (batch->remaining.nodes[group->index] <= group->facts.spec->min_size)
        return (struct swap_obstacle){"NodeGroupMinSizeReached",
                                      arena_printf(batch->decision->arena, "%s would fall below its minimum size of %d",
                                                   group->name, group->facts.spec->min_size),
                                      NULL};
    struct swap_obstacle obstacle = swap_spend_budgets(batch->decision, drain);
    batch->remaining.nodes[group->index] -= !obstacle.reason;
    return obstacle;
}

static void give_back(struct swap_batch *batch, const struct drain *drain)
{
    batch->remaining.nodes[drain->node->group->index]++;
    drain_spend_budgets(batch->decision, drain, -1);
}

typedef VEC(struct swap_offer) offer_list;

/* The saving, weighed by its share of the price, so that a node joins a set only if it adds enough. */
static double merit(const struct swap_offer *offer)
{
    double saving = offer->before - offer->after;
    return saving > 0 ? saving * saving / offer->before : 0;
}

static int compare_offers(const void *left, const void *right)
{
    const struct swap_offer *first = left, *second = right;

    if (merit(first) != merit(second))
        return COMPARE(merit(second), merit(first));
    return first->drains.count != second->drains.count ? COMPARE(first->drains.count, second->drains.count)
                                                       : COMPARE(first->order, second->order);
}

static void add_offer(struct swap_batch *batch, offer_list *offers, const drain_list *drains,
                      const node_info_list *destinations)
{
    drain_list own = *drains;

    own.items = arena_copy(&batch->scratch, drains->items, (size_t)drains->count * sizeof *drains->items);
    own.capacity = own.count;
    struct swap_offer offer = offer_estimate(batch, own, destinations);
    offer.order = offers->count;
    vec_add(&batch->scratch, offers, offer);
}

/* Offers {seed, next}, {seed, next, next} and so on, up to MOST_IN_A_SET nodes. Without `any_group`, partners come
 * from the seed's group. With it, sets of a single group are skipped, as the call without it has offered them. */
static void add_sets(struct searcher *searcher, const struct seed *seed, bool any_group, offer_list *offers,
                     const node_info_list *destinations)
{
    struct swap_batch *batch = &searcher->batch;
    drain_list drains = {0};
    bool is_new = !any_group;

    vec_add(&batch->scratch, &drains, &seed->drain);
    vec_each (partner, &searcher->seeds) {
        bool alike = partner->drain.node->group == seed->drain.node->group;

        if (partner <= seed || drains.count == MOST_IN_A_SET || is_taken(searcher->batch.placement, partner) ||
            !(alike || any_group) || claim(&searcher->batch, &partner->drain).reason)
            continue;
        vec_add(&batch->scratch, &drains, &partner->drain);
        is_new |= !alike;
        if (is_new)
            add_offer(batch, offers, &drains, destinations);
    }
    for (int i = 1; i < drains.count; i++)
        give_back(&searcher->batch, drains.items[i]);
}

/* Most seeds get no further than an estimate, so the batch stays applied from one to the next. */
static void set_applied(struct searcher *searcher, bool applied)
{
    struct snapshot *snapshot = searcher->batch.placement->snapshot;

    if (applied && !searcher->applied.count) {
        searcher->trial = snapshot_try(snapshot);
        node_info_list node_infos = batch_apply(&searcher->batch, NULL);
        vec_each (node_info, &node_infos)
            vec_add(searcher->decision->arena, &searcher->applied, *node_info);
    } else if (!applied && searcher->applied.count) {
        snapshot_undo(snapshot, searcher->trial);
        searcher->applied.count = 0;
    }
}

static offer_list estimate_offers(struct searcher *searcher, const struct seed *seed)
{
    struct swap_batch *batch = &searcher->batch;
    const struct drain *alone = &seed->drain;
    offer_list offers = {0};

    set_applied(searcher, true);
    add_offer(batch, &offers, &(drain_list){&alone, 1, 1}, &searcher->applied);
    if (seed - searcher->seeds.items < SEEDS_WITH_PARTNERS) {
        add_sets(searcher, seed, false, &offers, &searcher->applied);
        add_sets(searcher, seed, true, &offers, &searcher->applied);
    }
    vec_sort(&offers, compare_offers);
    return offers;
}

/* Names the groups that might have been cheaper, but were out of the running. */
static struct swap_obstacle explain_no_saving(struct orders *orders, const struct known_node *node)
{
    const struct decision *decision = orders->decision;
    string_list unpriced = {0}, blocked = {0};

    vec_each_value (const struct known_group, group, &decision->groups) {
        const char *obstacle = group->facts.price < node->group->facts.price ? orders_obstacle(orders, group) : NULL;

        if (isnan(group->facts.price))
            vec_add(decision->arena, &unpriced, group->name);
        else if (obstacle)
            vec_add(decision->arena, &blocked, arena_printf(decision->arena, "%s: %s", group->name, obstacle));
    }
    const char *detail = "no cheaper nodes would hold its pods";
    if (unpriced.count)
        detail = arena_printf(decision->arena, "%s, but the price of %s is unknown", detail,
                              describe_names(decision->arena, &unpriced, 3));
    if (blocked.count)
        detail = arena_printf(decision->arena, "%s (%s)", detail, describe_names(decision->arena, &blocked, 3));
    return (struct swap_obstacle){unpriced.count ? "UnknownPrice" : "NoSaving", detail, NULL};
}

/* The best offer for the seed, or NULL. Settling is slow and seldom beats the estimate. So an offer is settled only
 * if the policies would allow its estimate, and that estimate beats the best offer so far. */
static const struct swap_offer *find_best_offer(struct searcher *searcher, const struct seed *seed)
{
    struct swap_obstacle obstacle = claim(&searcher->batch, &seed->drain);
    const struct swap_offer *best = NULL;
    offer_list offers = {0};

    if (!obstacle.reason) {
        offers = estimate_offers(searcher, seed);
        give_back(&searcher->batch, &seed->drain);
    }
    vec_each (offer, &offers) {
        if (merit(offer) <= (best ? merit(best) : 0))
            break;
        offer->obstacle = offer_ask_policies(&searcher->batch, offer);
        if (!offer->obstacle.reason) {
            set_applied(searcher, false);
            offer_settle(&searcher->batch, offer);
            searcher->settled++;
        }
        if (!offer->obstacle.reason && (!best || merit(offer) > merit(best)))
            best = offer;
        else if (offer->obstacle.reason && (!obstacle.reason || offer->drains.count == 1))
            obstacle = offer->obstacle;
    }
    if (!best)
        swap_refuse(searcher->decision, seed->drain.node,
                    obstacle.reason ? obstacle : explain_no_saving(searcher->batch.orders, seed->drain.node));
    return best;
}

static struct plan_swap *describe_offer(const struct decision *decision, const struct swap_offer *offer)
{
    struct plan_swap *swap = arena_new(decision->out, struct plan_swap);

    /* Without the noise of binary fractions. */
    swap->saving = round((offer->before - offer->after) * 1e9) / 1e9;
    vec_each (drain, &offer->drains)
        vec_add(decision->out, &swap->remove, (*drain)->node->plan_node->name);
    vec_each (group, &decision->groups)
        if (offer->add[(*group)->index])
            vec_add(decision->out, &swap->add,
                    (struct swap_order){(*group)->status->name, offer->add[(*group)->index], (*group)->facts.size});
    return swap;
}

static void accept(struct searcher *searcher, const struct seed *seed, const struct swap_offer *offer)
{
    const struct decision *decision = searcher->decision;
    struct plan_consolidation *savings = &decision->plan->savings;
    double since = fmin(seed->since, decision->now);
    bool starts = !decision->history || decision_reached(decision, since + decision->settings->replace_delay);

    batch_accept(&searcher->batch, offer);
    struct plan_swap *swap = describe_offer(decision, offer);
    if (starts)
        vec_add(decision->out, &savings->swaps, swap);
    string_list from = {0};
    vec_each (drain, &offer->drains)
        vec_add(decision->arena, &from, (*drain)->node->group->name);
    vec_each (drain, &offer->drains) {
        const struct seed *own = (const struct seed *)*drain;
        const struct known_node *node = own->drain.node;
        struct swap_mark mark = {decision->now, false, own->failures, swap->remove, from, swap->add, swap->saving, {0}};

        vec_add(decision->arena, &searcher->swap_of, starts ? swap : NULL);
        if (starts)
            swap_change_mark(decision, node,
                             (struct plan_mark){.kind = MARK_BEGIN, .why = describe_swap(decision->arena, swap)},
                             &mark);
        else
            vec_add(decision->out, &savings->search.timers,
                    (struct swap_timer){node->plan_node->name, fmin(own->since, decision->now)});
        node->plan_node->unreplaced =
            (struct swap_obstacle){"NotReplaceableLongEnough", "it is within --replace-delay", NULL};
    }
}

static void report(struct searcher *searcher)
{
    struct placement *placement = searcher->batch.placement;
    struct swap_batch *batch = &searcher->batch;
    SCOPED(map) moved_to = {0};

    batch_apply(batch, &moved_to);
    for (int i = 0; i < batch->drains.count; i++)
        if (searcher->swap_of.items[i])
            swap_report_node(placement, batch->drains.items[i], searcher->swap_of.items[i], &moved_to);
    swap_redirect(placement, &moved_to);
}

static void search(struct orders *orders, struct drainer *drainer, struct remaining remaining)
{
    const struct decision *decision = orders->decision;
    struct placement *placement = orders->placement;
    struct searcher searcher = {.decision = decision,
                                .batch = {.decision = decision,
                                          .placement = placement,
                                          .orders = orders,
                                          .drainer = drainer,
                                          .destinations = swap_destinations(placement, decision->arena, true),
                                          .add = arena_array(decision->arena, int, decision->groups.count),
                                          .remaining = remaining}};

    vec_each (node_info, &searcher.batch.destinations) {
        const struct known_node *node = role_of(placement, *node_info)->node;
        if (node->group && !node->facts.due && !node->group->status->rotation_stop.why)
            consider(&searcher, node);
    }
    choose_seeds(&searcher);
    if (searcher.seeds.count)
        batch_ask_can_add(&searcher.batch);
    vec_each (seed, &searcher.seeds) {
        if (searcher.settled >= MOST_SETTLED) {
            decision->plan->savings.search.cursor = seed->place;
            break;
        }
        const struct swap_offer *offer = is_taken(placement, seed) ? NULL : find_best_offer(&searcher, seed);
        if (offer)
            accept(&searcher, seed, offer);
        arena_reset(&searcher.batch.scratch);
    }
    set_applied(&searcher, false);
    report(&searcher);
    arena_free(&searcher.batch.scratch);
}

static int compare_swaps(const void *left, const void *right)
{
    return compare_leading_strings((*(struct plan_swap *const *)left)->remove.items,
                                   (*(struct plan_swap *const *)right)->remove.items);
}

static bool is_busy(const struct plan_consolidation *savings)
{
    vec_each (mark, &savings->marks)
        if (mark->kind == MARK_UNDO || mark->kind == MARK_STOP)
            return true;
    return savings->swaps.count > 0;
}

void find_swaps(struct orders *orders, struct drainer *drainer, struct remaining remaining)
{
    const struct decision *decision = orders->decision;
    struct plan_consolidation *savings = &decision->plan->savings;
    double period = fmin(SEARCH_PERIOD, decision->settings->replace_delay);

    if (!decision->settings->replace_nodes)
        return;
    if (decision->history)
        savings->search = swap_search_copy(decision->out, &decision->history->swap_search);
    if (is_busy(savings)) {
        vec_each (node, &decision->plan->nodes)
            if (!node->swap && !node->unreplaced.reason && !node->unneeded)
                node->unreplaced = (struct swap_obstacle){"NotTried", "other swaps are under way", NULL};
    } else if (!decision->input->hold && decision_reached(decision, savings->search.at + period)) {
        bool read_clock = decision->plan->policies.read_clock;

        savings->search = (struct swap_search){.at = decision->now, .cursor = savings->search.cursor};
        build_snapshot(orders->placement);
        search(orders, drainer, remaining);
        vec_sort(&savings->search.timers, compare_leading_strings);
        /* A policy that looked at the clock only for the search need not be asked again before the next one. */
        if (savings->search.cursor || savings->swaps.count || decision->plan->policies.read_clock)
            decision->plan->next_due = fmin(decision->plan->next_due, decision->now + period);
        decision->plan->policies.read_clock = read_clock;
    }
    vec_sort(&savings->swaps, compare_swaps);
}
