#include "core/decide/scale_down/remove_node.h"

#include "core/decide/scale_down/movers.h"
#include "core/decide/scale_down/simulate_drain.h"
#include "core/fit/work_limit.h"

bool headroom_awaits_none_like(struct drainer *drainer, const struct known_node *node)
{
    vec_each (reserve, &drainer->headroom->reserves)
        if (((*reserve)->report.upcoming || (*reserve)->awaits_release) &&
            headroom_could_serve(drainer->placement, node, *reserve) &&
            !keep_node(drainer->decision, node, "Headroom", "the headroom \"%s\" is short of nodes like it",
                       (*reserve)->report.name))
            return false;
    return true;
}

/* False if a reserve is waiting for nodes like this one, or if a drain as the scheduler would carry it out strands a
 * pod or cuts into the headroom. */
static bool headroom_allows(struct drainer *drainer, const struct drain *drain, const node_info_list *destinations)
{
    struct placement *placement = drainer->placement;

    if (!drainer->headroom)
        return true;
    if (!headroom_awaits_none_like(drainer, drain->node))
        return false;
    int trial = snapshot_try(placement->snapshot);
    struct stranding stranding = simulate_drain(drainer, node_info_of(placement, drain->node), destinations, NULL);

    snapshot_undo(placement->snapshot, trial);
    return !stranding.pod ||
           keep_node(drainer->decision, drain->node, stranding.headroom ? "Headroom" : "NoPlaceToMovePods",
                     "without it, %s", describe_stranding(drainer->decision, stranding));
}

void keep_for_stranded_pod(const struct placement *placement, const struct known_node *node, const struct pod *pod)
{
    const struct decision *decision = placement->decision;
    const struct pod *running = cluster_get(decision->cluster, KIND_POD, pod->object.key);
    bool grows = running && (running->shape->requests.cpu < pod->shape->requests.cpu ||
                             running->shape->requests.memory < pod->shape->requests.memory);

    if (pod->node == node->facts.node->object.name &&
        work_limit_reached(work_limit_of(placement->snapshot->work, pod->object.namespace)))
        keep_node(
            decision, node, "NoPlaceToMovePods",
            "%s fits no other node; the scheduling rules of its namespace passed the limit on work in one decision",
            pod->object.key);
    else if (pod->node == node->facts.node->object.name && grows)
        keep_node(
            decision, node, "NoPlaceToMovePods", "%s would be recreated with %s, which fits no other node",
            pod->object.key,
            size_describe(decision->arena, (struct size){{pod->shape->requests.cpu, pod->shape->requests.memory}}));
    else if (pod->node == node->facts.node->object.name && pod_hinders_replacement(decision->cluster, pod))
        keep_node(decision, node, "NoPlaceToMovePods",
                  "the replacement of %s fits no other node while that pod still runs, as " ANNOTATION_SURGE " asks",
                  pod->object.key);
    else if (pod->node == node->facts.node->object.name)
        keep_node(decision, node, "NoPlaceToMovePods", "%s fits no other node", pod->object.key);
    else
        keep_node(decision, node, "NoPlaceToMovePods", "it is to take %s from %s", pod->object.key, pod->node);
}

static void index_destinations(const struct placement *placement, struct destinations *destinations)
{
    struct arena *arena = placement->decision->arena;

    destinations->search.room_index = &destinations->room_index;
    destinations->positions = arena_array(arena, int, placement->snapshot->node_infos.count);
    for (int i = 0; i < placement->snapshot->node_infos.count; i++)
        destinations->positions[i] = -1;
    vec_each (node_info, &destinations->all) {
        destinations->positions[(*node_info)->index] = destinations->open.count;
        vec_add(arena, &destinations->open, role_of(placement, *node_info)->emptied ? NULL : *node_info);
    }
}

/* Offers the node, with whatever room it has now, or stops offering it. */
static void set_open(struct destinations *destinations, struct node_info *node_info, bool is_open)
{
    int position = destinations->positions[node_info->index];

    if (position < 0)
        return;
    destinations->open.items[position] = is_open ? node_info : NULL;
    if (is_open)
        room_index_reopen(&destinations->room_index, position);
}

static bool find_places(struct drainer *drainer, const struct drain *drain, struct destinations *destinations,
                        struct map *moved_to)
{
    struct placement *placement = drainer->placement;
    struct node_info *source = node_info_of(placement, drain->node);
    mover_list movers = {0};
    int trial = snapshot_try(placement->snapshot);

    snapshot_close_node(placement->snapshot, source);
    drain_lift_all(placement, source, &movers);
    if (!destinations->positions)
        index_destinations(placement, destinations);
    set_open(destinations, source, false);
    const struct pod_info *stranded =
        movers_place(&destinations->search, placement->snapshot, &movers, &destinations->open, true);

    if (stranded) {
        snapshot_undo(placement->snapshot, trial);
        vec_each (mover, &movers)
            if (mover->node_info)
                set_open(destinations, mover->node_info, true);
        /* First fit may put a pod where its follower has no room, though the scheduler would choose an emptier node. */
        if (movers_have_affinity(&movers) && !simulate_drain(drainer, source, &destinations->all, moved_to).pod)
            stranded = NULL;
        else
            keep_for_stranded_pod(placement, drain->node, stranded->pod);
    } else {
        snapshot_keep(placement->snapshot);
        vec_each (mover, &movers)
            map_put(moved_to, mover->pod->object.key, mover->node_info);
    }
    role_of(placement, source)->emptied |= !stranded;
    set_open(destinations, source, !role_of(placement, source)->emptied);
    vec_free(&movers);
    return !stranded;
}

bool try_removing_node(struct drainer *drainer, const struct drain *drain, struct destinations *destinations,
                       struct map *moved_to)
{
    if (!drain_has_budget(drainer->decision, drain) || !headroom_allows(drainer, drain, &destinations->all) ||
        !find_places(drainer, drain, destinations, moved_to))
        return false;
    drain_spend_budgets(drainer->decision, drain, 1);
    return true;
}
