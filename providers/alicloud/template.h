/* What a scaling group would create: from its active scaling configuration, the configuration's tags, and its first
 * vSwitch. */
#pragma once

#include "providers/alicloud/alicloud.h"

bool alicloud_build_template(struct cloud_job *job, const struct cloud_group *group, struct template *template);
