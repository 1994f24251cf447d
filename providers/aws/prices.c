#include "providers/aws/prices.h"

#include <math.h>
#include <string.h>

#include "core/base/system_clock.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "providers/aws/api.h"
#include "providers/aws/partitions.h"

#define PRICING_VARIABLE "AWS_ENDPOINT_URL_PRICING"

/* Each product lists its reserved terms too, and a page must stay under LARGEST_PRICE_PAGE. */
enum { PRODUCTS_A_PAGE = 50 };

/* The region whose Price List endpoint serves `region`, or NULL in a partition that has none. */
static const char *pricing_region(const char *region)
{
    if (text_starts_with(region, "us-gov-") || text_starts_with(region, "eusc-") || strstr(region, "-iso"))
        return NULL;
    return text_starts_with(region, "cn-")   ? "cn-northwest-1"
           : text_starts_with(region, "eu-") ? "eu-central-1"
           : text_starts_with(region, "ap-") ? "ap-south-1"
                                             : "us-east-1";
}

/* False after any override, and with FIPS endpoints, of which the Price List API has none. */
static bool uses_public_endpoints(struct cloud_job *job)
{
    static const char *const NAMES[] = {[AWS_AUTOSCALING] = "autoscaling", [AWS_EC2] = "ec2", [AWS_STS] = "sts"};
    const struct aws *aws = aws_of(job);
    struct aws_variant variant = {.dual_stack = setting_is_true(setting("AWS_USE_DUALSTACK_ENDPOINT"))};

    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (NAMES[i] &&
            !text_equal(aws->endpoints[i].url, aws_regional_url(job->arena, NAMES[i], aws->region, variant)))
            return false;
    return true;
}

static bool find_pricing_endpoint(struct cloud_job *job, struct aws_endpoint *endpoint)
{
    const char *region = pricing_region(aws_of(job)->region);
    const char *variable =
        !setting(PRICING_VARIABLE) && setting("AWS_ENDPOINT_URL") ? "AWS_ENDPOINT_URL" : PRICING_VARIABLE;
    const char *public_url = region && uses_public_endpoints(job)
                                 ? aws_regional_url(job->arena, "api.pricing", region, (struct aws_variant){0})
                                 : NULL;

    *endpoint = (struct aws_endpoint){.url = price_endpoint(job, variable, public_url),
                                      .signing_region = region ? region : aws_of(job)->region,
                                      .signing_name = "pricing"};
    return endpoint->url;
}

static const char *currency_of(struct cloud_job *job)
{
    return text_starts_with(aws_of(job)->region, "cn-") ? "CNY" : "USD";
}

/* An offer without an instance type asks for all of them. */
static const char *products_request(struct cloud_job *job, const struct machine_offer *offer, bool metal,
                                    const char *token)
{
    const char *const filters[][2] = {
        {"instanceType", offer->instance_type},
        {"regionCode", aws_of(job)->region},
        {"operatingSystem", offer->os ? "Windows" : "Linux"},
        {"licenseModel", "No License required"},
        {"preInstalledSw", "NA"},
        {"capacitystatus", "Used"},
        {"marketoption", "OnDemand"},
        {"tenancy", metal ? "Dedicated" : "Shared"},
        {"productFamily", metal ? "Compute Instance (bare metal)" : "Compute Instance"},
    };
    cJSON *body = json_object(job->arena), *list = json_ensure_array(job->arena, body, "Filters");

    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        if (!filters[i][1])
            continue;
        cJSON *filter = json_append(list, json_object(job->arena));
        json_put_text(job->arena, filter, "Type", "TERM_MATCH");
        json_put_text(job->arena, filter, "Field", filters[i][0]);
        json_put_text(job->arena, filter, "Value", filters[i][1]);
    }
    json_put_text(job->arena, body, "ServiceCode", "AmazonEC2");
    json_put_number(job->arena, body, "MaxResults", offer->instance_type ? 10 : PRODUCTS_A_PAGE);
    json_put_text(job->arena, body, "NextToken", token);
    return json_to_text(job->arena, body);
}

/* `text` is an element of PriceList, which is a string that holds JSON. */
static bool read_product(struct cloud_job *job, const char *text, aws_price_taker *take, void *context)
{
    const cJSON *product = json_try_parse(job->arena, text);
    struct aws_price row = {.instance_type = json_text(product, "product.attributes.instanceType")};

    if (!product)
        return job_garbled(job, "GetProducts", "product");
    json_each (term, row.instance_type ? json_at(product, "terms.OnDemand") : NULL)
        json_each (dimension, json_at(term, "priceDimensions")) {
            row.price = reply_number(json_at(dimension, "pricePerUnit"), currency_of(job), 0);
            if (text_equal(json_text(dimension, "unit"), "Hrs") && !take(job, context, &row))
                return false;
        }
    return true;
}

