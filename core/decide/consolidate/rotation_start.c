#include "core/decide/consolidate/rotation_start.h"

#include <math.h>

#include "core/base/text.h"
#include "core/cluster/offerings.h"
#include "core/cluster/pause.h"
#include "core/decide/consolidate/rotation_source.h"
#include "core/decide/consolidate/swap.h"
#include "core/decide/consolidate/swap_limits.h"
#include "core/decide/scale_down/disruptions.h"
#include "core/decide/scale_up/quota_usage.h"
#include "core/decide/survey/limits.h"
#include "core/plan/plan_rotation.h"
#include "core/policy/veto_hooks.h"

/* Bounds on the work of one decision: for how many nodes of a group other groups are looked for, and how many of those
 * are tried for each. */
enum { MOST_SEARCHES = 8, MOST_SOURCES_TRIED = 4 };

static const struct swap_obstacle LATER_WAVE = {"RotationUnderWay", "other nodes of its group are being replaced first",
                                                NULL};

struct starter {
    struct rotation *rotation;
    struct group_rotation *own;
    VEC(struct rotating_node) wave;
    node_info_list destinations;   /* the ready nodes that are not due, and the wave's new nodes */
    int added;                     /* the wave's new nodes, which are all of own->source */
    int searches;                  /* for other sources */
    int staying;                   /* the group's size after the wave */
    int idle;                      /* its empty, ready nodes that are not due and that no old node has counted on yet */
    int unhealthy, members;        /* of the group, or of its whole Fleet */
    struct swap_obstacle too_soon; /* set while a node of the group has only just registered */
    bool removing;                 /* a node of the group or its Fleet is on its way out */
    bool closed;                   /* the wave takes no more nodes */
};

static bool is_unhealthy(const struct known_node *node)
{
    return text_equal(node->facts.due, "Unhealthy");
}

static int compare_due(const void *left, const void *right)
{
    const struct known_node *first = *(const struct known_node *const *)left,
                            *second = *(const struct known_node *const *)right;

    if (is_unhealthy(first) != is_unhealthy(second))
        return is_unhealthy(first) ? -1 : 1;
    if (first->facts.node->created != second->facts.node->created)
        return COMPARE(first->facts.node->created, second->facts.node->created);
    return COMPARE(first->index, second->index);
}

static bool is_idle(const struct rotation *rotation, const struct known_node *node)
{
    return node->state == NODE_READY && !node->facts.due && !runs_movable_pods(node) &&
           !rotation->placement->nodes[node->index].claimed_by;
}

/* The first second after the creation of the group's newest member. New nodes are told from old by that time, which
 * unlike the present is on the API server's clock. */
static double find_new_since(const struct known_group *group)
{
    double newest = 0;

    vec_each (node, &group->members)
        newest = fmax(newest, (*node)->facts.node->created);
    return floor(newest) + 1;
}

static struct swap_obstacle await_next_second(const struct decision *decision, const struct known_group *group)
{
    double new_since = find_new_since(group);

    /* A time that is further ahead shows only that the clocks differ. */
    if (!decision->history || new_since > decision->now + 1 || decision_reached(decision, new_since))
        return (struct swap_obstacle){0};
    return (struct swap_obstacle){
        "NotTried", arena_printf(decision->arena, "a node of %s has only just registered", group->name), NULL};
}

static void count_members(struct starter *starter)
{
    const struct known_group *group = starter->own->group;
    const node_list *nodes = group->fleet ? &starter->rotation->decision->nodes : &group->members;

    starter->staying = group->facts.size - group->unregistered + count_coming(group);
    vec_each_value (const struct known_node, node, nodes) {
        if (node->machine_going || !node->group || !share_image(node->group, group))
            continue;
        starter->members++;
        starter->unhealthy += is_unhealthy(node) || (node->state == NODE_UNREADY && !node->facts.node->suspended);
        starter->removing |= node->state == NODE_LEAVING;
        if (node->group != group)
            continue;
        starter->staying -= node->state == NODE_LEAVING || node->plan_node->swap;
        starter->idle += is_idle(starter->rotation, node);
    }
}

/* Adds an imagined node of the wave's source, unless a limit or a policy forbids it. */
static struct swap_obstacle add_node(struct starter *starter)
{
    struct orders *orders = starter->rotation->orders;
    const struct decision *decision = orders->decision;
    const struct known_group *group = starter->own->source;

    if (orders_ask(orders, group, FOR_REPLACE)) {
        swap_add_node(orders->placement, decision->arena, group, &starter->destinations);
        orders_count(orders, group, 1);
        return (struct swap_obstacle){0};
    }
    int *one = arena_array(decision->arena, int, decision->groups.count);
    one[group->index] = 1;
    struct swap_refusal refusal = swap_ask_can_add(orders, one);
    if (refusal.group)
        return refusal.obstacle;
    return (struct swap_obstacle){
        "CannotGrow", arena_printf(decision->arena, "%s cannot grow: %s", group->name, orders_obstacle(orders, group)),
        NULL};
}

