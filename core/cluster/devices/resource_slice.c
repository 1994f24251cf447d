#include "core/cluster/devices/resource_slice.h"

#include <string.h>

#include "core/base/intern.h"
#include "core/base/text.h"
#include "core/cel/device.h"
#include "core/cel/quantities.h"
#include "core/cel/value.h"
#include "core/cluster/node_group.h"
#include "core/cluster/scheduler_gates.h"

/* No lower than the limits of any version of the API. */
enum { MOST_DEVICES = 128, MOST_TAINTS = 16, MOST_COUNTER_SETS = 32, MOST_COUNTERS = 256, MOST_VALUES = 64 };

typedef VEC(struct cel_entry) entry_list;

static int64_t read_long(struct reader *reader, const cJSON *object, const char *path, int64_t fallback)
{
    double number = read_number(reader, object, path, (double)fallback);
    return number >= 0x1p63 ? INT64_MAX : number <= -0x1p63 ? INT64_MIN : (int64_t)number;
}

static struct cel_entry name_entry(struct reader *reader, const cJSON *member, const char *driver)
{
    struct qualified_name name = qualified_name_from(reader->arena, member->string);
    return (struct cel_entry){.domain = name.domain ? name.domain : driver, .name = name.name};
}

static void sort_entries(struct reader *reader, const cJSON *mapping, entry_list *entries)
{
    vec_sort(entries, cel_compare_entries);
    for (int i = 1; i < entries->count; i++)
        if (cel_compare_entries(&entries->items[i - 1], &entries->items[i]) == 0)
            reader_fail(reader, mapping, "", "has %s/%s twice", entries->items[i].domain, entries->items[i].name);
}

const char *const attribute_fields[][2] = {[CEL_BOOL] = {"bool", "bools"},
                                           [CEL_INT] = {"int", "ints"},
                                           [CEL_STRING] = {"string", "strings"},
                                           [CEL_VERSION] = {"version", "versions"}};

static struct cel_value read_scalar(struct reader *reader, const cJSON *json, enum cel_type type)
{
    if (type == CEL_BOOL)
        return cel_bool(read_bool(reader, json, "", false));
    if (type == CEL_INT)
        return cel_int(read_long(reader, json, "", 0));
    return (type == CEL_STRING ? cel_string : cel_version)(read_name(reader, json, "", ""));
}

/* False for a newer type of value, which only the selectors that name it will miss. */
static bool read_attribute(struct reader *reader, const cJSON *json, struct cel_value *value)
{
    for (enum cel_type type = 0; type <= CEL_VERSION; type++) {
        const cJSON *scalar = json_at(json, attribute_fields[type][0]);
        VEC(struct cel_value) items = {0};

        json_each (item, scalar || scheduler_gate_is_off[GATE_LIST_ATTRIBUTES]
                             ? NULL
                             : read_array(reader, json, attribute_fields[type][1]))
            vec_add(reader->arena, &items, read_scalar(reader, item, type));
        *value = scalar ? read_scalar(reader, scalar, type) : cel_list(items.items, items.count);
        if (scalar || items.count)
            return true;
    }
    return false;
}

static void read_attributes(struct reader *reader, const cJSON *json, struct device *device)
{
    const cJSON *attributes = read_few_members(reader, json, "attributes", MOST_DEVICE_ENTRIES);
    entry_list entries = {0};

    json_each (member, attributes) {
        struct cel_entry entry = name_entry(reader, member, device->cel.driver);

        if (read_attribute(reader, read_object(reader, member, ""), &entry.value))
            vec_add(reader->arena, &entries, entry);
    }
    sort_entries(reader, attributes, &entries);
    device->cel.attributes = entries.items;
    device->cel.attribute_count = entries.count;
}

static struct cel_value read_exact_quantity(struct reader *reader, const cJSON *capacity)
{
    struct cel_quantity *quantity = arena_new(reader->arena, struct cel_quantity);
    const cJSON *value = json_at(capacity, "value");
    struct error err;

