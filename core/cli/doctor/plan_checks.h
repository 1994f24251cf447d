/* Why nothing happens: pauses, and what the plan shows to be stuck. */
#pragma once

#include "core/cli/doctor/doctor.h"

void check_pauses(struct doctor *doctor);
/* Runs the checks "groups", "nodes", "pods", "requests", "scale-down", "rotation" and "capacity". */
void check_plan(struct doctor *doctor);
