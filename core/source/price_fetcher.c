#include "core/source/price_fetcher.h"

#include <math.h>
#include <string.h>

#include "core/act/config_map_writer.h"
#include "core/base/intern.h"
#include "core/base/log.h"
#include "core/base/metrics.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/names.h"
#include "core/cluster/provider_id.h"
#include "providers/registry/registry.h"

enum { MOST_OFFERS = 1000, MOST_PROBLEMS = 5, MOST_STORED_BYTES = 224 << 10 };
enum { /* seconds */
       ON_DEMAND_LIFETIME = 12 * 3600,
       FIRST_RETRY = 60,
       LONGEST_RETRY = 3600,
       STORE_TIMEOUT = 5,
       JUMP_DOUBTED_FOR = 24 * 3600,
       UNUSED_KEPT_FOR = 7 * 24 * 3600
};
/* For a core and an hour. The range is wide enough for dollars and yuan, the smallest spot machines and GPUs. */
static const double LEAST_CORE_PRICE = 0.0001, MOST_CORE_PRICE = 50, LARGEST_JUMP = 10;

static struct metric age_gauge =
    GAUGE_OF("autoscaler_fetched_price_age_seconds",
             "The age of the oldest price in use from each of the cloud's price services.", "source");
static struct metric failing_gauge =
    GAUGE_OF("autoscaler_fetched_prices_failing", "The prices that are needed, and whose last fetch gave none.");

/* It holds a reference to each of its strings, which are interned. */
struct price_entry {
    struct fetched_price fetched; /* the price is NaN until there has been a good one */
    bool needed;
    double cores;        /* of a node that needs it */
    double next_try;     /* steady clock */
    int failures;        /* in a row */
    const char *problem; /* why the last fetch gave no price, or NULL */
    const char *cause;   /* with `problem`: equal for problems that deserve one warning between them */
};

struct price_fetcher {
    struct connection *connection;
    const struct price_service *service;
    struct price_client *client; /* NULL until the first fetch */
    VEC(struct price_entry) entries;
    double busy_since;

    struct arena arena;
    struct config_map_writer store; /* its name is "" if nothing is stored */
    struct kube_call *reading;
    bool store_is_read, unsaved;
    double next_reading; /* steady clock */
};

static void replace_text(const char **held, const char *text)
{
    const char *old = *held;

    *held = intern(text);
    intern_release(old);
}

static void release_entry(const struct price_entry *entry)
{
    const struct machine_offer *offer = &entry->fetched.offer;
    const char *texts[] = {
        offer->instance_type,  offer->region,           offer->zone,    offer->os,   offer->accelerator,
        entry->fetched.source, entry->fetched.currency, entry->problem, entry->cause};

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        intern_release(texts[i]);
}

/* Adds the entry if it is new. NULL if there is no room. The pointer lasts until the next entry is added. */
static struct price_entry *entry_for(struct price_fetcher *fetcher, const struct machine_offer *offer)
{
    vec_each (entry, &fetcher->entries)
        if (machine_offer_equal(&entry->fetched.offer, offer))
            return entry;
    if (fetcher->entries.count == MOST_OFFERS)
        return NULL;
    struct machine_offer held = {
        intern(offer->instance_type), intern(offer->region), intern(offer->zone), intern(offer->os),
        intern(offer->accelerator),   offer->gpus,           offer->spot};
    vec_push(&fetcher->entries, (struct price_entry){.fetched = {held, NAN}});
    return vec_last(&fetcher->entries);
}

static double lifetime_of(const struct price_fetcher *fetcher, const struct machine_offer *offer)
{
    return offer->spot ? fetcher->service->spot_lifetime : ON_DEMAND_LIFETIME;
}

static void set_price(const struct price_fetcher *fetcher, struct price_entry *entry, const struct fetched_price *from)
{
    entry->fetched.price = from->price;
    entry->fetched.time = fmin(from->time, clock_wall());
    replace_text(&entry->fetched.currency, from->currency);
    replace_text(&entry->fetched.source, from->source);
    replace_text(&entry->problem, NULL);
    replace_text(&entry->cause, NULL);
    entry->failures = 0;
    entry->next_try = clock_steady() + lifetime_of(fetcher, &from->offer) - (clock_wall() - entry->fetched.time);
}

static bool is_plausible(const struct price_entry *entry, double price)
{
    double cores = fmax(entry->cores, 1);
    return price >= LEAST_CORE_PRICE * cores && price <= MOST_CORE_PRICE * cores;
}

