#include "core/decide/scatter.h"

#include <math.h>

#include "core/decide/drainable.h"
#include "core/decide/headroom.h"

static double used_with(int64_t request, int64_t left, int64_t allocatable)
{
    return allocatable > 0 ? fmin(1, 1 - (double)(left - request) / (double)allocatable) : 0;
}

/* The two default scores that look at resources: least allocated, and balanced allocation. */
static double score(const struct resources *requests, const struct slot *slot)
{
    double cpu = used_with(requests->cpu, slot->free_cpu, slot->node->allocatable.cpu);
    double memory = used_with(requests->memory, slot->free_memory, slot->node->allocatable.memory);

    return -(cpu + memory) / 2 - fabs(cpu - memory) / 2;
}

static struct slot *find_favourite(struct layout *layout, struct crowd *crowd, const slot_list *slots)
{
    struct slot *best = NULL;
    double highest = -INFINITY;

    vec_each (slot, slots) {
        double value = score(&crowd->key.shape->requests, *slot);
        if (value > highest && fit_quickly(layout, crowd, *slot) == FITS) {
            best = *slot;
            highest = value;
        }
    }
    return best;
}

/* Sets each mover's `slot`. */
static struct stranding place_all(struct decision *decision, mover_list *movers, const slot_list *slots, bool backwards)
{
    for (int i = 0; i < movers->count; i++) {
        struct resident *mover = &movers->items[backwards ? movers->count - 1 - i : i];

        mover->slot = find_favourite(decision->layout, mover->crowd, slots);
        if (!mover->slot)
            return (struct stranding){mover->pod, NULL};
        layout_place(decision->layout, mover->slot, mover->pod, mover->crowd);
    }
    return headroom_find_loss(decision, slots);
}

struct stranding scatter(struct decision *decision, struct slot *source, const slot_list *destinations,
                         struct map *moved_to)
{
    struct layout *layout = decision->layout;
    struct stranding stranding = {0};
    slot_list slots = {0};
    mover_list movers = {0};
    int trial = layout_try(layout);

    vec_each (slot, destinations)
        if (*slot != source && !decision->roles.items[(*slot)->index].emptied)
            vec_push(&slots, *slot);
    layout_close_slot(layout, source);
    drain_lift_all(layout, source, &movers);
    if (movers.count > 1 && movers.items[0].crowd != vec_last(&movers)->crowd) {
        int inner = layout_try(layout);
        stranding = place_all(decision, &movers, &slots, true);
        layout_undo(layout, inner);
    }
    if (!stranding.pod)
        stranding = place_all(decision, &movers, &slots, false);

    if (stranding.pod)
        layout_undo(layout, trial);
    else
        layout_keep(layout);
    for (int i = 0; moved_to && !stranding.pod && i < movers.count; i++)
        map_put(moved_to, movers.items[i].pod->object.key, movers.items[i].slot);
    vec_free(&movers);
    vec_free(&slots);
    return stranding;
}

const char *describe_stranding(struct decision *decision, struct stranding stranding)
{
    if (stranding.headroom)
        return arena_printf(decision->arena, "the headroom \"%s\" would fall short", stranding.headroom);
    return arena_printf(decision->arena, "%s might find no place", stranding.pod->object.key);
}
