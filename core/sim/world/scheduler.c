#include "core/sim/world/scheduler.h"

#include "core/base/text.h"
#include "core/cluster/pod_group.h"
#include "core/fit/alone.h"
#include "core/fit/scores.h"
#include "core/fit/snapshot.h"
#include "core/sim/world/pods.h"

struct binding {
    struct sim_pod *pod;
    struct machine *machine;
};

/* One pass over the pending pods, by priority and then by age. Each is placed in a snapshot, on the best of a sample
 * of the nodes that fit, or else by preemption. The snapshot points at the cluster's pods, so the bindings and the
 * victims are only listed, and take effect when the pass is over. */
struct pass {
    struct world *world;
    struct arena arena;
    struct snapshot *snapshot;
    struct machine **machines; /* by node_info index */
    VEC(struct binding) bindings;
    sim_pod_list victims;
    int32_t lowest_priority;
    node_info_list feasible;

    struct map siblings; /* by controller: how many of its pods each node has */
};

static int compare_queued(const void *left, const void *right)
{
    const struct sim_pod *first = *(struct sim_pod *const *)left, *second = *(struct sim_pod *const *)right;
    int order = COMPARE(second->pod_template->shape->priority, first->pod_template->shape->priority);

    if (!order)
        order = COMPARE(first->pending_since, second->pending_since);
    /* Controllers work side by side, so the pods of one second come in any order. */
    if (!order)
        order = COMPARE(first->lot, second->lot);
    return order ? order : COMPARE(first->serial, second->serial);
}

/* How many feasible nodes kube-scheduler looks for before it scores them: its default percentageOfNodesToScore. */
static int enough_nodes(int nodes)
{
    return MAX_OF(100, nodes * MAX_OF(5, 50 - nodes / 125) / 100);
}

static void find_feasible(struct pass *pass, struct pod_class *pod_class)
{
    const node_info_list *node_infos = &pass->snapshot->node_infos;
    int wanted = enough_nodes(node_infos->count),
        first = node_infos->count ? world_random(pass->world, node_infos->count) : 0;

    pass->feasible.count = 0;
    for (int i = 0; i < node_infos->count && pass->feasible.count < wanted; i++) {
        struct node_info *node_info = node_infos->items[(first + i) % node_infos->count];
        if (node_info->node->ready && fit_quickly(pass->snapshot, pod_class, node_info) == FITS)
            vec_add(&pass->arena, &pass->feasible, node_info);
    }
}

static int *siblings_of(struct pass *pass, const struct controller *controller)
{
    int *counts = map_get(&pass->siblings, &controller);

    if (counts)
        return counts;
    counts = arena_array(&pass->arena, int, pass->snapshot->node_infos.count);
    map_put(&pass->siblings, arena_copy(&pass->arena, &controller, sizeof controller), counts);
    for (int i = 0; controller && i < controller->pods.count; i++) {
        const struct sim_pod *pod = controller->pods.items[i];

        if (pod->machine && pod->state != SIM_STOPPING)
            counts[pod->machine->index]++;
    }
    return counts;
}

typedef VEC(struct pod_info) pod_info_list;

static int compare_importance(const void *left, const void *right)
{
    const struct pod *first = ((const struct pod_info *)left)->pod, *second = ((const struct pod_info *)right)->pod;
    int order = COMPARE(second->shape->priority, first->shape->priority);

    return order ? order : compare_object_keys(&first, &second);
}

/* Takes every pod of lower priority off the node, and then puts back, most important first, each that still leaves
 * room. Returns the pods that stay off, in that order. Returns none, and changes nothing, if no room can be made. */
static pod_info_list make_room(struct pass *pass, struct pod_class *pod_class, struct node_info *node_info)
{
    struct snapshot *snapshot = pass->snapshot;
    pod_info_list lesser = {0}, victims = {0};
    int trial = snapshot_try(snapshot);

    for (struct pod_info *pod_info = node_info->pod_infos, *next; pod_info; pod_info = next) {
        next = pod_info->next;
        if (pod_info->pod->shape->priority < pod_class->key.shape->priority && !pod_belongs_to_node(pod_info->pod)) {
            vec_add(&pass->arena, &lesser, *pod_info);
            snapshot_lift(snapshot, pod_info);
        }
    }
    if (!lesser.count || !node_info->node->ready || fit_quickly(snapshot, pod_class, node_info) != FITS) {
        snapshot_undo(snapshot, trial);
        return victims;
    }
    vec_sort(&lesser, compare_importance);
    vec_each (lifted, &lesser) {
        struct pod_info *back = snapshot_place(snapshot, node_info, lifted->pod, lifted->pod_class);
        if (fit_quickly(snapshot, pod_class, node_info) != FITS) {
            snapshot_lift(snapshot, back);
            vec_add(&pass->arena, &victims, *lifted);
        }
    }
    snapshot_keep(snapshot);
    return victims;
}

