#include "core/decide/consolidate/rotation_follow.h"

#include <math.h>

#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/names.h"
#include "core/decide/consolidate/swap.h"
#include "core/decide/consolidate/swap_limits.h"
#include "core/plan/plan_rotation.h"

/* A stop that ends by itself lasts an hour at first, and doubles with each failure up to 16 hours. */
enum { FIRST_STOP_SECONDS = 3600, MOST_STOP_DOUBLINGS = 4 };

struct wave {
    struct rotation *rotation;
    const struct decision *decision;
    struct group_rotation *own;
    const struct known_group *group; /* that it buys from */
    int wanted, size;                /* how many new nodes the marks ask for, and the group's target with them */
    int planned;               /* like `wanted`, but with the nodes of marks that are gone or were never written */
    int registered, ready;     /* of the new nodes */
    int bought;                /* by this decision */
    int leaving;               /* the members that are on their way out, marked or not */
    double marked_at;          /* of its latest mark */
    double deadline;           /* for the wave's last drain to start */
    const struct pod *failing; /* a moved pod that is not ready on a new node, or NULL */
    node_info_list upcoming;   /* destinations: the ready nodes that are not due, and the nodes on order */
    struct map moved_to;
};

static void undo(struct wave *wave, struct rotating_node *marked, bool failed, const char *why)
{
    const struct decision *decision = wave->decision;
    struct swap_mark after = {.since = decision->now,
                              .undone = true,
                              .failures = marked->mark.failures + failed,
                              .rotation.reason = marked->mark.rotation.reason};

    marked->undone = true;
    swap_refuse(decision, marked->node, (struct swap_obstacle){"SwapUndone", why, NULL});
    swap_change_mark(decision, marked->node, (struct plan_mark){.kind = MARK_UNDO, .why = why}, &after);
}

/* Puts the group's stop in all the wave's marks, so that it outlives any one node. */
static void mark_stop(struct wave *wave)
{
    const struct decision *decision = wave->decision;
    struct rotation_stop *stop = &wave->own->group->status->rotation_stop;

    vec_each (marked, &wave->own->wave)
        vec_add(decision->out, &stop->nodes, (*marked)->node->plan_node->name);
    const char *why = describe_rotation_stop(decision->arena, stop);
    vec_each_value (struct rotating_node, marked, &wave->own->wave) {
        struct swap_mark after = {.since = decision->now,
                                  .undone = true,
                                  .failures = marked->mark.failures + 1,
                                  .rotation = {.reason = marked->mark.rotation.reason,
                                               .new_group = marked->mark.rotation.new_group,
                                               .new_since = marked->mark.rotation.new_since,
                                               .stopped = stop->why,
                                               .retry_at = stop->retry_at}};

        marked->undone = true;
        swap_change_mark(decision, marked->node, (struct plan_mark){.kind = MARK_STOP, .why = why}, &after);
    }
}

/* Without `lasting`, the rotation is tried again later. Only the first stop counts. */
PRINTF_LIKE(3) static void stop_rotation(struct wave *wave, bool lasting, const char *format, ...)
{
    struct rotation_stop *stop = &wave->own->group->status->rotation_stop;
    int doublings = MIN_OF(wave->own->wave.items[0]->mark.failures, MOST_STOP_DOUBLINGS);

    if (stop->why)
        return;
    stop->why = ARENA_FORMAT_ARGUMENTS(wave->decision->out, format);
    stop->retry_at = lasting ? 0 : floor(wave->decision->now) + ldexp(FIRST_STOP_SECONDS, doublings);
}

static bool has_arrived(const struct wave *wave)
{
    return wave->ready >= wave->wanted;
}

/* The new nodes that came before this mark's decision, and those that its marks ask for. Only the marks that are there
 * count: a kill can leave some unwritten, and a node bought for one of those would be one too many. */
static int count_wanted(const struct wave *wave, const struct swap_mark *mark)
{
    int count = mark->rotation.earlier_count;

    vec_each (other, &wave->own->wave)
        if ((*other)->mark.rotation.earlier_count == mark->rotation.earlier_count)
            vec_each (order, &(*other)->mark.add)
                count += order->count;
    return count;
}

