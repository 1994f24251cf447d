/* A group's template, options and price. A server may leave any of the three unimplemented. */
#pragma once

#include "providers/externalgrpc/externalgrpc.h"

/* The group's options as the server gave them; an empty object if it has none. */
[[nodiscard]] const cJSON *externalgrpc_options(struct cloud_job *job, const char *group);
bool externalgrpc_build_template(struct cloud_job *job, const struct cloud_group *group, struct template *template);
