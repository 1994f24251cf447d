#include "core/cluster/devices/slice_json.h"

static cJSON *amount_to_json(struct arena *arena, int64_t thousandths)
{
    return json_from_text(arena, thousandths % 1000 ? arena_printf(arena, "%lldm", (long long)thousandths)
                                                    : arena_printf(arena, "%lld", (long long)(thousandths / 1000)));
}

/* Adds an empty member to the device's attributes or capacities. */
static cJSON *add_entry(struct arena *arena, cJSON *entries, const struct device *device, struct qualified_name name)
{
    const char *key =
        name.domain == device->cel.driver ? name.name : arena_printf(arena, "%s/%s", name.domain, name.name);

    return json_set(arena, entries, key, json_object(arena));
}

/* A version that did not parse is held as an error, whose text is no version either. */
static void put_attribute(struct arena *arena, cJSON *json, const struct cel_value *value, bool in_list)
{
    if (value->type == CEL_LIST) {
        for (int i = 0; i < value->length; i++)
            put_attribute(arena, json, &value->items[i], true);
        return;
    }
    const char *field = attribute_fields[value->type == CEL_ERROR ? CEL_VERSION : value->type][in_list];
    cJSON *scalar = value->type == CEL_INT    ? json_from_number(arena, (double)value->integer)
                    : value->type == CEL_BOOL ? json_from_bool(arena, value->integer != 0)
                                              : json_from_text(arena, value->text);
    if (in_list)
        json_append(json_ensure_array(arena, json, field), scalar);
    else
        json_put(arena, json, field, scalar);
}

static void put_node_cost(struct arena *arena, cJSON *costs, const struct device_node_cost *cost)
{
    cJSON *json = json_set(arena, costs, cost->resource, json_object(arena));
    struct qualified_name key = cost->capacity;

    json_put_text(arena, json, "mapping.capacityKey",
                  key.domain ? arena_printf(arena, "%s/%s", key.domain, key.name) : key.name);
    json_put(arena, json, key.name ? "mapping.capacityMultiplier" : "mapping.deviceMultiplier",
             amount_to_json(arena, cost->mapped));
    json_put(arena, json, "overhead.perPod", amount_to_json(arena, cost->per_pod));
    json_put(arena, json, "overhead.perContainer", amount_to_json(arena, cost->per_container));
}

static void put_capacity(struct arena *arena, cJSON *json, const struct device_capacity *capacity)
{
    json_put(arena, json, "value", amount_to_json(arena, capacity->value));
    if (capacity->default_request != capacity->value)
        json_put(arena, json, "requestPolicy.default", amount_to_json(arena, capacity->default_request));
    vec_each (valid, &capacity->valid_values)
        json_append(json_ensure_array(arena, json, "requestPolicy.validValues"), amount_to_json(arena, *valid));
    if (capacity->min)
        json_put(arena, json, "requestPolicy.validRange.min", amount_to_json(arena, capacity->min));
    if (capacity->max != INT64_MAX)
        json_put(arena, json, "requestPolicy.validRange.max", amount_to_json(arena, capacity->max));
    if (capacity->step)
        json_put(arena, json, "requestPolicy.validRange.step", amount_to_json(arena, capacity->step));
}

/* The counters of one set stand together in the list. */
static void put_counters(struct arena *arena, cJSON *json, const char *path, const char *name_field,
                         const device_counter_list *counters)
{
    cJSON *set = NULL;

    vec_each (counter, counters) {
        if (!set || counter[-1].set != counter->set) {
            set = json_add_object(arena, json, path);
            json_put_text(arena, set, name_field, counter->set);
            for (size_t i = 0; i < COUNT_OF(counter->groups) && counter->groups[i]; i++)
                json_append(json_ensure_array(arena, set, "compatibilityGroups"),
                            json_from_text(arena, counter->groups[i]));
        }
        cJSON *entry = json_set(arena, json_ensure_object(arena, set, "counters"), counter->name, json_object(arena));
        json_put(arena, entry, "value", amount_to_json(arena, counter->value));
    }
}

static cJSON *device_to_json(struct arena *arena, const struct device *device)
{
    cJSON *json = json_object(arena);

    json_put_text(arena, json, "name", device->name);
    for (int i = 0; i < device->cel.attribute_count; i++) {
        const struct cel_entry *entry = &device->cel.attributes[i];
        struct qualified_name name = {entry->domain, entry->name};

        put_attribute(arena, add_entry(arena, json_ensure_object(arena, json, "attributes"), device, name),
                      &entry->value, false);
    }
    vec_each (capacity, &device->capacities)
        put_capacity(arena, add_entry(arena, json_ensure_object(arena, json, "capacity"), device, capacity->name),
                     capacity);
    put_counters(arena, json, "consumesCounters", "counterSet", &device->consumes);
    vec_each (cost, &device->node_costs)
        put_node_cost(arena, json_ensure_object(arena, json, "nodeAllocatableResources"), cost);
    if (device->cel.allow_multiple_allocations)
        json_put_bool(arena, json, "allowMultipleAllocations", true);
    if (device->binds_to_node)
        json_put_bool(arena, json, "bindsToNode", true);
    return json;
}

cJSON *resource_slice_to_json(struct arena *arena, const struct resource_slice *slice)
{
    cJSON *json = json_object(arena);

    json_put_text(arena, json, "metadata.name", slice->object.name);
    cJSON *spec = json_ensure_object(arena, json, "spec");
    json_put_text(arena, spec, "driver", slice->driver);
    json_put_text(arena, spec, "nodeName", slice->nodes.name);
    json_put_text(arena, spec, "pool.name", slice->pool);
    json_put_number(arena, spec, "pool.generation", (double)slice->generation);
    json_put_number(arena, spec, "pool.resourceSliceCount", (double)slice->slices_in_pool);
    put_counters(arena, spec, "sharedCounters", "name", &slice->counters);
    if (slice->skips_node_operations)
        json_append(json_ensure_array(arena, spec, "skipNodeOperations"), json_from_text(arena, "*"));
    vec_each (device, &slice->devices)
        json_append(json_ensure_array(arena, spec, "devices"), device_to_json(arena, device));
    /* The model keeps only that some device has a condition, which makes the scheduler try the pool last. */
    if (slice->has_binding_conditions)
        json_append(json_ensure_array(arena, json_first(json_at(spec, "devices")), "bindingConditions"),
                    json_from_text(arena, "unknown"));
    return json;
}