    if (!value)
        reader_fail(reader, capacity, "value", "is required");
    else if (!cel_quantity_parse(value->valuestring ? value->valuestring : json_to_text(reader->arena, value), quantity,
                                 &err))
        reader_fail(reader, capacity, "value", "%s", err.message);
    return cel_quantity(quantity);
}

static void read_capacities(struct reader *reader, const cJSON *json, struct device *device)
{
    const cJSON *capacities = read_few_members(reader, json, "capacity", MOST_DEVICE_ENTRIES);
    entry_list entries = {0};

    json_each (member, capacities) {
        const cJSON *policy = read_object(reader, member, "requestPolicy");
        struct cel_entry entry = name_entry(reader, member, device->cel.driver);
        struct device_capacity capacity = {
            .name = {entry.domain, entry.name},
            .value = read_device_amount(reader, member, "value", 0),
            .min = read_device_amount(reader, policy, "validRange.min", 0),
            .max = read_device_amount(reader, policy, "validRange.max", INT64_MAX),
            .step = read_device_amount(reader, policy, "validRange.step", 0),
        };

        if (scheduler_gate_is_off[GATE_FRACTIONAL_RANGE] && capacity.step % 1000 && capacity.step < INT64_MAX - 1000)
            capacity.step += 1000 - capacity.step % 1000;
        capacity.default_request = read_device_amount(reader, policy, "default", capacity.value);
        json_each (valid, read_array(reader, policy, "validValues"))
            if (capacity.valid_values.count < MOST_VALUES)
                vec_add(reader->arena, &capacity.valid_values, read_device_amount(reader, valid, "", 0));
        entry.value = read_exact_quantity(reader, member);
        vec_add(reader->arena, &entries, entry);
        vec_add(reader->arena, &device->capacities, capacity);
    }
    sort_entries(reader, capacities, &entries);
    device->cel.capacities = entries.items;
    device->cel.capacity_count = entries.count;
}

static device_counter_list read_counters(struct reader *reader, const cJSON *json, const char *path,
                                         const char *name_field)
{
    device_counter_list counters = {0};

    json_each (entry, read_few_objects(reader, json, path, MOST_COUNTER_SETS)) {
        struct device_counter counter = {.set = read_required_name(reader, entry, name_field)};
        string_list groups = read_names(reader, entry, "compatibilityGroups");

        if (groups.count > (int)COUNT_OF(counter.groups))
            reader_fail(reader, entry, "compatibilityGroups", "has %d entries, and the limit is 2", groups.count);
        for (int i = 0; i < MIN_OF(groups.count, (int)COUNT_OF(counter.groups)); i++)
            counter.groups[i] = groups.items[i];
        json_each (member, read_few_members(reader, entry, "counters", MOST_COUNTERS)) {
            counter.name = intern_in(reader->arena, member->string);
            counter.value = read_device_amount(reader, member, "value", 0);
            vec_add(reader->arena, &counters, counter);
        }
    }
    return counters;
}

/* Kubernetes 1.36 has the first field, whose entries are mappings with one multiplier. Later versions have the second.
 */
static void read_node_costs(struct reader *reader, const cJSON *json, struct device *device)
{
    bool is_old = json_at(json, "nodeAllocatableResourceMappings") != NULL;
    const char *path = is_old ? "nodeAllocatableResourceMappings" : "nodeAllocatableResources";

    json_each (member, read_few_members(reader, json, path, MOST_DEVICE_ENTRIES)) {
        const cJSON *mapping = read_object(reader, member, is_old ? "" : "mapping");
        const char *capacity = read_name(reader, mapping, "capacityKey", NULL);
        const char *multiplier = is_old ? "allocationMultiplier" : capacity ? "capacityMultiplier" : "deviceMultiplier";

        vec_add(reader->arena, &device->node_costs,
                (struct device_node_cost){intern_in(reader->arena, member->string),
                                          capacity ? qualified_name_from(reader->arena, capacity)
                                                   : (struct qualified_name){0},
                                          read_device_amount(reader, mapping, multiplier, mapping ? 1000 : 0),
                                          read_device_amount(reader, member, "overhead.perPod", 0),
                                          read_device_amount(reader, member, "overhead.perContainer", 0)});
    }
}

