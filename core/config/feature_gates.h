/* The gates of --feature-gates that have an effect here. */
#pragma once

#include "core/config/settings.h"

#define GATE_STARTUP_BOOST "CPUStartupBoost"
#define GATE_PER_VPA_CONFIG "PerVPAConfig"

/* For the two gates above, which are off unless the flag turns them on, by name or with AllAlpha. Of several entries
 * for one gate, the last stands. */
bool feature_gate_is_on(const struct settings *settings, const char *gate);
/* Sets scheduler_gate_is_off for the process. */
void feature_gates_set_schedulers(const struct settings *settings);
/* Whether these settings turn off the same gates of the scheduler as the process has. */
bool feature_gates_match_schedulers(const struct settings *settings);
/* Logs a warning for each entry that has no effect. */
void feature_gates_warn_of_unused(const struct settings *settings);
