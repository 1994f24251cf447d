/* Which pods are due for a new size, and which of them may be disturbed now. */
#pragma once

#include "core/decide/vpa/sizer.h"

/* Decides, for each pod that is due, whether it is resized, evicted or held. */
void plan_pod_changes(struct decision_env *env, const struct sizing *sizing, const sizer_list *sizers);
