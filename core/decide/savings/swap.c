#include "core/decide/savings/swap.h"

#include <math.h>

int swap_compare_turns(const struct known_node *first, const struct known_node *second)
{
    double one = fmax(first->group->facts.price, 0), other = fmax(second->group->facts.price, 0);

    return one != other ? COMPARE(other, one) : COMPARE(first->slot->index, second->slot->index);
}

/* The checks of a drain write their objection into the verdict, which is about removing the node outright. */
static struct plan_node set_verdict_aside(struct plan_node *verdict)
{
    struct plan_node before = *verdict;

    verdict->reason = verdict->detail = verdict->policy = NULL;
    return before;
}

static struct swap_obstacle take_objection(struct plan_node *verdict, const struct plan_node *before)
{
    struct swap_obstacle obstacle = {verdict->reason, verdict->detail, verdict->policy};

    *verdict = *before;
    return obstacle;
}

struct swap_obstacle swap_ask_drain(struct decision *decision, struct known_node *node, struct drain *drain)
{
    struct plan_node before = set_verdict_aside(node->verdict);

    drain_is_allowed(decision, node, drain, "replace");
    return take_objection(node->verdict, &before);
}

struct swap_obstacle swap_spend_budgets(struct decision *decision, const struct drain *drain)
{
    struct plan_node before = set_verdict_aside(drain->node->verdict);

    if (drain_has_budget(decision, drain))
        drain_spend_budgets(decision, drain, 1);
    return take_objection(drain->node->verdict, &before);
}

slot_list swap_destinations(struct decision *decision, struct arena *arena, bool unneeded)
{
    slot_list slots = {0};

    vec_each (each, &decision->nodes) {
        const struct known_node *node = *each;

        if (node->state == NODE_READY && !node->room_unknown && !decision->roles.items[node->slot->index].emptied &&
            (unneeded || !decision->history || !map_get(&decision->history->unneeded_since, node->verdict->name)))
            vec_add(arena, &slots, node->slot);
    }
    return slots;
}

void swap_add_slot(struct decision *decision, struct arena *arena, struct group *group, slot_list *slots)
{
    struct slot *slot = add_template_slot(decision, group);

    set_slot_role(decision, slot, (struct slot_role){.group = group, .bought = true});
    vec_add(arena, slots, slot);
}

static const char *name_slot(struct decision *decision, const struct slot *slot)
{
    const struct slot_role *role = slot ? &decision->roles.items[slot->index] : NULL;
    int ordinal = 0;

    if (!role || role->node)
        return role ? role->node->verdict->name : NULL;
    for (const struct slot_role *other = decision->roles.items; other <= role; other++)
        ordinal += !other->node && other->group == role->group;
    return arena_printf(decision->out, "new node %d of %s", ordinal, role->group->name);
}

void swap_redirect(struct decision *decision, const struct map *moved_to)
{
    vec_each (node, &decision->plan->nodes)
        vec_each (eviction, &node->evictions) {
            const struct known_node *destination = map_get(&decision->node_by_name, eviction->destination);
            if (destination && destination->verdict->swap)
                eviction->destination = name_slot(decision, map_get(moved_to, eviction->pod.key));
        }
}

void swap_report_node(struct decision *decision, const struct drain *drain, const struct plan_swap *swap,
                      const struct map *moved_to)
{
    struct plan_node *verdict = drain->node->verdict;

    keep_node(decision, drain->node, "BeingReplaced", "replacing %s", describe_swap(decision->arena, swap));
    verdict->policy = NULL;
    verdict->swap = swap;
    verdict->unreplaced = (struct swap_obstacle){0};
    vec_each (pod, &drain->evicted)
        vec_add(decision->out, &verdict->evictions,
                (struct plan_eviction){decision_pod_ref(decision, *pod),
                                       name_slot(decision, map_get(moved_to, (*pod)->object.key))});
}

void swap_change_mark(struct decision *decision, const struct known_node *node, struct plan_mark change,
                      const struct swap_mark *after)
{
    const struct node *real = node->facts.node;

    change.node = node->verdict->name;
    change.uid = decision_text(decision, real->object.uid);
    change.before = decision_text(decision, labels_get(real->annotations, ANNOTATION_REPLACEMENT));
    change.after = after ? decision_text(decision, swap_mark_write(decision->arena, after)) : NULL;
    change.why = decision_text(decision, change.why);
    /* A new mark takes the place of a stale one that was to be cleared. */
    vec_each (earlier, &decision->plan->savings.marks)
        if (earlier->node == change.node) {
            *earlier = change;
            return;
        }
    if (!decision->input->hold)
        vec_add(decision->out, &decision->plan->savings.marks, change);
}
