/* The simulated kube-scheduler: the engine's own filters, the default profile's scores, and preemption. */
#pragma once

#include "core/sim/world/world.h"

struct scheduling {
    int bound;
    int newly_unschedulable;
};

/* Tries every pending pod, if anything has happened that could help one. */
struct scheduling schedule_pending(struct world *world);
