/* What a managed instance group would create: from its instance template, and the kube-env in that. */
#pragma once

#include "providers/gce/gce.h"

bool gce_build_template(struct cloud_job *job, const struct cloud_group *group, struct template *template);
