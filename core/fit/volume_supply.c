#include "core/fit/volume_supply.h"

#include "core/base/text.h"
#include "core/cluster/names.h"
#include "core/fit/volume_needs.h"

enum { WORD_BITS = 64 };

typedef VEC(void *) pool_list;
typedef VEC(const struct persistent_volume *) volume_list;

/* Finds the pools whose selectors may match a node, without trying them all: there is often a pool for each node. */
struct pool_index {
    struct map by_label; /* pool_list, by a `struct label` that the pool's selector requires */
    pool_list others;    /* their selectors require no particular label */
};

struct class_supply {
    volume_list volumes; /* all of the class's */
    bool indexed;
    struct pool_index volume_pools, capacity_pools;
    struct map reserved;       /* volumes, by the key of the claim in their claimRef */
    struct map supply_by_node; /* by `struct supply_key` */
};

/* What a node reaches depends on its labels alone, but each imagined node has local storage of its own. */
struct supply_key {
    const struct labels *labels;
    intptr_t owner; /* an imagined node's index, or one of the two values below */
};

enum { EXISTING_NODE = -1, TEMPLATE = -2 };

/* ---- Pools ---- */

void volume_pool_set_free(struct volume_pool *pool, int index, bool free)
{
    uint64_t bit = UINT64_C(1) << (index % WORD_BITS), *word = &pool->free[index / WORD_BITS];
    *word = free ? *word | bit : *word & ~bit;
}

