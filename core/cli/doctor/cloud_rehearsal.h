/* Rehearses the provider: its credentials and each permission. Also checks that every machine has its Node. */
#pragma once

#include "core/cli/doctor/doctor.h"

/* Both report nothing unless this process has opened a provider. */
void check_cloud_access(struct doctor *doctor);
void check_members(struct doctor *doctor);
