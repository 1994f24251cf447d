#include "core/decide/scale_up/buffer_targets.h"

/* The same form as decision_workload_of gives. */
static const char *target_key(struct arena *arena, const char *kind, const char *namespace, const char *name)
{
    return arena_printf(arena, "%s %s/%s", kind, namespace, name);
}

static struct buffer_target *find_target(struct arena *arena, const struct map *targets, const char *kind,
                                         const char *namespace, const char *name)
{
    return kind && name ? map_get(targets, target_key(arena, kind, namespace, name)) : NULL;
}

static void add_target(const struct decision *decision, struct map *targets, const struct capacity_buffer *buffer)
{
    struct arena *arena = decision->arena;
    const char *namespace = buffer->object.namespace, *group = buffer->target_group;
    struct buffer_target *target = arena_new(arena, struct buffer_target);
    enum kind kind = kind_find(*group ? arena_printf(arena, "%s/v1", group) : NULL, buffer->target_kind);

    target->kind = kind >= KIND_REPLICA_SET && kind <= KIND_DEPLOYMENT ? kind : KIND_COUNT;
    if (target->kind != KIND_COUNT)
        target->workload = cluster_find(decision->cluster, kind, namespace, buffer->target_name);
    map_put(targets, target_key(arena, buffer->target_kind, namespace, buffer->target_name), target);
}

static void note_pod(struct buffer_target *target, const struct pod *pod)
{
    if (!target)
        return;
    const struct pod *newest = target->newest;
    target->pods++;
    if (!newest || pod->created > newest->created ||
        (pod->created == newest->created && compare_object_keys(&pod, &newest) > 0))
        target->newest = pod;
}

/* A pod counts for its controller, and for the controller of that, such as a Deployment or a Rollout. */
static void credit_pod(const struct decision *decision, struct arena *scratch, const struct map *targets,
                       const struct pod *pod)
{
    const char *namespace = pod->object.namespace;
    const struct owner *owner = &pod->shape->owner;
    const struct workload *controller;

    cluster_find_owner(decision->cluster, pod->shape, &controller);
    struct buffer_target *direct = find_target(scratch, targets, owner->kind, namespace, owner->name);
    struct buffer_target *indirect =
        controller && controller->owner_kind
            ? find_target(scratch, targets, controller->owner_kind, namespace, controller->owner_name)
            : map_get(targets, decision_workload_of(decision, pod));

    note_pod(direct, pod);
    if (indirect != direct)
        note_pod(indirect, pod);
}

const struct map *buffer_targets_find(const struct decision *decision, const object_list *buffers)
{
    struct map *targets = arena_new(decision->arena, struct map), namespaces = {0};
    SCOPED(arena) scratch = {0};

    map_free_with(decision->arena, targets);
    vec_each (each, buffers) {
        const struct capacity_buffer *buffer = *each;

        if (buffer->target_kind && !buffer->object.problem) {
            add_target(decision, targets, buffer);
            map_put(&namespaces, buffer->object.namespace, targets);
        }
    }
    if (!targets->count)
        return targets;
    map_each_value (const struct pod, pod, &decision->cluster->objects[KIND_POD]) {
        if (map_get(&namespaces, pod->object.namespace) && pod->shape->owner.kind && pod_is_live(pod) &&
            !pod->object.problem)
            credit_pod(decision, &scratch, targets, pod);
        arena_reset(&scratch);
    }
    map_each_value (const struct workload, set, &decision->cluster->objects[KIND_REPLICA_SET]) {
        struct buffer_target *target =
            find_target(&scratch, targets, set->owner_kind, set->object.namespace, set->owner_name);

        if (target) {
            target->owns_replica_sets = true;
            target->replica_set_replicas += set->replicas;
        }
        arena_reset(&scratch);
    }
    map_free(&namespaces);
    return targets;
}

const struct buffer_target *buffer_target_of(struct arena *arena, const struct map *targets,
                                             const struct capacity_buffer *buffer)
{
    return find_target(arena, targets, buffer->target_kind, buffer->object.namespace, buffer->target_name);
}

int64_t buffer_target_replicas(const struct buffer_target *target)
{
    if (target->workload)
        return target->workload->replicas;
    return target->owns_replica_sets ? MIN_OF(target->replica_set_replicas, INT32_MAX) : target->pods;
}
