#include "core/decide/scale_down/disruptions.h"

#include "core/policy/veto_hooks.h"

struct disruptions {
    disruption_list under_way;
    int *nodes; /* by group: its Nodes, without those whose machines are being deleted */
};

static struct disruptions *find_disruptions(const struct decision *decision)
{
    struct disruptions *disruptions = arena_new(decision->arena, struct disruptions);

    disruptions->nodes = arena_array(decision->arena, int, decision->groups.count);
    vec_each_value (const struct known_node, node, &decision->nodes) {
        const struct plan_swap *swap = node->plan_node->swap;

        if (!node->group || node->machine_going)
            continue;
        disruptions->nodes[node->group->index]++;
        if (swap || node->state == NODE_LEAVING)
            vec_add(decision->arena, &disruptions->under_way,
                    (struct disruption){&node->facts, !swap          ? "Unneeded"
                                                      : swap->reason ? swap->reason
                                                                     : "Cheaper"});
    }
    return disruptions;
}

struct swap_obstacle disruption_start(struct drainer *drainer, const struct known_node *node, const char *reason)
{
    const struct decision *decision = drainer->decision;
    struct disruption disruption = {&node->facts, reason};

    if (!policies_have_hook(decision->env->host, HOOK_CAN_DISRUPT))
        return (struct swap_obstacle){0};
    if (!drainer->disruptions)
        drainer->disruptions = find_disruptions(decision);
    struct objection objection =
        policies_can_disrupt(decision->env->host, disruption, drainer->disruptions->nodes[node->group->index],
                             &drainer->disruptions->under_way);
    if (!objection.policy)
        vec_add(decision->arena, &drainer->disruptions->under_way, disruption);
    return (struct swap_obstacle){decision_text(decision, objection.reason), decision_text(decision, objection.detail),
                                  decision_text(decision, objection.policy)};
}

void disruption_take_back(struct drainer *drainer)
{
    if (drainer->disruptions)
        drainer->disruptions->under_way.count--;
}
