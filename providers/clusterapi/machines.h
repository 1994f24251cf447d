/* A group's Machines, and changes to their number. */
#pragma once

#include "providers/clusterapi/clusterapi.h"

bool clusterapi_inspect(struct cloud_job *job, struct cloud_group *group, double watermark);
bool clusterapi_grow(struct cloud_job *job, const struct cloud_group *group, struct group_write *change);
bool clusterapi_shrink(struct cloud_job *job, const struct cloud_group *group, struct group_write *change);
bool clusterapi_remove(struct cloud_job *job, const struct cloud_group *group, struct group_write *change);
/* The name of the object's owner of that kind, or NULL. */
const char *clusterapi_owner(const cJSON *object, const char *kind);
