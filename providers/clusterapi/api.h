/* Which cluster is the management cluster, and calls to it. */
#pragma once

#include "providers/clusterapi/clusterapi.h"

bool clusterapi_configure(struct cloud *cloud, struct error *err);
void clusterapi_release(struct cloud *cloud);
bool clusterapi_sign_in(struct cloud_job *job, struct credentials *credentials);
cJSON *clusterapi_send(struct cloud_job *job, struct call *call);
/* "GROUP/VERSION", with the first version in the server's order of preference that has the kind. Infrastructure
 * providers share one API group, each at versions of its own. */
[[nodiscard]] const char *clusterapi_version_of_kind(struct cloud_job *job, const char *group, const char *kind);
[[nodiscard]] cJSON *clusterapi_get(struct cloud_job *job, struct object_ref ref);
[[nodiscard]] bool clusterapi_put(struct cloud_job *job, struct object_ref ref, const cJSON *object);
/* The items of every page. `selector` may be NULL, and so may the namespace. */
[[nodiscard]] cJSON *clusterapi_list(struct cloud_job *job, struct object_ref ref, const char *selector);
/* "cluster.x-k8s.io/NAME" */
const char *clusterapi_key(struct cloud_job *job, const char *name);
const char *clusterapi_annotation(const cJSON *object, const char *key);
/* The object that a group's id names. */
struct object_ref clusterapi_ref(struct cloud_job *job, const struct cloud_group *group);