/* Makes room on the node whose most important victim has the lowest priority, and of those on the one with the fewest
 * victims. Returns the node, or NULL. */
static struct node_info *preempt(struct pass *pass, struct pod_class *pod_class)
{
    struct node_info *best = NULL;
    int64_t least_harm = INT64_MAX;

    if (pod_class->key.shape->never_preempts || pod_class->key.shape->priority <= pass->lowest_priority)
        return NULL;
    vec_each (node_info, &pass->snapshot->node_infos) {
        int trial = snapshot_try(pass->snapshot);
        pod_info_list victims = make_room(pass, pod_class, *node_info);
        int64_t harm =
            victims.count ? victims.items[0].pod->shape->priority * (int64_t)65536 + victims.count : INT64_MAX;

        snapshot_undo(pass->snapshot, trial);
        if (harm < least_harm) {
            least_harm = harm;
            best = *node_info;
        }
    }
    pod_info_list victims = best ? make_room(pass, pod_class, best) : (pod_info_list){0};
    vec_each (victim, &victims)
        vec_add(&pass->arena, &pass->victims, map_get(&pass->world->pod_by_key, victim->pod->object.key));
    return best;
}

static struct preferences *read_preferences(struct arena *arena, const struct pod_template *pod_template)
{
    struct preferences *preferences = arena_new(arena, struct preferences);
    struct reader reader = {.arena = arena, .root = pod_template->json};

    json_each (spread, json_at(pod_template->json, "spec.topologySpreadConstraints"))
        if (text_equal(json_text(spread, "whenUnsatisfiable"), "ScheduleAnyway"))
            vec_add(arena, &preferences->spreads,
                    (struct soft_spread){read_name(&reader, spread, "topologyKey", ""),
                                         read_count(&reader, spread, "maxSkew", 1)});
    scores_add_default_spreads(arena, pod_template->shape, preferences);
    json_each (term, json_at(pod_template->json,
                             "spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution")) {
        cJSON *selector = json_object(arena);

        if (!json_at(term, "preference"))
            continue;
        json_append(json_ensure_array(arena, selector, "nodeSelectorTerms"),
                    json_copy(arena, json_at(term, "preference")));
        vec_add(arena, &preferences->terms,
                (struct preferred_term){node_selector_read(&reader, selector, ""),
                                        MIN_OF(read_count(&reader, term, "weight", 1), 100)});
    }
    return preferences;
}

/* The feasible node with the best score. Ties are broken at random, as kube-scheduler breaks them. */
static struct node_info *choose_node(struct pass *pass, struct pod_template *pod_template, const int *siblings)
{
    struct world *world = pass->world;
    const node_info_list *feasible = &pass->feasible;
    SCOPED(arena) arena = {0};
    struct node_info *best = NULL;
    int best_score = -1, ties = 0;

    if (!pod_template->preferences)
        pod_template->preferences = read_preferences(&world->arena, pod_template);
    const int *scores = scores_total(&arena, pod_template->shape, pod_template->preferences,
                                     &pass->snapshot->node_infos, feasible, siblings);
    for (int i = 0; i < feasible->count; i++) {
        if (scores[i] > best_score)
            ties = 0;
        if (scores[i] >= best_score && world_random(world, ++ties) == 0) {
            best_score = scores[i];
            best = feasible->items[i];
        }
    }
    return best;
}

static bool is_in_gang(const struct world *world, const struct sim_pod *pod)
{
    return world->gang_label && pod->controller && labels_get(pod->pod_template->labels, world->gang_label);
}

static bool place(struct pass *pass, struct sim_pod *pod, const struct pod *model, struct pod_class *pod_class)
{
    int *siblings = siblings_of(pass, pod->controller);

    find_feasible(pass, pod_class);
    if (!pass->feasible.count &&
        (is_in_gang(pass->world, pod) || pod_group_min_count(pass->world->cluster, model->shape)))
        return false;
    struct node_info *node_info =
        pass->feasible.count ? choose_node(pass, pod->pod_template, siblings) : preempt(pass, pod_class);
    if (!node_info)
        return false;
    snapshot_place(pass->snapshot, node_info, model, pod_class);
    siblings[node_info->index] += pod->controller != NULL;
    vec_add(&pass->arena, &pass->bindings, (struct binding){pod, pass->machines[node_info->index]});
    return true;
}

