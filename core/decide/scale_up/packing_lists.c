#include "core/decide/scale_up/packing_lists.h"

#include <string.h>

#include "core/decide/scale_up/estimate_key.h"
#include "core/decide/scale_up/similar.h"

/* Whether can_serve lets `other` do for the pods all that it lets `group` do. */
static bool serves_as_freely(const struct pending_group *pending_group, const struct known_group *group,
                             const struct known_group *other)
{
    if (!pending_group->demand)
        return true;
    const struct service *own = pending_group->demand->answers[group->index],
                         *theirs = pending_group->demand->answers[other->index];
    return theirs && theirs->least.count <= own->least.count && theirs->nodes.count >= own->nodes.count &&
           theirs->most.count >= MIN_OF(own->most.count, pending_group->demand->facts->pods.count);
}

void packing_list_pods(struct packing *packing)
{
    if (packing->has_listed_pods)
        return;
    packing->has_listed_pods = true;
    vec_each (pending_group, &packing->rounds->wanting)
        if (wants_nodes(*pending_group) && (*pending_group)->could_fit[packing->chosen->index] &&
            !demand_refuses(*pending_group, packing->chosen))
            vec_push(&packing->pending_groups, *pending_group);
}

static bool takes_the_same_pods(struct packing *packing, const struct known_group *other)
{
    const struct rounds *rounds = packing->rounds;

    if (!rounds->orders->asks_can_serve &&
        rounds->caches[other->index].first_alike == rounds->caches[packing->chosen->index].first_alike)
        return true;
    packing_list_pods(packing);
    vec_each (pending_group, &packing->pending_groups)
        if (!(*pending_group)->could_fit[other->index] ||
            !serves_as_freely(*pending_group, packing->groups.items[0], other))
            return false;
    return true;
}

void packing_list_groups(struct packing *packing, bool has_pods)
{
    const struct known_group *group = packing->chosen;

    vec_push(&packing->groups, group);
    if (has_pods)
        vec_each (other, similar_groups(packing->rounds, group))
            if (!packing->rounds->caches[(*other)->index].declined_by && takes_the_same_pods(packing, *other))
                vec_push(&packing->groups, *other);
}

static void drop_barred_pending_groups(struct packing *packing)
{
    vec_keep(pending_group, &packing->pending_groups, !packing_is_barred(packing, *pending_group));
}

/* The pods that are not barred. Hundreds of estimates pack one of a few such lists, one for each zone. */
static struct size_runs *find_kept_pods(struct packing *packing)
{
    struct rounds *rounds = packing->rounds;
    struct digest key = estimate_key_of_domains(rounds, &packing->groups, packing->shared_pods);

    for (int i = 0; i < MIN_OF(rounds->kept_pods_added, MOST_KEPT_PODS); i++)
        if (memcmp(&rounds->kept_pods[i].key, &key, sizeof key) == 0)
            return &rounds->kept_pods[i].runs;
    struct kept_pods *kept = &rounds->kept_pods[rounds->kept_pods_added++ % MOST_KEPT_PODS];
    packing_list_pods(packing);
    drop_barred_pending_groups(packing);
    kept->key = key;
    size_runs_fill(&kept->runs, &packing->pending_groups);
    return &kept->runs;
}

void packing_order_pods(struct packing *packing)
{
    const struct node *node = packing->groups.items[0]->facts.template;

    if (!packing->shared_pods) {
        packing_list_pods(packing);
        drop_barred_pending_groups(packing);
        sort_largest_first(&packing->pending_groups, node);
        return;
    }
    struct size_runs *runs = find_kept_pods(packing);
    int count = packing->pending_groups.count = packing->pending_groups.capacity = runs->pending_groups.count;

    packing->pending_groups.items =
        mem_resize(packing->pending_groups.items, (size_t)MAX_OF(count, 1) * sizeof(struct pending_group *));
    size_runs_sort(runs, node, packing->pending_groups.items);
}
