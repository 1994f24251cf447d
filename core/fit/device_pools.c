#include "core/fit/device_pools.h"

#include "core/cluster/node.h"
#include "core/cluster/scheduler_gates.h"

/* Three interned names: a device's driver, pool and name, or a counter's slice, set and name. */
struct name_triple {
    const void *parts[3];
};

/* The devices in use on a counter set must have a compatibility group in common, where having none counts as a group.
 * So a device may join them if one of its groups holds all of them. These count the set's users: all of them, and those
 * in each of the device's groups. */
struct group_counts {
    int *all, *in_group[2];
};

struct slice_copies {
    const struct slice_list *slices;
    struct arena *arena;
    VEC(struct local_devices *) spare;
};

static void put_triple(struct arena *arena, struct map *map, struct name_triple key, void *value)
{
    map_put(map, arena_copy(arena, &key, sizeof key), value);
}

static struct local_devices *local_devices_of(struct device_inventory *inventory, const char *node)
{
    return map_ensure(inventory->snapshot->arena, &inventory->local_by_node, node, struct local_devices);
}

static int first_id_of(struct device_inventory *inventory, const struct resource_slice *slice)
{
    struct slice_ids {
        const struct resource_slice *slice;
        int first;
    } *ids = map_get(&inventory->first_id_by_slice, &slice);

    if (!ids) {
        ids = arena_new(inventory->snapshot->arena, struct slice_ids);
        *ids = (struct slice_ids){slice, inventory->next_id};
        inventory->next_id += slice->devices.count;
        map_put(&inventory->first_id_by_slice, &ids->slice, ids);
    }
    return ids->first;
}

/* What is needed while the devices of one pool are set up. */
struct pool_builder {
    struct device_inventory *inventory;
    struct arena *arena;
    struct device_pool *pool;
    struct local_devices *copy; /* the imagined node that gets the devices, or NULL */
    VEC(const struct device_taint_rule *) rules;
    struct arena scratch;
    struct map counters, device_names;
};

/* Up to Kubernetes 1.34 a counter set belongs to its slice, and later to its pool, so it is listed under both. */
static void add_counters(struct pool_builder *builder, const struct resource_slice *slice)
{
    vec_each (counter, &slice->counters) {
        int64_t *left = arena_copy(builder->arena, &counter->value, sizeof *left);

        put_triple(&builder->scratch, &builder->counters, (struct name_triple){{slice, counter->set, counter->name}},
                   left);
        put_triple(&builder->scratch, &builder->counters, (struct name_triple){{NULL, counter->set, counter->name}},
                   left);
    }
}

static void link_counters(struct pool_builder *builder, const struct resource_slice *slice, struct device_info *info)
{
    const device_counter_list *consumes = &info->device->consumes;

    info->counters_left = arena_array(builder->arena, int64_t *, consumes->count);
    for (int i = 0; i < consumes->count; i++) {
        struct name_triple key = {{slice, consumes->items[i].set, consumes->items[i].name}};
        int64_t *left = map_get(&builder->counters, &key);

        key.parts[0] = NULL;
        info->counters_left[i] = left ? left : map_get(&builder->counters, &key);
        builder->pool->invalid |= !info->counters_left[i];
    }
}

/* `group` is an interned name, NULL for the devices that have no group, or the builder for all devices. */
static int *group_count(struct pool_builder *builder, const char *set, const void *group)
{
    struct name_triple key = {{builder, set, group}};

    if (!map_get(&builder->counters, &key))
        put_triple(&builder->scratch, &builder->counters, key, arena_new(builder->arena, int));
    return map_get(&builder->counters, &key);
}

static void link_groups(struct pool_builder *builder, struct device_info *info)
{
    const device_counter_list *consumes = &info->device->consumes;

    info->group_counts = arena_array(builder->arena, struct group_counts, consumes->count);
    for (int i = 0; i < consumes->count; i++) {
        const char *set = consumes->items[i].set, *const *groups = consumes->items[i].groups;

        info->group_counts[i] = (struct group_counts){
            group_count(builder, set, builder),
            {group_count(builder, set, groups[0]), group_count(builder, set, groups[1] ? groups[1] : groups[0])}};
    }
}

