/* Prices from ECS's DescribePrice, after the account's discounts. Each call asks about one instance type. */
#include "providers/common/prices.h"
#include "providers/alicloud/api.h"

#include <math.h>
#include <string.h>

#include "core/base/text.h"

#define ECS_VARIABLE "ALIBABA_CLOUD_ECS_ENDPOINT"

static const cJSON *describe_price(struct cloud_job *job, const struct machine_offer *offer, const char *disk)
{
    const char *form = NULL;

    form_add(job, &form, "ResourceType", "instance");
    form_add(job, &form, "InstanceType", offer->instance_type);
    form_add(job, &form, "PriceUnit", "Hour");
    form_add(job, &form, "SystemDisk.Category", disk);
    if (offer->spot) {
        form_add(job, &form, "SpotStrategy", "SpotAsPriceGo");
        form_add(job, &form, "ZoneId", offer->zone);
    }
    return alicloud_call(job, ALICLOUD_ECS, CALL_READ, "DescribePrice", form);
}

static bool quote_offer(struct price_round *round, struct price_quote *quote)
{
    /* A quote includes a system disk, of a category that the type must support. */
    static const char *const DISKS[] = {"cloud_essd", "cloud_efficiency", "cloud_essd_entry"};
    const struct machine_offer *offer = &quote->offer;
    struct cloud_job *job = &round->job;
    const cJSON *reply = NULL;

    if (!setting(ECS_VARIABLE) && setting("ALIBABA_CLOUD_ESS_ENDPOINT", "ALIBABA_CLOUD_STS_ENDPOINT"))
        return price_endpoint_unknown(job, ECS_VARIABLE);
    if (!alicloud_locate(job))
        return false;
    if (offer->region && !text_equal(offer->region, alicloud_of(job)->region))
        return price_not_listed(job, "it is in another region");
    if (offer->os)
        return price_not_listed(job, "it does not run Linux");
    if (offer->spot && !offer->zone)
        return price_not_listed(job, "its zone is unknown");
    for (size_t i = 0; i < COUNT_OF(DISKS) && !(reply = describe_price(job, offer, DISKS[i])); i++) {
        const char *code = job->fault.code ? job->fault.code : "";

        /* Other refusals are about this type or zone, so the remaining offers are still worth asking about. */
        if (job->fault.kind == FAULT_REFUSED && *code)
            job->fault.kind = FAULT_MISSING;
        if (!strstr(code, "Disk"))
            break;
    }
    if (!reply)
        return false;

    const cJSON *price = json_at(reply, "PriceInfo.Price");
    quote->currency = json_text(price, "Currency");
    quote->price = reply_number(price, "TradePrice", NAN);
    /* The API reference capitalises the resource's name, so either spelling is taken. */
    json_each (part, json_at(price, "DetailInfos.DetailInfo"))
        if (text_is_any(json_text(part, "Resource"), "instanceType", "InstanceType"))
            quote->price = reply_number(part, "TradePrice", NAN);
    return true;
}

const struct price_service alicloud_prices = {
    .provider = "alicloud",
    .on_demand_source = "ECS DescribePrice",
    .spot_source = "ECS DescribePrice",
    .spot_lifetime = 3600,
    .spot_by_zone = true,
    .quote = quote_offer,
};