static void count_wave(struct wave *wave)
{
    double patience = 2 * wave->group->facts.options.provision_time;

    vec_each (each, &wave->own->wave) {
        const struct swap_mark *mark = &(*each)->mark;

        wave->planned = MAX_OF(wave->planned, mark->rotation.new_count);
        wave->wanted = MAX_OF(wave->wanted, MIN_OF(mark->rotation.new_count, count_wanted(wave, mark)));
        wave->marked_at = fmax(wave->marked_at, mark->since);
        wave->deadline = fmax(wave->deadline, mark->since + patience * MAX_OF(mark->rotation.wave_size, 1));
        vec_each (order, &mark->add)
            wave->size = MAX_OF(wave->size, order->size);
    }
    vec_each (node, &wave->group->members) {
        wave->registered += is_new_node(wave->own, *node) && (*node)->state != NODE_LEAVING;
        wave->ready += is_new_node(wave->own, *node) && (*node)->state == NODE_READY;
    }
    vec_each (node, &wave->own->group->members)
        wave->leaving += (*node)->state == NODE_LEAVING && !(*node)->machine_going;
}

/* Whether a new node is due for what the wave was meant to mend, so that the rotation would never end. Any node expires
 * in time, so that says nothing about the group's template. */
static bool is_born_due(const struct wave *wave, const struct known_node *node)
{
    bool same = text_equal(node->facts.due, "Drifted");

    vec_each (marked, &wave->own->wave)
        same |= text_equal(node->facts.due, (*marked)->mark.rotation.reason);
    return same && !text_equal(node->facts.due, "Expired");
}

static void check_new_nodes(struct wave *wave)
{
    const struct known_group *group = wave->group;
    double overdue_at = wave->marked_at + 2 * group->facts.options.provision_time;

    vec_each_value (const struct known_node, node, &group->members) {
        if (!is_new_node(wave->own, node) || node->state == NODE_LEAVING)
            continue;
        if (node->state == NODE_UNREADY && !has_arrived(wave))
            stop_rotation(wave, false, "the new node %s is not ready", node->plan_node->name);
        else if (is_born_due(wave, node))
            stop_rotation(wave, false, "the new node %s is itself due (%s: %s)", node->plan_node->name, node->facts.due,
                          node->plan_node->due.detail);
    }
    if (!has_arrived(wave) && (group->facts.backed_off || group->status->overdue ||
                               (!group->upcoming && decision_reached(wave->decision, overdue_at))))
        stop_rotation(wave, false, "%d of %d new nodes did not become ready", wave->wanted - wave->ready, wave->wanted);
}

static bool is_drained(const struct known_node *node)
{
    return swap_is_draining(node) && !runs_movable_pods(node);
}

/* A node that is not ready, or that the cloud is taking, is no fallback for its pods. A StatefulSet's pod is not even
 * recreated until a dead node is gone. */
static bool is_fallback(const struct known_node *node)
{
    return node->facts.ready && !node->doomed;
}

static void check_moved_pods(struct wave *wave, struct rotating_node *marked)
{
    const struct decision *decision = wave->decision;
    const struct known_node *node = marked->node;
    struct moved_pods *moved = &marked->moved;
    double timeout = wave->group->facts.options.provision_time;

    if (!is_fallback(node))
        return;
    *moved = moved_pods_check(decision, &wave->rotation->owners, node, wave->group, &marked->mark);
    wave->failing = wave->failing ? wave->failing : moved->failing;
    double deadline = is_drained(node) ? node_tainted_at(node->facts.node, TAINT_TO_BE_DELETED) + 2 * timeout
                      : wave->leaving  ? INFINITY
                                       : wave->deadline;
    if (moved->failing && decision_reached(decision, fmin(moved->failing_since + timeout, deadline)))
        stop_rotation(wave, true, "pod %s has not become ready on the new node %s", moved->failing->object.key,
                      moved->failing->node);
    else if (moved->lacking && is_drained(node) && decision_reached(decision, deadline))
        stop_rotation(wave, false, "the pods of %s have not become ready again: %s", node->plan_node->name,
                      moved->lacking);
}

/* Checks again that the node is due and may be drained. While a moved pod is not ready, no mark is undone, since the
 * marks are what would stop the rotation for that pod. */
static void judge(struct wave *wave, struct rotating_node *marked)
{
    const struct decision *decision = wave->decision;
    const struct known_node *node = marked->node;
    struct swap_obstacle obstacle = swap_ask_marked_drain(wave->rotation->drainer, node, &marked->replacement.drain);
    bool failed = obstacle.reason && !text_equal(obstacle.reason, "Paused");
    const char *why = obstacle.detail;

    if (!node->facts.due || node->doomed) {
        why = node->doomed ? "the cloud is taking it away" : "it is no longer due";
        failed = false;
    } else if (!why && !wave->leaving && decision_reached(decision, wave->deadline)) {
        why = arena_printf(decision->arena, "it could not be drained within %s",
                           duration_format(decision->arena, wave->deadline - marked->mark.since));
        failed = true;
    }
    if (wave->failing && (why || !node->removal))
        marked->awaited = arena_printf(decision->arena, "pod %s to become ready on %s", wave->failing->object.key,
                                       wave->failing->node);
    else if (why)
        undo(wave, marked, failed, why);
}

