#include "core/cluster/budget_index.h"

#include "core/cluster/surge.h"

#include "core/cluster/label_index.h"

/* For one set of pod labels: the most budgets to try, plus the requirements in their selectors. */
enum { MOST_STEPS = 2000 };

struct budget_index {
    struct arena *arena;
    const struct cluster *cluster;
    struct label_index *allowances;
    label_bucket_list found;
    struct map by_pod; /* `struct coverage` by its key */
};

struct coverage {
    struct coverage_key {
        const char *namespace;
        const struct labels *labels;
    } key;
    allowance_list allowances;
};

static const allowance_list none;

/* Under the default policy, an unready pod goes for free only while the budget wants healthy pods and has them all. */
static struct allowance make_allowance(const struct budget *budget, int32_t allowed, int32_t healthy, int32_t desired)
{
    bool spares_unready =
        budget->unhealthy_policy == UNHEALTHY_ALWAYS_ALLOW ||
        (budget->unhealthy_policy == UNHEALTHY_IF_HEALTHY_BUDGET && desired > 0 && healthy >= desired);

    return (struct allowance){budget, allowed, allowed, spares_unready, healthy >= desired};
}

static struct allowance count_allowed(const struct cluster *cluster, const struct budget *budget)
{
    int32_t selected = 0, healthy = 0;

    if (budget->object.problem)
        return (struct allowance){.budget = budget};
    if (!budget->never_applied)
        return make_allowance(budget, budget->disruptions_allowed, budget->current_healthy, budget->desired_healthy);
    /* A live budget has a status from its creation, so only files and the simulator pay for this scan. */
    map_each_value (const struct pod, pod, &cluster->objects[KIND_POD]) {
        if (pod->object.namespace != budget->object.namespace || !pod_is_live(pod) ||
            !selector_matches(&budget->pods, pod->labels))
            continue;
        selected++;
        healthy += pod->readiness == READINESS_TRUE;
    }
    return make_allowance(budget, budget_allows(budget, selected, healthy), healthy,
                          budget_desired_healthy(budget, selected));
}

struct budget_index *budget_index_new(struct arena *arena, const struct cluster *cluster)
{
    struct budget_index *index = arena_new(arena, struct budget_index);
    object_list budgets = cluster_list(arena, cluster, KIND_BUDGET);

    index->arena = arena;
    index->cluster = cluster;
    index->allowances = label_index_new(arena);
    index->by_pod.key_size = sizeof(struct coverage_key);
    map_free_with(arena, &index->by_pod);
    vec_each_value (const struct budget, budget, &budgets) {
        struct allowance allowance = count_allowed(cluster, budget);

        label_index_add_selector(index->allowances, budget->object.namespace,
                                 budget->object.problem ? &(struct selector){0} : &budget->pods,
                                 arena_copy(arena, &allowance, sizeof allowance));
    }
    return index;
}

static int compare_allowances(const void *left, const void *right)
{
    return compare_object_keys(&(*(struct allowance *const *)left)->budget,
                               &(*(struct allowance *const *)right)->budget);
}

/* Stands for all the budgets of a pod that has too many to try. Like a budget that did not parse, it allows nothing. */
static struct allowance *too_many(struct arena *arena, const struct budget *last)
{
    struct budget *budget = arena_copy(arena, last, sizeof *budget);

    budget->object.problem = arena_printf(
        arena, "with this one, the budgets and requirements to try on one pod pass the limit of %d", MOST_STEPS);
    return arena_copy(arena, &(struct allowance){.budget = budget}, sizeof(struct allowance));
}

static void find_covering(struct budget_index *index, const struct pod *pod, allowance_list *covering)
{
    int steps = 0;

    index->found.count = 0;
    label_index_find_selectors(index->allowances, pod->object.namespace, pod->labels, &index->found);
    vec_each (bucket, &index->found)
        vec_each (item, &(*bucket)->items) {
            const struct budget *budget = ((struct allowance *)*item)->budget;

            steps += 1 + budget->pods.requirements.count;
            if (steps > MOST_STEPS) {
                covering->count = 0;
                vec_add(index->arena, covering, too_many(index->arena, budget));
                return;
            }
            if (budget->object.problem || selector_matches(&budget->pods, pod->labels))
                vec_add(index->arena, covering, *item);
        }
    vec_sort(covering, compare_allowances);
}

const allowance_list *budget_index_covering(struct budget_index *index, const struct pod *pod)
{
    if (!index->allowances->buckets.count)
        return &none;
    struct coverage_key key = {pod->object.namespace, pod->labels};
    struct coverage *coverage = map_get(&index->by_pod, &key);
    if (!coverage) {
        coverage = arena_new(index->arena, struct coverage);
        coverage->key = key;
        find_covering(index, pod, &coverage->allowances);
        map_put(&index->by_pod, &coverage->key, coverage);
    }
    return coverage->allowances.count ? &coverage->allowances : &none;
}

const allowance_list *budget_index_enforced(struct budget_index *index, const struct pod *pod)
{
    if (pod->phase == POD_PENDING || !pod_is_live(pod))
        return &none;
    const allowance_list *covering = budget_index_covering(index, pod);
    bool spared = covering->count == 1 && pod->readiness != READINESS_TRUE && covering->items[0]->spares_unready;
    return spared ? &none : covering;
}

const allowance_list *budget_index_spent_by_drain(struct budget_index *index, const struct pod *pod)
{
    const allowance_list *enforced = budget_index_enforced(index, pod);

    return enforced->count == 1 && enforced->items[0]->is_met && pod_surges(index->cluster, pod) ? &none : enforced;
}