static int first_large_enough(const struct volume_pool *pool, int64_t bytes)
{
    int low = 0, high = pool->volumes.count;

    while (low < high) {
        int middle = low + (high - low) / 2;
        if (pool->volumes.items[middle]->bytes < bytes)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int volume_pool_find(const struct volume_pool *pool, const struct claim *claim)
{
    const struct persistent_volume *any = pool->volumes.items[0];

    if (any->block != claim->block || !text_equal(any->attributes_class, claim->attributes_class) ||
        (any->access_modes & claim->access_modes) != claim->access_modes)
        return -1;
    for (int index = first_large_enough(pool, claim->bytes); index < pool->volumes.count;) {
        uint64_t free_from_here = pool->free[index / WORD_BITS] >> (index % WORD_BITS);

        if (!free_from_here) {
            index += WORD_BITS - index % WORD_BITS;
            continue;
        }
        index += __builtin_ctzll(free_from_here);
        if (selector_matches(&claim->volumes, pool->volumes.items[index]->labels))
            return index;
        index++;
    }
    return -1;
}

/* The scheduler compares a claim with maximumVolumeSize alone if that is set, so an untouched pool does too. */
bool capacity_pool_has_room(const struct capacity_pool *pool, int64_t bytes)
{
    return bytes <= pool->reported.largest_volume &&
           (!pool->drawn || pool->reported.bytes < 0 || bytes <= pool->reported.bytes - pool->drawn);
}

static int compare_volume_sizes(const void *left, const void *right)
{
    int order = COMPARE((*(const struct persistent_volume *const *)left)->bytes,
                        (*(const struct persistent_volume *const *)right)->bytes);
    return order ? order : compare_object_keys(left, right);
}

static bool is_available(const struct persistent_volume *volume)
{
    return volume->available && !volume->claim_key && !volume->deleting;
}

static void allocate_bits(struct arena *arena, struct volume_pool *pool)
{
    pool->free = arena_array(arena, uint64_t, pool->volumes.count / WORD_BITS + 1);
}

/* ---- The pools that exist ---- */

static void index_add(struct arena *arena, struct pool_index *index, const struct selector *selector, void *pool)
{
    const struct requirement *required = NULL;

    vec_each (requirement, &selector->requirements)
        if (requirement->op == OPERATOR_IN)
            required = requirement;
    if (!required) {
        vec_add(arena, &index->others, pool);
        return;
    }
    vec_each (value, &required->values) {
        struct label label = {required->key, *value};
        pool_list *pools = map_get(&index->by_label, &label);

        if (!pools) {
            pools = arena_new(arena, pool_list);
            map_put(&index->by_label, arena_copy(arena, &label, sizeof label), pools);
        }
        vec_add(arena, pools, pool);
    }
}

/* The pools that may match these labels, each once. The caller frees the list. */
static pool_list index_find(const struct pool_index *index, const struct labels *labels)
{
    SCOPED(map) seen = {.key_size = sizeof(void *)};
    pool_list found = {0};

    for (int i = -1; i < (labels ? labels->count : 0); i++) {
        const pool_list *pools = i < 0 ? &index->others : map_get(&index->by_label, &labels->items[i]);

        for (int j = 0; pools && j < pools->count; j++)
            if (!map_put(&seen, (const void *)&pools->items[j], &seen))
                vec_push(&found, pools->items[j]);
    }
    return found;
}

static void print_pool_id(struct buffer *id, const struct persistent_volume *volume)
{
    buffer_truncate(id, 0);
    buffer_printf(id, "%d %u %p %d", volume->block, volume->access_modes, (const void *)volume->attributes_class,
                  volume->node_affinity.present);
    vec_each (term, &volume->node_affinity.terms) {
        buffer_add_char(id, '\n');
        selector_print(id, &term->labels);
    }
}

static void index_volume_pool(struct arena *arena, struct pool_index *index, struct volume_pool *pool)
{
    const struct node_selector *affinity = &pool->volumes.items[0]->node_affinity;

    allocate_bits(arena, pool);
    for (int i = 0; i < pool->volumes.count; i++)
        volume_pool_set_free(pool, i, is_available(pool->volumes.items[i]));
    if (!affinity->present)
        vec_add(arena, &index->others, pool);
    vec_each (term, &affinity->terms)
        index_add(arena, index, &term->labels, pool);
}

/* For a volume whose claimRef has the claim's name. */
static bool is_reserved_for(const struct persistent_volume *volume, const struct claim *claim)
{
    return (!*volume->claim_uid || text_equal(volume->claim_uid, claim->object.uid)) && !volume->deleting &&
           volume->bytes >= claim->bytes && volume->block == claim->block &&
           volume->attributes_class == claim->attributes_class;
}

/* Volumes that are in use go into the pools too, if they can show what a new node will have. */
static void index_volumes(struct snapshot *snapshot, const struct storage_class *class, struct class_supply *all)
{
    bool keeps_used = !class->provisions || supply_is_tracked(snapshot->cluster, class);
    SCOPED(map) pool_by_id = {0};
    SCOPED(buffer) id = {0};
    volume_list pooled = {0};

    vec_each (volume, &all->volumes) {
        const struct claim *claim = cluster_get(snapshot->cluster, KIND_CLAIM, (*volume)->claim_key);

        if (claim && !claim->bound && is_reserved_for(*volume, claim))
            map_put(&all->reserved, claim->object.key, (void *)*volume);
        if (keeps_used || is_available(*volume))
            vec_push(&pooled, *volume);
    }
    vec_sort(&pooled, compare_volume_sizes);
    vec_each (volume, &pooled) {
        print_pool_id(&id, *volume);
        struct volume_pool *pool = map_get(&pool_by_id, buffer_text(&id));
        if (!pool) {
            pool = arena_new(snapshot->arena, struct volume_pool);
            map_put(&pool_by_id, arena_strdup(snapshot->arena, buffer_text(&id)), pool);
        }
        vec_add(snapshot->arena, &pool->volumes, *volume);
    }
    map_each (entry, &pool_by_id)
        index_volume_pool(snapshot->arena, &all->volume_pools, entry->value);
    vec_free(&pooled);
}

static void index_capacities(struct snapshot *snapshot, const struct storage_class *class, struct class_supply *all)
{
    object_list capacities = cluster_list(snapshot->arena, snapshot->cluster, KIND_STORAGE_CAPACITY);

    vec_each (each, &capacities) {
        struct capacity_pool pool = {.reported = *(const struct storage_capacity *)*each};

        if (pool.reported.storage_class == class->object.name)
            index_add(snapshot->arena, &all->capacity_pools, &pool.reported.nodes,
                      arena_copy(snapshot->arena, &pool, sizeof pool));
    }
}

/* The first call sorts all volumes by class. A class is indexed when a claim first asks for it. */
static struct class_supply *class_supply_of(struct snapshot *snapshot, const struct storage_class *class)
{
    struct map *by_class = &volumes_state(snapshot)->supply_by_class;

    if (!by_class->count)
        map_each_value (const struct persistent_volume, volume, &snapshot->cluster->objects[KIND_PERSISTENT_VOLUME]) {
            if (volume->object.problem)
                continue;
            struct class_supply *its =
                map_ensure(snapshot->arena, by_class, volume->storage_class, struct class_supply);
            vec_add(snapshot->arena, &its->volumes, volume);
        }
    struct class_supply *all = map_ensure(snapshot->arena, by_class, class->object.name, struct class_supply);
    if (all->indexed)
        return all;
    all->indexed = true;
    snapshot_own_map(snapshot, &all->volume_pools.by_label, sizeof(struct label));
    snapshot_own_map(snapshot, &all->capacity_pools.by_label, sizeof(struct label));
    snapshot_own_map(snapshot, &all->reserved, 0);
    snapshot_own_map(snapshot, &all->supply_by_node, sizeof(struct supply_key));
    index_volumes(snapshot, class, all);
    if (supply_is_tracked(snapshot->cluster, class))
        index_capacities(snapshot, class, all);
    return all;
}

bool supply_is_tracked(const struct cluster *cluster, const struct storage_class *class)
{
    const struct csi_driver *driver = cluster_get(cluster, KIND_CSI_DRIVER, class->provisioner);
    return driver && driver->reports_capacity;
}

const struct persistent_volume *supply_reserved_for(struct snapshot *snapshot, const struct storage_class *class,
                                                    const struct claim *claim)
{
    return map_get(&class_supply_of(snapshot, class)->reserved, claim->object.key);
}

static void add_reached(struct arena *arena, const struct class_supply *all, const struct labels *labels,
                        struct supply *supply)
{
    pool_list volumes = index_find(&all->volume_pools, labels), capacities = index_find(&all->capacity_pools, labels);

    vec_each (each, &volumes) {
        struct volume_pool *pool = *each;
        if (node_selector_matches(&pool->volumes.items[0]->node_affinity, NULL, labels))
            vec_add(arena, &supply->volumes, pool);
    }
    vec_each (each, &capacities) {
        struct capacity_pool *pool = *each;
        if (selector_matches(&pool->reported.nodes, labels))
            vec_add(arena, &supply->capacities, pool);
    }
    vec_free(&volumes);
    vec_free(&capacities);
}

/* Finds the supply under `key`, or adds an empty one and sets `*is_new`. */
static struct supply *cached_supply(struct arena *arena, struct class_supply *all, struct supply_key key, bool *is_new)
{
    struct supply *supply = map_get(&all->supply_by_node, &key);

    *is_new = !supply;
    if (!supply) {
        supply = arena_new(arena, struct supply);
        map_put(&all->supply_by_node, arena_copy(arena, &key, sizeof key), supply);
    }
    return supply;
}

static const struct supply *existing_supply(struct arena *arena, struct class_supply *all, const struct node *node)
{
    bool is_new;
    struct supply *supply = cached_supply(arena, all, (struct supply_key){node->labels, EXISTING_NODE}, &is_new);

    if (is_new)
        add_reached(arena, all, node->labels, supply);
    return supply;
}

/* ---- The local storage of a new node ---- */

/* Each driver of local storage has a label of its own, but all give it the node's name as its value. */
static bool names_node(const struct selector *selector, const struct node *node)
{
    vec_each (requirement, &selector->requirements)
        if (requirement->op == OPERATOR_IN && requirement->values.count == 1 &&
            (requirement->values.items[0] == node->object.name ||
             requirement->values.items[0] == labels_get(node->labels, LABEL_HOSTNAME)))
            return true;
    return false;
}

static bool is_local_to(const struct volume_pool *pool, const struct node *node)
{
    const struct node_selector *affinity = &pool->volumes.items[0]->node_affinity;
    return affinity->terms.count == 1 && names_node(&affinity->terms.items[0].labels, node);
}

/* Whether it is an ephemeral volume of a DaemonSet pod, which will take as much on a new node. */
static bool serves_daemon(const struct cluster *cluster, const struct persistent_volume *volume)
{
    const struct claim *claim = cluster_get(cluster, KIND_CLAIM, volume->claim_key);
    const struct pod *pod =
        claim && claim->owner_pod ? cluster_find(cluster, KIND_POD, claim->object.namespace, claim->owner_pod) : NULL;

    return pod && pod_belongs_to_node(pod);
}

/* The member's local volumes, used or not, that other pods could have on a node like it. */
static volume_list list_local_volumes(struct snapshot *snapshot, struct class_supply *all, const struct node *member)
{
    const struct supply *supply = existing_supply(snapshot->arena, all, member);
    volume_list local = {0};

    vec_each (pool, &supply->volumes)
        if (is_local_to(*pool, member))
            vec_each (volume, &(*pool)->volumes)
                if (!serves_daemon(snapshot->cluster, *volume))
                    vec_add(snapshot->arena, &local, *volume);
    return local;
}

static void add_local_volume(struct arena *arena, struct supply *local, const struct persistent_volume *volume,
                             int count)
{
    struct volume_pool *pool = arena_new(arena, struct volume_pool);

    while (pool->volumes.count < count)
        vec_add(arena, &pool->volumes, volume);
    vec_add(arena, &local->volumes, pool);
}

/* A volume that few members have was made by hand, and a new node will not get one. So the volumes are copied from the
 * first member that has the median number of them, rounded down. */
static void copy_local_volumes(struct snapshot *snapshot, struct class_supply *all, const struct node_origin *origin,
                               struct supply *local)
{
    int members = origin->members.count;
    volume_list *lists = arena_array(snapshot->arena, volume_list, members);

    for (int i = 0; i < members; i++)
        lists[i] = list_local_volumes(snapshot, all, origin->members.items[i]);
    for (int i = 0; i < members; i++) {
        int fewer = 0, more = 0;

        for (int j = 0; j < members; j++) {
            fewer += lists[j].count < lists[i].count;
            more += lists[j].count > lists[i].count;
        }
        if (fewer > (members - 1) / 2 || more > members / 2)
            continue;
        vec_each (volume, &lists[i])
            add_local_volume(snapshot->arena, local, *volume, 1);
        return;
    }
}

/* Gives a capacity back what these volumes took of it. A maximumVolumeSize below the capacity is taken to be a limit of
 * the driver's; any other only repeats what is left. */
static void add_back(struct storage_capacity *capacity, const volume_list *volumes)
{
    bool follows_capacity = capacity->bytes >= 0 && capacity->largest_volume >= capacity->bytes;

    vec_each (volume, volumes) {
        if (capacity->bytes >= 0)
            capacity->bytes += MIN_OF((*volume)->bytes, INT64_MAX - capacity->bytes);
        capacity->largest_volume =
            MAX_OF(capacity->largest_volume, follows_capacity ? capacity->bytes : (*volume)->bytes);
    }
}

/* A new node has what a member has left, and what the member's volumes of this class have taken. */
static void copy_local_capacity(struct snapshot *snapshot, struct class_supply *all, const struct node *member,
                                struct supply *local)
{
    const struct supply *supply = existing_supply(snapshot->arena, all, member);

    vec_each (pool, &supply->capacities) {
        if (!names_node(&(*pool)->reported.nodes, member))
            continue;
        struct capacity_pool copy = {.reported = (*pool)->reported};
        if (!local->capacities.count) {
            volume_list volumes = list_local_volumes(snapshot, all, member);
            add_back(&copy.reported, &volumes);
        }
        vec_add(snapshot->arena, &local->capacities, arena_copy(snapshot->arena, &copy, sizeof copy));
    }
}

static void add_stated(struct arena *arena, const struct group_storage *stated, const struct storage_class *class,
                       struct supply *local)
{
    if (!local->volumes.count)
        vec_each (volumes, &stated->volumes)
            if (volumes->each.storage_class == class->object.name && volumes->count)
                add_local_volume(arena, local, &volumes->each, volumes->count);
    if (!local->capacities.count)
        vec_each (capacity, &stated->capacities)
            if (capacity->storage_class == class->object.name)
                vec_add(
                    arena, &local->capacities,
                    arena_copy(arena, &(struct capacity_pool){.reported = *capacity}, sizeof(struct capacity_pool)));
}

/* The local storage that each node made from the template starts with. Its pools are only ever copied. */
static const struct supply *local_supply(struct snapshot *snapshot, const struct storage_class *class,
                                         struct class_supply *all, const struct node *template)
{
    const struct node_origin *origin = template->origin;
    bool is_new;
    struct supply *local =
        cached_supply(snapshot->arena, all, (struct supply_key){template->labels, TEMPLATE}, &is_new);

    if (!is_new || !origin)
        return local;
    if (!class->provisions)
        copy_local_volumes(snapshot, all, origin, local);
    for (int i = 0; i < origin->members.count && !local->capacities.count; i++)
        copy_local_capacity(snapshot, all, origin->members.items[i], local);
    if (origin->storage)
        add_stated(snapshot->arena, origin->storage, class, local);
    return local;
}

/* A template may keep a label that names the member it was copied from, but it does not reach that member's disks. */
static void add_shared(struct arena *arena, struct class_supply *all, const struct node *template,
                       struct supply *supply)
{
    const struct node_origin *origin = template->origin;
    const struct node *model = origin && origin->members.count ? origin->members.items[0] : NULL;
    const struct supply *reached = existing_supply(arena, all, template);

    vec_each (pool, &reached->volumes)
        if (!model || !is_local_to(*pool, model))
            vec_add(arena, &supply->volumes, *pool);
    vec_each (pool, &reached->capacities)
        if (!model || !names_node(&(*pool)->reported.nodes, model))
            vec_add(arena, &supply->capacities, *pool);
}

static void add_unused_copies(struct arena *arena, const struct supply *local, struct supply *supply)
{
    vec_each (pool, &local->volumes) {
        struct volume_pool *copy = arena_copy(arena, *pool, sizeof **pool);

        allocate_bits(arena, copy);
        for (int i = 0; i < copy->volumes.count; i++)
            volume_pool_set_free(copy, i, true);
        vec_add(arena, &supply->volumes, copy);
    }
    vec_each (pool, &local->capacities)
        vec_add(arena, &supply->capacities, arena_copy(arena, *pool, sizeof **pool));
}

/* An imagined node that was undone has given everything back, so the next one at its index can have its pools. */
const struct supply *supply_of(struct snapshot *snapshot, const struct storage_class *class,
                               const struct node_info *node_info)
{
    struct volumes_snapshot *state = volumes_state(snapshot);
    const struct node *node = node_info->node;

    if (node_info->imagined && state->last_imagined.class == class && state->last_imagined.labels == node->labels)
        return state->last_imagined.supply;
    struct class_supply *all = class_supply_of(snapshot, class);
    if (!node_info->imagined)
        return existing_supply(snapshot->arena, all, node);
    const struct supply *local = local_supply(snapshot, class, all, node);
    bool is_new, has_local = local->volumes.count || local->capacities.count;
    struct supply_key key = {node->labels, has_local ? node_info->index : 0};
    struct supply *supply = cached_supply(snapshot->arena, all, key, &is_new);

    if (is_new) {
        add_shared(snapshot->arena, all, node, supply);
        add_unused_copies(snapshot->arena, local, supply);
    }
    if (!has_local) {
        state->last_imagined.class = class;
        state->last_imagined.labels = node->labels;
        state->last_imagined.supply = supply;
    }
    return supply;
}
