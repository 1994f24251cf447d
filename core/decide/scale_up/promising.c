/* Arithmetic on requests gives a lower bound for the price of holding the pods on each offering. Offerings compete only
 * with those of their own fleet, zone and capacity type, so that volumes, spread constraints and policies still find a
 * candidate wherever they need one. Each such market keeps the few that hold all the pods for least. For each of the
 * largest demands it also keeps the one that holds that demand for least, and the cheapest that holds one of its pods.
 *
 * An expander may want room for pods that are yet to come. So it is also offered a few larger sizes, each as the
 * offering that holds requests like the whole cluster's for least. */
#include "core/decide/scale_up/promising.h"

#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "core/cluster/names.h"
#include "core/cluster/offerings.h"
#include "core/config/scheduler_config.h"
#include "core/decide/scale_up/demands.h"
#include "core/fit/devices.h"
#include "core/fit/placement.h"
#include "core/fit/pod_affinity.h"
#include "core/policy/expand_hook.h"

enum {
    FEW_OFFERINGS = 32, /* up to so many are all tried */
    BEST_FOR_ALL = 4,
    LEADING_DEMANDS = 4,
    SIZE_CLASSES = 10, /* each has twice the cores of the one before */
    LARGER_SIZES = 3,
    LEAST_NODES = 10, /* a larger size is offered only if the cluster's requests would fill so many of it */
};

/* An offering, reduced to what the bound needs. */
struct offering_size {
    const struct known_group *group;
    int index; /* the group's, copied to spare a cache miss */
    int market, size_class;
    double price;
    double per_cpu, per_memory, per_pod; /* the share of a new node's room that a millicore, a byte and a pod take */
};

/* Lasts for the decision. */
struct offering_sizes {
    VEC(struct offering_size) list; /* cheapest first */
    int markets;
    double cpu, memory;          /* what the pods on the cluster's nodes request */
    struct map runs_on_by_shape; /* by candidate: whether the shape's selectors and tolerations allow it */
};

struct pick {
    const struct known_group *group; /* NULL while there is none */
    int pods;
    double price;
};

struct market {
    struct pick for_all[BEST_FOR_ALL]; /* best first */
    struct pick for_demand[LEADING_DEMANDS], for_one_pod[LEADING_DEMANDS];
    struct pick for_cluster[SIZE_CLASSES];
};

/* A demand, with what is the same for every candidate. */
struct sized_demand {
    const struct pod_demand *demand;
    const struct resources *requests;
    const bool *runs_on; /* NULL if its pending group knows better */
    bool one_to_a_node;
    double size;
};

static struct offering_size describe_candidate(const struct known_group *group, int market)
{
    const struct node *node = group->facts.template;
    double cpu = (double)node->allocatable.cpu, memory = (double)node->allocatable.memory;
    double price = group->facts.price;

    vec_each (pod, &group->daemons) {
        cpu -= (double)(*pod)->shape->requests.cpu;
        memory -= (double)(*pod)->shape->requests.memory;
    }
    /* Without a price, size stands in for it, and ranks behind any real price. */
    if (isnan(price))
        price = 1e3 * (double)node->capacity.cpu + (double)node->capacity.memory / 8e3;
    return (struct offering_size){group,
                                  group->index,
                                  market,
                                  MIN_OF(ilogb(fmax(1, (double)node->capacity.cpu / 1000)), SIZE_CLASSES - 1),
                                  price,
                                  1 / fmax(cpu, 1e-3),
                                  1 / fmax(memory, 1e-3),
                                  1 / fmax((double)(node->allocatable.pods - group->daemons.count), 1e-3)};
}

static int compare_prices(const void *left, const void *right)
{
    const struct offering_size *first = left, *second = right;

    return first->price != second->price ? COMPARE(first->price, second->price) : COMPARE(first->index, second->index);
}

static bool share_market(const struct offering *one, const struct offering *other)
{
    return one->fleet == other->fleet && one->zone == other->zone && one->spot == other->spot;
}

static struct offering_sizes *list_candidates(const struct decision *decision)
{
    struct offering_sizes *candidates = arena_new(decision->arena, struct offering_sizes);
    VEC(const struct offering *) markets = {0};

    candidates->runs_on_by_shape.key_size = sizeof(struct digest);
    map_free_with(decision->arena, &candidates->runs_on_by_shape);
    vec_each (group, &decision->groups) {
        const struct offering *offering = (*group)->facts.spec->offering;
        int market = markets.count - 1;

        if (!offering || offering->closed || !(*group)->facts.template)
            continue;
        while (market >= 0 && !share_market(markets.items[market], offering))
            market--;
        if (market < 0) {
            market = markets.count;
            vec_add(decision->arena, &markets, offering);
        }
        vec_add(decision->arena, &candidates->list, describe_candidate(*group, market));
    }
    vec_each (node, &decision->nodes) {
        const struct node_facts *facts = &(*node)->facts;

        candidates->cpu += facts->utilization.cpu * (double)facts->node->allocatable.cpu;
        candidates->memory += facts->utilization.memory * (double)facts->node->allocatable.memory;
    }
    candidates->markets = markets.count;
    vec_sort(&candidates->list, compare_prices);
    return candidates;
}

