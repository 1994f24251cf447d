/* Converts an autoscaler's history to the form that its status stores, and back. */
#pragma once

#include "core/plan/replica_history.h"

/* The past of an autoscaler that is seen for the first time, with its target at `replicas`. It has no id or uid. Its
 * lists are in `arena`, or on the heap if that is NULL. */
struct hpa_past hpa_past_restore(struct arena *arena, const struct hpa *hpa, int32_t replicas, double now);
const char *hpa_past_format(struct arena *arena, const struct hpa_past *past, const struct hpa *hpa,
                            const struct settings *settings, double now);
