#include "core/decide/scale_up/by_workload.h"

#include "core/decide/scale_up/gangs.h"

struct splitter {
    const struct decision *decision;
    struct placement *placement;
    workload_pods_list workloads;
    struct map by_name; /* the entries of `workloads`, by their subjects' names */
};

struct hook_subject subject_of_pod(const struct decision *decision, const struct pod *pod)
{
    const char *kind = "Pod", *name = pod->object.name;

    if (pod->shape->owner.kind)
        name = pod_workload_name(decision->arena, pod->shape, pod->labels, &kind);
    return subject_in_namespace(decision->arena, kind, pod->object.namespace, name, NULL);
}

static void add_pending_group(struct splitter *splitter, struct hook_subject subject,
                              struct pending_group *pending_group)
{
    struct arena *arena = splitter->decision->arena;
    const struct shape *shape = pending_group->pod_class->key.shape;
    /* Each of a workload's pod groups gets nodes by itself. */
    const char *name = shape->family->pod_group.name
                           ? arena_printf(arena, "%s %s", subject.name, gang_key(arena, shape))
                           : subject.name;
    struct workload_pods *workload = map_get(&splitter->by_name, name);

    if (!workload) {
        workload = arena_new(arena, struct workload_pods);
        workload->subject = subject;
        map_put(&splitter->by_name, name, workload);
        vec_add(arena, &splitter->workloads, workload);
    }
    vec_add(arena, &workload->pending_groups, pending_group);
}

/* Moves the unplaced pods to new pending groups: one for all of them if they have a controller, else one for each. */
static void split_pending_group(struct splitter *splitter, struct pending_group *pending_group)
{
    int step = pending_group->pod_class->key.shape->owner.kind ? pending_group->pods.count - pending_group->placed : 1;

    for (int first = pending_group->placed; first < pending_group->pods.count; first += step) {
        struct pending_group *part = arena_copy(splitter->decision->arena, pending_group, sizeof *pending_group);

        part->pods = (pod_list){.items = &pending_group->pods.items[first], .count = step, .capacity = step};
        part->placed = 0;
        part->in_room = (struct first_fit){.room_index = pending_group->in_room.room_index};
        first_fit_start(&part->in_room, splitter->placement->snapshot, part->pod_class, &splitter->placement->room);
        add_pending_group(splitter, subject_of_pod(splitter->decision, part->pods.items[0]), part);
    }
    pending_group->pods.count = pending_group->placed;
}

workload_pods_list split_by_workload(struct placement *placement, const pending_group_list *pending_groups)
{
    struct splitter splitter = {.decision = placement->decision, .placement = placement};

    vec_each (each, pending_groups) {
        struct pending_group *pending_group = *each;

        if (pending_group->is_headroom)
            add_pending_group(&splitter,
                              (struct hook_subject){
                                  .name = arena_printf(placement->decision->arena, "reserve %d", pending_group->serial),
                                  .scope = "headroom"},
                              pending_group);
        else
            split_pending_group(&splitter, pending_group);
    }
    map_free(&splitter.by_name);
    return splitter.workloads;
}
