#include "core/cluster/instance_catalog.h"

#include <math.h>
#include <string.h>

#include "core/base/intern.h"
#include "core/base/text.h"
#include "core/cluster/fleet.h"
#include "core/cluster/pricing.h"

enum { MOST_TYPES = 5000, MOST_ZONES = 32 };

/* What a type goes by unless it has its own. */
struct catalog_defaults {
    string_list zones;
    const cJSON *reserved;
};

static string_list read_zones(struct reader *reader, const cJSON *object)
{
    string_list zones = read_names(reader, object, "zones");

    vec_each (zone, &zones)
        expect_label_value(reader, object, "zones", *zone);
    if (zones.count <= MOST_ZONES)
        return zones;
    reader_fail(reader, object, "zones", "has more than %d zones", MOST_ZONES);
    return (string_list){0};
}

static double read_price(struct reader *reader, const cJSON *value)
{
    return text_equal(cJSON_GetStringValue(value), "unknown") ? NAN : price_read(reader, value, "");
}

/* `prices` is one price for all the zones, or a mapping from some of them to prices. NULL means not for sale. */
static void read_sales(struct reader *reader, const cJSON *prices, const string_list *zones, bool spot,
                       struct instance_type *type)
{
    bool by_zone = cJSON_IsObject(prices);

    json_each (entry, by_zone ? prices : NULL)
        if (!string_list_has(zones, entry->string))
            reader_fail(reader, entry, "", "is not one of the zones%s", text_hint(reader->arena, entry->string, zones));
    vec_each (zone, zones) {
        const cJSON *price = by_zone ? json_member(prices, *zone) : prices;

        if (price)
            vec_add(reader->arena, &type->sales, (struct sale){*zone, spot, read_price(reader, price)});
    }
}

static void read_resources(struct reader *reader, const cJSON *json, const cJSON *reserved, struct instance_type *type)
{
    amounts stated = amounts_read(reader, json, "resources"), withheld = amounts_read(reader, reserved, "");
    struct resources taken = resources_from(reader->arena, &withheld);

    type->capacity = resources_from(reader->arena, &stated);
    type->capacity.cpu = read_quantity(reader, json, "cpu", QUANTITY_THOUSANDTHS, 0);
    type->capacity.memory = read_quantity(reader, json, "memory", QUANTITY_UNITS, 0);
    type->capacity.pods = read_count(reader, json, "pods", KUBELET_MAX_PODS);
    if (type->capacity.cpu <= taken.cpu || type->capacity.memory <= taken.memory) {
        reader_fail(reader, json, type->capacity.cpu <= taken.cpu ? "cpu" : "memory",
                    "is required, and must be more than is reserved");
        return;
    }
    type->allocatable = (struct resources){
        type->capacity.cpu - taken.cpu, type->capacity.memory - taken.memory, type->capacity.pods, {0}};
    vec_each (amount, &type->capacity.others) {
        int64_t left = amount->value - resources_get(&taken, amount->name);

        if (left > 0)
            vec_add(reader->arena, &type->allocatable.others, (struct amount){amount->name, left});
    }
}

static struct instance_type read_type(struct reader *reader, const cJSON *json, const struct catalog_defaults *defaults)
{
    struct instance_type type = {.name = read_required_name(reader, json, "name")};
    string_list zones = json_at(json, "zones") ? read_zones(reader, json) : defaults->zones;
    const cJSON *reserved = read_object(reader, json, "reserved");

    read_expect_keys(reader, json, "name", "family", "arch", "cpu", "memory", "pods", "resources", "reserved", "labels",
                     "zones", "onDemand", "spot");
    type.family = read_name(reader, json, "family", arena_strndup(reader->arena, type.name, strcspn(type.name, ".-")));
    type.arch = read_name(reader, json, "arch", "amd64");
    expect_label_value(reader, json, "name", type.name);
    expect_label_value(reader, json, "family", type.family);
    expect_label_value(reader, json, "arch", type.arch);
    type.labels = read_new_node_labels(reader, json, "labels");
    read_resources(reader, json, reserved ? reserved : defaults->reserved, &type);
    read_sales(reader, json_at(json, "onDemand"), &zones, false, &type);
    read_sales(reader, json_at(json, "spot"), &zones, true, &type);
    if (!type.sales.count)
        reader_fail(reader, json, "", "is sold nowhere: it needs a zone, and a price under onDemand or spot");
    return type;
}

void instance_catalog_decode(struct reader *reader, const cJSON *json, void *into)
{
    struct instance_catalog *catalog = into;
    const cJSON *spec = read_object(reader, json, "spec"), *types = read_objects(reader, spec, "instanceTypes");
    struct catalog_defaults defaults = {read_zones(reader, spec), read_object(reader, spec, "reserved")};
    SCOPED(map) names = {0};

    read_expect_keys(reader, json, "apiVersion", "kind", "metadata", "spec", "status");
    read_expect_keys(reader, spec, "zones", "reserved", "labels", "instanceTypes", "fleet");
    catalog->fleet = read_name(reader, spec, "fleet", NULL);
    catalog->cloud_problem = read_name(reader, read_object(reader, json, "status"), "problem", NULL);
    catalog->labels = read_new_node_labels(reader, spec, "labels");
    if (cJSON_GetArraySize(types) > MOST_TYPES)
        reader_fail(reader, spec, "instanceTypes", "has more than %d types", MOST_TYPES);
    json_each (entry, reader->failed ? NULL : types) {
        vec_add(reader->arena, &catalog->types, read_type(reader, entry, &defaults));
        if (map_put(&names, vec_last(&catalog->types)->name, entry))
            reader_fail(reader, entry, "name", "%s is listed twice", vec_last(&catalog->types)->name);
    }
}
