#include "core/decide/consolidate/swap_follow.h"

#include <math.h>

#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/pause.h"
#include "core/decide/consolidate/swap_back.h"
#include "core/decide/consolidate/swap_limits.h"

/* How long the marks of one swap may take to reach all its nodes. */
static const double MARKING_SECONDS = 60;

struct marked_node {
    struct replacement replacement;
    const struct known_node *node;
    struct swap_mark mark;
    struct plan_swap *swap; /* shared by the nodes of the swap */
    bool undone;
    bool begun; /* a node of its swap is being drained, or has gone */
    /* Pods have moved to its swap's new nodes, so stopping could cost more than before. The swap's nodes are then
     * released only together, by give_up. */
    bool committed;
    bool stranded;   /* it is committed, and its pods have no place */
    bool swaps_back; /* it was the first that give_up released of its swap */
    bool spent_budgets;
    const char *hindrance; /* what would have released it if it were not committed, or NULL */
    const char *awaited;   /* what it waits for, or NULL */
    const char *blocked;   /* the key of a budget over its pods that allows no disruption at all, or NULL */
};

struct follower {
    const struct decision *decision;
    struct placement *placement;
    struct orders *orders;
    struct drainer *drainer;
    int *bought; /* by group: the nodes that this decision has ordered for the swaps */
    VEC(struct marked_node *) nodes;
    node_info_list ready, ready_or_unneeded, upcoming; /* destinations; `upcoming` includes `ready` */
    struct map moved_to;
    bool unsettled; /* some node is being marked or drained, so what fits now says little */
};

/* Gives up replacing the node. With `failed`, its next swap must wait longer. */
static void undo(const struct decision *decision, struct marked_node *marked, bool failed, const char *why)
{
    struct swap_mark after = {.since = decision->now, .undone = true, .failures = marked->mark.failures + failed};

    marked->undone = true;
    marked->node->plan_node->unreplaced = (struct swap_obstacle){"SwapUndone", decision_text(decision, why), NULL};
    swap_change_mark(decision, marked->node, (struct plan_mark){.kind = MARK_UNDO, .why = why}, &after);
}

static void read_mark(struct follower *follower, const struct known_node *node, const char *text,
                      struct map *swap_by_id)
{
    const struct decision *decision = follower->decision;
    struct marked_node *marked = arena_new(decision->arena, struct marked_node);
    bool readable = swap_mark_read(decision->arena, text, &marked->mark);

    if (readable && marked->mark.rotation.reason)
        return;
    if (!readable || !decision->settings->replace_nodes ||
        fabs(decision->now - marked->mark.since) > SWAP_MEMORY_SECONDS) {
        swap_change_mark(decision, node, (struct plan_mark){.kind = MARK_CLEAR}, NULL);
        return;
    }
    if (marked->mark.undone)
        return;
    marked->node = node;
    marked->replacement = (struct replacement){.drain.node = node, .since = marked->mark.since};
    /* The marks of one swap differ in their nodes' counts of failures. */
    const char *id = arena_printf(decision->arena, "%.0f %s", marked->mark.since,
                                  marked->mark.remove.count ? marked->mark.remove.items[0] : text);
    marked->swap = map_get(swap_by_id, id);
    if (!marked->swap) {
        marked->swap = arena_new(decision->out, struct plan_swap);
        *marked->swap = (struct plan_swap){.saving = marked->mark.saving, .step = SWAP_WAIT};
        vec_each (order, &marked->mark.add)
            vec_add(decision->out, &marked->swap->add,
                    (struct swap_order){decision_text(decision, order->group), order->count, order->size});
        map_put(swap_by_id, id, marked->swap);
    }
    vec_add(decision->arena, &follower->nodes, marked);
}

static void read_marks(struct follower *follower)
{
    SCOPED(map) swap_by_id = {0};

    vec_each_value (const struct known_node, node, &follower->decision->nodes) {
        const char *text = labels_get(node->facts.node->annotations, ANNOTATION_REPLACEMENT);

        if (text && node->group && !node->machine_going && !node->facts.node->deleting)
            read_mark(follower, node, text, &swap_by_id);
    }
}

/* Whether another node of the swap lacks its mark, and may still get it. */
static bool marks_are_coming(const struct decision *decision, const struct swap_mark *mark)
{
    vec_each (name, &mark->remove) {
        const struct known_node *node = map_get(&decision->node_by_name, *name);
        const char *text = node ? labels_get(node->facts.node->annotations, ANNOTATION_REPLACEMENT) : NULL;
        struct swap_mark own;

        if (node && (!text || !swap_mark_read(decision->arena, text, &own) || own.since < mark->since))
            return !decision_reached(decision, mark->since + MARKING_SECONDS);
    }
    return false;
}

