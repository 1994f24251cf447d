/* The filters behind fit.h, one file each. */
#pragma once

#include "core/fit/fit.h"

typedef struct misfit filter(struct layout *layout, struct crowd *crowd, const struct slot *slot);

filter filter_placement, filter_host_ports, filter_resources, filter_volumes, filter_spread, filter_pod_affinity;

bool placement_selects(const struct shape *shape, const struct node *node);
/* The first NoSchedule or NoExecute taint that the shape does not tolerate, or NULL. */
const struct taint *placement_untolerated(const struct shape *shape, const struct node *node);

#define MISFIT(misfit_kind) ((struct misfit){.kind = (misfit_kind)})
