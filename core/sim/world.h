/* The simulated cloud, controllers and scheduler around a cluster. Only the autoscaler is real. */
#pragma once

#include "core/sim/scenario.h"

/* One machine, from its order to its deletion. */
struct machine {
    const char *name;
    cJSON *group; /* its NodeGroup manifest */
    double ready_at;
    bool registered, tainted;
};

struct replica {
    const char *key;
    int workload, serial;
};

/* Set `scenario`, `cluster` and `now`, and zero the rest. */
struct world {
    struct scenario *scenario;
    struct cluster *cluster;
    double now;

    struct arena arena;
    VEC(struct machine) machines;
    VEC(struct replica) replicas; /* oldest first */
    int machines_ordered, pods_made;
    VEC(double) waits; /* how long each pod was pending, in seconds */
};

/* Gives every group its minimum of ready nodes. */
void world_start(struct world *world);
void world_free(struct world *world);

void world_order(struct world *world, const char *group, int count);
/* Registers the machines whose time has come, and returns their names. */
string_list world_boot(struct world *world, struct arena *arena);
void world_set_taint(struct world *world, const char *node, bool tainted);
/* Deletes the machine and its pods, and lets their controllers replace them. */
void world_remove(struct world *world, const char *node);

/* Returns how many replicas the workload had. */
int world_scale(struct world *world, int workload, int replicas);
/* Binds each pending pod to the emptiest node that it fits, as the default scheduler does. Returns how many. */
int world_schedule(struct world *world);
