/* Keeps targets and changes within what the API server admits: a namespace's LimitRanges and ResourceQuotas. */
#pragma once

#include "core/decide/vpa/sizer.h"

/* Fills `rules`, which starts zeroed, with a struct namespace_rules for each namespace that has any. */
void gather_namespace_rules(struct decision_env *env, struct map *rules);
/* Lowers the targets until the quotas have room for every pod, and one more. */
void fit_quotas(struct decision_env *env, const struct sizer *sizer);
/* Lowers the targets to a LimitRange's maximum for pods, and says if a LimitRange holds any of them. */
void fit_limit_ranges(struct decision_env *env, const struct sizer *sizer);
/* Why the API server would refuse the pod's resize, or its replacement if it is evicted; NULL if it would not. */
const char *quota_refusal(struct decision_env *env, const struct sizer *sizer, const struct pod *pod,
                          const resize_list *resizes, bool evicted);
/* Takes what that change needs from what the quotas have left. */
void quota_reserve(const struct sizer *sizer, const struct pod *pod, const resize_list *resizes, bool evicted);