/* Places all the pending pods of the controller's gang, or none of them. A gang preempts nothing. */
static void place_gang(struct pass *pass, const struct controller *controller)
{
    struct world *world = pass->world;
    int trial = snapshot_try(pass->snapshot), bound_before = pass->bindings.count;

    vec_each (pod, &controller->pods) {
        if ((*pod)->state != SIM_PENDING || !is_in_gang(world, *pod))
            continue;
        const struct pod *model = cluster_get(world->cluster, KIND_POD, (*pod)->key);

        if (model->shape->gated || !place(pass, *pod, model, snapshot_pod_class(pass->snapshot, model))) {
            snapshot_undo(pass->snapshot, trial);
            pass->bindings.count = bound_before;
            return;
        }
    }
    snapshot_keep(pass->snapshot);
}

static bool share_pod_group(const struct shape *one, const struct shape *other)
{
    return one->family->pod_group.name == other->family->pod_group.name && one->namespace == other->namespace &&
           one->family->pod_group.workload == other->family->pod_group.workload &&
           one->family->pod_group.replica_key == other->family->pod_group.replica_key;
}

/* Places the pending pods of the shape's pod group, and takes them back unless `min_count` of its pods then have
 * nodes. Adds their keys to the set `tried`. */
static void place_pod_group(struct pass *pass, const struct shape *shape, int min_count, struct map *tried)
{
    struct world *world = pass->world;
    int trial = snapshot_try(pass->snapshot), bound_before = pass->bindings.count, with_nodes = 0;

    vec_each (pod_class, &pass->snapshot->pod_classes)
        if (!(*pod_class)->key.terminating && share_pod_group(shape, (*pod_class)->key.shape))
            with_nodes += (*pod_class)->placed;
    vec_each (pod, &world->pending) {
        const struct pod *model = cluster_get(world->cluster, KIND_POD, (*pod)->key);

        if (!share_pod_group(shape, model->shape) || is_in_gang(world, *pod))
            continue;
        map_put(tried, (*pod)->key, *pod);
        with_nodes += !model->shape->gated && place(pass, *pod, model, snapshot_pod_class(pass->snapshot, model));
    }
    if (with_nodes >= min_count) {
        snapshot_keep(pass->snapshot);
    } else {
        snapshot_undo(pass->snapshot, trial);
        pass->bindings.count = bound_before;
    }
}

static void open_pass(struct pass *pass)
{
    struct world *world = pass->world;

    vec_each (pod, &world->pending)
        if (!(*pod)->tried)
            pod_publish(world, *pod);
    vec_sort(&world->pending, compare_queued);
    pass->snapshot = snapshot_as_it_stands(&pass->arena, world->cluster);
    pass->machines = arena_array(&pass->arena, struct machine *, pass->snapshot->node_infos.count);
    vec_each (node_info, &pass->snapshot->node_infos) {
        struct machine *machine = map_get(&world->machine_by_name, (*node_info)->node->object.name);
        machine->index = (*node_info)->index;
        pass->machines[machine->index] = machine;
    }
    pass->lowest_priority = INT32_MAX;
    vec_each (pod_class, &pass->snapshot->pod_classes)
        pass->lowest_priority = MIN_OF(pass->lowest_priority, (*pod_class)->key.shape->priority);
}

struct scheduling schedule_pending(struct world *world)
{
    struct pass pass = {.world = world, .siblings.key_size = sizeof(struct controller *)};
    struct scheduling outcome = {0};
    SCOPED(map) stuck = {.key_size = sizeof(struct pod_class_key)}; /* the pod classes that wait for the next pass */
    SCOPED(map) gangs = {.key_size = sizeof(struct controller *)};  /* the controllers whose gangs have been tried */
    SCOPED(map) grouped = {0}; /* by key, the pods that have been tried with their pod group */

    if (!world->room_changed || !world->pending.count)
        return outcome;
    open_pass(&pass);
    vec_each (pod, &world->pending) {
        const struct pod *model = cluster_get(world->cluster, KIND_POD, (*pod)->key);
        struct pod_class *pod_class = snapshot_pod_class(pass.snapshot, model);
        int min_count = is_in_gang(world, *pod) ? 0 : pod_group_min_count(world->cluster, model->shape);

        if (min_count) {
            if (!map_get(&grouped, (*pod)->key))
                place_pod_group(&pass, model->shape, min_count, &grouped);
        } else if (is_in_gang(world, *pod)) {
            if (!map_get(&gangs, &(*pod)->controller))
                place_gang(&pass, (*pod)->controller);
            map_put(&gangs, &(*pod)->controller, *pod);
        } else if (!map_get(&stuck, &pod_class->key) &&
                   (model->shape->gated || !place(&pass, *pod, model, pod_class))) {
            map_put(&stuck, &pod_class->key, pod_class);
        }
    }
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
