/* Puts the policies through the steps of a reload. The trial decision is also the plan that the later checks read. */
#pragma once

#include "core/cli/doctor/doctor.h"

void check_policies(struct doctor *doctor);
/* Inside the daemon. `rejected` is why its latest policies were refused, or NULL. */
void check_own_policies(struct doctor *doctor, const char *rejected);
