#include "core/fit/scores.h"

#include <math.h>

#include "core/base/intern.h"
#include "core/base/text.h"
#include "core/cluster/names.h"
#include "core/fit/placement.h"

enum { TAINT_WEIGHT = 3, AFFINITY_WEIGHT = 2, SPREAD_WEIGHT = 2, HOSTNAME_MAX_SKEW = 3, ZONE_MAX_SKEW = 5 };

static bool spreads_by_default(const struct shape *shape)
{
    return !shape->family->spreads.count &&
           text_is_any(shape->owner.kind, "Deployment", "ReplicaSet", "StatefulSet", "ReplicationController");
}

void scores_add_default_spreads(struct arena *arena, const struct shape *shape, struct preferences *preferences)
{
    if (preferences->spreads.count || !spreads_by_default(shape))
        return;
    vec_add(arena, &preferences->spreads, (struct soft_spread){intern_in(arena, LABEL_HOSTNAME), HOSTNAME_MAX_SKEW});
    vec_add(arena, &preferences->spreads, (struct soft_spread){intern_in(arena, LABEL_ZONE), ZONE_MAX_SKEW});
}

static double share_left(int64_t unrequested, int64_t request, int64_t allocatable)
{
    return allocatable > 0 ? fmax(0, (double)(unrequested - request) / (double)allocatable) : 0;
}

/* Least allocated plus balanced allocation: favours empty nodes, and equal shares of CPU and memory in use. */
static int score_resources(const struct shape *shape, const struct node_info *node_info)
{
    double cpu = share_left(node_info->free_cpu, shape->requests.cpu, node_info->node->allocatable.cpu);
    double memory = share_left(node_info->free_memory, shape->requests.memory, node_info->node->allocatable.memory);
    bool asks = shape->requests.cpu || shape->requests.memory;

    return ((int)(100 * cpu) + (int)(100 * memory)) / 2 + (asks ? (int)(100 - 50 * fabs(cpu - memory)) : 0);
}

struct rating {
    int taints;      /* PreferNoSchedule taints that the pod does not tolerate */
    int affinity;    /* the sum of the weights of the preferred terms that match */
    double crowding; /* grows with the siblings in the node's domains */
};

struct domain {
    const char *value;
    int siblings;
};

/* How much one sibling counts against a domain: more where there are many domains to choose from. */
static double sibling_weight(int domains)
{
    return log(domains + 2);
}

static struct domain *domain_of(struct arena *arena, struct map *domains, const struct node_info *node_info,
                                const char *key)
{
    const char *value = labels_find(node_info->node->labels, key);
    struct domain *domain = map_get(domains, &value);

    if (value && !domain) {
        domain = arena_copy(arena, &(struct domain){.value = value}, sizeof *domain);
        map_put(domains, &domain->value, domain);
    }
    return domain;
}

/* Adds one constraint to each node's crowding: the siblings in its domain, times their weight. */
static void add_crowding(struct arena *arena, struct soft_spread spread, const node_info_list *all,
                         const node_info_list *feasible, const int *siblings, struct rating *ratings)
{
    SCOPED(map) domains = {.key_size = sizeof(const char *)};
    struct domain **chosen = arena_array(arena, struct domain *, feasible->count);

    for (int i = 0; i < feasible->count; i++)
        chosen[i] = domain_of(arena, &domains, feasible->items[i], spread.topology_key);
    double weight = sibling_weight((int)domains.count);
    vec_each (node_info, all) {
        struct domain *domain =
            siblings[(*node_info)->index] ? domain_of(arena, &domains, *node_info, spread.topology_key) : NULL;
        if (domain)
            domain->siblings += siblings[(*node_info)->index];
    }
    for (int i = 0; i < feasible->count; i++)
        if (chosen[i])
            ratings[i].crowding += chosen[i]->siblings * weight + spread.max_skew - 1;
}

/* Each score is a whole number from 0 to 100, as in the scheduler, where the rounding makes many ties. The first pass
 * rates each node, and the second scales each rating against the highest among the feasible nodes. */
const int *scores_total(struct arena *arena, const struct shape *shape, const struct preferences *preferences,
                        const node_info_list *all, const node_info_list *feasible, const int *siblings)
{
    struct rating *ratings = arena_array(arena, struct rating, feasible->count), most = {0};
    int *scores = arena_array(arena, int, feasible->count);
    double least_crowding = INFINITY;

    vec_each (spread, &preferences->spreads)
        add_crowding(arena, *spread, all, feasible, siblings, ratings);
    for (int i = 0; i < feasible->count; i++) {
        const struct node *node = feasible->items[i]->node;
        struct rating *rating = &ratings[i];

        vec_each (taint, &node->taints)
            rating->taints += taint->effect == EFFECT_PREFER_NO_SCHEDULE && !placement_tolerates(shape, taint);
        vec_each (term, &preferences->terms)
            rating->affinity += node_selector_matches(&term->nodes, node->object.name, node->labels) * term->weight;
        rating->crowding = round(rating->crowding);
        most = (struct rating){MAX_OF(most.taints, rating->taints), MAX_OF(most.affinity, rating->affinity),
                               fmax(most.crowding, rating->crowding)};
        least_crowding = fmin(least_crowding, rating->crowding);
    }
    for (int i = 0; i < feasible->count; i++) {
        const struct rating *rating = &ratings[i];
        scores[i] =
            score_resources(shape, feasible->items[i]) +
            TAINT_WEIGHT * (100 - 100 * rating->taints / MAX_OF(most.taints, 1)) +
            AFFINITY_WEIGHT * (100 * rating->affinity / MAX_OF(most.affinity, 1)) +
            SPREAD_WEIGHT * (int)(100 * (most.crowding + least_crowding - rating->crowding) / fmax(most.crowding, 1));
    }
    return scores;
}

static double share_used(int64_t unrequested, int64_t request, int64_t allocatable)
{
    return allocatable > 0 ? 1 - share_left(unrequested, request, allocatable) : 0;
}

struct node_info *scores_likely_choice(const struct shape *shape, const node_info_list *feasible, const int *siblings)
{
    struct node_info *best = NULL;
    double highest = -INFINITY;
    int most = 0;

    vec_each (node_info, feasible)
        most = MAX_OF(most, siblings[(*node_info)->index]);
    double weight = spreads_by_default(shape) ? sibling_weight(feasible->count) : 0;
    double penalty = SPREAD_WEIGHT * weight / (most * weight + HOSTNAME_MAX_SKEW - 1);
    vec_each (node_info, feasible) {
        double cpu = share_used((*node_info)->free_cpu, shape->requests.cpu, (*node_info)->node->allocatable.cpu);
        double memory =
            share_used((*node_info)->free_memory, shape->requests.memory, (*node_info)->node->allocatable.memory);
        double score = -(cpu + memory) / 2 - fabs(cpu - memory) / 2 - penalty * siblings[(*node_info)->index];

        if (score > highest) {
            best = *node_info;
            highest = score;
        }
    }
    return best;
}
