/* Reads a scenario's timeline. */
#pragma once

#include "core/sim/scenario/scenario.h"

/* Adds the steps that one entry stands for. Files that it names are relative to `folder`. */
void step_read(struct reader *reader, struct scenario *scenario, const cJSON *json, const char *folder);
