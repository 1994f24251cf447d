#include "core/decide/consolidate/swap_back.h"

#include <math.h>

#include "core/decide/scale_down/disruptions.h"

node_list swap_used_new_nodes(const struct decision *decision, const struct swap_mark *mark)
{
    node_list used = {0};

    vec_each (order, &mark->add) {
        const struct known_group *group = map_get(&decision->group_by_name, order->group);
        int most = used.count + order->count;

        for (int i = 0; group && i < group->members.count && used.count < most; i++) {
            const struct known_node *node = group->members.items[i];

            if (node->facts.node->created >= mark->since && node->state == NODE_READY && runs_movable_pods(node))
                vec_add(decision->arena, &used, node);
        }
    }
    return used;
}

/* Adds to the swap back a node for each old one that has gone. False if one of them cannot be bought. */
static bool order_old_nodes(const struct decision *decision, const struct swap_mark *mark, struct plan_swap *back)
{
    for (int i = 0; i < mark->remove.count; i++) {
        if (!swap_node_has_gone(decision, mark->remove.items[i]))
            continue;
        const struct known_group *group =
            i < mark->from.count ? map_get(&decision->group_by_name, mark->from.items[i]) : NULL;
        if (!group || !group->facts.template)
            return false;
        struct swap_order *order = NULL;
        vec_each (earlier, &back->add)
            order = earlier->group == group->status->name ? earlier : order;
        if (!order) {
            vec_add(decision->out, &back->add, (struct swap_order){group->status->name, 0, group->facts.size});
            order = vec_last(&back->add);
        }
        order->count++;
        order->size++;
        back->saving -= group->facts.price;
    }
    return true;
}

/* The swap that would exchange `nodes` for the old nodes that have gone, or NULL if it cannot or would save nothing. */
static struct plan_swap *find_swap_back(const struct decision *decision, const struct swap_mark *mark,
                                        const node_list *nodes)
{
    struct plan_swap *back = arena_new(decision->out, struct plan_swap);

    vec_each (node, nodes) {
        vec_add(decision->out, &back->remove, (*node)->plan_node->name);
        back->saving += (*node)->group->facts.price;
    }
    if (!order_old_nodes(decision, mark, back))
        return NULL;
    back->saving = round(back->saving * 1e9) / 1e9; /* without the noise of binary fractions */
    return back->saving > 0 ? back : NULL;
}

bool swap_back_must_wait(struct drainer *drainer, const struct swap_mark *mark)
{
    node_list nodes = swap_used_new_nodes(drainer->decision, mark);
    struct drain drain;

    return find_swap_back(drainer->decision, mark, &nodes) &&
           vec_any(node, &nodes, swap_ask_drain(drainer, *node, &drain).reason);
}

/* Whether the nodes' pods fit the other nodes and those that the swap back would buy. */
static bool pods_fit(struct drainer *drainer, const node_list *nodes, const struct plan_swap *back)
{
    const struct decision *decision = drainer->decision;
    struct placement *placement = drainer->placement;
    int trial = snapshot_try(placement->snapshot);
    bool fit = true;

    vec_each (node, nodes)
        role_of(placement, node_info_of(placement, *node))->emptied = true;
    node_info_list destinations = swap_destinations(placement, decision->arena, true);
    vec_each (order, &back->add)
        for (int i = 0; i < order->count; i++)
            swap_add_node(placement, decision->arena, map_get(&decision->group_by_name, order->group), &destinations);
    vec_each (node, nodes)
        fit = fit && !simulate_drain(drainer, node_info_of(placement, *node), &destinations, NULL).pod;
    snapshot_undo(placement->snapshot, trial);
    vec_each (node, nodes)
        role_of(placement, node_info_of(placement, *node))->emptied = false;
    return fit;
}

static bool may_all_go(struct drainer *drainer, const node_list *nodes, struct replacement *replacements)
{
    int started = 0;

    for (; started < nodes->count; started++) {
        const struct known_node *node = nodes->items[started];

        if (node->plan_node->swap || swap_ask_drain(drainer, node, &replacements[started].drain).reason ||
            disruption_start(drainer, node, "Cheaper").reason)
            break;
    }
    for (int i = 0; started < nodes->count && i < started; i++)
        disruption_take_back(drainer);
    return started == nodes->count;
}

void start_swap_back(struct drainer *drainer, const struct swap_mark *mark, const struct replacement **replacements)
{
    const struct decision *decision = drainer->decision;
    node_list nodes = swap_used_new_nodes(decision, mark);
    struct replacement *waiting = arena_array(decision->arena, struct replacement, nodes.count);
    struct plan_swap *back = find_swap_back(decision, mark, &nodes);

    if (!back || !pods_fit(drainer, &nodes, back) || !may_all_go(drainer, &nodes, waiting))
        return;
    /* It has no `from`, so that a swap back which fails is not swapped back in its turn. */
    struct swap_mark after = {.since = decision->now, .remove = back->remove, .add = back->add, .saving = back->saving};
    vec_add(decision->out, &decision->plan->savings.swaps, back);
    for (int i = 0; i < nodes.count; i++) {
        swap_change_mark(decision, nodes.items[i],
                         (struct plan_mark){.kind = MARK_BEGIN, .why = describe_swap(decision->arena, back)}, &after);
        swap_report_node(drainer->placement, &waiting[i].drain, back, &(struct map){0});
        replacements[nodes.items[i]->index] = &waiting[i];
    }
}
