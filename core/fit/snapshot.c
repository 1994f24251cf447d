#include "core/fit/snapshot.h"

#include <string.h>

#include "core/base/intern.h"
#include "core/cluster/names.h"
#include "core/config/scheduler_config.h"
#include "core/fit/device_needs.h"
#include "core/fit/devices.h"
#include "core/fit/filters.h"
#include "core/fit/tally.h"

struct change {
    enum { ADDED_NODE, CLOSED_NODE, PLACED, LIFTED } what;
    struct node_info *node_info;
    struct pod_info *pod_info;
    const struct node *node_before;
};

static void free_map(const void *map)
{
    map_free((struct map *)map);
}

void snapshot_own_map(struct snapshot *snapshot, struct map *map, uint32_t key_size)
{
    map->key_size = key_size;
    arena_defer(snapshot->arena, free_map, map);
}

struct snapshot *snapshot_new(struct arena *arena, const struct cluster *cluster)
{
    struct snapshot *snapshot = arena_new(arena, struct snapshot);

    snapshot->arena = arena;
    snapshot->cluster = cluster;
    snapshot_own_map(snapshot, &snapshot->pod_class_by_key, sizeof(struct pod_class_key));
    snapshot_own_map(snapshot, &snapshot->profile_by_node, sizeof(const void *));
    snapshot_own_map(snapshot, &snapshot->unlisted_by_name, sizeof(const void *));
    snapshot_own_map(snapshot, &snapshot->listed_namespaces, sizeof(const void *));
    snapshot_own_map(snapshot, &snapshot->topology_by_key, 0);
    snapshot_own_map(snapshot, &snapshot->reach_by_id, 0);
    snapshot_own_map(snapshot, &snapshot->tally_by_id, 0);
    snapshot_own_map(snapshot, &snapshot->node_label_keys, 0);
    snapshot->work = work_limits_new(arena, cluster);
    return snapshot;
}

static void find_filters(struct pod_class *pod_class)
{
    const struct shape *shape = pod_class->key.shape;

    pod_class->shortcuts = ~0U;
    for (size_t row = 0; row < COUNT_OF(filters); row++) {
        const struct filter *filter = filters[row];

        if ((filter->applies && !filter->applies(shape)) ||
            (filter->applies_to_class && !filter->applies_to_class(pod_class)))
            continue;
        pod_class->filter_rows |= 1U << row;
        pod_class->move_pod_rows |= filter->move_pod ? 1U << row : 0;
        pod_class->shortcuts &= filter->shortcuts | (filter->more_shortcuts ? filter->more_shortcuts(shape) : 0);
    }
}

static struct pod_class *find_or_add_pod_class(struct snapshot *snapshot, const struct pod *pod,
                                               struct pod_class_key key)
{
    static const struct resources nothing;
    struct pod_class *pod_class = map_get(&snapshot->pod_class_by_key, &key);

    /* A shared class exists only if no filter tells its pods apart, so most pods need not ask. */
    for (size_t row = 0; !pod_class && !key.own && row < COUNT_OF(filters); row++)
        if (filters[row]->tells_pods_apart && filters[row]->tells_pods_apart(pod->shape)) {
            key.own = pod;
            pod_class = map_get(&snapshot->pod_class_by_key, &key);
        }
    if (pod_class)
        return pod_class;
    pod_class = arena_new(snapshot->arena, struct pod_class);
    pod_class->key = key;
    pod_class->must_fit = scheduler_config.disabled[PLUGIN_NODE_RESOURCES_FIT] ? &nothing : &pod->shape->requests;
    pod_class->index = snapshot->pod_classes.count;
    find_filters(pod_class);
    map_put(&snapshot->pod_class_by_key, &pod_class->key, pod_class);
    vec_add(snapshot->arena, &snapshot->pod_classes, pod_class);
    tallies_meet_pod_class(snapshot, pod_class);
    return pod_class;
}

struct pod_class *snapshot_pod_class(struct snapshot *snapshot, const struct pod *pod)
{
    struct pod_class_key key = {pod->shape, pod->labels, pod->object.problem ? pod : NULL, pod->deleted != 0,
                                devices_needs_of(snapshot, pod)};
    uint64_t hash = ((uintptr_t)key.shape * 31 + (uintptr_t)key.labels) * 0x9E3779B97F4A7C15U; /* the golden ratio */
    struct pod_class **recent = &snapshot->recent_pod_classes[hash >> (64 - RECENT_CLASS_BITS)];

