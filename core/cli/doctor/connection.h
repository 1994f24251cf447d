/* Whether the API server and the cloud answer. */
#pragma once

#include "core/cli/doctor/doctor.h"

/* These two return whether the later checks can run. */
bool check_connection(struct doctor *doctor);
bool check_view(struct doctor *doctor);
void check_cloud(struct doctor *doctor);
