#include "core/fit/layout.h"

#include "core/base/intern.h"
#include "core/cluster/names.h"
#include "core/fit/tally.h"

struct change {
    enum { ADDED_SLOT, CLOSED_SLOT, PLACED, LIFTED } what;
    struct slot *slot;
    struct resident *resident;
    const struct node *node_before;
};

static void free_indexes(const void *thing)
{
    struct layout *layout = (struct layout *)thing;
    struct map *maps[] = {&layout->crowd_by_key,        &layout->profile_by_node,  &layout->verdicts_by_placement,
                          &layout->tally_by_id,         &layout->namespace_labels, &layout->holder_term_by_id,
                          &layout->attachments_by_node, &layout->reach_by_id};

    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
}

struct layout *layout_new(struct arena *arena, const struct cluster *cluster)
{
    struct layout *layout = arena_new(arena, struct layout);

    layout->arena = arena;
    layout->cluster = cluster;
    layout->crowd_by_key.key_size = sizeof(struct crowd_key);
    layout->profile_by_node.key_size = sizeof(const void *);
    arena_defer(arena, free_indexes, layout);
    return layout;
}

struct crowd *layout_crowd(struct layout *layout, const struct pod *pod)
{
    bool named = pod->shape->has_ephemeral_volume || pod->object.problem;
    struct crowd_key key = {pod->shape, pod->labels, named ? pod : NULL, pod->deleted != 0};
    struct crowd *crowd = map_get(&layout->crowd_by_key, &key);

    if (crowd)
        return crowd;
    crowd = arena_new(layout->arena, struct crowd);
    crowd->key = key;
    map_put(&layout->crowd_by_key, &crowd->key, crowd);
    vec_add(layout->arena, &layout->crowds, crowd);
    tallies_meet_crowd(layout, crowd);
    return crowd;
}

static void record(struct layout *layout, struct change change)
{
    if (layout->open_trials)
        vec_add(layout->arena, &layout->changes, change);
}

static void set_node(struct layout *layout, struct slot *slot, const struct node *node)
{
    struct profile {
        const struct node *node;
        int number;
    } *profile = map_get(&layout->profile_by_node, &node);

    if (!profile) {
        profile = arena_new(layout->arena, struct profile);
        *profile = (struct profile){node, (int)layout->profile_by_node.count};
        map_put(&layout->profile_by_node, &profile->node, profile);
    }
    slot->node = node;
    slot->profile = profile->number;
}

struct slot *layout_add_slot(struct layout *layout, const struct node *node, const struct csi_node *csi, bool imagined)
{
    struct slot *slot = layout->spare_slots.count ? layout->spare_slots.items[--layout->spare_slots.count]
                                                  : arena_new(layout->arena, struct slot);

    slot->free_cpu = node->allocatable.cpu;
    slot->free_memory = node->allocatable.memory;
    slot->free_pods = node->allocatable.pods;
    slot->free_others.count = 0;
    vec_each (amount, &node->allocatable.others)
        vec_add(layout->arena, &slot->free_others, amount->value);
    slot->preemptible = (struct resources){0};
    slot->csi = csi;
    slot->imagined = imagined;
    slot->index = layout->slots.count;
    set_node(layout, slot, node);
    vec_add(layout->arena, &layout->slots, slot);
    tallies_add_slot(layout, slot);
    record(layout, (struct change){.what = ADDED_SLOT, .slot = slot});
    return slot;
}

static void swap_node(struct layout *layout, struct slot *slot, const struct node *node)
{
    set_node(layout, slot, node);
    tallies_retaint_slot(layout, slot);
}

void layout_close_slot(struct layout *layout, struct slot *slot)
{
    struct node *closed = arena_copy(layout->arena, slot->node, sizeof *closed);
    struct taint taint = {intern_in(layout->arena, TAINT_TO_BE_DELETED), intern_in(layout->arena, ""),
                          EFFECT_NO_SCHEDULE};

    closed->taints.capacity = closed->taints.count; /* so that adding one copies the rest */
    vec_add(layout->arena, &closed->taints, taint);
    record(layout, (struct change){.what = CLOSED_SLOT, .slot = slot, .node_before = slot->node});
    swap_node(layout, slot, closed);
}

