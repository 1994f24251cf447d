/* Asks the API server whether the daemon may do what its flags and the cluster's objects call for. */
#pragma once

#include "core/cli/doctor/doctor.h"

void check_permissions(struct doctor *doctor);