static bool has_begun(const struct decision *decision, const struct swap_mark *mark)
{
    return vec_any(name, &mark->remove,
                   swap_node_has_gone(decision, *name) || swap_is_draining(map_get(&decision->node_by_name, *name)));
}

/* When the node's wait after a dropped removal ends, or 0. */
static double find_retry_time(const struct decision *decision, const char *node)
{
    return decision->history ? history_timer(&decision->history->avoid_until, node, 0) : 0;
}

/* Whether a drain of the swap was dropped after pods had moved to the new nodes. */
static bool was_cut_short(const struct decision *decision, const struct swap_mark *mark)
{
    vec_each (name, &mark->remove)
        if (find_retry_time(decision, *name) > mark->since + 1)
            return swap_used_new_nodes(decision, mark).count > 0;
    return false;
}

/* The key of a budget over the drain's pods that allows no disruption even before other drains take theirs, or NULL. */
static const char *find_closed_budget(const struct decision *decision, const struct drain *drain)
{
    vec_each (pod, &drain->evicted)
        vec_each (allowance, budget_index_spent_by_drain(decision->env->facts.budgets, *pod))
            if ((*allowance)->initial < 1)
                return (*allowance)->budget->object.key;
    return NULL;
}

/* Checks again that the node may be drained, and undoes its mark if not, unless it is committed. */
static void judge(struct follower *follower, struct marked_node *marked)
{
    const struct decision *decision = follower->decision;
    const struct known_node *node = marked->node;

    follower->unsettled |= swap_is_draining(node) || marks_are_coming(decision, &marked->mark);
    marked->begun = has_begun(decision, &marked->mark);
    marked->committed = marked->mark.add.count && (marked->begun || was_cut_short(decision, &marked->mark));
    if (swap_is_draining(node))
        return;
    struct swap_obstacle obstacle = swap_ask_marked_drain(follower->drainer, node, &marked->replacement.drain);
    marked->blocked = find_closed_budget(decision, &marked->replacement.drain);

    const char *pause = pause_find(decision->cluster, decision->settings->namespace, PAUSE_SCALE_DOWN,
                                   node->group->name, decision->now);
    bool backed_off = !decision_reached(decision, find_retry_time(decision, node->plan_node->name));
    const char *why = pause ? pause : backed_off ? "its removal failed" : obstacle.detail;
    if (node->doomed)
        undo(decision, marked, false, "the cloud is taking it away");
    else if (marked->committed)
        marked->hindrance = why;
    else if (why)
        undo(decision, marked, !pause, why);
}

/* Whether the swap still saves money with only the nodes that are left in it. */
static bool still_pays(const struct follower *follower, const struct marked_node *marked)
{
    double saving = 0;
    int left = 0;

    vec_each (other, &follower->nodes)
        if ((*other)->swap == marked->swap && !(*other)->undone) {
            saving += (*other)->node->group->facts.price;
            left++;
        }
    if (left == marked->mark.remove.count || !marked->mark.add.count)
        return true;
    vec_each (order, &marked->mark.add) {
        const struct known_group *group = map_get(&follower->decision->group_by_name, order->group);
        saving -= group ? order->count * group->facts.price : 0;
    }
    return saving > 0;
}

/* Releases the other nodes of a swap that has lost one before any was drained, unless they pay for its new nodes by
 * themselves. Returns whether it released any. */
static bool undo_broken_swaps(struct follower *follower)
{
    bool any = false;

    vec_each_value (struct marked_node, marked, &follower->nodes) {
        if (marked->undone || marked->begun || marked->committed ||
            marks_are_coming(follower->decision, &marked->mark) || still_pays(follower, marked))
            continue;
        undo(follower->decision, marked, false, "another node of its swap stays, and the rest would save nothing");
        any = true;
    }
    return any;
}

/* The order in which scale-down will take them. */
static int compare_turns(const void *left, const void *right)
{
    const struct known_node *first = (*(struct marked_node *const *)left)->node,
                            *second = (*(struct marked_node *const *)right)->node;

    if (!first->removal != !second->removal)
        return first->removal ? -1 : 1;
    return compare_replaced_nodes(first, second);
}

