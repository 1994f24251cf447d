#include "core/decide/placement/pending.h"

#include <math.h>
#include <string.h>

#include "core/base/times.h"
#include "core/cluster/capacity/provisioning_request.h"
#include "core/cluster/names.h"

static int compare_urgency(const void *left, const void *right)
{
    const struct pending_group *first = *(struct pending_group *const *)left,
                               *second = *(struct pending_group *const *)right;
    const struct shape *one = first->pod_class->key.shape, *other = second->pod_class->key.shape;

    if (one->priority != other->priority)
        return COMPARE(other->priority, one->priority);
    if (one->requests.cpu != other->requests.cpu)
        return COMPARE(other->requests.cpu, one->requests.cpu);
    if (one->requests.memory != other->requests.memory)
        return COMPARE(other->requests.memory, one->requests.memory);
    return compare_object_keys(first->pods.items, second->pods.items);
}

static int compare_newness(const void *left, const void *right)
{
    const struct node_info *first = *(struct node_info *const *)left, *second = *(struct node_info *const *)right;
    double one = first->node->created, other = second->node->created;

    return one != other ? COMPARE(other, one) : COMPARE(first->index, second->index);
}

/* The group's upcoming nodes, then its ready ones from the newest: a node is ready a while before the scheduler
 * fills it. */
static node_info_list list_latest_room(struct placement *placement, const struct known_group *group)
{
    node_info_list node_infos = {0}, ready = {0};

    vec_each (node_info, &placement->room)
        if (!(*node_info)->imagined && role_of(placement, *node_info)->node->group == group)
            vec_add(placement->decision->arena, &ready, *node_info);
    vec_sort(&ready, compare_newness);
    vec_each (node_info, &placement->groups[group->index].upcoming_nodes)
        vec_add(placement->decision->arena, &node_infos, *node_info);
    vec_each (node_info, &ready)
        vec_add(placement->decision->arena, &node_infos, *node_info);
    return node_infos;
}

/* A pending group, and its search of the nodes that were bought for it. */
struct group_assignment {
    struct pending_group *pending_group;
    struct first_fit search;
};

typedef VEC(struct group_assignment) assignment_list;

static void list_assignments(struct placement *placement, const pending_group_list *all,
                             const struct known_group *group, assignment_list *assignments)
{
    pending_group_list pending_groups = {0};

    vec_each (pending_group, all)
        if ((*pending_group)->assigned_group == group)
            vec_add(placement->decision->arena, &pending_groups, *pending_group);
    if (!pending_groups.count || !group->facts.template)
        return;
    node_info_list *node_infos = arena_new(placement->decision->arena, node_info_list);
    *node_infos = list_latest_room(placement, group);
    sort_largest_first(&pending_groups, group->facts.template);
    vec_each (pending_group, &pending_groups) {
        vec_add(placement->decision->arena, assignments, (struct group_assignment){.pending_group = *pending_group});
        first_fit_start(&vec_last(assignments)->search, placement->snapshot, (*pending_group)->pod_class, node_infos);
    }
}

/* Pods go back onto the nodes that were bought for them, in the order in which they were packed. Any other order
 * could leave some over, and buy for them twice. Pods that spread fill their groups by turns. */
static void place_as_packed(struct placement *placement, const pending_group_list *pending_groups)
{
    assignment_list assignments = {0};

    vec_each (group, &placement->decision->groups)
        list_assignments(placement, pending_groups, *group, &assignments);
    for (int placed = 1; placed;) {
        placed = 0;
        vec_each (assignment, &assignments)
            placed += place_by_search(placement, &assignment->search, assignment->pending_group);
    }
}

static bool old_enough(const struct decision *decision, const struct pod *pod)
{
    const char *own = labels_get(pod->annotations, ANNOTATION_SCALE_UP_DELAY);
    double delay = 0;
    struct error ignored;

    if (own && !duration_parse(own, &delay, &ignored))
        delay = 0;
    delay = fmax(delay, decision->settings->new_pod_scale_up_delay);
    return delay <= 0 || pod->created == 0 || decision_reached(decision, nextafter(pod->created + delay, INFINITY));
}

