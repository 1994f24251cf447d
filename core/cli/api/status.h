/* /api/v1/status: who leads, and how things stood at the last decision. It makes no decision of its own. */
#pragma once

#include "core/daemon/api.h"

/* The form that docs/diagnosis.md describes. */
cJSON *status_to_json(const struct api_call *call);

/* An entry of `nodeGroups`. */
cJSON *group_status_to_json(struct arena *arena, const struct cluster *cluster, const struct history *history,
                            const struct plan_group *group, double now);
/* Adds `policies` and `policyVersion` to `root`. `set` may be NULL. */
void status_add_policies(struct arena *arena, cJSON *root, const struct policy_set *set);