/* With `all`, also the prices that no node or template needs now. */
static cJSON *table_json(struct arena *arena, const struct price_fetcher *fetcher, bool all)
{
    cJSON *table = json_object(arena);

    json_put_text(arena, table, "apiVersion", OUR_API_VERSION);
    json_put_text(arena, table, "kind", "PriceTable");
    json_put_text(arena, table, "metadata.name", FETCHED_PRICE_TABLE);
    cJSON *list = json_ensure_array(arena, table, "fetched");
    vec_each (entry, &fetcher->entries)
        if (!isnan(entry->fetched.price) && (all || entry->needed))
            json_append(list, fetched_price_to_json(arena, &entry->fetched));
    return table;
}

/* A digest of the table serves as its uid, so that an unchanged table leaves the model's revision alone. */
static void publish(const struct price_fetcher *fetcher)
{
    struct cluster *cluster = fetcher->connection->cluster;
    SCOPED(arena) scratch = {0};
    cJSON *table = table_json(&scratch, fetcher, false);
    string_list problems = {0}, causes = {0};

    vec_each (entry, &fetcher->entries)
        if (entry->needed && entry->problem && problems.count < MOST_PROBLEMS &&
            string_list_add_once(&scratch, &causes, entry->cause))
            vec_add(&scratch, &problems, entry->problem);
    json_put(&scratch, table, "status.problems", json_from_texts(&scratch, &problems));
    json_put_bool(&scratch, table, "status.fetching", !isnan(fetcher->busy_since));

    const char *text = json_to_text(&scratch, table), *uid = digest_format(&scratch, digest_of(text, strlen(text)), 32);
    const struct object *present = cluster_get(cluster, KIND_PRICE_TABLE, FETCHED_PRICE_TABLE);
    json_put_text(&scratch, table, "metadata.uid", uid);
    if (!present || !text_equal(present->uid, uid))
        cluster_put(cluster, KIND_PRICE_TABLE, table, NULL);
}

static void need(struct price_fetcher *fetcher, const object_list *tables, const struct node *node,
                 const struct node_group *group)
{
    bool spot = node_labelled_spot(node) || (group && group->spot);
    struct machine_offer offer = machine_offer_of(node, spot);

    if (!offer.instance_type || (group && !isnan(group->price)) ||
        !isnan(price_look_up(tables, offer.instance_type, spot)))
        return;
    struct price_entry *entry = entry_for(fetcher, &offer);
    if (!entry || entry->needed)
        return;
    entry->needed = true;
    entry->cores = (double)node->capacity.cpu / 1000;
    /* A stored price has not been checked against a node yet. */
    if (!isnan(entry->fetched.price) && !is_plausible(entry, entry->fetched.price)) {
        entry->fetched.price = NAN;
        entry->next_try = 0;
    }
}

/* Marks the entries that the cluster needs now, and drops those that it has not needed for long. */
static void find_needs(struct price_fetcher *fetcher)
{
    const struct cluster *cluster = fetcher->connection->cluster;
    SCOPED(arena) scratch = {0};
    object_list tables = cluster_list(&scratch, cluster, KIND_PRICE_TABLE);
    SCOPED(map) group_by_machine = {0};
    int kept = 0;

    vec_each (entry, &fetcher->entries)
        entry->needed = false;
    map_each_value (const struct node_group, group, &cluster->objects[KIND_NODE_GROUP]) {
        /* A Fleet's offerings are priced by whole lists, in its catalog. There are too many to ask about one by one. */
        if (group->template && !group->offering)
            need(fetcher, &tables, group->template, group);
        vec_each (instance, &group->instances)
            map_put(&group_by_machine, provider_id_parse(&scratch, instance->provider_id).path, (void *)group);
    }
    map_each_value (const struct node, node, &cluster->objects[KIND_NODE])
        if (!node->object.problem)
            need(fetcher, &tables, node,
                 map_get(&group_by_machine, provider_id_parse(&scratch, node->provider_id).path));
    bool full = fetcher->entries.count == MOST_OFFERS;
    vec_each (entry, &fetcher->entries)
        if (entry->needed || (!full && clock_wall() - entry->fetched.time < UNUSED_KEPT_FOR))
            fetcher->entries.items[kept++] = *entry;
        else
            release_entry(entry);
    fetcher->entries.count = kept;
}

