/* A greedy search for the cheapest mix.
 *
 * A pod's worth is the lowest price, over all groups, of the share of a node that it takes. Each group bids by
 * filling one node, and the node with the most worth for its price is taken; then they bid again. That is short-
 * sighted near the end. So at the start, and at each step near the end, every group also tries to take all the
 * remaining pods alone. The cheapest mix that leaves the fewest pods out wins. */
#include "core/decide/scale_up/mix.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "core/config/scheduler_config.h"
#include "core/decide/scale_up/demands.h"
#include "core/decide/scale_up/promising.h"
#include "core/fit/spread.h"

/* The end is near once the pods that are left are worth so many of the dearest nodes. */
static const double LAST_NODES = 3;
/* Keeps free nodes comparable, and rounding from breaking ties. */
static const double EPSILON = 1e-9;

/* Of more groups than this, only the promising ones are tried. */
enum { MANY_SOURCES = 16, BEST_OVERALL = 6 };

struct ranked {
    int demand;
    double preference, size;
};

struct least_room {
    int64_t cpu, memory;
};

/* Demands in the order in which a node takes them. Filling a node skips the blocks in which every demand is too large
 * for the room that is left, or has been struck out because it has nothing more to give. */
struct ranking {
    VEC(struct ranked) entries;
    struct least_room *needs;  /* by entry */
    struct least_room *blocks; /* the least of each resource in so many `needs` */
    bool has_affinity;         /* some demand has a required pod affinity */
    bool is_for_ending;        /* only one group's nodes are added while it is in use */
};

enum { BLOCK = 16 }; /* entries */
static const struct least_room STRUCK_OUT = {INT64_MAX, INT64_MAX};

/* A group, and the orders in which its nodes take the demands that fit them. */
struct mix_source {
    const struct known_group *group;
    int most;
    double cost;  /* of the pods that fit it, if they packed perfectly */
    double worth; /* of those pods */
    bool promising;
    struct ranking largest_first, best_suited_first;
};

/* A mix in the making. */
struct mix_draft {
    double price;
    int left_out;
    int *nodes, *pods; /* `nodes` by source; `pods` by source, then by demand */
    int *left;         /* by demand */
};

struct mixer {
    const struct decision *decision;
    struct placement *placement;
    struct orders *orders;
    struct arena *arena;
    const demand_list *demands;
    VEC(struct mix_source) sources;
    double *worth;                                   /* by demand; infinity if no group fits */
    int *taken;                                      /* by demand: on the node that was filled last */
    VEC(int) takers;                                 /* the demands for which `taken` is not 0, in rising order */
    struct least_room *ending_needs, *ending_blocks; /* space for finish_with */
    double dearest;
};

static double part_of(int64_t request, int64_t room)
{
    return request > 0 ? (double)request / (double)MAX_OF(room, 1) : 0;
}

static double dominant_share(const struct resources *requests, const struct node_info *node_info)
{
    double share = fmax(part_of(requests->cpu, node_info->free_cpu), part_of(requests->memory, node_info->free_memory));

    vec_each (request, &requests->others)
        if (!scheduler_config_ignores(request->name))
            share = fmax(share, part_of(request->value, resources_get(&node_info->node->allocatable, request->name)));
    return fmax(share, part_of(1, node_info->free_pods));
}

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *first = left, *second = right;

    if (first->preference != second->preference)
        return COMPARE(second->preference, first->preference);
    return first->size != second->size ? COMPARE(second->size, first->size) : COMPARE(first->demand, second->demand);
}

/* Adds the group as a source if any demand fits it. In `best_suited_first`, `preference` holds what a pod would cost
 * in this group, until rank_demands replaces it. */
