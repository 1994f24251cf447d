/* Prices from the Cloud Billing catalogue. It lists no machine types, but rates for a family's cores and memory and for
 * each kind of GPU, which only their descriptions tell apart. It has no filter either. So a round reads all of it once,
 * a page at a time, and keeps the rates of the regions that are asked about. */
#include "providers/common/prices.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "providers/gce/api.h"

enum { MOST_RATES = 20000, LONGEST_DESCRIPTION = 200 };

struct gce_rate {
    const char *region;
    const char *item; /* see item_of */
    bool spot;
    double price; /* for an hour of one core, GiB or GPU */
};

struct gce_catalogue {
    VEC(struct gce_rate) rates;
    struct fault fault; /* with a message, if it could not be read to its end */
};

static const char *region_of(struct arena *arena, const struct machine_offer *offer)
{
    return offer->zone ? gce_region_of(arena, offer->zone) : NULL;
}

/* Reduces a description to what is sold: "Spot Preemptible N2D AMD Instance Core running in Paris" is "n2d core", and
 * "Nvidia Tesla T4 GPU attached to Spot Preemptible VMs running in Paris" is "nvidia t4 gpu". Any other word stays, so
 * the rates for sole tenancy, commitments and the like match nothing. */
static const char *item_of(struct arena *arena, const char *description)
{
    char *text = arena_strdup(arena, description);
    string_list kept = {0};

    for (char *next = text; *next; next++)
        *next = *next == '-' ? ' ' : (char)tolower((unsigned char)*next);
    string_list words = text_split(arena, text, ' ');
    vec_each (word, &words) {
        if (text_equal(*word, "running"))
            break;
        if (!text_is_any(*word, "", "spot", "preemptible", "instance", "predefined", "amd", "arm", "tesla", "attached",
                         "to", "vms"))
            vec_add(arena, &kept, *word);
    }
    return text_join(arena, &kept, " ");
}

/* NaN unless the SKU is billed by the hour. The last tier is the one without a free allowance. */
static double hourly_rate(const cJSON *sku)
{
    const cJSON *expression = json_at(json_first(json_at(sku, "pricingInfo")), "pricingExpression"), *price = NULL;
    const char *unit = json_text(expression, "usageUnit");

    json_each (tier, json_at(expression, "tieredRates"))
        price = json_at(tier, "unitPrice");
    if (!text_equal(json_text(price, "currencyCode"), "USD") || !text_is_any(unit, "h", "GiBy.h", "GBy.h"))
        return NAN;
    double rate = reply_number(price, "units", 0) + reply_number(price, "nanos", 0) / 1e9;
    return text_equal(unit, "GBy.h") ? rate * GIBIBYTE / 1e9 : rate;
}

static void take_sku(struct price_round *round, const string_list *regions, const cJSON *sku)
{
    struct gce_catalogue *catalogue = round->catalogue;
    const char *usage = json_text(sku, "category.usageType"), *description = json_text(sku, "description");
    double price = hourly_rate(sku);

    if (!description || strlen(description) > LONGEST_DESCRIPTION || !text_is_any(usage, "OnDemand", "Preemptible") ||
        !(price > 0))
        return;
    json_each (served, json_at(sku, "serviceRegions"))
        vec_each (region, regions)
            if (text_equal(cJSON_GetStringValue(served), *region) && catalogue->rates.count < MOST_RATES)
                vec_add(&round->arena, &catalogue->rates,
                        (struct gce_rate){*region, arena_strdup(&round->arena, item_of(round->job.arena, description)),
                                          text_equal(usage, "Preemptible"), price});
}

static bool read_catalogue(struct price_round *round)
{
    struct cloud_job *job = &round->job;
    bool is_public = text_is_any(gce_of(job)->compute_url, "https://compute.googleapis.com/compute/v1",
                                 "https://www.googleapis.com/compute/v1");
    struct pager pager = {0};
    string_list regions = {0};
    const cJSON *page;

    vec_each (quote, &round->quotes) {
        const char *region = region_of(&round->arena, &quote->offer);
        if (region && !string_list_has(&regions, region))
            vec_add(&round->arena, &regions, region);
    }
    do {
        price_round_turn_page(round, &pager);
        const char *base = price_endpoint(job, "CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDBILLING",
                                          is_public ? "https://cloudbilling.googleapis.com" : NULL);
        if (!base)
            return false;
        struct call call = {
            .name = "services.skus.list",
            .permission = "the scope cloud-billing.readonly (with cloudbilling.googleapis.com enabled in its project)",
            .url = call_url(job, base, "/v1/services/6F81-5844-456A/skus?currencyCode=USD&pageSize=500"),
            .max_bytes = LARGEST_PRICE_PAGE};
        form_add(job, &call.url, "pageToken", pager.token);
        if (!(page = call_send(job, &call)))
            return false;
        if (!pager.token && !cJSON_IsArray(json_at(page, "skus")))
            return job_garbled(job, call.name, "skus");
        json_each (sku, json_at(page, "skus"))
            take_sku(round, &regions, sku);
    } while (pager_advance(job, &pager, "services.skus.list", json_text(page, "nextPageToken")));
    return !pager.failed;
}

