/* Turns a proposal into a number of replicas, by stabilization, the rate limits and the bounds. */
#pragma once

#include "core/decide/hpa/scaler.h"

/* From a proposal to the replicas that stabilization, the rate limits and the bounds allow. */
int32_t apply_behavior(struct decision_env *env, struct scaler *scaler, int32_t proposal);