static void list_destinations(struct follower *follower)
{
    const struct decision *decision = follower->decision;
    struct placement *placement = follower->placement;

    vec_each (marked, &follower->nodes)
        role_of(placement, node_info_of(placement, (*marked)->node))->emptied |= !(*marked)->undone;
    follower->ready = swap_destinations(placement, decision->arena, false);
    follower->ready_or_unneeded = swap_destinations(placement, decision->arena, true);
    follower->upcoming = swap_destinations(placement, decision->arena, false);
    vec_each (node_info, &placement->room)
        if ((*node_info)->imagined)
            vec_add(decision->arena, &follower->upcoming, *node_info);
}

/* With `ask`, the pods fit only if can_serve lets them move to the new nodes. */
static bool all_fit(struct follower *follower, bool ask)
{
    SCOPED(map) moved_to = {0};
    int trial = snapshot_try(follower->placement->snapshot);
    bool fit = true;

    vec_each (marked, &follower->nodes)
        fit = fit && ((*marked)->undone ||
                      !simulate_drain(follower->drainer, node_info_of(follower->placement, (*marked)->node),
                                      &follower->upcoming, ask ? &moved_to : NULL)
                           .pod);
    fit = fit && !swap_ask_can_serve(follower->orders, &moved_to).group;
    snapshot_undo(follower->placement->snapshot, trial);
    return fit;
}

/* Sets `owed`, by group, to the nodes that the marks name and the group's target lacks. Returns whether the swaps
 * still save money after buying them. */
static bool count_owed(const struct follower *follower, int *owed)
{
    double saving = 0;

    vec_each_value (const struct marked_node, marked, &follower->nodes) {
        saving += marked->undone ? 0 : marked->node->group->facts.price;
        vec_each (order, &marked->mark.add) {
            const struct known_group *group = map_get(&follower->decision->group_by_name, order->group);
            if (group && !marked->undone)
                owed[group->index] = MAX_OF(owed[group->index], order->size - group->status->target);
        }
    }
    vec_each (group, &follower->decision->groups)
        saving -= owed[(*group)->index] ? owed[(*group)->index] * (*group)->facts.price : 0;
    return saving > 0;
}

static void record_orders(struct follower *follower, int first_new)
{
    for (int i = first_new; i < follower->upcoming.count; i++) {
        const struct known_group *group = role_of(follower->placement, follower->upcoming.items[i])->group;
        struct plan_scale_up *order = orders_record(follower->orders, group, follower->upcoming.items[i]);

        /* An order that pending pods have a part in keeps their reason. */
        if (group->facts.size - follower->bought[group->index] > group->status->target)
            continue;
        order->for_swap = true;
        order->why = "a swap for cheaper nodes";
    }
    if (follower->decision->history)
        orders_list(follower->orders);
}

/* Buys all that is owed or nothing, and only if the pods then fit. */
static void order_nodes(struct follower *follower)
{
    const struct decision *decision = follower->decision;
    struct placement *placement = follower->placement;
    int *owed = arena_array(decision->arena, int, decision->groups.count);
    int *bought = follower->bought;
    int destinations = follower->upcoming.count;

    if (follower->unsettled || decision->input->hold || !count_owed(follower, owed) || all_fit(follower, false))
        return;
    vec_each (group, &decision->groups)
        if (owed[(*group)->index])
            orders_ask(follower->orders, *group, FOR_REPLACE);
    if (swap_ask_can_add(follower->orders, owed).group)
        return;
    int trial = snapshot_try(placement->snapshot);
    bool complete = true;
    vec_each (group, &decision->groups) {
        int index = (*group)->index;

        for (; bought[index] < owed[index] && orders_allowed(follower->orders, *group); bought[index]++) {
            swap_add_node(placement, decision->arena, *group, &follower->upcoming);
            orders_count(follower->orders, *group, 1);
        }
        complete &= bought[index] == owed[index];
    }
    if (complete && all_fit(follower, follower->orders->asks_can_serve)) {
        snapshot_keep(placement->snapshot);
        record_orders(follower, destinations);
        return;
    }
    snapshot_undo(placement->snapshot, trial);
    follower->upcoming.count = destinations;
    vec_each (group, &decision->groups) {
        orders_count(follower->orders, *group, -bought[(*group)->index]);
        bought[(*group)->index] = 0;
    }
}

/* Whether the swap's new nodes are ready. A busy group may always have some node on its way, so it is enough that
 * its ready nodes have reached the size in the mark. */
static bool nodes_have_come(const struct follower *follower, const struct swap_mark *mark)
{
    vec_each (order, &mark->add) {
        const struct known_group *group = map_get(&follower->decision->group_by_name, order->group);
        if (group && (group->upcoming || follower->bought[group->index]) && group->status->counts.ready < order->size)
            return false;
    }
    return true;
}