static void read_taint(struct reader *reader, const cJSON *json, device_taint_list *taints)
{
    const char *effect = read_borrowed(reader, json, "effect");

    if (effect && text_is_any(effect, "NoSchedule", "NoExecute"))
        vec_add(reader->arena, taints,
                (struct taint){read_required_name(reader, json, "key"), read_name(reader, json, "value", ""),
                               text_equal(effect, "NoExecute") ? EFFECT_NO_EXECUTE : EFFECT_NO_SCHEDULE});
}

static struct device_nodes read_nodes(struct reader *reader, const cJSON *json)
{
    struct device_nodes nodes = {read_name(reader, json, "nodeName", NULL),
                                 node_selector_read(reader, json, "nodeSelector")};

    if (!nodes.name && !nodes.selector.present && !read_bool(reader, json, "allNodes", false)) {
        reader_fail(reader, json, "", "needs one of nodeName, nodeSelector and allNodes");
        nodes.selector.present = true; /* which matches no node */
    }
    return nodes;
}

static void read_devices(struct reader *reader, const cJSON *spec, struct resource_slice *slice)
{
    slice->driver = read_required_name(reader, spec, "driver");
    slice->counters = read_counters(reader, spec, "sharedCounters", "name");
    slice->skips_node_operations = json_first(read_array(reader, spec, "skipNodeOperations")) != NULL;
    json_each (entry, read_few_objects(reader, spec, "devices", MOST_DEVICES)) {
        const cJSON *basic = read_object(reader, entry, "basic"); /* v1beta1 nests all but the name */
        const cJSON *json = basic ? basic : entry;
        struct device device = {
            .name = read_required_name(reader, entry, "name"),
            .cel = {.driver = slice->driver,
                    .allow_multiple_allocations = read_bool(reader, json, "allowMultipleAllocations", false)},
            .consumes = read_counters(reader, json, "consumesCounters", "counterSet"),
            .binds_to_node = read_bool(reader, json, "bindsToNode", false),
        };

        read_attributes(reader, json, &device);
        read_capacities(reader, json, &device);
        if (!scheduler_gate_is_off[GATE_NODE_ALLOCATABLE])
            read_node_costs(reader, json, &device);
        vec_each (counter, &device.consumes)
            slice->has_compatibility_groups |= counter->groups[0] != NULL;
        json_each (taint, read_few_objects(reader, json, "taints", MOST_TAINTS))
            read_taint(reader, taint, &device.taints);
        if (slice->per_device_nodes)
            device.nodes = read_nodes(reader, json);
        device.has_binding_conditions = json_first(read_array(reader, json, "bindingConditions")) != NULL;
        slice->has_binding_conditions |= device.has_binding_conditions;
        vec_add(reader->arena, &slice->devices, device);
    }
}

void resource_slice_decode(struct reader *reader, const cJSON *json, void *into)
{
    struct resource_slice *slice = into;
    const cJSON *spec = read_object(reader, json, "spec");

    slice->pool = read_required_name(reader, spec, "pool.name");
    slice->generation = read_long(reader, spec, "pool.generation", 0);
    slice->slices_in_pool = read_long(reader, spec, "pool.resourceSliceCount", 1);
    slice->per_device_nodes = read_bool(reader, spec, "perDeviceNodeSelection", false);
    if (!slice->per_device_nodes)
        slice->nodes = read_nodes(reader, spec);
    read_devices(reader, spec, slice);
}

