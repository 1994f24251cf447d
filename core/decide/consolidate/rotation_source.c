#include "core/decide/consolidate/rotation_source.h"

#include <math.h>

#include "core/decide/scale_down/movers.h"
#include "core/decide/scale_up/promising.h"
#include "core/policy/expand_hook.h"
#include "core/policy/veto_hooks.h"

struct source_option {
    const struct known_group *group;
    int count;    /* of the new nodes that the pods take */
    int unlike;   /* how much it differs from the old node's group */
    double price; /* of those nodes; infinity if unknown */
};
typedef VEC(struct source_option) source_list;

/* A rotation is not asked to save money, so it keeps to the kind of machine that the pods were on, if it can. */
static int rate_difference(const struct known_group *own, const struct known_group *other)
{
    return 4 * !share_image(own, other) + 2 * (own->facts.gpu != other->facts.gpu) +
           (own->facts.spot != other->facts.spot);
}

static int compare_sources(const void *left, const void *right)
{
    const struct source_option *first = left, *second = right;
    int64_t one = first->count * first->group->facts.template->capacity.cpu,
            other = second->count * second->group->facts.template->capacity.cpu;

    if (first->unlike != second->unlike)
        return COMPARE(first->unlike, second->unlike);
    if (first->price != second->price)
        return COMPARE(first->price, second->price);
    return one != other ? COMPARE(one, other) : COMPARE(first->group->index, second->group->index);
}

/* Packs the node's pods onto each group by itself. Sets `pods` to them. */
static source_list pack_each(struct rotation *rotation, const struct known_node *node, pod_list *pods)
{
    const struct decision *decision = rotation->decision;
    struct snapshot *snapshot = rotation->placement->snapshot;
    source_list sources = {0};
    demand_list demands = {0};
    mover_list movers = {0};

    vec_each (group, &decision->groups)
        orders_ask(rotation->orders, *group, FOR_REPLACE);
    int trial = snapshot_try(snapshot);
    drain_lift_all(rotation->placement, node_info_of(rotation->placement, node), &movers);
    vec_each (mover, &movers) {
        vec_add(decision->arena, pods, mover->pod);
        if (!demands.count || vec_last(&demands)->pod_class != mover->pod_class)
            vec_add(decision->arena, &demands, (struct pod_demand){mover->pod, mover->pod_class, 0, NULL});
        vec_last(&demands)->count++;
    }
    const bool *offered = groups_to_offer(rotation->orders, decision->arena, &demands);
    vec_each_value (const struct known_group, group, &decision->groups) {
        SCOPED(arena) scratch = {0};

        if ((offered && !offered[group->index]) || group == node->group || find_stop(rotation, group))
            continue;
        struct mix mix = mix_of_one(rotation->orders, &scratch, &demands, group);
        int count = mix.left_out ? 0 : mix.nodes[group->index];
        if (count && count <= MOST_NEW_NODES)
            vec_add(decision->arena, &sources,
                    (struct source_option){group, count, rate_difference(node->group, group),
                                           isnan(group->facts.price) ? INFINITY : count * group->facts.price});
    }
    snapshot_undo(snapshot, trial);
    vec_free(&movers);
    return sources;
}

static struct shortlist ask_expanders(const struct decision *decision, const struct known_node *node,
                                      const source_list *sources, const pod_list *pods)
{
    struct arena *arena = decision->arena;
    struct option_facts common = {0};
    struct hook_subject subject = {0};
    option_list options = {0};

    subject_add_swapped_node(arena, &subject, node->facts.node);
    vec_each (pod, pods) {
        vec_add(arena, &common.pods, (struct pod_slice){pod, 1});
        resources_add(arena, &common.requested, &(*pod)->shape->requests, 1);
    }
    vec_each (source, sources) {
        struct option_facts option = common;

        option.group = &source->group->facts;
        option.node_count = source->count;
        resources_add(arena, &option.capacity, &option.group->template->capacity, source->count);
        resources_add(arena, &option.allocatable, &option.group->template->allocatable, source->count);
        vec_add(arena, &options, option);
    }
    return policies_narrow(decision->env->host, options.items, options.count, subject, "replace");
}

group_list list_other_sources(struct rotation *rotation, const struct known_node *node)
{
    pod_list pods = {0};
    source_list sources = pack_each(rotation, node, &pods);
    group_list groups = {0};

    if (!sources.count)
        return groups;
    vec_sort(&sources, compare_sources);
    struct shortlist shortlist = ask_expanders(rotation->decision, node, &sources, &pods);
    for (int i = 0; i < sources.count && !shortlist.failure; i++)
        if (shortlist.limits[i] >= sources.items[i].count)
            vec_add(rotation->decision->arena, &groups, sources.items[i].group);
    return groups;
}
