#include "core/sim/world/scheduler.h"

#include <math.h>

#include "core/fit/alone.h"
#include "core/sim/world/pods.h"
#include "core/sim/world/scores.h"

struct binding {
    struct sim_pod *pod;
    struct machine *machine;
};

/* The layout points at the cluster's pods, so none of them is changed until the pass is over. */
struct pass {
    struct world *world;
    struct arena arena;
    struct layout *layout;
    struct machine **machines; /* by slot */
    VEC(struct binding) bindings;
    sim_pod_list victims;
    int32_t lowest_priority;
    slot_list feasible;

    struct map siblings; /* by controller: how many of its pods each slot has */
};

static int compare_queued(const void *left, const void *right)
{
    const struct sim_pod *first = *(struct sim_pod *const *)left, *second = *(struct sim_pod *const *)right;
    int order = COMPARE(second->mould->shape->priority, first->mould->shape->priority);

    if (!order)
        order = COMPARE(first->pending_since, second->pending_since);
    /* Controllers work side by side, so the pods of one second come in any order. */
    if (!order)
        order = COMPARE(first->lot, second->lot);
    return order ? order : COMPARE(first->serial, second->serial);
}

/* In a large cluster the scheduler stops looking once it has a fair choice. */
static int enough_nodes(int nodes)
{
    return MAX_OF(100, nodes * MAX_OF(5, 50 - nodes / 125) / 100);
}

static void find_feasible(struct pass *pass, struct crowd *crowd)
{
    const slot_list *slots = &pass->layout->slots;
    int wanted = enough_nodes(slots->count), first = slots->count ? world_random(pass->world, slots->count) : 0;

    pass->feasible.count = 0;
    for (int i = 0; i < slots->count && pass->feasible.count < wanted; i++) {
        struct slot *slot = slots->items[(first + i) % slots->count];
        if (slot->node->ready && fit_quickly(pass->layout, crowd, slot) == FITS)
            vec_add(&pass->arena, &pass->feasible, slot);
    }
}

static int *siblings_of(struct pass *pass, const struct controller *controller)
{
    int *counts = map_get(&pass->siblings, &controller);

    if (counts)
        return counts;
    counts = arena_array(&pass->arena, int, pass->layout->slots.count);
    map_put(&pass->siblings, arena_copy(&pass->arena, &controller, sizeof controller), counts);
    for (int i = 0; controller && i < controller->pods.count; i++) {
        const struct sim_pod *pod = controller->pods.items[i];

        if (pod->machine && pod->state != SIM_STOPPING)
            counts[pod->machine->index]++;
    }
    return counts;
}

typedef VEC(struct resident) resident_list;

static int compare_importance(const void *left, const void *right)
{
    const struct pod *first = ((const struct resident *)left)->pod, *second = ((const struct resident *)right)->pod;
    int order = COMPARE(second->shape->priority, first->shape->priority);

    return order ? order : compare_object_keys(&first, &second);
}

/* Lifts as few of the slot's lesser pods as will make room, and returns them, the most important first.
 * Returns none, and changes nothing, if that is not enough. */
static resident_list make_room(struct pass *pass, struct crowd *crowd, struct slot *slot)
{
    struct layout *layout = pass->layout;
    resident_list lesser = {0}, victims = {0};
    int trial = layout_try(layout);

    for (struct resident *resident = slot->residents, *next; resident; resident = next) {
        next = resident->next;
        if (resident->pod->shape->priority < crowd->key.shape->priority && !pod_belongs_to_node(resident->pod)) {
            vec_add(&pass->arena, &lesser, *resident);
            layout_lift(layout, resident);
        }
    }
    if (!lesser.count || !slot->node->ready || fit_quickly(layout, crowd, slot) != FITS) {
        layout_undo(layout, trial);
        return victims;
    }
    vec_sort(&lesser, compare_importance);
    vec_each (lifted, &lesser) {
        struct resident *back = layout_place(layout, slot, lifted->pod, lifted->crowd);
        if (fit_quickly(layout, crowd, slot) != FITS) {
            layout_lift(layout, back);
            vec_add(&pass->arena, &victims, *lifted);
        }
    }
    layout_keep(layout);
    return victims;
}