/* Warns unless some entry already has a problem with the same cause. The entry's last good price stays. */
static void note_failure(struct price_fetcher *fetcher, struct price_entry *entry, const struct fault *fault)
{
    const struct machine_offer *offer = &entry->fetched.offer;
    const char *market = offer->spot ? "spot" : "on-demand";
    bool one_offer = fault->kind == FAULT_MISSING;
    SCOPED(arena) scratch = {0};
    const char *what = one_offer ? arena_printf(&scratch, "the %s price of %s%s%s", market, offer->instance_type,
                                                offer->zone ? " in " : "", offer->zone ? offer->zone : "")
                                 : "prices";
    /* A refusal's words may differ each time, but it ends with the same remedy, which names the permission. */
    const char *remedy = strrchr(fault->message, ';');
    const char *cause = one_offer ? what : arena_printf(&scratch, "%d%s", fault->kind, remedy ? remedy : "");

    bool known = vec_any(other, &fetcher->entries, text_equal(other->cause, cause));
    replace_text(&entry->cause, cause);
    replace_text(&entry->problem, arena_printf(&scratch, "%s: %s", what, fault->message));
    if (!known)
        log_warning("cannot fetch %s; any earlier price stays", entry->problem);
    entry->next_try = clock_steady() + (one_offer ? lifetime_of(fetcher, offer)
                                                  : backoff_delay(entry->failures++, FIRST_RETRY, LONGEST_RETRY));
}

/* Returns why the price is not believed, or NULL. A jump is believed once the earlier price is a day old, since the
 * earlier one may be the mistake. */
static const char *doubt(struct arena *arena, const struct price_entry *entry, double price)
{
    double last = entry->fetched.price;

    if (!is_plausible(entry, price))
        return arena_printf(arena, "%g an hour is not plausible for %g cores", price, entry->cores);
    if (clock_wall() - entry->fetched.time < JUMP_DOUBTED_FOR &&
        (price > last * LARGEST_JUMP || price < last / LARGEST_JUMP))
        return arena_printf(arena, "%g an hour is not plausible after %g", price, last);
    return NULL;
}

static void on_quoted(void *context, const price_quote_list *quotes)
{
    struct price_fetcher *fetcher = context;
    const struct price_service *service = fetcher->service;
    SCOPED(arena) scratch = {0};

    vec_each (quote, quotes) {
        struct price_entry *entry = entry_for(fetcher, &quote->offer);
        const char *why;

        if (!entry)
            continue;
        if (isnan(quote->price)) {
            note_failure(fetcher, entry, &quote->fault);
        } else if ((why = doubt(&scratch, entry, quote->price))) {
            note_failure(fetcher, entry, &(struct fault){.kind = FAULT_MISSING, .message = why});
        } else {
            set_price(fetcher, entry,
                      &(struct fetched_price){quote->offer, quote->price, clock_wall(), quote->currency,
                                              quote->offer.spot ? service->spot_source : service->on_demand_source});
            fetcher->unsaved = true;
        }
    }
    fetcher->busy_since = NAN;
    publish(fetcher);
}

static void fetch_what_is_due(struct price_fetcher *fetcher)
{
    const struct connection *connection = fetcher->connection;
    SCOPED(arena) scratch = {0};
    VEC(struct machine_offer) due = {0};
    double now = clock_steady();
    struct error err;

    find_needs(fetcher);
    vec_each (entry, &fetcher->entries) {
        if (!entry->needed || now < entry->next_try)
            continue;
        if (fetcher->client ||
            (fetcher->client = price_client_open(fetcher->service, connection->provider_type, &connection->env, &err)))
            vec_add(&scratch, &due, entry->fetched.offer);
        else
            note_failure(fetcher, entry, &(struct fault){.kind = FAULT_REFUSED, .message = err.message});
    }
    fetcher->busy_since = due.count ? now : NAN;
    if (due.count)
        price_client_ask(fetcher->client, due.items, due.count, on_quoted, fetcher);
    publish(fetcher);
}

static void adopt(struct price_fetcher *fetcher, const struct price_table *table)
{
    vec_each (fetched, &table->fetched) {
        struct price_entry *entry = entry_for(fetcher, &fetched->offer);

        if (entry && (isnan(entry->fetched.price) || entry->fetched.time < fetched->time))
            set_price(fetcher, entry, fetched);
    }
}

static bool adopt_stored(struct price_fetcher *fetcher, struct arena *arena, const char *text, struct error *err)
{
    struct reader reader = {.arena = arena, .root = json_parse(arena, text, strlen(text), err)};
    struct price_table table = {0};

    if (!reader.root)
        return false;
    if (!text_equal(json_text(reader.root, "apiVersion"), OUR_API_VERSION))
        return error_set(err, "its apiVersion is not " OUR_API_VERSION);
    price_table_decode(&reader, reader.root, &table);
    if (reader.failed)
        return error_set(err, "%s", reader.error.message);
    adopt(fetcher, &table);
    return true;
}

