/* A plan as JSON. */
#pragma once

#include "core/plan/plan.h"

/* The form that docs/plan.md describes. */
cJSON *plan_to_json(struct arena *arena, const struct plan *plan);
cJSON *plan_fleet_to_json(struct arena *arena, const struct plan_fleet *fleet);
