/* A scenario: manifests, and a timeline of what happens to them. */
#pragma once

#include "core/cluster/cluster.h"

struct scenario_workload {
    const char *key;
    enum kind kind;
    const cJSON *manifest;
};

struct scenario_step {
    double at;    /* seconds from the start */
    int workload; /* an index */
    int replicas;
};

struct scenario {
    struct arena arena;
    double duration, node_startup;      /* seconds */
    VEC(struct scenario_step) timeline; /* in order of time */
    VEC(struct scenario_workload) workloads;
    VEC(cJSON *) groups; /* NodeGroup manifests; the simulator sets their targetSize */
};

/* Reads the Scenario in `text`, and puts the other objects in `cluster`. Call scenario_free either way. */
[[nodiscard]] bool scenario_read(struct scenario *scenario, struct cluster *cluster, const char *source,
                                 const char *text, struct error *err);
void scenario_free(struct scenario *scenario);