/* How long the swap may take, in seconds: twice the provision time of its slowest group, so that as long again is
 * left for disruption budgets. */
static double find_patience(const struct decision *decision, const struct marked_node *marked)
{
    double longest = marked->node->group->facts.options.provision_time;

    vec_each (order, &marked->mark.add) {
        const struct known_group *group = map_get(&decision->group_by_name, order->group);
        longest = group ? fmax(longest, group->facts.options.provision_time) : longest;
    }
    /* Its nodes drain in turn, and a drain that fails is tried again. */
    return 2 * longest * (marked->begun || marked->committed ? MAX_OF(marked->mark.remove.count, 2) : 1);
}

/* Undoes the mark of a node whose pods have no place. If a group failed to deliver, that does not count as the
 * node's failure, since the group has a backoff of its own. */
static void undo_for_room(const struct decision *decision, struct marked_node *marked, struct stranding stranding)
{
    vec_each (order, &marked->mark.add) {
        const struct known_group *group = map_get(&decision->group_by_name, order->group);
        if (group && (group->facts.backed_off || group->status->overdue)) {
            undo(decision, marked, false, arena_printf(decision->arena, "the nodes of %s did not come", group->name));
            return;
        }
    }
    undo(decision, marked, true, describe_stranding(decision, stranding));
}

/* Returns what the node waits for, or NULL if it is due or undone. */
static const char *find_places(struct follower *follower, struct marked_node *marked)
{
    struct node_info *node_info = node_info_of(follower->placement, marked->node);
    bool arrived = nodes_have_come(follower, &marked->mark);

    if (arrived && !simulate_drain(follower->drainer, node_info, &follower->ready, &follower->moved_to).pod)
        return NULL;
    if (!simulate_drain(follower->drainer, node_info, &follower->upcoming, &follower->moved_to).pod)
        return "its new nodes";
    struct stranding stranding =
        simulate_drain(follower->drainer, node_info, &follower->ready_or_unneeded, &follower->moved_to);
    if (!stranding.pod)
        return arrived ? NULL : "its new nodes";
    if (follower->unsettled)
        return "the other nodes that are being replaced";
    marked->stranded = marked->committed;
    if (marked->stranded)
        return arena_printf(follower->decision->arena, "room: %s", describe_stranding(follower->decision, stranding));
    undo_for_room(follower->decision, marked, stranding);
    return NULL;
}

static bool is_overdue(const struct follower *follower, const struct marked_node *marked)
{
    return !marked->node->removal && !follower->unsettled &&
           decision_reached(follower->decision, marked->mark.since + find_patience(follower->decision, marked));
}

static void take_step(struct follower *follower, struct marked_node *marked)
{
    const struct decision *decision = follower->decision;

    marked->stranded = false;
    if (!marked->committed && is_overdue(follower, marked)) {
        undo(decision, marked, true,
             arena_printf(decision->arena, "it could not be drained within %s",
                          duration_format(decision->arena, find_patience(decision, marked))));
        return;
    }
    const char *awaited = find_places(follower, marked);
    if (marked->undone)
        return;
    struct swap_obstacle budget = swap_spend_budgets(decision, &marked->replacement.drain);
    marked->spent_budgets = !budget.reason;
    if (!awaited && budget.reason)
        awaited = arena_printf(decision->arena, "a disruption budget: %s", budget.detail);
    if (marked->hindrance)
        awaited = arena_printf(decision->arena, "another try: %s", marked->hindrance);
    marked->replacement.due = !awaited;
    marked->awaited = awaited;
}

/* Holds back the first drain of a swap while another of its nodes is unmarked, hindered or blocked by a budget. */
static void await_partners(struct follower *follower, struct marked_node *marked)
{
    if (!marked->replacement.due || marked->begun)
        return;
    if (marks_are_coming(follower->decision, &marked->mark))
        marked->awaited = "the other nodes of its swap to be marked";
    vec_each (other, &follower->nodes)
        if ((*other)->swap == marked->swap && !(*other)->undone && (*other)->blocked)
            marked->awaited =
                arena_printf(follower->decision->arena, "a disruption budget: %s allows no disruption on %s",
                             (*other)->blocked, (*other)->node->plan_node->name);
        else if ((*other)->swap == marked->swap && !(*other)->undone && (*other)->hindrance)
            marked->awaited =
                arena_printf(follower->decision->arena, "another try of %s", (*other)->node->plan_node->name);
    marked->replacement.due = !marked->awaited;
}