    if (!*recent || memcmp(&(*recent)->key, &key, sizeof key) != 0)
        *recent = find_or_add_pod_class(snapshot, pod, key);
    return *recent;
}

static void record(struct snapshot *snapshot, struct change change)
{
    if (snapshot->open_trials)
        vec_add(snapshot->arena, &snapshot->changes, change);
}

static void set_node(struct snapshot *snapshot, struct node_info *node_info, const struct node *node)
{
    struct node_profile {
        const struct node *node;
        int number;
    } *profile = map_get(&snapshot->profile_by_node, &node);

    if (!profile) {
        profile = arena_new(snapshot->arena, struct node_profile);
        *profile = (struct node_profile){node, (int)snapshot->profile_by_node.count};
        map_put(&snapshot->profile_by_node, &profile->node, profile);
    }
    node_info->node = node;
    node_info->profile = profile->number;
}

struct node_info *snapshot_add_node(struct snapshot *snapshot, const struct node *node, const struct csi_node *csi,
                                    bool imagined)
{
    struct node_info *node_info = snapshot->spare_node_infos.count
                                      ? snapshot->spare_node_infos.items[--snapshot->spare_node_infos.count]
                                      : arena_new(snapshot->arena, struct node_info);

    node_info->free_cpu = node->allocatable.cpu;
    node_info->free_memory = node->allocatable.memory;
    node_info->free_pods = node->allocatable.pods;
    node_info->free_others.count = 0;
    vec_each (amount, &node->allocatable.others)
        vec_add(snapshot->arena, &node_info->free_others, amount->value);
    node_info->preemptible = (struct resources){0};
    node_info->csi = csi || !node->origin || !node->origin->storage ? csi : node->origin->storage->csi;
    node_info->imagined = imagined;
    node_info->index = snapshot->node_infos.count;
    set_node(snapshot, node_info, node);
    vec_add(snapshot->arena, &snapshot->node_infos, node_info);
    tallies_add_node(snapshot, node_info);
    for (size_t row = 0; row < COUNT_OF(filters); row++)
        if (filters[row]->add_node)
            filters[row]->add_node(node_info);
    record(snapshot, (struct change){.what = ADDED_NODE, .node_info = node_info});
    return node_info;
}

static void swap_node(struct snapshot *snapshot, struct node_info *node_info, const struct node *node)
{
    set_node(snapshot, node_info, node);
    tallies_retaint_node(snapshot, node_info);
}

void snapshot_close_node(struct snapshot *snapshot, struct node_info *node_info)
{
    struct node *closed = arena_copy(snapshot->arena, node_info->node, sizeof *closed);
    struct taint taint = {intern_in(snapshot->arena, TAINT_TO_BE_DELETED), intern_in(snapshot->arena, ""),
                          EFFECT_NO_SCHEDULE};

    /* With no spare capacity, vec_add copies the list and leaves the real node's alone. */
    closed->taints.capacity = closed->taints.count;
    vec_add(snapshot->arena, &closed->taints, taint);
    record(snapshot, (struct change){.what = CLOSED_NODE, .node_info = node_info, .node_before = node_info->node});
    swap_node(snapshot, node_info, closed);
}

static inline void deduct(struct node_info *node_info, const struct resources *requests, int times)
{
    const amounts *offered = &node_info->node->allocatable.others;

    node_info->free_cpu -= times * requests->cpu;
    node_info->free_memory -= times * requests->memory;
    node_info->free_pods -= times * requests->pods;
    vec_each (request, &requests->others)
        for (int i = 0; i < offered->count; i++)
            if (offered->items[i].name == request->name)
                node_info->free_others.items[i] -= times * request->value;
}

void snapshot_count_in_tallies(const struct node_info *node_info, struct pod_class *pod_class, int sign)
{
    if (pod_class->counted_in.count > FREE_TALLIES)
        tallies_charge_move(pod_class);
    vec_each (tally, &pod_class->counted_in)
        tally_count(*tally, node_info, sign);
}

static inline void count_move(struct snapshot *snapshot, struct pod_move move)
{
    struct pod_class *pod_class = move.pod->pod_class;

    pod_class->placed += move.sign;
    snapshot_count_in_tallies(move.pod->node_info, pod_class, move.sign);
    for (unsigned rows = pod_class->move_pod_rows; rows; rows &= rows - 1)
        filters[__builtin_ctz(rows)]->move_pod(snapshot, move);
}

