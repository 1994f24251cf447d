/* The sources of AWS credentials, tried in the order of AWS's own SDKs. The first that is configured is the only one
 * used, so a broken role never falls back on the node's. */
#pragma once

#include "providers/aws/aws.h"

bool aws_sign_in(struct cloud_job *job, struct credentials *credentials);
/* Sets `region` to the profile's in the config file, or to NULL. */
[[nodiscard]] bool aws_profile_region(struct cloud_job *job, const char **region);