/* Moves the node's pods to `destinations` in the snapshot, and reports its swap. The caller undoes a failure. */
static struct swap_obstacle move_pods(struct starter *starter, const struct drain *drain,
                                      const node_info_list *destinations, int added)
{
    struct rotation *rotation = starter->rotation;
    const struct decision *decision = rotation->decision;
    const struct known_node *node = drain->node;
    const struct known_group *source = starter->own->source;
    SCOPED(map) moved_to = {0};
    struct stranding stranding =
        simulate_drain(rotation->drainer, node_info_of(rotation->placement, node), destinations, &moved_to);
    struct swap_obstacle obstacle = stranding.pod
                                        ? (struct swap_obstacle){stranding.headroom ? "Headroom" : "NoPlaceToMovePods",
                                                                 describe_stranding(decision, stranding), NULL}
                                        : swap_ask_can_serve(rotation->orders, &moved_to).obstacle;

    if (!obstacle.reason) {
        struct plan_swap *swap = arena_new(decision->out, struct plan_swap);

        *swap = (struct plan_swap){.reason = node->plan_node->due.reason, .detail = node->plan_node->due.detail};
        vec_add(decision->out, &swap->remove, node->plan_node->name);
        if (added)
            vec_add(decision->out, &swap->add, (struct swap_order){source->status->name, added, source->facts.size});
        vec_add(decision->out, &decision->plan->savings.swaps, swap);
        swap_report_node(rotation->placement, drain, swap, &moved_to);
        swap_claim_destinations(rotation->placement, &moved_to);
        starter->added += added;
        starter->staying += (source == node->group ? added : 0) - 1;
    }
    return obstacle;
}

/* Tries the swap with that many new nodes. Changes nothing if it returns an obstacle. */
static struct swap_obstacle try_swap(struct starter *starter, const struct drain *drain,
                                     const node_info_list *destinations, int count)
{
    struct snapshot *snapshot = starter->rotation->placement->snapshot;
    int trial = snapshot_try(snapshot), before = starter->destinations.count;
    struct swap_obstacle obstacle = {0};

    for (int i = 0; i < count && !obstacle.reason; i++)
        obstacle = add_node(starter);
    if (!obstacle.reason)
        obstacle = move_pods(starter, drain, destinations, count);
    if (!obstacle.reason) {
        snapshot_keep(snapshot);
        return obstacle;
    }
    snapshot_undo(snapshot, trial);
    orders_count(starter->rotation->orders, starter->own->source, before - starter->destinations.count);
    starter->destinations.count = before;
    return obstacle;
}

static bool may_shrink(const struct starter *starter, const struct known_node *node)
{
    const struct orders *orders = starter->rotation->orders;

    return starter->staying > node->group->facts.spec->min_size &&
           !limits_against_removing(orders->decision->settings, &orders->totals, limits_size_of(node));
}

/* An offering's maximum is its Fleet's limit. */
static bool is_at_maximum(const struct known_group *group)
{
    return !group->facts.spec->offering && group->facts.size >= group->facts.spec->max_size;
}

/* Whether a node must go before the group can get one. A quota that cannot be read does not say so. */
static bool is_at_limit(const struct orders *orders, const struct known_group *group)
{
    const char *quota = quota_usage_obstacle(orders->quotas, group);

    return is_at_maximum(group) || (quota && text_starts_with(quota, "exceeded")) ||
           (group->facts.template && orders_limits_reached(orders, group));
}

/* The old node goes first, and so makes room under the limit for the next one's new node. */
static struct swap_obstacle try_at_maximum(struct starter *starter, const struct drain *drain)
{
    struct rotation *rotation = starter->rotation;
    const char *why = "another node goes first";

    if (starter->wave.count || starter->own->wave.count || starter->removing ||
        (!is_at_maximum(drain->node->group) && rotation->decision->plan->savings.swaps.count)) {
        /* One node at a time, and that of all the groups that share a limit. */
    } else if (!may_shrink(starter, drain->node)) {
        why = "a minimum size or a lower limit keeps it from removing the old node first";
    } else {
        struct swap_obstacle obstacle = try_swap(starter, drain, &starter->destinations, 0);

        obstacle = obstacle.reason ? try_swap(starter, drain, &rotation->ready, 0) : obstacle;
        starter->closed = !obstacle.reason;
        if (!obstacle.reason)
            return obstacle;
        why = arena_printf(rotation->decision->arena, "without a new node %s", obstacle.detail);
    }
    return (struct swap_obstacle){"MaxSizeReached",
                                  arena_printf(rotation->decision->arena, "%s cannot grow (%s), and %s",
                                               drain->node->group->name,
                                               orders_obstacle(rotation->orders, drain->node->group), why),
                                  NULL};
}

