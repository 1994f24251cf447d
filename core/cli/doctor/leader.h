/* Who holds the Lease, and whether two autoscalers could act at once. */
#pragma once

#include "core/cli/doctor/doctor.h"

void check_leader(struct doctor *doctor);