static void link_to_node(struct pod_info *pod_info, struct node_info *node_info)
{
    pod_info->node_info = node_info;
    pod_info->previous = NULL;
    pod_info->next = node_info->pod_infos;
    if (pod_info->next)
        pod_info->next->previous = pod_info;
    node_info->pod_infos = pod_info;
}

static void attach(struct snapshot *snapshot, struct pod_info *pod_info, struct node_info *node_info, bool undoing)
{
    link_to_node(pod_info, node_info);
    deduct(node_info, &pod_info->pod_class->key.shape->requests, 1);
    count_move(snapshot, (struct pod_move){pod_info, 1, undoing});
}

static void detach(struct snapshot *snapshot, struct pod_info *pod_info, bool undoing)
{
    *(pod_info->previous ? &pod_info->previous->next : &pod_info->node_info->pod_infos) = pod_info->next;
    if (pod_info->next)
        pod_info->next->previous = pod_info->previous;
    deduct(pod_info->node_info, &pod_info->pod_class->key.shape->requests, -1);
    count_move(snapshot, (struct pod_move){pod_info, -1, undoing});
    pod_info->node_info = NULL;
}

struct pod_info *snapshot_place(struct snapshot *snapshot, struct node_info *node_info, const struct pod *pod,
                                struct pod_class *pod_class)
{
    struct pod_info *pod_info = snapshot->spare_pod_infos;

    if (pod_info)
        snapshot->spare_pod_infos = pod_info->next;
    else
        pod_info = arena_alloc_unzeroed(snapshot->arena, sizeof *pod_info);
    *pod_info = (struct pod_info){.pod = pod, .pod_class = pod_class, .next_in_pod_class = pod_class->pod_infos};
    if (!pod_class->pod_infos)
        pod_class->last_pod_info = pod_info;
    pod_class->pod_infos = pod_info;
    attach(snapshot, pod_info, node_info, false);
    record(snapshot, (struct change){.what = PLACED, .pod_info = pod_info});
    return pod_info;
}

bool snapshot_add_sums(struct snapshot *snapshot, struct node_info *node_info, const struct node_pods *pods)
{
    if (pods->unsummed)
        return false;
    /* A device class may stand behind an extended resource, and the pod then takes a device. */
    for (int i = 0; i < POD_SUM_COUNT; i++)
        if (pods->sums[i].others.count && snapshot->cluster->objects[KIND_DEVICE_CLASS].count)
            return false;
    for (int i = 0; i < POD_SUM_COUNT; i++)
        deduct(node_info, &pods->sums[i], 1);
    node_info->unlisted = pods;
    snapshot->unlisted_nodes++;
    return true;
}

/* The pod goes last in its class, because the undo log takes placed pods from the front. */
static void list_pod(struct snapshot *snapshot, struct node_info *node_info, const struct pod *pod)
{
    struct pod_class *pod_class = snapshot_pod_class(snapshot, pod);
    struct pod_info *pod_info = arena_alloc_unzeroed(snapshot->arena, sizeof *pod_info);

    *pod_info = (struct pod_info){.pod = pod, .pod_class = pod_class};
    *(pod_class->pod_infos ? &pod_class->last_pod_info->next_in_pod_class : &pod_class->pod_infos) = pod_info;
    pod_class->last_pod_info = pod_info;
    link_to_node(pod_info, node_info);
    count_move(snapshot, (struct pod_move){.pod = pod_info, .sign = 1});
}

void snapshot_list_node(struct snapshot *snapshot, const struct node_info *node_info)
{
    if (!node_info->unlisted)
        return;
    struct node_info *own = snapshot->node_infos.items[node_info->index];

    node_pods_each (pod, own->unlisted)
        if (!map_get(&snapshot->listed_namespaces, &pod->object.namespace))
            list_pod(snapshot, own, pod);
    own->unlisted = NULL;
    snapshot->unlisted_nodes--;
}

static void list_namespace_pods(struct snapshot *snapshot, const struct namespace_pods *in_namespace)
{
    if (!snapshot->unlisted_by_name.count)
        vec_each (node_info, &snapshot->node_infos)
            if ((*node_info)->unlisted)
                map_put(&snapshot->unlisted_by_name, &(*node_info)->node->object.name, *node_info);
    vec_each (pod, &in_namespace->pods) {
        struct node_info *node_info = map_get(&snapshot->unlisted_by_name, &(*pod)->node);

        if (node_info && node_info->unlisted)
            list_pod(snapshot, node_info, *pod);
    }
    map_put(&snapshot->listed_namespaces, &in_namespace->pods.items[0]->object.namespace, snapshot);
}