/* Tries the swap with as few new nodes of the wave's source as will do. */
static struct swap_obstacle try_source(struct starter *starter, const struct drain *drain)
{
    struct swap_obstacle first = try_swap(starter, drain, &starter->destinations, 1), last = first;

    for (int count = 2; count <= MIN_OF(drain->evicted.count, MOST_NEW_NODES) &&
                        text_is_any(last.reason, "NoPlaceToMovePods", "Headroom");
         count++)
        last = try_swap(starter, drain, &starter->destinations, count);
    return last.reason ? first : last;
}

/* Returns whether another group has become the wave's source. A pause of the node's group is meant to stop this too. */
static bool try_other_sources(struct starter *starter, const struct drain *drain)
{
    const struct decision *decision = starter->rotation->decision;
    struct group_rotation *own = starter->own;

    if (starter->added || own->wave.count || starter->staying <= own->group->facts.spec->min_size ||
        pause_find(decision->cluster, decision->settings->namespace, PAUSE_SCALE_UP, own->group->name, decision->now) ||
        starter->searches++ >= MOST_SEARCHES)
        return false;
    group_list sources = list_other_sources(starter->rotation, drain->node);
    for (int i = 0; i < MIN_OF(sources.count, MOST_SOURCES_TRIED); i++) {
        own->source = sources.items[i];
        if (await_next_second(decision, own->source).reason)
            break;
        if (!try_source(starter, drain).reason)
            return true;
    }
    own->source = own->group;
    return false;
}

static struct swap_obstacle find_room(struct starter *starter, const struct drain *drain)
{
    struct orders *orders = starter->rotation->orders;
    const struct known_node *node = drain->node;
    const struct known_group *group = node->group;
    bool withdrawn = group->facts.spec->offering && group->facts.spec->offering->closed;

    if (may_shrink(starter, node) &&
        (starter->idle || !policies_can_remove(orders->decision->env->host, &node->facts, "remove").policy) &&
        !try_swap(starter, drain, &starter->destinations, 0).reason) {
        starter->idle -= starter->idle && drain->evicted.count;
        return (struct swap_obstacle){0};
    }
    /* The source was chosen for another node's pods. If these need more of it, a later wave may choose better. */
    if (starter->own->source != group)
        return starter->staying > group->facts.spec->min_size &&
                       !try_swap(starter, drain, &starter->destinations, 1).reason
                   ? (struct swap_obstacle){0}
                   : LATER_WAVE;
    if (is_at_limit(orders, group))
        return withdrawn && try_other_sources(starter, drain) ? (struct swap_obstacle){0}
                                                              : try_at_maximum(starter, drain);
    struct swap_obstacle obstacle = try_source(starter, drain);
    return obstacle.reason && try_other_sources(starter, drain) ? (struct swap_obstacle){0} : obstacle;
}

/* Adds the node to the wave, or returns what holds it up. */
static struct swap_obstacle try_node(struct starter *starter, const struct known_node *node)
{
    struct rotation *rotation = starter->rotation;
    const struct decision *decision = rotation->decision;
    struct rotating_node marked = {.node = node};
    struct drain *drain = &marked.replacement.drain;
    struct swap_obstacle obstacle = swap_await_retry(decision, node, &marked.mark.failures);

    if (node->doomed)
        return (struct swap_obstacle){"Interrupted", "the cloud is about to take it", NULL};
    /* So many at once point to a fault that new nodes would share, such as one of the network. */
    if (is_unhealthy(node) && 5 * starter->unhealthy > starter->members)
        return (struct swap_obstacle){"TooManyUnhealthy",
                                      arena_printf(decision->arena,
                                                   "%d of the %d nodes of %s are unhealthy, which is more than a fifth",
                                                   starter->unhealthy, starter->members,
                                                   node->group->fleet ? node->group->fleet->name : node->group->name),
                                      NULL};
    obstacle = obstacle.reason ? obstacle : disruption_start(rotation->drainer, node, node->facts.due);
    if (obstacle.reason)
        return obstacle;
    obstacle = swap_ask_drain(rotation->drainer, node, drain);
    obstacle = obstacle.reason ? obstacle : swap_spend_budgets(decision, drain);
    if (!obstacle.reason) {
        obstacle = find_room(starter, drain);
        if (obstacle.reason)
            drain_spend_budgets(decision, drain, -1);
    }
    if (obstacle.reason) {
        disruption_take_back(rotation->drainer);
        return obstacle;
    }
    role_of(rotation->placement, node_info_of(rotation->placement, node))->emptied = true;
    vec_add(decision->arena, &starter->wave, marked);
    return obstacle;
}

