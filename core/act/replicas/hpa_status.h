/* An autoscaler's status, as `kubectl get` and `describe` expect it. */
#pragma once

#include "core/decide/replicas/plan_workload.h"

/* A merge patch for the status subresource. A condition that the verdict did not reach keeps its old value. */
cJSON *hpa_status_patch(struct arena *arena, const struct hpa *hpa, const struct plan_workload *verdict,
                        double last_scale_time, double now);
