/* Prices from the Azure Retail Prices API, which takes no credentials. Each call asks about one size in one region. */
#include "providers/common/prices.h"

#include <string.h>

#include "core/base/text.h"
#include "providers/azure/azure.h"

/* A size has rows for Linux and Windows, for regular, spot and low-priority machines, and for Cloud Services. */
static bool row_fits(const cJSON *row, const struct machine_offer *offer)
{
    const char *size = json_text(row, "armSkuName"), *product = json_text(row, "productName");

    return size && product && strcasecmp(size, offer->instance_type) == 0 &&
           text_equal(json_text(row, "armRegionName"), offer->region) &&
           text_equal(json_text(row, "type"), "Consumption") && text_equal(json_text(row, "unitOfMeasure"), "1 Hour") &&
           text_equal(json_text(row, "currencyCode"), "USD") && !strstr(product, "Cloud Services") &&
           !strstr(product, "CloudServices") && text_ends_with(product, " Windows") == (offer->os != NULL) &&
           text_ends_with(json_text(row, "skuName"), " Spot") == offer->spot &&
           !text_ends_with(json_text(row, "meterName"), " Low Priority");
}

static const char *first_page(struct cloud_job *job, const char *base, const struct machine_offer *offer)
{
    const char *filter = arena_printf(job->arena,
                                      "serviceName eq 'Virtual Machines' and priceType eq 'Consumption' and "
                                      "armRegionName eq '%s' and armSkuName eq '%s'",
                                      offer->region, offer->instance_type);

    return call_url(job, base, "/api/retail/prices?api-version=2023-01-01-preview&meterRegion=%s&$filter=%s",
                    "'primary'", filter);
}

static bool quote_offer(struct price_round *round, struct price_quote *quote)
{
    const struct machine_offer *offer = &quote->offer;
    struct cloud_job *job = &round->job;
    bool is_public = text_equal(azure_of(job)->management_url, "https://management.azure.com");
    struct call call = {.name = "Azure Retail Prices", .kind = CALL_SIGN_IN, .max_bytes = LARGEST_PRICE_PAGE};
    struct pager pager = {0};
    const cJSON *page;

    if (!offer->region)
        return price_not_listed(job, "its region is unknown");
    if (offer->os && !text_equal(offer->os, "windows"))
        return price_not_listed(job, "it runs neither Linux nor Windows");
    do {
        price_round_turn_page(round, &pager);
        const char *base =
            price_endpoint(job, "AZURE_RETAIL_PRICES_ENDPOINT", is_public ? "https://prices.azure.com" : NULL);
        if (!base)
            return false;
        call.url = pager.token ? pager.token : first_page(job, base, offer);
        if (!call_may_follow(job, base, call.url) || !(page = call_send(job, &call)))
            return false;
        if (!cJSON_IsArray(json_at(page, "Items")))
            return job_garbled(job, call.name, "Items");
        json_each (row, json_at(page, "Items"))
            if (row_fits(row, offer) && !price_take_row(job, quote, reply_number(row, "retailPrice", 0)))
                return false;
    } while (pager_advance(job, &pager, call.name, azure_link(job, page, "NextPageLink")));
    return !pager.failed;
}

const struct price_service azure_prices = {
    .provider = "azure",
    .on_demand_source = "Azure Retail Prices",
    .spot_source = "Azure Retail Prices",
    .spot_lifetime = 12 * 3600,
    .quote = quote_offer,
};
