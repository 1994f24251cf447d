#include "core/decide/placement/pending_group.h"

#include "core/decide/survey/fleets.h"
#include "core/fit/device_needs.h"
#include "core/fit/devices.h"

/* Neighbours in a list whose pods have equal requests of CPU, memory and devices, and whose serials rise. */
struct size_run {
    int64_t cpu, memory;
    int devices;
    int first, count;
};

/* A run's share of the node that is being sorted for. */
struct run_size {
    double size;
    int first, count;
};

/* Sorts by falling size, and keeps equals in their order. `spare` is as long as `sizes`, and the result is one of the
 * two. Every estimate sorts, and this takes a third of the time of qsort. */
static const struct run_size *merge_sort(struct run_size *sizes, struct run_size *spare, int count)
{
    for (int width = 1; width < count; width *= 2) {
        struct run_size *merged = spare;

        for (int from = 0; from < count; from += 2 * width) {
            int left = from, middle = MIN_OF(from + width, count), right = middle, end = MIN_OF(middle + width, count);

            for (int to = from; to < end; to++) {
                bool takes_right = left == middle || (right < end && sizes[right].size > sizes[left].size);

                merged[to] = sizes[takes_right ? right : left];
                right += takes_right;
                left += !takes_right;
            }
        }
        spare = sizes;
        sizes = merged;
    }
    return sizes;
}

static int compare_serials(const void *left, const void *right)
{
    return COMPARE((*(struct pending_group *const *)left)->serial, (*(struct pending_group *const *)right)->serial);
}

void size_runs_fill(struct size_runs *runs, const pending_group_list *pending_groups)
{
    runs->pending_groups.count = runs->runs.count = 0;
    vec_each (pending_group, pending_groups) {
        const struct resources *requests = &(*pending_group)->pod_class->key.shape->requests;
        int devices = devices_wanted((*pending_group)->pod_class);
        const struct size_run *last = runs->runs.count ? vec_last(&runs->runs) : NULL;

        if (!last || last->cpu != requests->cpu || last->memory != requests->memory || last->devices != devices ||
            pending_group[-1]->serial > (*pending_group)->serial)
            vec_push(&runs->runs,
                     (struct size_run){requests->cpu, requests->memory, devices, .first = runs->pending_groups.count});
        vec_last(&runs->runs)->count++;
        vec_push(&runs->pending_groups, *pending_group);
    }
}

void size_runs_sort(const struct size_runs *runs, const struct node *node, struct pending_group **sorted)
{
    const double MOST_SHARE = 2; /* all of the node's CPU and memory */
    struct run_size *sizes = mem_resize(NULL, (2 * (size_t)runs->runs.count + 1) * sizeof *sizes);

    for (int i = 0; i < runs->runs.count; i++) {
        const struct size_run *run = &runs->runs.items[i];
        double size = (double)run->cpu / (double)MAX_OF(node->allocatable.cpu, 1) +
                      (double)run->memory / (double)MAX_OF(node->allocatable.memory, 1) + MOST_SHARE * run->devices;

        sizes[i] = (struct run_size){size, run->first, run->count};
    }
    const struct run_size *all = merge_sort(sizes, sizes + runs->runs.count, runs->runs.count);
    for (int next = 0; next < runs->runs.count;) {
        pending_group_list equals = {.items = sorted};
        int first = next;

        for (; next < runs->runs.count && all[next].size == all[first].size; next++)
            for (int i = 0; i < all[next].count; i++)
                sorted[equals.count++] = runs->pending_groups.items[all[next].first + i];
        if (next - first > 1)
            vec_sort(&equals, compare_serials);
        sorted += equals.count;
    }
    free(sizes);
}

void size_runs_free(struct size_runs *runs)
{
    vec_free(&runs->pending_groups);
    vec_free(&runs->runs);
}

void sort_largest_first(pending_group_list *pending_groups, const struct node *node)
{
    struct size_runs runs = {0};

    size_runs_fill(&runs, pending_groups);
    size_runs_sort(&runs, node, pending_groups->items);
    size_runs_free(&runs);
}

bool pod_is_displaced(const struct pod *pod)
{
    return *pod->node;
}

void report_waiting(const struct decision *decision, const struct pod *pod, const char *reason, const char *detail)
{
    if (!pod_is_displaced(pod))
        vec_add(decision->out, &decision->plan->waiting,
                (struct plan_waiting){decision_pod_ref(decision, pod), reason, decision_text(decision, detail), NULL});
}

void report_unhelped(const struct decision *decision, const struct pod *pod, group_reason_list reasons)
{
    if (!pod_is_displaced(pod))
        vec_add(decision->out, &decision->plan->unhelped,
                (struct plan_unhelped){decision_pod_ref(decision, pod), reasons});
}

group_reason_list reason_for_all(const struct decision *decision, const char *reason)
{
    group_reason_list reasons = {0};

    vec_each (group, &decision->groups)
        add_group_reason(decision, &reasons, *group, reason);
    return reasons;
}

void report_placed(struct placement *placement, struct pending_group *pending_group, const struct node_info *node_info)
{
    const struct decision *decision = placement->decision;
    const struct pod *pod = pending_group->pods.items[pending_group->placed++];
    const struct node_role *role = role_of(placement, node_info);

    if (pending_group->is_headroom) {
        if (role->order)
            role->order->for_headroom = true;
        return;
    }
    vec_add(decision->arena, &decision->env->host->planned.pods, planned_on(placement, pod, node_info));
    if (role->node && !placement->nodes[role->node->index].claimed_by)
        placement->nodes[role->node->index].claimed_by = pod;
    if (role->order) {
        vec_add(decision->out, &role->order->pods, decision_pod_ref(decision, pod));
    } else if (!role->group && role->node) {
        report_waiting(decision, pod, "FitsExistingNode", role->node->plan_node->name);
        if (pending_group->assigned_group && pending_group->assigned_group == role->node->group &&
            !pod_is_displaced(pod))
            vec_last(&decision->plan->waiting)->upcoming_group = pending_group->assigned_group->status->name;
    } else if (role->group && !pod_is_displaced(pod)) {
        report_waiting(decision, pod, "FitsUpcomingNode", role->node ? role->node->plan_node->name : role->group->name);
        vec_last(&decision->plan->waiting)->upcoming_group = role->group->status->name;
    }
}

int place_by_search(struct placement *placement, struct first_fit *search, struct pending_group *pending_group)
{
    int before = pending_group->placed;

    for (struct node_info *node_info;
         pending_group->placed < pending_group->pods.count && (node_info = first_fit_next(search));) {
        snapshot_place(placement->snapshot, node_info, pending_group->pods.items[pending_group->placed],
                       pending_group->pod_class);
        report_placed(placement, pending_group, node_info);
    }
    return pending_group->placed - before;
}

int place_in_room(struct placement *placement, const pending_group_list *pending_groups)
{
    int placed = 0;

    vec_each (pending_group, pending_groups)
        placed += place_by_search(placement, &(*pending_group)->in_room, *pending_group);
    return placed;
}