static void add_source(struct mixer *mixer, const struct known_group *group, int most)
{
    struct snapshot *snapshot = mixer->placement->snapshot;
    struct mix_source source = {.group = group, .most = most};
    int trial = snapshot_try(snapshot);
    const struct node_info *node_info = add_template_node(mixer->placement, group);
    double cpu = 0, memory = 0;

    for (int i = 0; i < mixer->demands->count; i++) {
        struct pod_class *pod_class = mixer->demands->items[i].pod_class;
        const struct resources *requests = &pod_class->key.shape->requests;
        const struct pending_group *pending_group = mixer->demands->items[i].pending_group;

        if (!mixer->demands->items[i].count || (pending_group && demand_refuses(pending_group, group)) ||
            misfit_is_lasting(fit_quickly(snapshot, pod_class, node_info)))
            continue;
        double size = part_of(requests->cpu, node_info->node->allocatable.cpu) +
                      part_of(requests->memory, node_info->node->allocatable.memory);
        double cost = (group->facts.price + EPSILON) * dominant_share(requests, node_info);
        vec_add(mixer->arena, &source.largest_first.entries, (struct ranked){i, 0, size});
        vec_add(mixer->arena, &source.best_suited_first.entries, (struct ranked){i, cost, size});
        mixer->worth[i] = fmin(mixer->worth[i], cost);
        cpu += mixer->demands->items[i].count * part_of(requests->cpu, node_info->free_cpu);
        memory += mixer->demands->items[i].count * part_of(requests->memory, node_info->free_memory);
    }
    snapshot_undo(snapshot, trial);
    source.cost = (group->facts.price + EPSILON) * fmax(1, fmax(cpu, memory));
    if (source.largest_first.entries.count)
        vec_add(mixer->arena, &mixer->sources, source);
}

static int compare_value(const void *left, const void *right)
{
    const struct mix_source *first = left, *second = right;
    double one = first->worth / first->cost, other = second->worth / second->cost;

    return one != other ? COMPARE(other, one) : COMPARE(first->group->index, second->group->index);
}

/* Keeps the BEST_OVERALL sources by worth for money. For each demand, also keeps the source where a pod costs least
 * and the one with the cheapest node. */
static void prune_sources(struct mixer *mixer)
{
    struct mix_source **best_rate = arena_array(mixer->arena, struct mix_source *, mixer->demands->count);
    struct mix_source **cheapest = arena_array(mixer->arena, struct mix_source *, mixer->demands->count);
    int kept = 0;

    vec_each (source, &mixer->sources)
        vec_each (entry, &source->largest_first.entries)
            source->worth += mixer->worth[entry->demand] * mixer->demands->items[entry->demand].count;
    vec_sort(&mixer->sources, compare_value);
    vec_each (source, &mixer->sources)
        vec_each (entry, &source->best_suited_first.entries) {
            if (!best_rate[entry->demand] && entry->preference == mixer->worth[entry->demand])
                best_rate[entry->demand] = source;
            if (!cheapest[entry->demand] || source->group->facts.price < cheapest[entry->demand]->group->facts.price)
                cheapest[entry->demand] = source;
        }
    for (int i = 0; i < mixer->demands->count; i++)
        if (best_rate[i])
            best_rate[i]->promising = cheapest[i]->promising = true;
    for (int i = 0; i < mixer->sources.count; i++)
        if (i < BEST_OVERALL || mixer->sources.items[i].promising)
            mixer->sources.items[kept++] = mixer->sources.items[i];
    mixer->sources.count = kept;
}

static int count_blocks(const struct ranking *ranking)
{
    return (ranking->entries.count + BLOCK - 1) / BLOCK;
}

/* The blocks start at zero, and are measured by the first node that goes through them. */
static void sort_ranking(struct mixer *mixer, struct ranking *ranking)
{
    vec_sort(&ranking->entries, compare_ranked);
    ranking->needs = arena_array(mixer->arena, struct least_room, ranking->entries.count);
    ranking->blocks = arena_array(mixer->arena, struct least_room, count_blocks(ranking));
    for (int i = 0; i < ranking->entries.count; i++) {
        const struct pod_class *pod_class = mixer->demands->items[ranking->entries.items[i].demand].pod_class;

        ranking->needs[i] = (struct least_room){pod_class->must_fit->cpu, pod_class->must_fit->memory};
        ranking->has_affinity |= pod_class->key.shape->family->affinity.count > 0;
    }
}

/* Sorts each source's rankings. A pod suits a group by its worth divided by its cost there. That is rounded to
 * tenths, so that among pods that suit a group about as well, the largest still go first. */
