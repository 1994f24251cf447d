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

struct rating {
    int taints;      /* PreferNoSchedule taints that the pod does not tolerate */
    int affinity;    /* the sum of the weights of the preferred terms that match */
    double crowding; /* grows with the siblings in the node's domains */
};

/* What turns ratings into scores. */
struct score_scale {
    struct rating most; /* among the feasible nodes, as is `least_crowding` */
    double least_crowding;
    bool rounds; /* each score is rounded down to a whole number, as in the scheduler */
};

static double share_left(int64_t unrequested, int64_t request, int64_t allocatable)
{
    return allocatable > 0 && unrequested > request ? (double)(unrequested - request) / (double)allocatable : 0;
}

static double rounded(struct score_scale scale, double score)
{
    return scale.rounds ? (int)score : score;
}

/* The weighted sum of five scores from 0 to 100. The first two favour empty nodes, and equal shares of CPU and memory
 * in use. The others compare the node's rating with the highest among the feasible nodes. */
static inline double score_node(const struct shape *shape, const struct node_info *node_info, struct rating rating,
                                struct score_scale scale)
{
    double cpu = share_left(node_info->free_cpu, shape->requests.cpu, node_info->node->allocatable.cpu);
    double memory = share_left(node_info->free_memory, shape->requests.memory, node_info->node->allocatable.memory);
    double least_allocated = (rounded(scale, 100 * cpu) + rounded(scale, 100 * memory)) / 2;
    double balanced = shape->requests.cpu || shape->requests.memory ? 100 - 50 * fabs(cpu - memory) : 0;
    int taints = 100 - 100 * rating.taints / MAX_OF(scale.most.taints, 1);
    int affinity = 100 * rating.affinity / MAX_OF(scale.most.affinity, 1);
    double spread =
        100 * (scale.most.crowding + scale.least_crowding - rating.crowding) / MAX_OF(scale.most.crowding, 1);

    return rounded(scale, least_allocated) + rounded(scale, balanced) + SPREAD_WEIGHT * rounded(scale, spread) +
           (TAINT_WEIGHT * taints + AFFINITY_WEIGHT * affinity);
}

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

const int *scores_total(struct arena *arena, const struct shape *shape, const struct preferences *preferences,
                        const node_info_list *all, const node_info_list *feasible, const int *siblings)
{
    struct rating *ratings = arena_array(arena, struct rating, feasible->count);
    int *scores = arena_array(arena, int, feasible->count);
    struct score_scale scale = {.least_crowding = INFINITY, .rounds = true};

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
        scale.most =
            (struct rating){MAX_OF(scale.most.taints, rating->taints), MAX_OF(scale.most.affinity, rating->affinity),
                            fmax(scale.most.crowding, rating->crowding)};
        scale.least_crowding = fmin(scale.least_crowding, rating->crowding);
    }
    for (int i = 0; i < feasible->count; i++)
        scores[i] = (int)score_node(shape, feasible->items[i], ratings[i], scale);
    return scores;
}

struct node_info *scores_likely_choice(const struct shape *shape, const node_info_list *feasible, const int *siblings)
{
    struct node_info *best = NULL;
    double highest = -INFINITY;
    int most = 0;

    vec_each (node_info, feasible)
        most = MAX_OF(most, siblings[(*node_info)->index]);
    double weight = spreads_by_default(shape) ? sibling_weight(feasible->count) : 0;
    /* The least crowding adds the same to every unrounded score, so it is not looked for. */
    struct score_scale scale = {.most.crowding = most * weight + HOSTNAME_MAX_SKEW - 1};
    vec_each (node_info, feasible) {
        struct rating rating = {.crowding = siblings[(*node_info)->index] * weight + HOSTNAME_MAX_SKEW - 1};
        double score = score_node(shape, *node_info, rating, scale);

        if (score > highest) {
            best = *node_info;
            highest = score;
        }
    }
    return best;
}
