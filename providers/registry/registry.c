#include "providers/registry/registry.h"

#include "core/base/text.h"

extern const struct provider_type aws_provider, gce_provider, azure_provider, alicloud_provider, clusterapi_provider,
    externalgrpc_provider, kwok_provider;

const struct provider_type *const provider_types[] = {
    &aws_provider,        &gce_provider,          &azure_provider, &alicloud_provider,
    &clusterapi_provider, &externalgrpc_provider, &kwok_provider,  NULL,
};

extern const struct price_service alicloud_prices, aws_prices, azure_prices, gce_prices;

const struct price_service *price_service_of(const char *provider)
{
    static const struct price_service *const services[] = {&alicloud_prices, &aws_prices, &azure_prices, &gce_prices};

    for (size_t i = 0; i < COUNT_OF(services); i++)
        if (text_equal(services[i]->provider, provider))
            return services[i];
    return NULL;
}
