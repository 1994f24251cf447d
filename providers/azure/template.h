/* What a scale set would create: from its VM size, its profile and its tags. */
#pragma once

#include "providers/azure/azure.h"

bool azure_build_template(struct cloud_job *job, const struct cloud_group *group, struct template *template);
