/* From readings to a metric's value and its ratio to the target. What to do about the ratio is for the policies. */
#pragma once

#include "core/decide/hpa/scaler.h"

/* Measures a metric, of which only `spec` need be set. `readings` may be NULL. */
void measure_metric(struct decision_env *env, const struct scaler *scaler, const struct readings *readings,
                    struct metric_facts *metric);