static bool read_products(struct price_round *round, const struct machine_offer *offer, bool metal,
                          aws_price_taker *take, void *context)
{
    struct cloud_job *job = &round->job;
    struct pager pager = {0};
    const cJSON *page;

    do {
        struct aws_endpoint endpoint;

        price_round_turn_page(round, &pager);
        if (!find_pricing_endpoint(job, &endpoint))
            return false;
        struct call call = aws_call(job, &endpoint, "pricing", "GetProducts");
        call.form = products_request(job, offer, metal, pager.token);
        call.content_type = "application/x-amz-json-1.1";
        call.max_bytes = LARGEST_PRICE_PAGE;
        call_add_header(job, &call, "X-Amz-Target", "AWSPriceListService.GetProducts");
        if (!(page = call_send(job, &call)))
            return false;
        if (!cJSON_IsArray(json_at(page, "PriceList")))
            return job_garbled(job, call.name, "PriceList");
        json_each (product, json_at(page, "PriceList"))
            if (!read_product(job, cJSON_GetStringValue(product), take, context))
                return false;
    } while (pager_advance(job, &pager, "GetProducts", json_text(page, "NextToken")));
    return !pager.failed;
}

/* A history that starts now holds the price in force, and may hold earlier ones. */
static bool read_spot_history(struct price_round *round, const struct machine_offer *offer, aws_price_taker *take,
                              void *context)
{
    static const char ACTION[] = "DescribeSpotPriceHistory";
    struct cloud_job *job = &round->job;
    double now = clock_system();
    struct pager pager = {0};
    const cJSON *page;
    struct error err;

    do {
        const char *form = NULL;

        price_round_turn_page(round, &pager);
        form_add(job, &form, "InstanceType.1", offer->instance_type);
        form_add(job, &form, "AvailabilityZone", offer->zone);
        form_add(job, &form, "ProductDescription.1", offer->os ? "Windows" : "Linux/UNIX");
        form_add(job, &form, "ProductDescription.2", offer->os ? "Windows (Amazon VPC)" : "Linux/UNIX (Amazon VPC)");
        form_add(job, &form, "StartTime", timestamp_format(job->arena, now, 0));
        form_add(job, &form, "MaxResults", offer->instance_type ? NULL : "1000");
        form_add(job, &form, "NextToken", pager.token);
        if (!(page = aws_query(job, AWS_EC2, CALL_READ, ACTION, form))) {
            if (text_starts_with(job->fault.code, "InvalidParameter"))
                job->fault.kind = FAULT_MISSING;
            return false;
        }
        json_each (item, json_at(page, "spotPriceHistorySet")) {
            struct aws_price row = {json_text(item, "instanceType"), json_text(item, "availabilityZone"),
                                    reply_number(item, "spotPrice", NAN), 0};

            if (row.instance_type && row.zone && json_text(item, "timestamp") &&
                timestamp_parse(json_text(item, "timestamp"), &row.since, &err) && !take(job, context, &row))
                return false;
        }
    } while (pager_advance(job, &pager, ACTION, json_text(page, "nextToken")));
    return !pager.failed;
}

bool aws_list_prices(struct price_round *round, bool spot, aws_price_taker *take, void *context)
{
    const struct machine_offer any = {0};

    return spot ? read_spot_history(round, &any, take, context)
                : read_products(round, &any, false, take, context) && read_products(round, &any, true, take, context);
}

struct quoting {
    struct price_quote *quote;
    double latest; /* of the spot prices so far */
};

static bool take_quote(struct cloud_job *job, void *context, const struct aws_price *row)
{
    struct quoting *quoting = context;
    struct price_quote *quote = quoting->quote;

    if (!text_equal(row->instance_type, quote->offer.instance_type))
        return true;
    if (!quote->offer.spot)
        return price_take_row(job, quote, row->price);
    if (text_equal(row->zone, quote->offer.zone) && row->since > quoting->latest) {
        quoting->latest = row->since;
        quote->price = row->price;
    }
    return true;
}

static bool quote_offer(struct price_round *round, struct price_quote *quote)
{
    const struct machine_offer *offer = &quote->offer;
    struct cloud_job *job = &round->job;

    if (!aws_locate(job))
        return false;
    if (offer->region && !text_equal(offer->region, aws_of(job)->region))
        return price_not_listed(job, "it is in another region");
    if (offer->os && !text_equal(offer->os, "windows"))
        return price_not_listed(job, "it runs neither Linux nor Windows");
    if (offer->spot && !offer->zone)
        return price_not_listed(job, "its zone is unknown");
    quote->currency = currency_of(job);
    struct quoting quoting = {quote, -INFINITY};
    return offer->spot ? read_spot_history(round, offer, take_quote, &quoting)
                       : read_products(round, offer, strstr(offer->instance_type, ".metal"), take_quote, &quoting);
}

const struct price_service aws_prices = {
    .provider = "aws",
    .on_demand_source = "AWS Price List",
    .spot_source = "EC2 spot price history",
    .spot_lifetime = 3600,
    .spot_by_zone = true,
    .quote = quote_offer,
};
