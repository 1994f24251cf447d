/* A part is packed like any other option, with the other pods hidden. So the next decision, which packs pods onto
 * the nodes that were bought for them, comes to the same result. */
#include "core/decide/split.h"

#include "core/decide/binpack.h"
#include "core/decide/mix.h"
#include "core/policy/node_hooks.h"

/* Leaves each run `share[i]` pods to place. Returns the counts that show_all puts back. */
static int *show_only(struct decision *decision, const int *share)
{
    int *counts = arena_array(decision->arena, int, decision->runs.count);

    for (int i = 0; i < decision->runs.count; i++) {
        struct run *run = decision->runs.items[i];
        counts[i] = run->pods.count;
        run->pods.count = run->placed + share[i];
    }
    return counts;
}

static void show_all(struct decision *decision, const int *counts)
{
    for (int i = 0; i < decision->runs.count; i++)
        decision->runs.items[i]->pods.count = counts[i];
}

void split_offer(struct decision *decision, option_list *options)
{
    if (options->count < 2 || !policies_want_splits(decision->host))
        return;

    struct arena *arena = decision->arena;
    int *most = arena_array(arena, int, decision->groups.count), used = 0;
    demand_list demands = {0};

    vec_each (run, &decision->runs) {
        int left = (*run)->may_buy ? (*run)->pods.count - (*run)->placed : 0;
        vec_add(arena, &demands, (struct pod_demand){(*run)->pods.items[0], (*run)->crowd, left});
    }
    vec_each (group, &decision->groups)
        most[(*group)->index] = decision->nodes_left_to_buy;
    struct mix mix = mix_cheapest(decision, arena, &demands, most);
    vec_each (group, &decision->groups)
        used += mix.nodes[(*group)->index] > 0;

    vec_each (group, &decision->groups) {
        if (used < 2 || !mix.nodes[(*group)->index])
            continue;
        const int *share = &mix.pods[(*group)->index * demands.count], *counts = show_only(decision, share);
        struct option_facts option = binpack_estimate(decision, *group, NULL);

        show_all(decision, counts);
        option.share = share;
        if (option.node_count)
            vec_add(arena, options, option);
    }
}

group_list split_commit(struct decision *decision, const struct option_facts *option, int node_limit)
{
    const int *counts = show_only(decision, option->share);
    group_list grown =
        binpack_commit(decision, map_get(&decision->group_by_name, option->group->spec->object.name), node_limit);

    show_all(decision, counts);
    return grown;
}