/* The group whose new nodes have not helped the pod, for as long as nothing more is bought for it. Otherwise NULL. */
static const char *find_failed_group(const struct decision *decision, const struct pod *pod)
{
    const char *group = NULL;
    double at = decision->history ? purchases_failed_at(&decision->history->purchases, pod->object.key, &group) : 0;

    return group && !decision_reached(decision, at + decision->settings->max_backoff) ? group : NULL;
}

static const struct known_group *find_assigned_group(const struct decision *decision,
                                                     const struct map *inherited_groups, const struct pod *pod)
{
    const char *assignment = decision->history ? map_get(&decision->history->group_by_pod, pod->object.key) : NULL;

    return map_get(&decision->group_by_name, assignment ? assignment : map_get(inherited_groups, pod->object.key));
}

static void add_to_pending_group(struct placement *placement, pending_group_list *pending_groups, struct map *by_key,
                                 const struct pod *pod, const struct known_group *assigned_group)
{
    const struct decision *decision = placement->decision;
    struct pending_group_key {
        struct pod_class *pod_class;
        const struct known_group *assigned_group;
        const char *failed_by;
        intptr_t may_buy;
    } key = {snapshot_pod_class(placement->snapshot, pod), assigned_group, find_failed_group(decision, pod),
             old_enough(decision, pod)};

    by_key->key_size = sizeof key;
    struct pending_group *pending_group = map_get(by_key, &key);
    if (!pending_group) {
        pending_group = arena_new(decision->arena, struct pending_group);
        *pending_group = (struct pending_group){.pod_class = key.pod_class,
                                                .assigned_group = key.assigned_group,
                                                .may_buy = key.may_buy && !key.failed_by,
                                                .failed_by = key.failed_by,
                                                .serial = pending_groups->count};
        pending_group->in_room.room_index = &placement->room_index;
        first_fit_start(&pending_group->in_room, placement->snapshot, pending_group->pod_class, &placement->room);
        map_put(by_key, arena_copy(decision->arena, &key, sizeof key), pending_group);
        vec_add(decision->arena, pending_groups, pending_group);
    }
    vec_add(decision->arena, &pending_group->pods, pod);
}

/* Returns whether the pod is one that no node is bought for, and if so tells the plan why. */
static bool set_aside(struct placement *placement, const struct pod *pod)
{
    const struct decision *decision = placement->decision;
    const struct shape *shape = pod->shape;
    const struct known_node *nominated = map_get(&decision->node_by_name, pod->nominated_node);
    const string_list *schedulers = &decision->settings->allowed_scheduler_names;
    bool allowed = !schedulers->count || string_list_has(schedulers, shape->family->scheduler);
    bool unschedulable = allowed && pod->attempt == ATTEMPT_UNSCHEDULABLE && !shape->gated;
    const char *request = decision->settings->provisioning_requests ? provisioning_request_of_pod(pod) : NULL;
    bool bypassed = pod->attempt == ATTEMPT_NONE && !shape->gated &&
                    string_list_has(&decision->settings->bypassed_scheduler_names, shape->family->scheduler);

    decision->plan->unschedulable_pods += unschedulable;
    decision->plan->unprocessed_pods += bypassed;
    if (shape->gated) {
        report_waiting(decision, pod, "SchedulingGated", "it has a scheduling gate");
    } else if (request && (!nominated || nominated->state == NODE_LEAVING)) {
        report_waiting(
            decision, pod, "ConsumesProvisioningRequest",
            arena_printf(decision->arena, "it consumes ProvisioningRequest %s/%.253s", pod->object.namespace, request));
    } else if (nominated && nominated->state != NODE_LEAVING && !decision_is_expendable(decision, pod)) {
        snapshot_place(placement->snapshot, node_info_of(placement, nominated), pod,
                       snapshot_pod_class(placement->snapshot, pod));
        placement->nodes[nominated->index].claimed_by = pod;
        report_waiting(decision, pod, "Nominated", pod->nominated_node);
    } else if (!unschedulable && !bypassed) {
        /* A pod that only waits to be bound has passed the filters, so a taint put on since does not stop it. */
        if (nominated && !decision_is_expendable(decision, pod))
            placement->nodes[nominated->index].claimed_by = pod;
        if (allowed)
            report_waiting(
                decision, pod, "NotYetTried",
                arena_printf(decision->arena, "%s has not found it unschedulable", shape->family->scheduler));
        else
            report_waiting(
                decision, pod, "SchedulerNotAllowed",
                arena_printf(decision->arena, "%s is not among --allowed-scheduler-names", shape->family->scheduler));
    } else if (decision_is_expendable(decision, pod)) {
        report_waiting(decision, pod, "Expendable",
                       arena_printf(decision->arena, "its priority, %d, is below --expendable-pods-priority-cutoff",
                                    shape->priority));
    } else if (pod->daemonset) {
        report_waiting(decision, pod, "DaemonSetPod", "a new node would not help it");
    } else {
        return false;
    }
    return true;
}

