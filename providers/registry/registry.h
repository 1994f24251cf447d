/* Every provider that --cloud-provider can name, and its price service. */
#pragma once

#include "providers/common/prices.h"

/* NULL-terminated. */
extern const struct provider_type *const provider_types[];
/* NULL if that provider has no price service. */
const struct price_service *price_service_of(const char *provider);
