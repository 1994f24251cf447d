#include "core/decide/scale_down/obstacles.h"

#include "core/decide/scale_down/drainable.h"
#include "core/decide/scale_down/movers.h"
#include "core/decide/scale_down/remove_node.h"
#include "core/decide/scale_down/simulate_drain.h"

/* This includes the budgets of pods that keep the node for another reason too. */
static void list_spent_budgets(const struct decision *decision, const struct known_node *node)
{
    node_pods_each (pod, node->pods)
        if (pod_is_live(pod) && !pod_belongs_to_node(pod) && !pod->object.problem)
            drain_has_budget(decision, &(struct drain){node, .evicted = {&pod, 1, 1}});
}

/* Names each reserve that has less room on `destinations` than it had on the ready nodes. Leaves the reserves' pods in
 * the snapshot, so call it within a trial. */
static void list_lost_headroom(struct drainer *drainer, const struct known_node *node, node_info_list *destinations)
{
    vec_sort(destinations, compare_node_indexes);
    vec_each_value (struct reserve, reserve, &drainer->headroom->reserves) {
        int had = reserve->report.ready;

        if (headroom_claim_room(drainer->placement, &reserve->pending_group, destinations, had) < had)
            keep_node(drainer->decision, node, "Headroom", "without it, %s",
                      describe_stranding(drainer->decision, (struct stranding){.headroom = reserve->report.name}));
    }
}

/* Moves the node's own pods to the nodes that stay, going on past each pod that finds no place. Then fits the headroom
 * into the room that is left. */
static void list_lack_of_room(struct drainer *drainer, const struct known_node *node)
{
    struct placement *placement = drainer->placement;
    const struct decision *decision = placement->decision;
    node_info_list destinations = {0};
    mover_list movers = {0};
    struct first_fit search = {0};

    build_snapshot(placement);
    struct node_info *source = node_info_of(placement, node);
    vec_each (other, &decision->nodes)
        if (*other != node && (*other)->state == NODE_READY && !placement->nodes[(*other)->index].room_unknown &&
            !role_of(placement, node_info_of(placement, *other))->emptied)
            vec_add(decision->arena, &destinations, node_info_of(placement, *other));

    int trial = snapshot_try(placement->snapshot);
    snapshot_close_node(placement->snapshot, source);
    drain_lift_all(placement, source, &movers);
    vec_keep(mover, &movers, mover->pod->node == node->facts.node->object.name);
    movers_place(&search, placement->snapshot, &movers, &destinations, false);
    vec_each (mover, &movers)
        if (!mover->node_info)
            keep_for_stranded_pod(drainer->placement, node, mover->pod);
    if (drainer->headroom)
        list_lost_headroom(drainer, node, &destinations);
    snapshot_undo(placement->snapshot, trial);
    vec_free(&movers);
}

static void check_again(struct drainer *drainer, const struct remaining *remaining, const struct known_node *node)
{
    const struct decision *decision = drainer->decision;
    struct drain drain;

    /* An unneeded node has passed these checks, and the snapshot no longer has its pods. */
    if (!node->plan_node->unneeded) {
        drain_is_allowed(drainer, node, &drain, "remove");
        if (!node->group)
            return;
        if (drain.unfinished)
            keep_for_annotation(decision, node, drain.unfinished);
        list_spent_budgets(decision, node);
        list_lack_of_room(drainer, node);
        if (drainer->headroom)
            headroom_awaits_none_like(drainer, node);
        removal_is_within_limits(decision, remaining, node);
    }
    const char *hold = decision->input->hold ? decision->input->hold : node->group->facts.spec->cloud_problem;
    const char *cooldown = cooldown_of_group(decision, node->group);

    if (hold)
        keep_node(decision, node, "RemovalsOnHold", "%s", hold);
    if (cooldown)
        keep_node(decision, node, "ScaleDownCooldown", "%s%s has not passed",
                  node->plan_node->unneeded ? "unneeded, but " : "", cooldown);
}

void list_obstacles(struct drainer *drainer, const struct remaining *remaining)
{
    const struct decision *decision = drainer->decision;
    const char *name = decision->input->explained_node;
    const struct known_node *node = name ? map_get(&decision->node_by_name, name) : NULL;

    if (!node || !node->plan_node->reason)
        return;
    struct plan_node *entry = node->plan_node, decided = *entry;

    entry->obstacles = decided.obstacles = arena_new(decision->out, obstacle_list);
    keep_node(decision, node, decided.reason, "%s", decided.detail);
    if (node->state != NODE_LEAVING && !node->removal && !node->interrupted && !entry->swap)
        check_again(drainer, remaining, node);
    *entry = decided;
}