/* How many new nodes there are without those that this decision has counted for the wave. The machines that were on
 * order already will look like the wave's own. */
static int count_earlier_nodes(const struct starter *starter)
{
    const struct known_group *source = starter->own->source;
    int count = source->facts.size - starter->added - source->status->target + count_coming(source);

    vec_each (node, &source->members)
        count += is_new_node(starter->own, *node) && (*node)->state != NODE_LEAVING;
    return count;
}

/* Each mark counts the new nodes of the marks before it and its own, as its `add` does. */
static void mark_wave(struct starter *starter)
{
    struct rotation *rotation = starter->rotation;
    const struct decision *decision = rotation->decision;
    struct group_rotation *own = starter->own;

    if (!own->wave.count)
        own->new_since = find_new_since(own->source);
    int earlier_count = count_earlier_nodes(starter), new_count = earlier_count;
    vec_each (marked, &starter->wave) {
        const struct plan_swap *swap = marked->node->plan_node->swap;

        new_count += swap->add.count ? swap->add.items[0].count : 0;
        struct swap_mark mark = {.since = decision->now,
                                 .failures = MAX_OF(marked->mark.failures, own->failures),
                                 .add = swap->add,
                                 .rotation = {.reason = swap->reason,
                                              .wave_size = own->wave.count + starter->wave.count,
                                              .new_group = own->source != own->group ? own->source->name : NULL,
                                              .new_since = own->new_since,
                                              .new_count = swap->add.count ? new_count : 0,
                                              .earlier_count = swap->add.count ? earlier_count : 0,
                                              .workloads = moved_pods_record(decision, &rotation->owners,
                                                                             &marked->replacement.drain.evicted)}};

        swap_change_mark(decision, marked->node,
                         (struct plan_mark){.kind = MARK_BEGIN, .why = describe_swap(decision->arena, swap)}, &mark);
        marked->replacement.reserved = !swap->add.count || own->source != own->group;
        rotation->replacements[marked->node->index] = &marked->replacement;
    }
    own->starts = true;
}

/* What holds the node up, whatever its pods are. A repair waits for no other swap: it joins its group's wave. */
static struct swap_obstacle find_hold(const struct starter *starter, const struct known_node *node, bool other_swaps)
{
    const struct decision *decision = starter->rotation->decision;
    const struct group_rotation *own = starter->own;
    const char *hold = decision->input->hold ? decision->input->hold : own->group->facts.spec->cloud_problem;
    const struct rotation_stop *stop = find_stop(starter->rotation, own->group);
    bool urgent = is_unhealthy(node) && !is_new_node(own, node);

    if (stop)
        return (struct swap_obstacle){"RotationStopped", describe_rotation_stop(decision->arena, stop), NULL};
    if (hold)
        return (struct swap_obstacle){"RemovalsOnHold", hold, NULL};
    if (starter->closed || (own->wave.count && !urgent))
        return LATER_WAVE;
    if (other_swaps && !urgent)
        return (struct swap_obstacle){"NotTried", "swaps for cheaper nodes are under way", NULL};
    return own->wave.count ? (struct swap_obstacle){0} : starter->too_soon;
}

static void start_wave(struct starter *starter, bool other_swaps)
{
    struct rotation *rotation = starter->rotation;
    const struct decision *decision = rotation->decision;
    struct group_rotation *own = starter->own;

    starter->too_soon = await_next_second(decision, own->group);
    count_members(starter);
    host_open_on_request(decision->env->host, NODE_BUDGETS_POLICY);
    vec_each (node_info, &rotation->current)
        vec_add(decision->arena, &starter->destinations, *node_info);
    vec_sort(&own->due, compare_due);
    vec_each_value (const struct known_node, node, &own->due) {
        if (node->plan_node->swap || node->plan_node->unreplaced.reason || node->state == NODE_LEAVING)
            continue;
        struct swap_obstacle hold = find_hold(starter, node, other_swaps);
        swap_refuse(decision, node, hold.reason ? hold : try_node(starter, node));
    }
    if (starter->wave.count)
        mark_wave(starter);
}

void start_waves(struct rotation *rotation, bool other_swaps)
{
    const struct decision *decision = rotation->decision;
    int *added = arena_array(decision->arena, int, decision->groups.count);

    vec_each (own, &rotation->concerned) {
        struct starter starter = {.rotation = rotation, .own = *own};

        if ((*own)->due.count)
            start_wave(&starter, other_swaps);
        added[(*own)->source->index] += starter.added;
    }
    /* The waves have shared the cluster's limits. Their nodes are ordered by a later decision, once the marks are
     * written. */
    vec_each (group, &decision->groups)
        orders_count(rotation->orders, *group, -added[(*group)->index]);
}
