/* /api/v1/overview: the whole cluster as the daemon sees it, for a page to show. */
#pragma once

#include "core/daemon/api.h"
#include "core/plan/plan.h"

/* Adds `nodeColumns`, `nodeRows`, `pending` and `workloads` to `root`, in the form that docs/diagnosis.md describes.
 * `replicas` may be NULL. */
void overview_add(struct arena *arena, cJSON *root, const struct cluster *cluster, const struct plan *plan,
                  const struct replica_history *replicas);