/* A taint that a driver put on a member's device reports that device's health, so a new node will not have it. */
static void add_taints(struct pool_builder *builder, const struct resource_slice *slice, struct device_info *info)
{
    if (scheduler_gate_is_off[GATE_DEVICE_TAINTS])
        return;
    if (!builder->copy || !slice->nodes.name)
        vec_each (taint, &info->device->taints)
            vec_add(builder->arena, &info->taints, *taint);
    vec_each (rule, &builder->rules)
        if (!(*rule)->device || (*rule)->device == info->device->name)
            vec_add(builder->arena, &info->taints, (*rule)->taints.items[0]);
}

static void add_span(struct pool_builder *builder, struct device_span span, const struct device_nodes *nodes)
{
    struct local_devices *local = builder->copy;

    if (!local && nodes->name)
        local = local_devices_of(builder->inventory, nodes->name);
    span.nodes = &nodes->selector;
    for (int i = 0; i < span.count; i++) {
        span.devices[i].local = local != NULL;
        span.devices[i].nodes = span.nodes;
    }
    device_span_list *spans = local ? &local->spans : &builder->inventory->network;
    vec_add(builder->arena, spans, span);

    bool is_on_one_node = local && (!builder->pool->version || builder->pool->version == &local->version);
    builder->pool->version = is_on_one_node ? &local->version : &builder->inventory->version;
}

static bool is_gated_off(const struct resource_slice *slice, const struct device *device)
{
    const bool *off = scheduler_gate_is_off;

    return (off[GATE_PARTITIONABLE_DEVICES] &&
            (device->consumes.count || slice->counters.count || slice->per_device_nodes)) ||
           (off[GATE_OPTIONAL_OPERATIONS] && slice->skips_node_operations) ||
           ((off[GATE_BINDING_CONDITIONS] || off[GATE_DEVICE_STATUS]) && device->has_binding_conditions);
}

static void add_devices(struct pool_builder *builder, const struct resource_slice *slice)
{
    struct device_info *infos = arena_array(builder->arena, struct device_info, slice->devices.count);
    int first_id = first_id_of(builder->inventory, slice);

    for (int i = 0; i < slice->devices.count; i++) {
        const struct device *device = &slice->devices.items[i];
        struct device_info *info = &infos[i];

        *info = (struct device_info){.device = device, .pool = builder->pool, .id = first_id + i};
        info->gated_off = is_gated_off(slice, device);
        builder->pool->invalid |= map_put(&builder->device_names, device->name, info) != NULL;
        if (device->cel.allow_multiple_allocations && !scheduler_gate_is_off[GATE_CONSUMABLE_CAPACITY]) {
            info->capacity_left = arena_array(builder->arena, int64_t, device->capacities.count);
            for (int j = 0; j < device->capacities.count; j++)
                info->capacity_left[j] = device->capacities.items[j].value;
        }
        info->needed_features = slice->skips_node_operations ? FEATURE_OPTIONAL_DEVICE_OPERATIONS : 0;
        builder->inventory->any_needs_features |= slice->skips_node_operations;
        builder->inventory->any_has_node_costs |= device->node_costs.count > 0;
        link_counters(builder, slice, info);
        if (builder->pool->has_compatibility_groups)
            link_groups(builder, info);
        add_taints(builder, slice, info);
        if (!builder->copy)
            put_triple(builder->arena, &builder->inventory->device_by_name,
                       (struct name_triple){{slice->driver, slice->pool, device->name}}, info);
        if (slice->per_device_nodes)
            add_span(builder, (struct device_span){slice, builder->pool, .devices = info, .count = 1}, &device->nodes);
    }
    if (!slice->per_device_nodes)
        add_span(builder, (struct device_span){slice, builder->pool, .devices = infos, .count = slice->devices.count},
                 &slice->nodes);
}

/* `slices` are those of the pool's newest generation. A rule that names a pool does not reach a new node's pool. */
static void add_pool(struct device_inventory *inventory, const struct resource_slice *const *slices, int count,
                     struct local_devices *copy)
{
    struct arena *arena = inventory->snapshot->arena;
    struct device_pool *pool = arena_new(arena, struct device_pool);
    struct pool_builder builder = {inventory, arena, pool, copy, .counters = {.key_size = sizeof(struct name_triple)}};

