/* Matches every autoscaler's selector against every pod in one pass. */
#pragma once

#include "core/decide/hpa/scaler.h"

/* Gives each scaler that has a target the pods that it selects, in no order, and notes the rivals. */
void find_scaler_pods(struct decision_env *env, const scaler_list *scalers);