static bool needs_place(const struct rotating_node *marked)
{
    return !marked->undone && !swap_is_draining(marked->node);
}

/* Whether the wave's pods fit the nodes that are not due and those on order. With `ask`, can_serve must agree. */
static bool all_fit(struct wave *wave, bool ask)
{
    struct rotation *rotation = wave->rotation;
    SCOPED(map) moved_to = {0};
    int trial = snapshot_try(rotation->placement->snapshot);
    bool fit = true;

    vec_each (marked, &wave->own->wave)
        fit = fit && (!needs_place(*marked) ||
                      !simulate_drain(rotation->drainer, node_info_of(rotation->placement, (*marked)->node),
                                      &wave->upcoming, &moved_to)
                           .pod);
    fit = fit && !(ask && swap_ask_can_serve(rotation->orders, &moved_to).group);
    snapshot_undo(rotation->placement->snapshot, trial);
    return fit;
}

/* How many nodes the marks or the group's minimum size ask for, beyond those that have been ordered. The target alone
 * does not tell, as it falls when an old node goes. */
static int count_owed(const struct wave *wave, int waiting)
{
    const struct known_group *group = wave->group;
    int ordered = wave->registered + count_coming(group) + group->facts.size - group->status->target;
    int owed = MIN_OF(wave->size - group->facts.size, wave->wanted - ordered);

    return group == wave->own->group ? MAX_OF(owed, group->facts.spec->min_size + waiting - group->facts.size) : owed;
}

static void record_order(struct wave *wave, int first_new)
{
    struct orders *orders = wave->rotation->orders;

    for (int i = first_new; i < wave->upcoming.count; i++) {
        struct plan_scale_up *order = orders_record(orders, wave->group, wave->upcoming.items[i]);

        /* An order that pending pods have a part in keeps their reason. */
        if (wave->group->facts.size - wave->bought > wave->group->status->target)
            continue;
        order->for_swap = true;
        order->why = "a rotation of its nodes";
    }
    if (wave->decision->history)
        orders_list(orders);
}

/* Orders what is owed. If other pods have taken the room meanwhile, orders as many more as make the wave's pods fit, up
 * to one for each old node in all. It orders either enough or nothing. While a node is leaving, the group's target and
 * the room both say little, so it waits. */
static void order_nodes(struct wave *wave)
{
    struct rotation *rotation = wave->rotation;
    const struct known_group *group = wave->group;
    int waiting = 0, first_new = wave->upcoming.count;

    vec_each (marked, &wave->own->wave)
        waiting += needs_place(*marked);
    if (!waiting || wave->leaving || wave->failing || wave->decision->input->hold)
        return;
    int owed = count_owed(wave, waiting);
    int most = MAX_OF(owed, wave->planned + waiting - wave->registered - count_coming(group));
    if (owed <= 0 && all_fit(wave, false))
        return;
    int trial = snapshot_try(rotation->placement->snapshot);
    bool enough = false;
    while (!enough && wave->bought < most && orders_ask(rotation->orders, group, FOR_REPLACE)) {
        swap_add_node(rotation->placement, wave->decision->arena, group, &wave->upcoming);
        orders_count(rotation->orders, group, 1);
        enough = ++wave->bought >= owed && all_fit(wave, true);
    }
    if (enough) {
        snapshot_keep(rotation->placement->snapshot);
        record_order(wave, first_new);
        return;
    }
    const char *obstacle = orders_obstacle(rotation->orders, group);
    snapshot_undo(rotation->placement->snapshot, trial);
    orders_count(rotation->orders, group, -wave->bought);
    wave->upcoming.count = first_new;
    wave->bought = 0;
    vec_each (marked, &wave->own->wave)
        if (owed > 0 && needs_place(*marked))
            undo(wave, *marked, !obstacle,
                 obstacle ? arena_printf(wave->decision->arena, "%s cannot grow: %s", group->name, obstacle)
                          : "new nodes would not take its pods");
}

/* Returns what the node waits for, or NULL if it may be drained or has been undone. Nodes that are due take its pods
 * only as a last resort. */