/* The node where the most important victim matters least, and then where they are fewest. */
static struct slot *preempt(struct pass *pass, struct crowd *crowd)
{
    struct slot *best = NULL;
    int64_t least_harm = INT64_MAX;

    if (crowd->key.shape->never_preempts || crowd->key.shape->priority <= pass->lowest_priority)
        return NULL;
    vec_each (slot, &pass->layout->slots) {
        int trial = layout_try(pass->layout);
        resident_list victims = make_room(pass, crowd, *slot);
        int64_t harm =
            victims.count ? victims.items[0].pod->shape->priority * (int64_t)65536 + victims.count : INT64_MAX;

        layout_undo(pass->layout, trial);
        if (harm < least_harm) {
            least_harm = harm;
            best = *slot;
        }
    }
    resident_list victims = best ? make_room(pass, crowd, best) : (resident_list){0};
    vec_each (victim, &victims)
        vec_add(&pass->arena, &pass->victims, map_get(&pass->world->pod_by_key, victim->pod->object.key));
    return best;
}

static bool place(struct pass *pass, struct sim_pod *pod, const struct pod *model, struct crowd *crowd)
{
    int *siblings = siblings_of(pass, pod->controller);

    find_feasible(pass, crowd);
    struct slot *slot = pass->feasible.count
                            ? choose_node(pass->world, pod->mould, &pass->layout->slots, &pass->feasible, siblings)
                            : preempt(pass, crowd);
    if (!slot)
        return false;
    layout_place(pass->layout, slot, model, crowd);
    siblings[slot->index] += pod->controller != NULL;
    vec_add(&pass->arena, &pass->bindings, (struct binding){pod, pass->machines[slot->index]});
    return true;
}

static void open_pass(struct pass *pass)
{
    struct world *world = pass->world;

    vec_each (pod, &world->pending)
        if (!(*pod)->tried)
            pod_publish(world, *pod);
    vec_sort(&world->pending, compare_queued);
    pass->layout = layout_as_it_stands(&pass->arena, world->cluster);
    pass->machines = arena_array(&pass->arena, struct machine *, pass->layout->slots.count);
    vec_each (slot, &pass->layout->slots) {
        struct machine *machine = map_get(&world->machine_by_name, (*slot)->node->object.name);
        machine->index = (*slot)->index;
        pass->machines[machine->index] = machine;
    }
    pass->lowest_priority = INT32_MAX;
    vec_each (crowd, &pass->layout->crowds)
        pass->lowest_priority = MIN_OF(pass->lowest_priority, (*crowd)->key.shape->priority);
}

struct scheduling schedule_pending(struct world *world)
{
    struct pass pass = {.world = world, .siblings.key_size = sizeof(struct controller *)};
    struct scheduling outcome = {0};
    struct map stuck = {.key_size = sizeof(struct crowd_key)}; /* the crowds that wait for the next pass */

    if (!world->room_changed || !world->pending.count)
        return outcome;
    open_pass(&pass);
    vec_each (pod, &world->pending) {
        const struct pod *model = cluster_get(world->cluster, KIND_POD, (*pod)->key);
        struct crowd *crowd = layout_crowd(pass.layout, model);

        if (!map_get(&stuck, &crowd->key) && (model->shape->gated || !place(&pass, *pod, model, crowd)))
            map_put(&stuck, &crowd->key, crowd);
    }
    map_free(&stuck);
    map_free(&pass.siblings);
    /* From the end, where the queue is cheapest to shorten. */
    for (int i = pass.bindings.count - 1; i >= 0; i--)
        pod_bind(world, pass.bindings.items[i].pod, pass.bindings.items[i].machine);
    vec_each (pod, &world->pending)
        if (!(*pod)->tried) {
            (*pod)->tried = true;
            pod_publish(world, *pod);
            outcome.newly_unschedulable++;
        }
    /* A pod that was placed may be what another's affinity or spread was waiting for. */
    world->room_changed = pass.bindings.count > 0;
    vec_each (victim, &pass.victims) {
        world->preemptions += (*victim)->state != SIM_STOPPING;
        pod_lose(world, *victim);
    }
    outcome.bound = pass.bindings.count;
    arena_free(&pass.arena);
    return outcome;
}