    *pool = (struct device_pool){slices[0]->driver, slices[0]->pool, .incomplete = slices[0]->slices_in_pool != count};
    map_each_value (const struct device_taint_rule, rule,
                    &inventory->snapshot->cluster->objects[KIND_DEVICE_TAINT_RULE])
        if (rule->taints.count && !scheduler_gate_is_off[GATE_DEVICE_TAINT_RULES] &&
            (!rule->driver || rule->driver == pool->driver) && (!rule->pool || (!copy && rule->pool == pool->name)))
            vec_add(&builder.scratch, &builder.rules, rule);
    for (int i = 0; i < count; i++) {
        pool->invalid |= slices[i]->object.problem != NULL;
        pool->has_binding_conditions |= slices[i]->has_binding_conditions;
        pool->has_compatibility_groups |= slices[i]->has_compatibility_groups;
        add_counters(&builder, slices[i]);
    }
    pool->incomplete |= pool->has_compatibility_groups && scheduler_gate_is_off[GATE_COMPATIBILITY_GROUPS];
    for (int i = 0; i < count; i++)
        add_devices(&builder, slices[i]);
    map_free(&builder.counters);
    map_free(&builder.device_names);
    arena_free(&builder.scratch);
}

/* Sorts the slices into pools, and frees the list. */
static void add_pools(struct device_inventory *inventory, struct slice_list *slices, struct local_devices *copy)
{
    vec_sort(slices, compare_slices);
    for (int first = 0, end, current; first < slices->count; first = end) {
        end = slices_end_of_pool(slices, first, &current);
        add_pool(inventory, &slices->items[first], current, copy);
    }
    vec_free(slices);
}

void inventory_open(struct device_inventory *inventory, struct snapshot *snapshot)
{
    struct slice_list slices = {0};

    inventory->snapshot = snapshot;
    snapshot_own_map(snapshot, &inventory->local_by_node, 0);
    snapshot_own_map(snapshot, &inventory->device_by_name, sizeof(struct name_triple));
    snapshot_own_map(snapshot, &inventory->first_id_by_slice, sizeof(const void *));
    snapshot_own_map(snapshot, &inventory->copies_by_slices, sizeof(const void *));
    map_each (entry, &snapshot->cluster->objects[KIND_RESOURCE_SLICE])
        vec_push(&slices, entry->value);
    add_pools(inventory, &slices, NULL);
}

struct device_info *inventory_find(const struct device_inventory *inventory, const struct allocation_result *result)
{
    return map_get(&inventory->device_by_name, &(struct name_triple){{result->driver, result->pool, result->device}});
}

struct local_devices *inventory_copy(struct device_inventory *inventory, const struct slice_list *slices)
{
    struct arena *arena = inventory->snapshot->arena;
    struct slice_copies *copies = map_get(&inventory->copies_by_slices, &slices);
    struct slice_list sorted = {0};

    if (!copies) {
        copies = arena_new(arena, struct slice_copies);
        *copies = (struct slice_copies){.slices = slices, .arena = arena};
        map_put(&inventory->copies_by_slices, &copies->slices, copies);
    }
    if (copies->spare.count)
        return copies->spare.items[--copies->spare.count];

    struct local_devices *copy = arena_new(arena, struct local_devices);
    copy->copy_of = copies;
    vec_each (slice, slices)
        vec_push(&sorted, *slice);
    add_pools(inventory, &sorted, copy);
    return copy;
}

void inventory_recycle(struct local_devices *copy)
{
    vec_add(copy->copy_of->arena, &copy->copy_of->spare, copy);
}

/* Pools whose devices have to wait for binding conditions come last. */
static int compare_spans(const void *left_item, const void *right_item)
{
    const struct device_span *left = left_item, *right = right_item;

    if (left->pool->has_binding_conditions != right->pool->has_binding_conditions)
        return left->pool->has_binding_conditions ? 1 : -1;
    if (left->slice != right->slice)
        return compare_slices(&left->slice, &right->slice);
    return (left->devices > right->devices) - (left->devices < right->devices);
}

void inventory_reach(const struct device_inventory *inventory, const struct local_devices *local,
                     const struct node *node, device_span_list *spans)
{
    struct arena *arena = inventory->snapshot->arena;

    spans->count = 0;
    if (local)
        vec_each (span, &local->spans)
            vec_add(arena, spans, *span);
    vec_each (span, &inventory->network)
        if (node_selector_matches(span->nodes, node->object.name, node->labels))
            vec_add(arena, spans, *span);
    vec_sort(spans, compare_spans);
}

static bool names_capacity(const struct capacity_amount *amount, const struct device *device,
                           const struct device_capacity *capacity)
{
    return amount->name.name == capacity->name.name &&
           (amount->name.domain ? amount->name.domain : device->cel.driver) == capacity->name.domain;
}

