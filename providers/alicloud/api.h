/* Alibaba Cloud's endpoints and credentials, and signed calls. */
#pragma once

#include "providers/alicloud/alicloud.h"

bool alicloud_configure(struct cloud *cloud, struct error *err);
/* Works out the region and the endpoints. Asks the instance metadata service if no region is configured. */
[[nodiscard]] bool alicloud_locate(struct cloud_job *job);
[[nodiscard]] cJSON *alicloud_call(struct cloud_job *job, enum alicloud_service service, enum call_kind kind,
                                   const char *action, const char *form);
bool alicloud_sign_in(struct cloud_job *job, struct credentials *credentials);
void alicloud_sign(struct cloud_job *job, const struct credentials *credentials, struct call *call);
void alicloud_read_error(const cJSON *body, struct fault *fault);
