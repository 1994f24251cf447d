/* Every policy's ctx.state, as the daemon stores it in the ConfigMap --policy-state-configmap. */
#pragma once

#include "core/cluster/cluster.h"
#include "core/config/settings.h"
#include "core/policy/report.h"

#define STORED_STATE_KEY "state.json"
enum { STORED_STATE_VERSION = 1 };

/* Both add to `states`, in `arena`. */

/* Reads the text at STORED_STATE_KEY. */
[[nodiscard]] bool stored_state_parse(struct arena *arena, const char *text, policy_state_list *states,
                                      struct error *err);
/* Reads the ConfigMap, if the cluster has it. */
[[nodiscard]] bool stored_state_find(struct arena *arena, const struct cluster *cluster,
                                     const struct settings *settings, policy_state_list *states, struct error *err);

/* The ConfigMap that would store `states`. */
cJSON *stored_state_manifest(struct arena *arena, const struct settings *settings, const policy_state_list *states);
