/* Makes a world out of the input files: manifests, a snapshot, or both. */
#pragma once

#include "core/sim/world/world.h"

/* Set `world` and zero the rest. */
struct genesis {
    struct world *world;
    struct arena arena;
    struct map kept[KIND_COUNT]; /* by key: a pod's mould, or another kind's manifest */
    struct map controller_by_id;
};

/* Before the files are loaded, as the cluster keeps too little of each object to make more like it. */
void genesis_begin(struct genesis *genesis);
/* After they are: finds the groups and the workloads, so that a timeline can name them. */
void genesis_survey(struct genesis *genesis);
/* Once the world has its time and its delays: starts the machines and the pods. */
[[nodiscard]] bool genesis_populate(struct genesis *genesis, struct error *err);
void genesis_free(struct genesis *genesis);
