/* A plan for people. Pods are summarised by workload, and nodes that stay by reason. */
#pragma once

#include "core/plan/plan.h"

/* By a plan_pod_change's action: "hold", "resize", "evict". */
extern const char *const change_action_words[];

void plan_print_table(struct arena *arena, const struct plan *plan);

/* Parts of that table, for `explain`. Each prints nothing if `count` is 0. `title` may be NULL. */
void print_buffers(struct arena *arena, const struct plan_buffer *buffers, int count, const char *title);
void print_quotas(struct arena *arena, const struct plan_quota *quotas, int count, const char *title);
