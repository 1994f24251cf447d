/* --provision-ahead: made-up pending pods ("stand-ins") for replicas that have been asked for, but that the scheduler
 * has yet to see. Each real pod replaces one stand-in and inherits the node that was ordered for it, so no node is
 * ordered twice. */
#pragma once

#include "core/decide/hpa/scaler.h"

/* Adds to `ahead` the pods that the scaler's target lacks, if it is to have `replicas`. `assigned_groups` may be NULL.
 */
void imagine_new_replicas(struct decision_env *env, const struct scaler *scaler, int32_t replicas,
                          const struct map *assigned_groups, struct new_replicas *ahead);
