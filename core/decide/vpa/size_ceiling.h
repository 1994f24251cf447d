/* Cuts targets to what the largest suitable node can hold. A larger pod would be evicted and then stay pending for
 * ever. */
#pragma once

#include "core/decide/vpa/sizer.h"

/* Lowers the targets until some node could hold the pod. */
void fit_largest_node(struct decision_env *env, const struct sizer *sizer);
/* False only if it is known that no node, even an empty one, could hold the pod's replacement. */
bool some_node_could_hold(struct decision_env *env, const struct sizer *sizer, const struct pod *pod,
                          const resize_list *resizes);
