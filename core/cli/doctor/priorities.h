/* Priorities that are not read, or that are upside down because their author thought the lowest number wins.
 * policies/priority.lua interprets them; this file reads only the author's text, comments included. */
#pragma once

#include "core/cli/doctor/doctor.h"

void check_priorities(struct doctor *doctor);
