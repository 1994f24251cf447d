#include "providers/provider.h"

const struct provider_type *const provider_types[] = {
    NULL,
};