/* Places each pod on the nodes that an earlier decision ordered for it, and empties `pending_groups`. Pods that no
 * longer fit there go to `rest`, to be regrouped. */
static void place_in_assigned_groups(struct placement *placement, pending_group_list *pending_groups, pod_list *rest)
{
    place_as_packed(placement, pending_groups);
    vec_each (pending_group, pending_groups)
        for (int i = (*pending_group)->placed; i < (*pending_group)->pods.count; i++)
            vec_add(placement->decision->arena, rest, (*pending_group)->pods.items[i]);
    if (pending_groups->count)
        vec_sort(rest, compare_object_keys);
    pending_groups->count = 0;
}

/* Moves the pods into one array, in the order of their groups. An option can then name the pods of neighbouring groups
 * with one slice, which matters when each pod is a group. */
static void lay_out_pods(struct arena *arena, const pending_group_list *pending_groups, int pods)
{
    const struct pod **next = arena_array(arena, const struct pod *, pods);

    vec_each (pending_group, pending_groups) {
        pod_list *own = &(*pending_group)->pods;

        own->items = memcpy(next, own->items, (size_t)own->count * sizeof(const struct pod *));
        own->capacity = own->count;
        next += own->count;
    }
}

pending_group_list place_pending(struct placement *placement, const struct new_replicas *ahead)
{
    const struct decision *decision = placement->decision;

    if (!cluster_pods_on(decision->cluster, "") && !ahead->stand_ins.count && !any_node_displaces_pods(decision))
        return (pending_group_list){0};
    build_snapshot(placement);

    pod_list pods = placement->displaced, rest = {0};
    pending_group_list pending_groups = {0};
    SCOPED(map) by_key = {0};

    vec_each (pod, &placement->displaced)
        vec_each (allowance, budget_index_spent_by_drain(decision->env->facts.budgets, *pod))
            (*allowance)->left--;
    for (const struct pod *pod = cluster_pods_on(decision->cluster, ""); pod; pod = pod->next)
        if (pod_is_live(pod))
            vec_add(decision->arena, &pods, pod);
    vec_each (pod, &ahead->stand_ins) {
        vec_add(decision->arena, &pods, *pod);
        vec_add(decision->arena, &decision->env->host->planned.stand_ins, *pod);
    }
    vec_sort(&pods, compare_object_keys);

    vec_each (pod, &pods) {
        if (!pod_is_displaced(*pod) && set_aside(placement, *pod))
            continue;
        const char *mystery = fit_not_understood(decision->arena, decision->cluster, *pod);
        const struct known_group *assigned_group = find_assigned_group(decision, &ahead->inherited_groups, *pod);
        if (mystery)
            report_unhelped(decision, *pod,
                            reason_for_all(decision, arena_printf(decision->arena, "pod not understood: %s", mystery)));
        else if (assigned_group)
            add_to_pending_group(placement, &pending_groups, &by_key, *pod, assigned_group);
        else
            vec_add(decision->arena, &rest, *pod);
    }
    place_in_assigned_groups(placement, &pending_groups, &rest);
    vec_each (pod, &rest)
        add_to_pending_group(placement, &pending_groups, &by_key, *pod, NULL);
    vec_sort(&pending_groups, compare_urgency);
    lay_out_pods(decision->arena, &pending_groups, rest.count);
    return pending_groups;
}
