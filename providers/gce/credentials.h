/* Access tokens for Google Cloud: from a service account's key, from a user's login, by workload identity federation,
 * or from the metadata server. */
#pragma once

#include "providers/gce/gce.h"

bool gce_sign_in(struct cloud_job *job, struct credentials *credentials);
/* Reads `path` from the metadata server, under /computeMetadata/v1/. */
[[nodiscard]] cJSON *gce_metadata(struct cloud_job *job, const char *path, bool plain_text);
