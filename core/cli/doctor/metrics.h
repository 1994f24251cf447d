/* The metrics APIs, and the autoscalers of pods that cannot do their work. */
#pragma once

#include "core/cli/doctor/doctor.h"

void check_metrics(struct doctor *doctor);
