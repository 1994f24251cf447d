/* A plan for people. Pods are summarised by workload, and nodes that stay by reason. */
#pragma once

#include "core/decide/plan.h"

void plan_print_table(struct arena *arena, const struct plan *plan);