static void deduct(struct slot *slot, const struct resources *requests, int times)
{
    const amounts *offered = &slot->node->allocatable.others;

    slot->free_cpu -= times * requests->cpu;
    slot->free_memory -= times * requests->memory;
    slot->free_pods -= times;
    vec_each (request, &requests->others)
        for (int i = 0; i < offered->count; i++)
            if (offered->items[i].name == request->name)
                slot->free_others.items[i] -= times * request->value;
}

/* `sign` is 1 for a pod that arrives and -1 for one that leaves. */
static void count_resident(struct slot *slot, struct crowd *crowd, int sign)
{
    deduct(slot, &crowd->key.shape->requests, sign);
    crowd->placed += sign;
    vec_each (tally, &crowd->counted_in)
        tally_count(*tally, slot, sign);
}

static void attach(struct resident *resident, struct slot *slot)
{
    resident->slot = slot;
    resident->previous = NULL;
    resident->next = slot->residents;
    if (resident->next)
        resident->next->previous = resident;
    slot->residents = resident;
    count_resident(slot, resident->crowd, 1);
}

static void detach(struct resident *resident)
{
    *(resident->previous ? &resident->previous->next : &resident->slot->residents) = resident->next;
    if (resident->next)
        resident->next->previous = resident->previous;
    count_resident(resident->slot, resident->crowd, -1);
    resident->slot = NULL;
}

struct resident *layout_place(struct layout *layout, struct slot *slot, const struct pod *pod, struct crowd *crowd)
{
    struct resident *resident = layout->spare_residents;

    if (resident)
        layout->spare_residents = resident->next;
    else
        resident = arena_alloc_unzeroed(layout->arena, sizeof *resident);
    *resident = (struct resident){.pod = pod, .crowd = crowd, .next_in_crowd = crowd->residents};
    crowd->residents = resident;
    attach(resident, slot);
    record(layout, (struct change){.what = PLACED, .resident = resident});
    return resident;
}

int layout_take_room(struct slot *slot, const struct crowd *crowd, int most)
{
    const struct shape *shape = crowd->key.shape;
    const struct resources *requests = &shape->requests;
    int64_t count = MIN_OF(most, slot->free_pods);

    if (crowd->counted_in.count || shape->anti_affinity.count || shape->host_ports.count || shape->volumes.count ||
        requests->others.count)
        return 0;
    if (requests->cpu)
        count = MIN_OF(count, slot->free_cpu / requests->cpu);
    if (requests->memory)
        count = MIN_OF(count, slot->free_memory / requests->memory);
    deduct(slot, requests, (int)count);
    return (int)count;
}

void layout_take_room_for_one(struct slot *slot, const struct crowd *crowd)
{
    deduct(slot, &crowd->key.shape->requests, 1);
}

void layout_lift(struct layout *layout, struct resident *resident)
{
    record(layout, (struct change){.what = LIFTED, .slot = resident->slot, .resident = resident});
    detach(resident);
}

int layout_try(struct layout *layout)
{
    layout->open_trials++;
    return layout->changes.count;
}

/* Changes are undone newest first, so the slot or resident in question is always the last that was added. */
static void revert(struct layout *layout, const struct change *change)
{
    switch (change->what) {
    case ADDED_SLOT:
        tallies_remove_slot(layout, change->slot);
        layout->slots.count--;
        vec_add(layout->arena, &layout->spare_slots, change->slot);
        break;
    case CLOSED_SLOT:
        swap_node(layout, change->slot, change->node_before);
        break;
    case PLACED:
        detach(change->resident);
        change->resident->crowd->residents = change->resident->next_in_crowd;
        change->resident->next = layout->spare_residents;
        layout->spare_residents = change->resident;
        break;
    case LIFTED:
        attach(change->resident, change->slot);
        break;
    }
}

void layout_undo(struct layout *layout, int trial)
{
    while (layout->changes.count > trial)
        revert(layout, &layout->changes.items[--layout->changes.count]);
    layout->open_trials--;
}

void layout_keep(struct layout *layout)
{
    if (--layout->open_trials == 0)
        layout->changes.count = 0;
}