static const bool *find_runs_on(struct orders *orders, const struct shape *shape)
{
    struct offering_sizes *candidates = orders->candidates;
    bool *runs_on = map_get(&candidates->runs_on_by_shape, &shape->digest);

    if (runs_on)
        return runs_on;
    runs_on = arena_array(orders->decision->arena, bool, candidates->list.count);
    for (int i = 0; i < candidates->list.count; i++)
        runs_on[i] = fit_would_run_on(shape, candidates->list.items[i].group->facts.template);
    map_put(&candidates->runs_on_by_shape, &shape->digest, runs_on);
    return runs_on;
}

static int compare_needs(const void *left, const void *right)
{
    const struct sized_demand *first = left, *second = right;

    return first->size != second->size ? COMPARE(second->size, first->size) : COMPARE(first->demand, second->demand);
}

typedef VEC(struct sized_demand) need_list;

/* Largest first. */
static need_list list_needs(struct orders *orders, struct arena *arena, const demand_list *demands)
{
    enum { BYTES_PER_MILLICORE = 4 << 20 }; /* as on a general-purpose machine */
    need_list needs = {0};

    vec_each (demand, demands) {
        const struct shape *shape = demand->pod_class->key.shape;
        double size = (double)shape->requests.cpu + (double)shape->requests.memory / BYTES_PER_MILLICORE;

        if (demand->count)
            vec_add(arena, &needs,
                    (struct sized_demand){demand, &shape->requests,
                                          demand->pending_group ? NULL : find_runs_on(orders, shape),
                                          shape->family->host_ports.count || fit_only_keeps_apart(demand->pod_class),
                                          size * demand->count});
    }
    vec_sort(&needs, compare_needs);
    return needs;
}

static bool is_better(struct pick pick, const struct pick *other)
{
    return !other->group || pick.pods > other->pods || (pick.pods == other->pods && pick.price < other->price);
}

/* Puts the pick in its place among the `count` best, if it has one there and its group may grow. */
static void consider(const struct orders *orders, struct pick *best, int count, struct pick pick)
{
    int place = count - 1;

    if (!is_better(pick, &best[place]) || !orders_allowed(orders, pick.group))
        return;
    for (; place > 0 && is_better(pick, &best[place - 1]); place--)
        best[place] = best[place - 1];
    best[place] = pick;
}

/* The largest share of the node that one pod takes of an extended resource; infinity if the node lacks one. */
static double extended_share(const struct pod_class *pod_class, const struct node *node)
{
    const struct resources *requests = &pod_class->key.shape->requests;
    double share = 0;

    vec_each (request, &requests->others) {
        int64_t room = resources_get(&node->allocatable, request->name);

        if (!request->value || scheduler_config_ignores(request->name))
            continue;
        if (room || resources_gpu_name(requests) == request->name || !devices_supply(pod_class, node, request->name))
            share = fmax(share, room ? (double)request->value / (double)room : INFINITY);
    }
    return share;
}

static bool may_run_on(const struct orders *orders, const struct sized_demand *need,
                       const struct offering_size *candidate)
{
    const struct pending_group *pending_group = need->demand->pending_group;

    return pending_group
               ? pending_group->could_fit[candidate->index] && !demand_refuses(pending_group, candidate->group)
               : need->runs_on[candidate - orders->candidates->list.items];
}

static void weigh(const struct orders *orders, const struct offering_size *candidate, const need_list *needs,
                  struct market *market)
{
    const double slack = 1e-9; /* keeps rounding from costing a pod or a node */
    const struct known_group *group = candidate->group;
    double cpu = 0, memory = 0, extended = 0, nodes = 0;
    int pods = 0;