void snapshot_list_namespace(struct snapshot *snapshot, const char *namespace)
{
    for (int i = 0; !namespace && snapshot->unlisted_nodes; i++)
        snapshot_list_node(snapshot, snapshot->node_infos.items[i]);
    if (!snapshot->unlisted_nodes || map_get(&snapshot->listed_namespaces, &namespace))
        return;
    const struct namespace_pods *in_namespace = map_get(&snapshot->cluster->pod_sums.by_namespace, namespace);
    if (in_namespace)
        list_namespace_pods(snapshot, in_namespace);
}

int snapshot_take_room(struct node_info *node_info, const struct pod_class *pod_class, int most)
{
    const struct resources *requests = &pod_class->key.shape->requests;
    int64_t count = MIN_OF(most, node_info->free_pods);

    if (!pod_class_only_takes_room(pod_class))
        return 0;
    if (requests->cpu)
        count = MIN_OF(count, node_info->free_cpu / requests->cpu);
    if (requests->memory)
        count = MIN_OF(count, node_info->free_memory / requests->memory);
    deduct(node_info, requests, (int)count);
    return (int)count;
}

void snapshot_take_room_for_one(struct node_info *node_info, const struct pod_class *pod_class)
{
    deduct(node_info, &pod_class->key.shape->requests, 1);
}

void snapshot_lift(struct snapshot *snapshot, struct pod_info *pod_info)
{
    record(snapshot, (struct change){.what = LIFTED, .node_info = pod_info->node_info, .pod_info = pod_info});
    detach(snapshot, pod_info, false);
}

int snapshot_try(struct snapshot *snapshot)
{
    snapshot->open_trials++;
    return snapshot->changes.count;
}

/* Changes are undone newest first, so an added node is the last in its list, and a placed pod the first in its class.
 */
static void revert(struct snapshot *snapshot, const struct change *change)
{
    switch (change->what) {
    case ADDED_NODE:
        tallies_remove_node(snapshot, change->node_info);
        snapshot->node_infos.count--;
        vec_add(snapshot->arena, &snapshot->spare_node_infos, change->node_info);
        break;
    case CLOSED_NODE:
        swap_node(snapshot, change->node_info, change->node_before);
        break;
    case PLACED:
        detach(snapshot, change->pod_info, true);
        change->pod_info->pod_class->pod_infos = change->pod_info->next_in_pod_class;
        change->pod_info->next = snapshot->spare_pod_infos;
        snapshot->spare_pod_infos = change->pod_info;
        break;
    case LIFTED:
        attach(snapshot, change->pod_info, change->node_info, true);
        break;
    }
}

static const struct pod_info *placed_by(const struct change *change)
{
    return change->what == PLACED ? change->pod_info : NULL;
}

/* By the end of a long trial, its first pods have left the processor's cache. So each link from a change to its
 * tallies is fetched some changes before the next. */
static void prefetch_earlier(const struct change *change, int earlier)
{
    enum { LEAD = 6 }; /* changes */

    if (earlier < 4 * LEAD)
        return;
    const struct pod_info *far = placed_by(change - 3 * LEAD), *near = placed_by(change - 2 * LEAD),
                          *next = placed_by(change - LEAD);

    __builtin_prefetch(change[-4 * LEAD].pod_info);
    if (far)
        prefetch_bytes(far->pod_class, offsetof(struct pod_class, state));
    if (near) {
        PREFETCH(&near->pod_class->key.shape->requests);
        __builtin_prefetch(near->pod_class->counted_in.items);
    }
    if (next)
        fit_prefetch_tallies(next->pod_class);
}

void snapshot_undo(struct snapshot *snapshot, int trial)
{
    while (snapshot->changes.count > trial) {
        const struct change *change = &snapshot->changes.items[--snapshot->changes.count];

        prefetch_earlier(change, snapshot->changes.count - trial);
        revert(snapshot, change);
    }
    snapshot->open_trials--;
}

void snapshot_keep(struct snapshot *snapshot)
{
    if (--snapshot->open_trials == 0)
        snapshot->changes.count = 0;
}