static void rank_demands(struct mixer *mixer)
{
    vec_each (source, &mixer->sources) {
        vec_each (entry, &source->best_suited_first.entries)
            entry->preference = round(10 * mixer->worth[entry->demand] / entry->preference);
        sort_ranking(mixer, &source->best_suited_first);
        sort_ranking(mixer, &source->largest_first);
        mixer->dearest = fmax(mixer->dearest, source->group->facts.price);
    }
}

static struct mixer open_mixer(struct orders *orders, struct arena *arena, const demand_list *demands)
{
    struct mixer mixer = {.decision = orders->decision,
                          .placement = orders->placement,
                          .orders = orders,
                          .arena = arena,
                          .demands = demands,
                          .worth = arena_array(arena, double, demands->count),
                          .taken = arena_array(arena, int, demands->count),
                          .ending_needs = arena_array(arena, struct least_room, demands->count),
                          .ending_blocks = arena_array(arena, struct least_room, demands->count / BLOCK + 1)};

    for (int i = 0; i < demands->count; i++)
        mixer.worth[i] = INFINITY;
    return mixer;
}

static struct mix_draft new_draft(const struct mixer *mixer)
{
    int sources = mixer->sources.count, demands = mixer->demands->count, cells = sources * demands;
    struct mix_draft draft = {.nodes = arena_array(mixer->arena, int, sources),
                              .pods = arena_array(mixer->arena, int, cells),
                              .left = arena_array(mixer->arena, int, demands)};

    for (int i = 0; i < demands; i++)
        draft.left_out += draft.left[i] = mixer->demands->items[i].count;
    return draft;
}

static void copy_draft(const struct mixer *mixer, struct mix_draft *into, const struct mix_draft *from)
{
    size_t sources = (size_t)mixer->sources.count, demands = (size_t)mixer->demands->count;

    into->price = from->price;
    into->left_out = from->left_out;
    memcpy(into->nodes, from->nodes, sources * sizeof(int));
    memcpy(into->pods, from->pods, sources * demands * sizeof(int));
    memcpy(into->left, from->left, demands * sizeof(int));
}

static struct mix to_mix(const struct mixer *mixer, const struct mix_draft *draft)
{
    int groups = mixer->decision->groups.count;
    struct mix mix = {draft->price, arena_array(mixer->arena, int, groups), arena_array(mixer->arena, int *, groups),
                      draft->left_out};

    for (int i = 0; i < mixer->sources.count; i++) {
        int index = mixer->sources.items[i].group->index;

        mix.nodes[index] = draft->nodes[i];
        mix.pods[index] = draft->nodes[i] ? &draft->pods[i * mixer->demands->count] : NULL;
    }
    return mix;
}

static bool can_grow(const struct mixer *mixer, const struct mix_draft *draft, const struct mix_source *source)
{
    return draft->nodes[source - mixer->sources.items] < source->most && orders_allowed(mixer->orders, source->group);
}

static bool has_room_for(const struct node_info *node_info, struct least_room need)
{
    return need.cpu <= MAX_OF(node_info->free_cpu, 0) && need.memory <= MAX_OF(node_info->free_memory, 0) &&
           (node_info->free_pods > 0 || scheduler_config.disabled[PLUGIN_NODE_RESOURCES_FIT]);
}

/* Places as many of the entry's pods on the node as fit, and returns how many that was. */
static int take_pods(struct mixer *mixer, const struct mix_draft *draft, const struct ranking *order, int entry,
                     struct node_info *node_info)
{
    struct snapshot *snapshot = mixer->placement->snapshot;
    int index = order->entries.items[entry].demand, before = mixer->taken[index], *taken = &mixer->taken[index];
    const struct pod_demand *demand = &mixer->demands->items[index];

    /* Only pods in other domains can lift a spread constraint's bar, and an ending places none there. */
    if (!draft->left[index] || (order->is_for_ending && fit_spread_bars(demand->pod_class, node_info->node))) {
        order->needs[entry] = STRUCK_OUT;
        return 0;
    }
    for (; *taken < draft->left[index] && fit_quickly(snapshot, demand->pod_class, node_info) == FITS; ++*taken)
        snapshot_place(snapshot, node_info, demand->pod, demand->pod_class);
    if (*taken && !before)
        vec_add(mixer->arena, &mixer->takers, index);
    return *taken - before;
}

