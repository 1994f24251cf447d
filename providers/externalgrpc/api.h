/* Reads --cloud-config, and makes calls to the server. */
#pragma once

#include "providers/externalgrpc/externalgrpc.h"

bool externalgrpc_configure(struct cloud *cloud, struct error *err);
bool externalgrpc_sign_in(struct cloud_job *job, struct credentials *credentials);
cJSON *externalgrpc_send(struct cloud_job *job, struct call *call);
/* `request` may be NULL. A method that the server does not implement fails with FAULT_MISSING. */
[[nodiscard]] cJSON *externalgrpc_call(struct cloud_job *job, enum method_id method, const cJSON *request);
/* A request with the group's id. */
cJSON *externalgrpc_request(struct cloud_job *job, const char *group);
