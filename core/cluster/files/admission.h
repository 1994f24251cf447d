/* What the API server and the controllers would make of manifests that were never applied. */
#pragma once

#include "core/cluster/cluster.h"

/* Whether admission reads objects of this kind: PriorityClass, RuntimeClass, LimitRange. */
bool admission_reads(const char *kind);
/* Copies such an object into the array `objects`, in place of an earlier one of its name. */
void admission_keep(struct arena *arena, cJSON *objects, const cJSON *object);

/* Changes a pod or pod template as admission would. `objects` is an array of the kinds above. */
void admission_apply(struct arena *arena, cJSON *pod, const char *namespace, const cJSON *objects);

/* A pod as the workload's controller would create it, named NAME-`index`. */
cJSON *admission_make_pod(struct arena *arena, const struct cluster *cluster, enum kind kind, const cJSON *workload,
                          int index);