/* The least amount that the capacity's policy allows and that covers `amount`, or -1. */
static int64_t round_up(const struct device_capacity *capacity, int64_t amount)
{
    int64_t least = -1;

    vec_each (valid, &capacity->valid_values)
        if (*valid >= amount && (least < 0 || *valid < least))
            least = *valid;
    if (capacity->valid_values.count)
        return least;
    amount = MAX_OF(amount, capacity->min);
    int64_t excess = capacity->step ? (amount - capacity->min) % capacity->step : 0;
    if (excess && __builtin_add_overflow(amount, capacity->step - excess, &amount))
        return -1;
    return amount <= capacity->max ? amount : -1;
}

bool device_offers(const struct device *device, const capacity_amounts *requested)
{
    vec_each (amount, requested) {
        bool offered = false;

        vec_each (capacity, &device->capacities)
            if (names_capacity(amount, device, capacity)) {
                int64_t cost =
                    device->cel.allow_multiple_allocations ? round_up(capacity, amount->value) : amount->value;
                offered = cost >= 0 && cost <= capacity->value;
            }
        if (!offered)
            return false;
    }
    return true;
}

static bool is_share(struct device_grant grant)
{
    return grant.kind == GRANT_REQUESTED_SHARE || grant.kind == GRANT_RECORDED_SHARE;
}

static int64_t share_of(struct device_grant grant, const struct device_capacity *capacity)
{
    bool recorded = grant.kind == GRANT_RECORDED_SHARE;

    vec_each (amount, grant.amounts)
        if (names_capacity(amount, grant.device->device, capacity))
            return recorded ? amount->value : round_up(capacity, amount->value);
    return recorded ? 0 : capacity->default_request;
}

int64_t grant_consumes(struct device_grant grant, struct qualified_name name)
{
    vec_each (capacity, &grant.device->device->capacities)
        if (names_capacity(&(struct capacity_amount){.name = name}, grant.device->device, capacity))
            return is_share(grant) ? share_of(grant, capacity) : capacity->value;
    return 0;
}

static bool is_compatible(const struct group_counts *counts)
{
    return *counts->in_group[0] == *counts->all || *counts->in_group[1] == *counts->all;
}

bool grant_has_room(struct device_grant grant)
{
    const struct device_info *info = grant.device;
    const struct device *device = info->device;

    if (grant.kind == GRANT_ADMIN)
        return true;
    if (info->holders || (info->sharers && !is_share(grant)))
        return false;
    for (int i = 0; is_share(grant) && i < device->capacities.count; i++)
        if (share_of(grant, &device->capacities.items[i]) > info->capacity_left[i])
            return false;
    for (int i = 0; !info->sharers && i < device->consumes.count; i++)
        if (device->consumes.items[i].value > *info->counters_left[i] ||
            (info->group_counts && !is_compatible(&info->group_counts[i])))
            return false;
    return true;
}

/* Wraps, since recorded allocations may add up to anything. Giving back then still restores the old amount. */
static void deduct(int64_t *left, int64_t amount, int sign)
{
    *left = (int64_t)((uint64_t)*left - (uint64_t)(sign * amount));
}

void device_charge_counters(const struct device_info *info, int sign)
{
    for (int i = 0; i < info->device->consumes.count; i++)
        if (info->counters_left[i])
            deduct(info->counters_left[i], info->device->consumes.items[i].value, sign);
}

void grant_apply(struct device_grant grant, int sign)
{
    struct device_info *info = grant.device;
    const struct device *device = info->device;
    bool was_used = info->holders || info->sharers;

    if (grant.kind == GRANT_ADMIN)
        return;
    *(is_share(grant) ? &info->sharers : &info->holders) += sign;
    for (int i = 0; is_share(grant) && i < device->capacities.count; i++)
        deduct(&info->capacity_left[i], share_of(grant, &device->capacities.items[i]), sign);
    /* However many share a device, it consumes its counters once. */
    if (was_used == (info->holders || info->sharers))
        return;
    device_charge_counters(info, sign);
    for (int i = 0; info->group_counts && i < device->consumes.count; i++) {
        const struct group_counts *counts = &info->group_counts[i];

        *counts->all += sign;
        *counts->in_group[0] += sign;
        *counts->in_group[1] += counts->in_group[1] == counts->in_group[0] ? 0 : sign;
    }
}