/* Adds `amount` of an item to the quote's price. `older_item` is another name for it, and may be NULL. */
static bool add_part(struct price_round *round, struct price_quote *quote, double amount, const char *item,
                     const char *older_item)
{
    const struct gce_catalogue *catalogue = round->catalogue;
    struct cloud_job *job = &round->job;
    const char *region = region_of(job->arena, &quote->offer);
    struct price_quote part = {.price = NAN};

    for (int older = 0; older <= 1 && isnan(part.price); older++)
        vec_each (rate, &catalogue->rates)
            if (rate->spot == quote->offer.spot && text_equal(rate->item, older ? older_item : item) &&
                text_equal(rate->region, region) && !price_take_row(job, &part, rate->price))
                return false;
    quote->price += amount * part.price;
    return !isnan(part.price) ||
           job_fail(job, FAULT_MISSING, "the catalogue has no rate for \"%s\"", job_quote(job, item));
}

/* The machine type as machineTypes.get describes it. A custom type's name holds its size: [FAMILY-]custom-CPUS-MIB. */
static const cJSON *describe_type(struct cloud_job *job, const struct machine_offer *offer)
{
    const struct cluster *cluster = job->cloud->env->cluster;
    string_list parts = text_split(job->arena, strstr(offer->instance_type, "custom-"), '-');
    object_list groups = cluster_list(job->arena, cluster, KIND_NODE_GROUP);
    const char *project = NULL;

    if (parts.count) {
        cJSON *type = json_object(job->arena);
        json_put_text(job->arena, type, "guestCpus", parts.count == 3 ? parts.items[1] : NULL);
        json_put_text(job->arena, type, "memoryMb", parts.count == 3 ? parts.items[2] : NULL);
        return type;
    }
    /* Machine types are the same in every project, but the call must name one. */
    for (int i = 0; i < groups.count && !project; i++)
        project = gce_place_of(job->arena, ((const struct object *)groups.items[i])->name).project;
    if (!project) {
        price_not_listed(job, "no node group names a project");
        return NULL;
    }
    return gce_get(job, "machineTypes.get",
                   call_url(job, gce_of(job)->compute_url, "/projects/%s/zones/%s/machineTypes/%s", project,
                            offer->zone, offer->instance_type));
}

/* How many cores a type is billed for. E2's shared-core types show two and are billed for a part. */
static double billed_cores(const char *name, const cJSON *type)
{
    return text_equal(name, "e2-micro")    ? 0.25
           : text_equal(name, "e2-small")  ? 0.5
           : text_equal(name, "e2-medium") ? 1
                                           : reply_number(type, "guestCpus", 0);
}

static bool add_cores_and_memory(struct price_round *round, struct price_quote *quote, const cJSON *type)
{
    struct arena *arena = round->job.arena;
    const char *name = quote->offer.instance_type, *family = arena_strndup(arena, name, strcspn(name, "-"));
    const double sizes[] = {billed_cores(name, type), reply_number(type, "memoryMb", 0) / 1024};
    const char *const resources[] = {"core", "ram"};
    const char *older = text_equal(family, "c2")   ? "compute optimized"
                        : text_equal(family, "m1") ? "memory optimized"
                                                   : NULL;

    if (!(sizes[0] > 0 && sizes[1] > 0))
        return price_not_listed(&round->job, "its cores and memory are unknown, or are billed in a way of their own");
    /* N1's custom types have no family in their names, and neither have their rates. */
    if (strstr(name, "-custom-"))
        family = arena_printf(arena, "%s custom", family);
    for (size_t i = 0; i < COUNT_OF(resources); i++)
        if (!add_part(round, quote, sizes[i], arena_printf(arena, "%s %s", family, resources[i]),
                      older ? arena_printf(arena, "%s %s", older, resources[i]) : NULL))
            return false;
    return true;
}

/* GPUs come with the machine type, or are attached to it, which only the node's labels and capacity show. */
static bool add_gpus(struct price_round *round, struct price_quote *quote, const cJSON *type)
{
    struct arena *arena = round->job.arena;
    const cJSON *built_in = json_first(json_at(type, "accelerators"));
    const char *kind = built_in ? json_text(built_in, "guestAcceleratorType") : quote->offer.accelerator;
    double count = built_in ? reply_number(built_in, "guestAcceleratorCount", 0) : quote->offer.gpus;

    if (!kind && count == 0)
        return true;
    if (!kind || !(count > 0))
        return price_not_listed(&round->job, "the kind or the number of its GPUs is unknown");
    return add_part(round, quote, count, arena_printf(arena, "%s gpu", item_of(arena, kind)), NULL);
}

static bool quote_offer(struct price_round *round, struct price_quote *quote)
{
    struct cloud_job *job = &round->job;
    struct gce_catalogue *catalogue = round->catalogue;

    if (!quote->offer.zone)
        return price_not_listed(job, "its zone is unknown");
    if (quote->offer.os)
        return price_not_listed(job, "it does not run Linux, and licences are billed apart");
    if (!catalogue) {
        catalogue = round->catalogue = arena_new(&round->arena, struct gce_catalogue);
        if (!read_catalogue(round))
            catalogue->fault = fault_copy(&round->arena, &job->fault);
        if (catalogue->fault.kind == FAULT_MISSING) /* a 404, which is about no offer in particular */
            catalogue->fault.kind = FAULT_REFUSED;
    }
    if (catalogue->fault.message) {
        job->fault = catalogue->fault;
        return false;
    }
    const cJSON *type = describe_type(job, &quote->offer);
    quote->price = 0;
    return type && add_cores_and_memory(round, quote, type) && add_gpus(round, quote, type);
}

static void adapt(struct cloud *cloud)
{
    ((struct gce *)cloud)->reads_prices = true;
}

const struct price_service gce_prices = {
    .provider = "gce",
    .on_demand_source = "Cloud Billing catalogue",
    .spot_source = "Cloud Billing catalogue",
    .spot_lifetime = 12 * 3600,
    .adapt = adapt,
    .quote = quote_offer,
};
