#include "core/decide/consolidate/rotation_guard.h"

#include "core/decide/consolidate/swap.h"
#include "core/decide/scale_down/disruptions.h"

static void keep_from_scale_down(struct rotation *rotation, const struct known_node *node, const char *reason,
                                 const char *detail)
{
    static const struct replacement never_due;

    rotation->replacements[node->index] = &never_due;
    keep_node(rotation->decision, node, reason, "%s", detail);
}

/* By the pod's age, since a crashing container is ready for a moment at each start. */
static bool has_failed_pod(const struct decision *decision, const struct known_node *node)
{
    node_pods_each (pod, node->pods)
        if (pod_is_live(pod) && !pod_belongs_to_node(pod) && pod->readiness != READINESS_TRUE &&
            decision_reached(decision, pod->created + node->group->facts.options.provision_time))
            return true;
    return false;
}

/* Lets scale-down remove the new node however full it is, if its pods fit the nodes that are not new. */
static void send_pods_back(struct rotation *rotation, const struct group_rotation *own, const struct known_node *node)
{
    const struct decision *decision = rotation->decision;
    struct placement *placement = rotation->placement;
    struct replacement *replacement = arena_new(decision->arena, struct replacement);
    node_info_list destinations = {0};
    SCOPED(map) moved_to = {0};

    *replacement = (struct replacement){.since = own->stopped_at, .due = true};
    vec_each (node_info, &rotation->ready)
        if (!is_new_node(own, role_of(placement, *node_info)->node))
            vec_add(decision->arena, &destinations, *node_info);
    if (swap_ask_drain(rotation->drainer, node, &replacement->drain).reason ||
        (!node->removal && disruption_start(rotation->drainer, node, "Unneeded").reason))
        return;
    bool has_budget = !swap_spend_budgets(decision, &replacement->drain).reason;
    if (has_budget && !simulate_drain(rotation->drainer, node_info_of(placement, node), &destinations, &moved_to).pod) {
        vec_each (pod, &replacement->drain.evicted) {
            const struct node_info *destination = map_get(&moved_to, (*pod)->object.key);

            vec_add(
                decision->out, &node->plan_node->evictions,
                (struct plan_eviction){decision_pod_ref(decision, *pod),
                                       destination ? role_of(placement, destination)->node->plan_node->name : NULL});
        }
        role_of(placement, node_info_of(placement, node))->emptied = true;
        swap_claim_destinations(placement, &moved_to);
        rotation->replacements[node->index] = replacement;
    } else {
        if (has_budget)
            drain_spend_budgets(decision, &replacement->drain, -1);
        if (!node->removal)
            disruption_take_back(rotation->drainer);
    }
}

static void guard_wave(struct rotation *rotation, const struct group_rotation *own)
{
    vec_each_value (const struct known_node, node, &own->due) {
        node->plan_node->shunned = true;
        if (!rotation->replacements[node->index] && node->state != NODE_LEAVING && runs_movable_pods(node))
            keep_from_scale_down(rotation, node, "RotationUnderWay",
                                 "it is due, and waits for its turn to be replaced");
    }
    vec_each (node, &own->source->members)
        if (!rotation->replacements[(*node)->index] && (*node)->state != NODE_LEAVING && is_new_node(own, *node))
            keep_from_scale_down(rotation, *node, "RotationUnderWay", "it is new, and takes pods from the old nodes");
}

static void guard_stop(struct rotation *rotation, const struct group_rotation *own, const struct rotation_stop *stop)
{
    bool pods_failed = stop->retry_at == 0;

    vec_each_value (const struct known_node, node, &own->group->members) {
        bool holds_stop = string_list_has(&stop->nodes, node->plan_node->name);

        if (holds_stop)
            node->plan_node->stop_drain = stop->why;
        if (!rotation->replacements[node->index] && node->facts.ready &&
            (holds_stop || (pods_failed && node->facts.due && node->state != NODE_LEAVING)))
            keep_from_scale_down(rotation, node, "RotationStopped", stop->why);
    }
    vec_each_value (const struct known_node, node, &own->source->members) {
        if (!pods_failed || !is_new_node(own, node) || node->machine_going || swap_is_draining(node))
            continue;
        node->plan_node->shunned = true;
        /* A node that came after the stop may be of a mended image. */
        if (!rotation->replacements[node->index] && node->facts.node->created <= own->stopped_at &&
            (node->state == NODE_READY || node->removal) && has_failed_pod(rotation->decision, node))
            send_pods_back(rotation, own, node);
    }
}

void guard_group(struct rotation *rotation, const struct group_rotation *own)
{
    if (own->group->status->rotation_stop.why)
        guard_stop(rotation, own, &own->group->status->rotation_stop);
    else if (own->wave.count || own->starts)
        guard_wave(rotation, own);
}
