#include "core/cluster/scheduler_gates.h"

#define GATE_NAME(constant, name, stage) [constant] = (name),
#define GATE_STAGE(constant, name, stage) [constant] = (stage),
const char *const scheduler_gate_names[SCHEDULER_GATE_COUNT] = {EACH_SCHEDULER_GATE(GATE_NAME)};
const char *const scheduler_gate_stages[SCHEDULER_GATE_COUNT] = {EACH_SCHEDULER_GATE(GATE_STAGE)};
bool scheduler_gate_is_off[SCHEDULER_GATE_COUNT];
