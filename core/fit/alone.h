/* One pod against every node, as the scheduler would judge it now. */
#pragma once

#include "core/fit/fit.h"

/* Every node, by name, with every pod that is bound to it and has not finished. */
struct layout *layout_as_it_stands(struct arena *arena, const struct cluster *cluster);

/* Why the pod does not fit each of the layout's slots, by index; NULL where it fits. */
const char **judge_alone(struct arena *arena, struct layout *layout, const struct pod *pod);
