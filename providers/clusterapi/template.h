/* What a group's new Machine would be: from its infrastructure template, overridden by the group's annotations. */
#pragma once

#include "providers/clusterapi/clusterapi.h"

bool clusterapi_build_template(struct cloud_job *job, const struct cloud_group *group, struct template *template);
