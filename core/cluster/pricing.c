#include "core/cluster/pricing.h"

#include <math.h>

#include "core/base/intern.h"
#include "core/base/text.h"
#include "core/cluster/fleet.h"
#include "core/cluster/names.h"

double price_read(struct reader *reader, const cJSON *object, const char *path)
{
    double price = read_number(reader, object, path, NAN);

    if (price < 0 || isinf(price))
        reader_fail(reader, object, path, "%g is not a price", price);
    return price;
}

static struct fetched_price read_fetched_price(struct reader *reader, const cJSON *json)
{
    struct fetched_price fetched = {
        .offer = {.instance_type = read_required_name(reader, json, "instanceType"),
                  .region = read_name(reader, json, "region", NULL),
                  .zone = read_name(reader, json, "zone", NULL),
                  .os = read_name(reader, json, "os", NULL),
                  .accelerator = read_name(reader, json, "accelerator", NULL),
                  .gpus = read_int(reader, json, "gpus", 0),
                  .spot = read_bool(reader, json, "spot", false)},
        .price = price_read(reader, json, "price"),
        .time = read_timestamp(reader, json, "time"),
        .currency = read_required_name(reader, json, "currency"),
        .source = read_required_name(reader, json, "source"),
    };

    if (!(fetched.price > 0))
        reader_fail(reader, json, "price", "expected a number above 0");
    return fetched;
}

cJSON *fetched_price_to_json(struct arena *arena, const struct fetched_price *fetched)
{
    const struct machine_offer *offer = &fetched->offer;
    cJSON *json = json_object(arena);

    json_put_text(arena, json, "instanceType", offer->instance_type);
    json_put_text(arena, json, "region", offer->region);
    json_put_text(arena, json, "zone", offer->zone);
    json_put_text(arena, json, "os", offer->os);
    json_put_text(arena, json, "accelerator", offer->accelerator);
    if (offer->gpus)
        json_put_number(arena, json, "gpus", offer->gpus);
    json_put_bool(arena, json, "spot", offer->spot);
    json_put_number(arena, json, "price", fetched->price);
    json_put_text(arena, json, "currency", fetched->currency);
    json_put_text(arena, json, "source", fetched->source);
    json_put_time(arena, json, "time", fetched->time);
    return json;
}

void price_table_decode(struct reader *reader, const cJSON *json, void *into)
{
    struct price_table *table = into;

    read_expect_keys(reader, json, "apiVersion", "kind", "metadata", "prices", "fetched", "status");
    json_each (entry, read_objects(reader, json, "fetched"))
        vec_add(reader->arena, &table->fetched, read_fetched_price(reader, entry));
    table->fetch_problems = read_names(reader, json, "status.problems");
    table->fetching = read_bool(reader, json, "status.fetching", false);
    json_each (entry, read_object(reader, json, "prices")) {
        read_expect_keys(reader, entry, "onDemand", "spot");
        struct price price = {intern_in(reader->arena, entry->string), price_read(reader, entry, "onDemand"),
                              price_read(reader, entry, "spot")};
        vec_add(reader->arena, &table->prices, price);
    }
}

static const char *either_label(const struct node *node, const char *key, const char *older_key)
{
    const char *value = labels_get(node->labels, key);
    return value ? value : labels_get(node->labels, older_key);
}

const char *node_instance_type(const struct node *node)
{
    return either_label(node, LABEL_INSTANCE_TYPE, LABEL_BETA_INSTANCE_TYPE);
}

const char *node_zone(const struct node *node)
{
    return either_label(node, LABEL_ZONE, LABEL_BETA_ZONE);
}

bool node_labelled_spot(const struct node *node)
{
    static const struct label marks[] = {
        {"eks.amazonaws.com/capacityType", "SPOT"},
        {LABEL_CAPACITY_TYPE, "spot"},
        {"karpenter.sh/capacity-type", "spot"},
        {"node.kubernetes.io/lifecycle", "spot"},
        {"lifecycle", "spot"},
        {"cloud.google.com/gke-spot", "true"},
        {"cloud.google.com/gke-preemptible", "true"},
        {"kubernetes.azure.com/scalesetpriority", "spot"},
    };

    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (text_equal(labels_get(node->labels, marks[i].key), marks[i].value))
            return true;
    return false;
}

double price_look_up(const object_list *tables, const char *interned_type, bool spot)
{
    vec_each_value (const struct price_table, table, tables) {
        vec_each (entry, &table->prices) {
            double price = spot ? entry->spot : entry->on_demand;
            if (entry->instance_type == interned_type && !isnan(price) && !table->object.problem)
                return price;
        }
    }
    return NAN;
}

struct machine_offer machine_offer_of(const struct node *node, bool spot)
{
    const char *os = labels_get(node->labels, "kubernetes.io/os");
    struct machine_offer offer = {
        .instance_type = node_instance_type(node),
        .region = either_label(node, "topology.kubernetes.io/region", "failure-domain.beta.kubernetes.io/region"),
        .zone = node_zone(node),
        .os = text_equal(os, "linux") ? NULL : os,
        .accelerator = labels_get(node->labels, "cloud.google.com/gke-accelerator"),
        .gpus = (int32_t)MIN_OF(resources_get(&node->capacity, "nvidia.com/gpu"), INT32_MAX),
        .spot = spot,
    };

    if (labels_get(node->labels, "cloud.google.com/gke-gpu-sharing-strategy") ||
        labels_get(node->labels, "cloud.google.com/gke-gpu-partition-size"))
        offer.gpus = -1;
    /* An empty label says no more than a missing one, and is read back as one. */
    const char **names[] = {&offer.instance_type, &offer.region, &offer.zone, &offer.os, &offer.accelerator};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_empty(*names[i]))
            *names[i] = NULL;
    return offer;
}

bool machine_offer_equal(const struct machine_offer *left, const struct machine_offer *right)
{
    return left->instance_type == right->instance_type && left->zone == right->zone && left->spot == right->spot &&
           left->region == right->region && left->os == right->os && left->accelerator == right->accelerator &&
           left->gpus == right->gpus;
}

double price_of_machine(const object_list *tables, const struct node *node, bool spot)
{
    double given = price_look_up(tables, node_instance_type(node), spot);

    if (!isnan(given))
        return given;
    vec_each_value (const struct price_table, table, tables) {
        if (!table->fetched.count || table->object.problem)
            continue;
        struct machine_offer offer = machine_offer_of(node, spot);
        vec_each (fetched, &table->fetched)
            if (machine_offer_equal(&fetched->offer, &offer))
                return fetched->price;
    }
    return NAN;
}

price_source_list price_sources_of(struct arena *arena, const struct price_table *table)
{
    price_source_list sources = {0};

    if (!table || table->object.problem)
        return sources;
    vec_each (fetched, &table->fetched) {
        int i = 0;

        while (i < sources.count && sources.items[i].name != fetched->source)
            i++;
        if (i == sources.count)
            vec_add(arena, &sources, (struct price_source){fetched->source, fetched->currency, 0, fetched->time});
        sources.items[i].count++;
        sources.items[i].oldest = fmin(sources.items[i].oldest, fetched->time);
    }
    return sources;
}

double price_of_node(const object_list *tables, const struct node *node, const struct node_group *group,
                     double template_price)
{
    const char *type = node_instance_type(node);

    if (group && !isnan(group->price))
        return group->price;
    /* A group may mix instance types, and spot with on-demand, so the tables are searched by the node's own type. */
    return type ? price_of_machine(tables, node, node_labelled_spot(node) || (group && group->spot)) : template_price;
}