/* Whether the node's swap is committed, and none of its nodes can go on. */
static bool is_stuck(const struct follower *follower, const struct marked_node *marked)
{
    vec_each_value (const struct marked_node, other, &follower->nodes)
        if (other->swap == marked->swap && !other->undone &&
            (!other->awaited || other->node->removal || !(other->stranded || is_overdue(follower, other))))
            return false;
    return marked->committed && !marked->undone;
}

/* Releases all the nodes of each swap that is stuck. Returns whether it released any. */
static bool give_up(struct follower *follower)
{
    bool any = false;

    vec_each (marked, &follower->nodes) {
        if (!is_stuck(follower, *marked))
            continue;
        /* Only the marks say what a swap back must buy, so they stay while it may yet start. */
        if (!is_overdue(follower, *marked) && swap_back_must_wait(follower->drainer, &(*marked)->mark))
            continue;
        any = (*marked)->swaps_back = true;
        vec_each (other, &follower->nodes)
            if ((*other)->swap == (*marked)->swap && !(*other)->undone)
                undo(follower->decision, *other, true,
                     arena_printf(follower->decision->arena, "it waited in vain for %s", (*other)->awaited));
    }
    return any;
}

/* A step can undo one node, and with it the rest of its swap. The steps are then taken again without those nodes. */
static void take_steps(struct follower *follower)
{
    for (;;) {
        int trial = snapshot_try(follower->placement->snapshot);

        vec_each (marked, &follower->nodes)
            if (!(*marked)->undone && !swap_is_draining((*marked)->node))
                take_step(follower, *marked);
        vec_each (marked, &follower->nodes)
            await_partners(follower, *marked);
        if (!undo_broken_swaps(follower) && !give_up(follower))
            break;
        snapshot_undo(follower->placement->snapshot, trial);
        map_free(&follower->moved_to);
        vec_each (marked, &follower->nodes) {
            if ((*marked)->spent_budgets)
                drain_spend_budgets(follower->decision, &(*marked)->replacement.drain, -1);
            (*marked)->spent_budgets = false;
        }
    }
    snapshot_keep(follower->placement->snapshot);
}

static void report(struct follower *follower, const struct replacement **replacements)
{
    const struct decision *decision = follower->decision;
    struct placement *placement = follower->placement;

    vec_each_value (struct marked_node, marked, &follower->nodes) {
        role_of(placement, node_info_of(placement, marked->node))->emptied = !marked->undone || marked->node->doomed;
        if (marked->undone)
            continue;
        if (!marked->swap->remove.count)
            vec_add(decision->out, &decision->plan->savings.swaps, marked->swap);
        vec_add(decision->out, &marked->swap->remove, marked->node->plan_node->name);
        vec_sort(&marked->swap->remove, compare_leading_strings);
        if (marked->replacement.due || swap_is_draining(marked->node))
            marked->swap->step = SWAP_DRAIN;
    }
    vec_each_value (struct marked_node, marked, &follower->nodes) {
        if (marked->undone)
            continue;
        replacements[marked->node->index] = &marked->replacement;
        swap_report_node(placement, &marked->replacement.drain, marked->swap, &follower->moved_to);
        if (marked->awaited)
            swap_report_wait(decision, marked->node, marked->awaited, marked->mark.since);
    }
    swap_claim_destinations(placement, &follower->moved_to);
}

const struct replacement **follow_swaps(struct orders *orders, struct drainer *drainer)
{
    const struct decision *decision = orders->decision;
    const struct replacement **replacements =
        arena_array(decision->arena, const struct replacement *, decision->nodes.count);
    struct follower follower = {.decision = decision,
                                .placement = orders->placement,
                                .orders = orders,
                                .drainer = drainer,
                                .bought = arena_array(decision->arena, int, decision->groups.count)};

    read_marks(&follower);
    if (!follower.nodes.count)
        return replacements;
    build_snapshot(orders->placement);
    vec_each (marked, &follower.nodes)
        judge(&follower, *marked);
    undo_broken_swaps(&follower);
    vec_sort(&follower.nodes, compare_turns);
    list_destinations(&follower);
    order_nodes(&follower);
    take_steps(&follower);
    report(&follower, replacements);
    vec_each (marked, &follower.nodes)
        if ((*marked)->swaps_back)
            start_swap_back(drainer, &(*marked)->mark, replacements);
    map_free(&follower.moved_to);
    return replacements;
}
