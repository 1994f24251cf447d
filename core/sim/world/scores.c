/* Each score is a whole number from 0 to 100, as in the scheduler, where the rounding makes many ties. */
#include "core/sim/world/scores.h"

#include <math.h>

#include "core/base/intern.h"
#include "core/base/text.h"
#include "core/cluster/names.h"

enum { TAINT_WEIGHT = 3, AFFINITY_WEIGHT = 2, SPREAD_WEIGHT = 2 };

struct soft_spread {
    const char *topology_key; /* interned */
    int max_skew;
};

struct liking {
    struct node_selector nodes;
    int weight;
};

/* The wishes that only rank nodes, which a shape leaves out. */
struct tastes {
    VEC(struct soft_spread) spreads;
    VEC(struct liking) likings;
};

static struct tastes *read_tastes(struct arena *arena, const struct mould *mould)
{
    struct tastes *tastes = arena_new(arena, struct tastes);
    struct reader reader = {.arena = arena, .root = mould->json};
    const cJSON *stated = json_at(mould->json, "spec.topologySpreadConstraints");

    json_each (spread, stated)
        if (text_equal(json_text(spread, "whenUnsatisfiable"), "ScheduleAnyway"))
            vec_add(arena, &tastes->spreads,
                    (struct soft_spread){read_name(&reader, spread, "topologyKey", ""),
                                         read_count(&reader, spread, "maxSkew", 1)});
    if (!json_first(stated) &&
        text_is_any(mould->shape->owner.kind, "Deployment", "ReplicaSet", "StatefulSet", "ReplicationController")) {
        vec_add(arena, &tastes->spreads, (struct soft_spread){intern_in(arena, LABEL_HOSTNAME), 3});
        vec_add(arena, &tastes->spreads, (struct soft_spread){intern_in(arena, LABEL_ZONE), 5});
    }
    json_each (term,
               json_at(mould->json, "spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution")) {
        cJSON *selector = json_object(arena);

        if (!json_at(term, "preference"))
            continue;
        json_append(json_ensure_array(arena, selector, "nodeSelectorTerms"),
                    json_copy(arena, json_at(term, "preference")));
        vec_add(arena, &tastes->likings,
                (struct liking){node_selector_read(&reader, selector, ""),
                                MIN_OF(read_count(&reader, term, "weight", 1), 100)});
    }
    return tastes;
}

static double share_left(int64_t unrequested, int64_t request, int64_t allocatable)
{
    return allocatable > 0 ? fmax(0, (double)(unrequested - request) / (double)allocatable) : 0;
}

/* The emptier the better, and so is using CPU and memory in the same share. */
static int score_resources(const struct shape *shape, const struct slot *slot)
{
    double cpu = share_left(slot->free_cpu, shape->requests.cpu, slot->node->allocatable.cpu);
    double memory = share_left(slot->free_memory, shape->requests.memory, slot->node->allocatable.memory);
    bool asks = shape->requests.cpu || shape->requests.memory;

    return ((int)(100 * cpu) + (int)(100 * memory)) / 2 + (asks ? (int)(100 - 50 * fabs(cpu - memory)) : 0);
}

static bool shuns(const struct shape *shape, const struct taint *taint)
{
    if (taint->effect != EFFECT_PREFER_NO_SCHEDULE)
        return false;
    vec_each (toleration, &shape->tolerations)
        if ((!toleration->key || toleration->key == taint->key) &&
            (!toleration->value || toleration->value == taint->value) &&
            (toleration->effect == EFFECT_ANY || toleration->effect == taint->effect))
            return false;
    return true;
}

struct rating {
    int shunned_taints, liking;
    double crowding;
};

struct domain {
    const char *value;
    int siblings;
};

static struct domain *domain_of(struct arena *arena, struct map *domains, const struct slot *slot, const char *key)
{
    const char *value = labels_find(slot->node->labels, key);
    struct domain *domain = map_get(domains, &value);

    if (value && !domain) {
        domain = arena_copy(arena, &(struct domain){.value = value}, sizeof *domain);
        map_put(domains, &domain->value, domain);
    }
    return domain;
}

/* A sibling weighs more the more domains there are to choose from. */
static void add_crowding(struct arena *arena, struct soft_spread spread, const slot_list *all,
                         const slot_list *feasible, const int *siblings, struct rating *ratings)
{
    struct map domains = {.key_size = sizeof(const char *)};
    struct domain **chosen = arena_array(arena, struct domain *, feasible->count);

    for (int i = 0; i < feasible->count; i++)
        chosen[i] = domain_of(arena, &domains, feasible->items[i], spread.topology_key);
    double weight = log(domains.count + 2);
    vec_each (slot, all) {
        struct domain *domain =
            siblings[(*slot)->index] ? domain_of(arena, &domains, *slot, spread.topology_key) : NULL;
        if (domain)
            domain->siblings += siblings[(*slot)->index];
    }
    for (int i = 0; i < feasible->count; i++)
        if (chosen[i])
            ratings[i].crowding += chosen[i]->siblings * weight + spread.max_skew - 1;
    map_free(&domains);
}

struct slot *choose_node(struct world *world, struct mould *mould, const slot_list *all, const slot_list *feasible,
                         const int *siblings)
{
    struct arena arena = {0};
    struct rating *ratings = arena_array(&arena, struct rating, feasible->count), most = {0};
    double least_crowding = INFINITY;
    struct slot *best = NULL;
    int best_score = -1, ties = 0;

    if (!mould->tastes)
        mould->tastes = read_tastes(&world->arena, mould);
    vec_each (spread, &mould->tastes->spreads)
        add_crowding(&arena, *spread, all, feasible, siblings, ratings);
    for (int i = 0; i < feasible->count; i++) {
        const struct node *node = feasible->items[i]->node;
        struct rating *rating = &ratings[i];

        vec_each (taint, &node->taints)
            rating->shunned_taints += shuns(mould->shape, taint);
        vec_each (liking, &mould->tastes->likings)
            rating->liking += node_selector_matches(&liking->nodes, node->object.name, node->labels) * liking->weight;
        rating->crowding = round(rating->crowding);
        most = (struct rating){MAX_OF(most.shunned_taints, rating->shunned_taints), MAX_OF(most.liking, rating->liking),
                               fmax(most.crowding, rating->crowding)};
        least_crowding = fmin(least_crowding, rating->crowding);
    }
    for (int i = 0; i < feasible->count; i++) {
        const struct rating *rating = &ratings[i];
        int score =
            score_resources(mould->shape, feasible->items[i]) +
            TAINT_WEIGHT * (100 - 100 * rating->shunned_taints / MAX_OF(most.shunned_taints, 1)) +
            AFFINITY_WEIGHT * (100 * rating->liking / MAX_OF(most.liking, 1)) +
            SPREAD_WEIGHT * (int)(100 * (most.crowding + least_crowding - rating->crowding) / fmax(most.crowding, 1));

        if (score > best_score)
            ties = 0;
        if (score >= best_score && world_random(world, ++ties) == 0) {
            best_score = score;
            best = feasible->items[i];
        }
    }
    arena_free(&arena);
    return best;
}
