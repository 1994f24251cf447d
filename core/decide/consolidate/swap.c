#include "core/decide/consolidate/swap.h"

#include <math.h>

#include "core/base/times.h"
#include "core/decide/scale_down/drainable.h"

/* Each failed swap of a node doubles its wait, so many times at most. */
enum { MOST_DOUBLINGS = 6 };

bool swap_is_draining(const struct known_node *node)
{
    return node->removal && node->removal->phase >= REMOVAL_DRAINING;
}

bool swap_node_has_gone(const struct decision *decision, const char *name)
{
    const struct known_node *node = map_get(&decision->node_by_name, name);

    return !node || node->machine_going || node->facts.node->deleting;
}

bool runs_movable_pods(const struct known_node *node)
{
    node_pods_each (pod, node->pods)
        if (!pod_belongs_to_node(pod))
            return true;
    return false;
}

struct swap_obstacle swap_await_retry(const struct decision *decision, const struct known_node *node, int *failures)
{
    const char *text = labels_get(node->facts.node->annotations, ANNOTATION_REPLACEMENT);
    double retry_at = decision->history ? history_timer(&decision->history->avoid_until, node->plan_node->name, 0) : 0;
    struct swap_mark mark;

    if (text && swap_mark_read(decision->arena, text, &mark)) {
        *failures = mark.failures;
        if (!mark.rotation.stopped)
            retry_at = fmax(retry_at, mark.since + ldexp(decision->settings->unremovable_node_recheck_timeout,
                                                         MIN_OF(mark.failures, MOST_DOUBLINGS)));
    }
    if (decision_reached(decision, retry_at))
        return (struct swap_obstacle){0};
    return (struct swap_obstacle){"RecentlyUnremovable",
                                  arena_printf(decision->out,
                                               "its last swap or removal was undone; the next try is at %s",
                                               timestamp_format(decision->arena, retry_at, 0)),
                                  NULL};
}

/* The checks of a drain write their objection into the plan_node, whose reason is about removing the node outright.
 * So a swap saves the plan_node first, and take_objection restores it. */
static struct plan_node set_reason_aside(struct plan_node *plan_node)
{
    struct plan_node before = *plan_node;

    plan_node->reason = plan_node->detail = plan_node->policy = NULL;
    return before;
}

static struct swap_obstacle take_objection(struct plan_node *plan_node, const struct plan_node *before)
{
    struct swap_obstacle obstacle = {plan_node->reason, plan_node->detail, plan_node->policy};

    *plan_node = *before;
    return obstacle;
}

struct swap_obstacle swap_ask_drain(struct drainer *drainer, const struct known_node *node, struct drain *drain)
{
    struct plan_node before = set_reason_aside(node->plan_node);

    drain_is_allowed(drainer, node, drain, "replace");
    return take_objection(node->plan_node, &before);
}

struct swap_obstacle swap_ask_marked_drain(struct drainer *drainer, const struct known_node *node, struct drain *drain)
{
    struct node_placement *place = &drainer->placement->nodes[node->index];
    const struct pod *claimed_by = place->claimed_by;

    place->claimed_by = NULL;
    struct swap_obstacle obstacle = swap_ask_drain(drainer, node, drain);
    place->claimed_by = claimed_by;
    return obstacle;
}

struct swap_obstacle swap_spend_budgets(const struct decision *decision, const struct drain *drain)
{
    struct plan_node before = set_reason_aside(drain->node->plan_node);

    if (drain_has_budget(decision, drain))
        drain_spend_budgets(decision, drain, 1);
    return take_objection(drain->node->plan_node, &before);
}

node_info_list swap_destinations(struct placement *placement, struct arena *arena, bool unneeded)
{
    node_info_list node_infos = {0};

    vec_each_value (const struct known_node, node, &placement->decision->nodes)
        if (node->state == NODE_READY && !placement->nodes[node->index].room_unknown &&
            !role_of(placement, node_info_of(placement, node))->emptied &&
            (unneeded || !placement->decision->history ||
             !map_get(&placement->decision->history->unneeded_since, node->plan_node->name)))
            vec_add(arena, &node_infos, node_info_of(placement, node));
    return node_infos;
}

void swap_add_node(struct placement *placement, struct arena *arena, const struct known_group *group,
                   node_info_list *node_infos)
{
    struct node_info *node_info = add_template_node(placement, group);

    set_node_role(placement, node_info, (struct node_role){.group = group});
    vec_add(arena, node_infos, node_info);
}

static const char *name_destination(struct placement *placement, const struct node_info *node_info)
{
    const struct node_role *role = node_info ? role_of(placement, node_info) : NULL;
    int ordinal = 0;

    if (!role || role->node)
        return role ? role->node->plan_node->name : NULL;
    for (const struct node_role *other = placement->roles.items; other <= role; other++)
        ordinal += !other->node && other->group == role->group;
    return arena_printf(placement->decision->out, "new node %d of %s", ordinal, role->group->name);
}

void swap_redirect(struct placement *placement, const struct map *moved_to)
{
    vec_each (node, &placement->decision->plan->nodes)
        vec_each (eviction, &node->evictions) {
            const struct known_node *destination = map_get(&placement->decision->node_by_name, eviction->destination);
            if (destination && destination->plan_node->swap)
                eviction->destination = name_destination(placement, map_get(moved_to, eviction->pod.key));
        }
}

void swap_report_node(struct placement *placement, const struct drain *drain, const struct plan_swap *swap,
                      const struct map *moved_to)
{
    const struct decision *decision = placement->decision;
    struct plan_node *plan_node = drain->node->plan_node;

    keep_node(decision, drain->node, "BeingReplaced", "replacing %s", describe_swap(decision->arena, swap));
    plan_node->policy = NULL;
    plan_node->swap = swap;
    plan_node->unreplaced = (struct swap_obstacle){0};
    vec_each (pod, &drain->evicted)
        vec_add(decision->out, &plan_node->evictions,
                (struct plan_eviction){decision_pod_ref(decision, *pod),
                                       name_destination(placement, map_get(moved_to, (*pod)->object.key))});
}

void swap_report_wait(const struct decision *decision, const struct known_node *node, const char *awaited, double since)
{
    keep_node(decision, node, "BeingReplaced", "it is being replaced, and waits for %s", awaited);
    /* For the soft taint, which keeps the pods of one old node off the next. */
    node->plan_node->unneeded = !node->removal;
    node->plan_node->unneeded_since = since;
}

void swap_claim_destinations(struct placement *placement, const struct map *moved_to)
{
    map_each (entry, moved_to) {
        const struct node_info *node_info = entry->value;
        const struct known_node *destination = role_of(placement, node_info)->node;

        if (destination && !placement->nodes[destination->index].claimed_by)
            placement->nodes[destination->index].claimed_by =
                cluster_get(placement->decision->cluster, KIND_POD, entry->key);
    }
}

void swap_refuse(const struct decision *decision, const struct known_node *node, struct swap_obstacle obstacle)
{
    node->plan_node->unreplaced =
        (struct swap_obstacle){decision_text(decision, obstacle.reason), decision_text(decision, obstacle.detail),
                               decision_text(decision, obstacle.policy)};
}

void swap_change_mark(const struct decision *decision, const struct known_node *node, struct plan_mark change,
                      const struct swap_mark *after)
{
    const struct node *real = node->facts.node;

    change.node = node->plan_node->name;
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