static const char *find_places(struct wave *wave, struct rotating_node *marked)
{
    struct rotation *rotation = wave->rotation;
    struct node_info *source = node_info_of(rotation->placement, marked->node);
    const char *awaited = has_arrived(wave) && !wave->bought ? NULL : "its new nodes";

    if (!awaited && !simulate_drain(rotation->drainer, source, &rotation->current, &wave->moved_to).pod)
        return NULL;
    if (!simulate_drain(rotation->drainer, source, &wave->upcoming, &wave->moved_to).pod)
        return "its new nodes";
    if (wave->leaving && !marked->node->removal)
        return "the other nodes that are being removed";
    struct stranding stranding = simulate_drain(rotation->drainer, source, &rotation->ready, &wave->moved_to);
    if (stranding.pod && !marked->awaited)
        undo(wave, marked, true, describe_stranding(wave->decision, stranding));
    return awaited;
}

static void take_step(struct wave *wave, struct rotating_node *marked)
{
    const char *awaited = find_places(wave, marked);

    if (marked->undone)
        return;
    struct swap_obstacle budget = swap_spend_budgets(wave->decision, &marked->replacement.drain);
    if (!awaited && budget.reason)
        awaited = arena_printf(wave->decision->arena, "a disruption budget: %s", budget.detail);
    marked->awaited = marked->awaited ? marked->awaited : awaited;
    marked->replacement.due = !marked->awaited;
    marked->replacement.reserved = !marked->replacement.due;
}

static void report(struct wave *wave, struct rotating_node *marked)
{
    const struct decision *decision = wave->decision;
    const struct known_node *node = marked->node;
    struct plan_swap *swap = arena_new(decision->out, struct plan_swap);
    bool draining = swap_is_draining(node);

    *swap = (struct plan_swap){.step = marked->replacement.due || draining ? SWAP_DRAIN : SWAP_WAIT,
                               .reason = decision_text(decision, marked->mark.rotation.reason),
                               .detail = node->facts.due ? node->plan_node->due.detail : "it is no longer due"};
    vec_add(decision->out, &swap->remove, node->plan_node->name);
    vec_each (order, &marked->mark.add)
        vec_add(decision->out, &swap->add,
                (struct swap_order){decision_text(decision, order->group), order->count, order->size});
    vec_add(decision->out, &decision->plan->savings.swaps, swap);
    wave->rotation->replacements[node->index] = &marked->replacement;
    swap_report_node(wave->rotation->placement, &marked->replacement.drain, swap, &wave->moved_to);
    if (marked->awaited)
        swap_report_wait(decision, node, marked->awaited, marked->mark.since);
    node->plan_node->awaits_moved_pods = marked->moved.lacking || marked->moved.failing;
    /* A pod that turns ready is no cause for a decision. */
    if (wave->failing || (draining && node->plan_node->awaits_moved_pods))
        decision_reached(decision, decision->now + fmax(decision->settings->scan_interval, 1));
}

/* The order in which scale-down will take them. */
static int compare_turns(const void *left, const void *right)
{
    const struct known_node *first = (*(struct rotating_node *const *)left)->node,
                            *second = (*(struct rotating_node *const *)right)->node;

    if (!first->removal != !second->removal)
        return first->removal ? -1 : 1;
    return compare_replaced_nodes(first, second);
}

void follow_wave(struct rotation *rotation, struct group_rotation *own)
{
    const struct decision *decision = rotation->decision;
    struct wave wave = {.rotation = rotation, .decision = decision, .own = own, .group = own->source};

    vec_sort(&own->wave, compare_turns);
    count_wave(&wave);
    vec_each (marked, &own->wave)
        check_moved_pods(&wave, *marked);
    /* While a pod fails on a new node, a stop that ends by itself must not forestall the one that does not. */
    if (!wave.failing)
        check_new_nodes(&wave);
    if (own->group->status->rotation_stop.why) {
        mark_stop(&wave);
        return;
    }
    vec_each (node_info, &rotation->current)
        vec_add(decision->arena, &wave.upcoming, *node_info);
    vec_each (node_info, &rotation->placement->room)
        if ((*node_info)->imagined)
            vec_add(decision->arena, &wave.upcoming, *node_info);
    vec_each (marked, &own->wave)
        if (needs_place(*marked))
            judge(&wave, *marked);
    order_nodes(&wave);
    vec_each (marked, &own->wave)
        if (needs_place(*marked))
            take_step(&wave, *marked);
    vec_each (marked, &own->wave)
        if (!(*marked)->undone)
            report(&wave, *marked);
    swap_claim_destinations(rotation->placement, &wave.moved_to);
    map_free(&wave.moved_to);
}