static int take_from_block(struct mixer *mixer, const struct mix_draft *draft, const struct ranking *order, int block,
                           struct node_info *node_info)
{
    struct least_room least = STRUCK_OUT;
    int total = 0;

    for (int i = block * BLOCK; i < MIN_OF((block + 1) * BLOCK, order->entries.count); i++) {
        if (has_room_for(node_info, order->needs[i]))
            total += take_pods(mixer, draft, order, i, node_info);
        least =
            (struct least_room){MIN_OF(least.cpu, order->needs[i].cpu), MIN_OF(least.memory, order->needs[i].memory)};
    }
    order->blocks[block] = least;
    return total;
}

static int compare_indexes(const void *left, const void *right)
{
    return COMPARE(*(const int *)left, *(const int *)right);
}

/* Adds a node to the snapshot and fills it. Returns how many pods it took. */
static int fill_node(struct mixer *mixer, const struct mix_draft *draft, const struct mix_source *source,
                     const struct ranking *order)
{
    struct node_info *node_info = add_template_node(mixer->placement, source->group);
    int total = 0, blocks = count_blocks(order);

    vec_each (demand, &mixer->takers)
        mixer->taken[*demand] = 0;
    mixer->takers.count = 0;
    /* A pod with an affinity may fit once a smaller pod is there. */
    for (bool again = true; again;) {
        int before = total;

        for (int block = 0; block < blocks; block++)
            if (has_room_for(node_info, order->blocks[block]))
                total += take_from_block(mixer, draft, order, block, node_info);
        again = order->has_affinity && total > before;
    }
    vec_sort(&mixer->takers, compare_indexes);
    return total;
}

/* Adds one filled node to the draft. Returns false if the group may not grow or no pod fits; in the second case an
 * empty node stays in the snapshot. */
static bool take_node(struct mixer *mixer, struct mix_draft *draft, const struct mix_source *source,
                      const struct ranking *order)
{
    int count = mixer->demands->count, index = (int)(source - mixer->sources.items);

    if (!can_grow(mixer, draft, source) || !fill_node(mixer, draft, source, order))
        return false;
    vec_each (demand, &mixer->takers) {
        draft->left[*demand] -= mixer->taken[*demand];
        draft->left_out -= mixer->taken[*demand];
        draft->pods[index * count + *demand] += mixer->taken[*demand];
    }
    draft->nodes[index]++;
    draft->price += source->group->facts.price;
    orders_count(mixer->orders, source->group, 1);
    return true;
}

static double worth_of(const struct mixer *mixer, int demand, int pods)
{
    return isinf(mixer->worth[demand]) ? 0 : mixer->worth[demand] * pods;
}

static double worth_taken(const struct mixer *mixer)
{
    double worth = 0;

    vec_each (demand, &mixer->takers)
        worth += worth_of(mixer, *demand, mixer->taken[*demand]);
    return worth;
}

/* Gives the rest of the pods to one group, until that costs `too_dear`. Only the draft changes. */
static void finish_with(struct mixer *mixer, struct mix_draft *draft, const struct mix_source *source, double too_dear)
{
    int trial = snapshot_try(mixer->placement->snapshot), added = 0;
    struct ranking order = source->largest_first;

    /* What an ending strikes out must stay in the source's ranking. */
    order.needs = memcpy(mixer->ending_needs, order.needs, (size_t)order.entries.count * sizeof *order.needs);
    order.blocks = memcpy(mixer->ending_blocks, order.blocks, (size_t)count_blocks(&order) * sizeof *order.blocks);
    order.is_for_ending = true;
    while (draft->left_out && !(draft->price >= too_dear) && take_node(mixer, draft, source, &order))
        added++;
    orders_count(mixer->orders, source->group, -added);
    snapshot_undo(mixer->placement->snapshot, trial);
}

static void keep_better(const struct mixer *mixer, struct mix_draft *best, const struct mix_draft *draft)
{
    if (draft->left_out < best->left_out ||
        (draft->left_out == best->left_out && draft->price < best->price * (1 - EPSILON)))
        copy_draft(mixer, best, draft);
}

struct bid {
    const struct mix_source *source; /* NULL if no node would take a pod */
    const struct ranking *order;
    double worth, value; /* `value` is `worth` divided by the price */
};