    for (int i = 0; i < needs->count; i++) {
        const struct sized_demand *need = &needs->items[i];
        const struct pending_group *pending_group = need->demand->pending_group;
        int count = need->demand->count;

        if (!may_run_on(orders, need, candidate))
            continue;
        double cpu_share = (double)need->requests->cpu * candidate->per_cpu;
        double memory_share = (double)need->requests->memory * candidate->per_memory;
        double other_share =
            need->requests->others.count ? extended_share(need->demand->pod_class, group->facts.template) : 0;
        double share = MAX_OF(MAX_OF(cpu_share, memory_share), MAX_OF(other_share, candidate->per_pod));

        /* A pending group has passed the filters, which also know of devices in ResourceSlices. */
        if (share > 1 + slack && !pending_group)
            continue;
        int per_node = need->one_to_a_node || share > 1 ? 1 : (int)MIN_OF(1 / share + slack, count);
        int own_nodes = (count + per_node - 1) / per_node;

        if (i < LEADING_DEMANDS) {
            consider(orders, &market->for_demand[i], 1, (struct pick){group, count, own_nodes * candidate->price});
            consider(orders, &market->for_one_pod[i], 1, (struct pick){group, 1, candidate->price});
        }
        pods += count;
        cpu += count * cpu_share;
        memory += count * memory_share;
        extended += count * MIN_OF(other_share, 1);
        nodes = MAX_OF(nodes, own_nodes);
    }
    nodes = MAX_OF(MAX_OF(nodes, pods * candidate->per_pod), MAX_OF(MAX_OF(cpu, memory), extended));
    if (pods)
        consider(orders, market->for_all, BEST_FOR_ALL,
                 (struct pick){group, pods, ceil(nodes - slack) * candidate->price});
}

static void mark(bool *promising, const struct pick *picks, int count)
{
    for (int i = 0; i < count; i++)
        if (picks[i].group)
            promising[picks[i].group->index] = true;
}

/* Such pods grow zone by zone, so the whole cluster's growth says little about the room that they will use. */
static bool minds_zones(const struct shape *shape)
{
    vec_each (requirement, &shape->family->node_selector.requirements)
        if (text_equal(requirement->key, LABEL_ZONE))
            return true;
    vec_each (spread, &shape->family->spreads)
        if (text_equal(spread->topology_key, LABEL_ZONE))
            return true;
    return false;
}

/* Marks the market's smallest sizes that cost more than all the pods need. A large burst therefore gets none. */
static void mark_larger(bool *promising, const struct market *market)
{
    for (int i = 0, left = LARGER_SIZES; i < SIZE_CLASSES && left; i++) {
        const struct known_group *group = market->for_cluster[i].group;

        if (group && group->facts.price > market->for_all[0].price) {
            promising[group->index] = true;
            left--;
        }
    }
}

const bool *promising_groups(struct orders *orders, struct arena *arena, const demand_list *demands, const int *most)
{
    const struct decision *decision = orders->decision;

    if (!orders->candidates)
        orders->candidates = list_candidates(decision);
    const struct offering_sizes *candidates = orders->candidates;
    if (candidates->list.count <= FEW_OFFERINGS)
        return NULL;
    need_list needs = list_needs(orders, arena, demands);
    struct market *markets = arena_array(arena, struct market, candidates->markets);
    bool *promising =
        memset(arena_alloc_unzeroed(arena, (size_t)decision->groups.count), true, (size_t)decision->groups.count);

    int pods = 0;
    double cpu = candidates->cpu, memory = candidates->memory;
    vec_each (need, &needs) {
        pods += need->demand->count;
        cpu += need->demand->count * (double)need->requests->cpu;
        memory += need->demand->count * (double)need->requests->memory;
    }
    bool wants_larger = pods && !most && !minds_zones(needs.items->demand->pod_class->key.shape);
    vec_each (candidate, &candidates->list) {
        const struct pick *last = &markets[candidate->market].for_all[BEST_FOR_ALL - 1];
        /* One such node costs more than all the pods do on each of the market's picks. */
        bool too_dear = last->pods == pods && candidate->price >= last->price;

        promising[candidate->index] = false;
        if (pods && !too_dear && (!most || most[candidate->index] > 0))
            weigh(orders, candidate, &needs, &markets[candidate->market]);
        if (wants_larger && cpu * candidate->per_cpu >= LEAST_NODES && may_run_on(orders, needs.items, candidate))
            consider(
                orders, &markets[candidate->market].for_cluster[candidate->size_class], 1,
                (struct pick){candidate->group, 1,
                              candidate->price * MAX_OF(cpu * candidate->per_cpu, memory * candidate->per_memory)});
    }
    for (int i = 0; i < candidates->markets; i++) {
        mark(promising, markets[i].for_all, BEST_FOR_ALL);
        mark(promising, markets[i].for_demand, LEADING_DEMANDS);
        mark(promising, markets[i].for_one_pod, LEADING_DEMANDS);
        mark_larger(promising, &markets[i]);
    }
    return promising;
}

const bool *groups_to_offer(struct orders *orders, struct arena *arena, const demand_list *demands)
{
    return policies_rank_by_price(orders->decision->env->host) ? promising_groups(orders, arena, demands, NULL) : NULL;
}