void device_taint_rule_decode(struct reader *reader, const cJSON *json, void *into)
{
    struct device_taint_rule *rule = into;
    const cJSON *selector = read_object(reader, json, "spec.deviceSelector");

    rule->driver = read_name(reader, selector, "driver", NULL);
    rule->pool = read_name(reader, selector, "pool", NULL);
    rule->device = read_name(reader, selector, "device", NULL);
    /* An empty selector picks every device, but an absent one picks none. */
    if (selector)
        read_taint(reader, read_object(reader, json, "spec.taint"), &rule->taints);
}

/* The slices of one driver make one complete pool. A `pool` or `nodeName` that was pasted in is ignored. */
void node_group_decode_with_slices(struct reader *reader, const cJSON *json, void *into)
{
    enum { MOST_SLICES = 256 };
    struct node_group *group = into;
    struct slice_list slices = {0};

    node_group_decode(reader, json, group);
    json_each (spec, read_few_objects(reader, json, "spec.resourceSlices", MOST_SLICES)) {
        struct resource_slice *slice = arena_new(reader->arena, struct resource_slice);

        read_expect_keys(reader, spec, "driver", "devices", "sharedCounters", "skipNodeOperations", "pool", "nodeName");
        slice->object.key = intern_in(reader->arena, arena_printf(reader->arena, "%03d", slices.count));
        slice->pool = group->object.name;
        read_devices(reader, spec, slice);
        vec_add(reader->arena, &slices, slice);
    }
    vec_each (slice, &slices)
        vec_each (other, &slices)
            ((struct resource_slice *)*slice)->slices_in_pool += (*other)->driver == (*slice)->driver;
    if (slices.count)
        group->slices = arena_copy(reader->arena, &slices, sizeof slices);
}

struct slice_list resource_slices_on(struct arena *arena, const struct cluster *cluster, const char *node)
{
    struct slice_list slices = {0};

    map_each_value (const struct resource_slice, slice, &cluster->objects[KIND_RESOURCE_SLICE])
        if (slice->nodes.name == node)
            vec_add(arena, &slices, slice);
    return slices;
}

int compare_slices(const void *left_item, const void *right_item)
{
    const struct resource_slice *left = *(const struct resource_slice *const *)left_item;
    const struct resource_slice *right = *(const struct resource_slice *const *)right_item;

    if (left->driver != right->driver)
        return strcmp(left->driver, right->driver);
    if (left->pool != right->pool)
        return strcmp(left->pool, right->pool);
    if (left->generation != right->generation)
        return left->generation > right->generation ? -1 : 1;
    return strcmp(left->object.key, right->object.key);
}

int slices_end_of_pool(const struct slice_list *slices, int first, int *current)
{
    const struct resource_slice *newest = slices->items[first];
    int end = first;

    *current = 0;
    for (; end < slices->count && slices->items[end]->driver == newest->driver &&
           slices->items[end]->pool == newest->pool;
         end++)
        *current += slices->items[end]->generation == newest->generation;
    return end;
}

struct slice_totals slices_measure(const struct slice_list *slices)
{
    struct slice_totals totals = {0};
    struct slice_list sorted = {0};

    for (int i = 0; slices && i < slices->count; i++)
        vec_push(&sorted, slices->items[i]);
    vec_sort(&sorted, compare_slices);
    for (int first = 0, end, current; first < sorted.count; first = end) {
        end = slices_end_of_pool(&sorted, first, &current);
        if (current != sorted.items[first]->slices_in_pool)
            continue;
        totals.pools++;
        for (int i = first; i < first + current; i++)
            totals.devices += sorted.items[i]->devices.count;
    }
    vec_free(&sorted);
    return totals;
}

const struct cel_value *device_attribute(const struct device *device, struct qualified_name name)
{
    const char *domain = name.domain ? name.domain : device->cel.driver;

    for (int i = 0; i < device->cel.attribute_count; i++)
        if (device->cel.attributes[i].name == name.name && device->cel.attributes[i].domain == domain)
            return &device->cel.attributes[i].value;
    return NULL;
}
