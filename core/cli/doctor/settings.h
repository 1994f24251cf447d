/* Flags and annotations that do nothing, or not what they seem to. */
#pragma once

#include "core/cli/doctor/doctor.h"

void check_settings(struct doctor *doctor);