/* Among equals the fuller node wins, since each node costs its DaemonSets, an address and so on. */
static struct bid find_best_bid(struct mixer *mixer, const struct mix_draft *draft)
{
    struct bid best = {0};

    vec_each (source, &mixer->sources) {
        const struct ranking *rankings[] = {&source->best_suited_first, &source->largest_first};
        int count = !can_grow(mixer, draft, source) ? 0 : source->largest_first.entries.count > 1 ? 2 : 1;

        for (int i = 0; i < count; i++) {
            int trial = snapshot_try(mixer->placement->snapshot);
            bool filled = fill_node(mixer, draft, source, rankings[i]);
            struct bid bid = {source, rankings[i], worth_taken(mixer), 0};

            snapshot_undo(mixer->placement->snapshot, trial);
            bid.value = bid.worth / (source->group->facts.price + EPSILON);
            if (filled && (bid.value > best.value * (1 + 1e3 * EPSILON) ||
                           (bid.value > best.value * (1 - 1e3 * EPSILON) && bid.worth > best.worth)))
                best = bid;
        }
    }
    return best;
}

static bool end_is_near(const struct mixer *mixer, const struct mix_draft *draft)
{
    double worth = 0, limit = LAST_NODES * mixer->dearest;

    for (int i = 0; i < mixer->demands->count && worth <= limit; i++)
        worth += worth_of(mixer, i, draft->left[i]);
    return worth <= limit;
}

/* Whether another node could be filled just like the last, which spares asking every group again. */
static bool can_repeat(const struct mixer *mixer, const struct mix_draft *draft)
{
    vec_each (demand, &mixer->takers)
        if (draft->left[*demand] < mixer->taken[*demand])
            return false;
    return !end_is_near(mixer, draft);
}

struct mix mix_cheapest(struct orders *orders, struct arena *arena, const demand_list *demands, const int *most)
{
    struct mixer mixer = open_mixer(orders, arena, demands);
    const group_list *groups = &orders->decision->groups;
    const bool *promising = demands->count ? promising_groups(orders, arena, demands, most) : NULL;

    for (int i = 0; demands->count && i < groups->count; i++)
        if ((!promising || promising[i]) && most[i] > 0 && orders_allowed(orders, groups->items[i]) &&
            !isnan(groups->items[i]->facts.price))
            add_source(&mixer, groups->items[i], most[i]);
    if (mixer.sources.count > MANY_SOURCES)
        prune_sources(&mixer);
    rank_demands(&mixer);

    struct mix_draft draft = new_draft(&mixer), best = new_draft(&mixer), ending = new_draft(&mixer);
    int trial = snapshot_try(orders->placement->snapshot);
    for (bool first = true; draft.left_out; first = false) {
        bool tries_endings = first || end_is_near(&mixer, &draft);

        for (int i = 0; tries_endings && i < mixer.sources.count; i++) {
            copy_draft(&mixer, &ending, &draft);
            finish_with(&mixer, &ending, &mixer.sources.items[i], best.left_out ? INFINITY : best.price);
            keep_better(&mixer, &best, &ending);
        }
        struct bid bid = find_best_bid(&mixer, &draft);
        if (!bid.source || (!best.left_out && draft.price >= best.price))
            break;
        while (take_node(&mixer, &draft, bid.source, bid.order) && can_repeat(&mixer, &draft))
            continue;
    }
    keep_better(&mixer, &best, &draft);
    vec_each (source, &mixer.sources)
        orders_count(orders, source->group, -draft.nodes[source - mixer.sources.items]);
    snapshot_undo(orders->placement->snapshot, trial);
    return to_mix(&mixer, &best);
}

struct mix mix_of_one(struct orders *orders, struct arena *arena, const demand_list *demands,
                      const struct known_group *group)
{
    struct mixer mixer = open_mixer(orders, arena, demands);

    if (group->facts.template)
        add_source(&mixer, group, INT_MAX);
    rank_demands(&mixer);
    struct mix_draft draft = new_draft(&mixer);
    vec_each (source, &mixer.sources)
        finish_with(&mixer, &draft, source, INFINITY);
    return to_mix(&mixer, &draft);
}
