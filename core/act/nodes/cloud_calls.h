/* Orders nodes, and clears away the orders and machines that will never be nodes. */
#pragma once

#include "core/act/nodes/actor.h"

void cloud_calls_start(struct actor *actor, const struct plan *plan);
void cloud_calls_free(struct actor *actor);