static void on_store_read(void *context, const struct kube_reply *reply)
{
    struct price_fetcher *fetcher = context;
    const struct config_map_writer *store = &fetcher->store;
    const char *text = json_entry(reply->body, "data", store->key);
    SCOPED(arena) scratch = {0};
    struct error err;

    fetcher->reading = NULL;
    fetcher->store_is_read = reply->ok || reply->status == 403 || reply->status == 404;
    fetcher->next_reading = clock_steady() + FIRST_RETRY;
    if (reply->ok && text && !adopt_stored(fetcher, &scratch, text, &err))
        log_warning("ConfigMap %s/%s: %s: %s; the prices are fetched anew", store->namespace, store->name, store->key,
                    err.message);
    fetch_what_is_due(fetcher);
}

void price_fetcher_run(struct price_fetcher *fetcher)
{
    const struct config_map_writer *store = &fetcher->store;
    SCOPED(arena) scratch = {0};

    if (!isnan(fetcher->busy_since))
        return;
    if (fetcher->store_is_read || !*store->name || clock_steady() < fetcher->next_reading) {
        fetch_what_is_due(fetcher);
        return;
    }
    struct kube_request request = {.path = informer_path(&scratch, KIND_CONFIG_MAP, store->namespace, store->name),
                                   .timeout = STORE_TIMEOUT,
                                   .once = true};
    fetcher->busy_since = clock_steady();
    fetcher->reading = kube_send(store->kube, &request, on_store_read, fetcher);
}

double price_fetcher_busy_since(const struct price_fetcher *fetcher)
{
    return fetcher->busy_since;
}

/* The policies and their state share the ConfigMap's 1 MiB, so prices that do not fit their part are left out. */
static void save(struct price_fetcher *fetcher, struct arena *scratch)
{
    cJSON *table = table_json(scratch, fetcher, true), *list = json_at(table, "fetched");
    size_t bytes = 0;

    for (cJSON *price = json_first(list), *next; price; price = next) {
        next = price->next;
        if ((bytes += strlen(json_to_text(scratch, price)) + 1) > MOST_STORED_BYTES)
            json_detach(list, price);
    }
    config_map_write(&fetcher->store, json_to_text(scratch, table), NULL);
    fetcher->unsaved = false;
}

void price_fetcher_report(struct price_fetcher *fetcher, bool may_store)
{
    SCOPED(arena) scratch = {0};
    price_source_list sources =
        price_sources_of(&scratch, cluster_get(fetcher->connection->cluster, KIND_PRICE_TABLE, FETCHED_PRICE_TABLE));
    int failing = 0;

    metric_clear(&age_gauge);
    vec_each (source, &sources)
        metric_set(&age_gauge, floor(fmax(clock_wall() - source->oldest, 0)), source->name);
    vec_each (entry, &fetcher->entries)
        failing += entry->needed && entry->problem;
    metric_set(&failing_gauge, failing);
    if (may_store && fetcher->unsaved && fetcher->store_is_read)
        save(fetcher, &scratch);
}

struct price_fetcher *price_fetcher_open(struct connection *connection)
{
    const struct settings *settings = &connection->options->settings;
    const struct price_table *earlier = cluster_get(connection->cluster, KIND_PRICE_TABLE, FETCHED_PRICE_TABLE);
    struct price_fetcher *fetcher = mem_zeroed(sizeof *fetcher);

    *fetcher = (struct price_fetcher){
        .connection = connection, .service = price_service_of(connection->provider_type->name), .busy_since = NAN};
    fetcher->store =
        (struct config_map_writer){.kube = connection->kube,
                                   .namespace = settings->namespace,
                                   .name = settings->policy_state_configmap,
                                   .key = arena_printf(&fetcher->arena, "prices.%s.json", lease_name_of(settings))};
    if (earlier && !earlier->object.problem)
        adopt(fetcher, earlier);
    return fetcher;
}

void price_fetcher_close(struct price_fetcher *fetcher)
{
    if (!fetcher)
        return;
    kube_cancel(fetcher->reading);
    config_map_writer_close(&fetcher->store);
    price_client_close(fetcher->client);
    metric_clear(&age_gauge);
    metric_clear(&failing_gauge);
    vec_each (entry, &fetcher->entries)
        release_entry(entry);
    vec_free(&fetcher->entries);
    arena_free(&fetcher->arena);
    free(fetcher);
}
