#include "core/decide/scale_up/packed_option.h"

/* Whether the pods of two classes may share a slice. precedence.c judges a slice by its first pod. */
static bool may_share_slice(const struct pod_class *one, const struct pod_class *other)
{
    return one->key.shape->priority == other->key.shape->priority && !one->key.shape->volumes.count &&
           !other->key.shape->volumes.count && !one->key.device_needs && !other->key.device_needs;
}

/* Fetches what summing up will soon read about the pods after `packed[next]`. */
static void prefetch_packed(const struct packing *packing, int next)
{
    enum { LEAD = 8 }; /* entries */

    if (next + 2 * LEAD >= packing->packed.count)
        return;
    const struct packed_pods *ahead = &packing->packed.items[next];

    __builtin_prefetch(ahead[2 * LEAD].pending_group);
    __builtin_prefetch(ahead[2 * LEAD].pod_class);
    prefetch_bytes(ahead[LEAD].pod_class->key.shape, offsetof(struct shape, references));
}

/* A copy in the decision's arena, which options with the same pods share. */
static pod_slice_list keep_slices(struct rounds *rounds, const pod_slice_list *slices)
{
    struct kept_slices {
        uint64_t hash;
        pod_slice_list slices;
    } * kept;
    uint64_t hash = 0;

    vec_each (slice, slices)
        hash = (hash + (uintptr_t)slice->first) * 0x9E3779B97F4A7C15U + (uint64_t)slice->count; /* the golden ratio */
    rounds->slices_by_hash.key_size = sizeof hash;
    kept = map_get(&rounds->slices_by_hash, &hash);

    bool is_equal = kept && kept->slices.count == slices->count;
    for (int i = 0; is_equal && i < slices->count; i++)
        is_equal = kept->slices.items[i].first == slices->items[i].first &&
                   kept->slices.items[i].count == slices->items[i].count;
    if (is_equal)
        return kept->slices;
    kept = arena_new(rounds->decision->arena, struct kept_slices);
    *kept = (struct kept_slices){hash, {.count = slices->count, .capacity = slices->count}};
    kept->slices.items =
        arena_copy(rounds->decision->arena, slices->items, (size_t)slices->count * sizeof *slices->items);
    map_put(&rounds->slices_by_hash, &kept->hash, kept);
    return kept->slices;
}

struct option_facts packing_sum_up(struct packing *packing)
{
    struct arena *arena = packing->rounds->decision->arena;
    struct option_facts option = {0};
    pod_slice_list slices = {0};
    const struct pod_class *previous = NULL;

    option.node_count = packing->node_infos.count;
    vec_each (group, &packing->groups) {
        int count = 0;

        vec_each (owner, &packing->node_groups)
            count += *owner == *group;
        if (!count)
            continue;
        orders_count(packing->rounds->orders, *group, -count);
        resources_add(arena, &option.capacity, &(*group)->facts.template->capacity, count);
        resources_add(arena, &option.allocatable, &(*group)->facts.template->allocatable, count);
    }
    for (int next = 0; next < packing->packed.count;) {
        const struct pending_group *pending_group = packing->packed.items[next].pending_group;
        struct pod_slice slice = {.first = &pending_group->pods.items[pending_group->placed]};

        while (next < packing->packed.count && packing->packed.items[next].pending_group == pending_group) {
            prefetch_packed(packing, next);
            slice.count += packing->packed.items[next++].count;
        }
        if (previous && vec_last(&slices)->first + vec_last(&slices)->count == slice.first &&
            may_share_slice(previous, pending_group->pod_class))
            vec_last(&slices)->count += slice.count;
        else
            vec_push(&slices, slice);
        previous = pending_group->pod_class;
        resources_add(arena, &option.requested, &pending_group->pod_class->key.shape->requests, slice.count);
    }
    option.pods = keep_slices(packing->rounds, &slices);
    vec_free(&slices);
    return option;
}
