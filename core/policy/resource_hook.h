/* The hook that has a say in a container's requests; lua/autoscaler/types_resources.lua describes it. */
#pragma once

#include "core/cluster/sizes/histogram.h"
#include "core/policy/host.h"

struct container_facts {
    const struct vpa *vpa;
    const char *name;
    const struct container *spec; /* in the newest pod that has it; NULL if none has */
    int container_count, pod_count;
    struct histogram usage[SIZED_COUNT];
    double first_sample, last_sample, samples, last_kill;
};

/* Text lives in the host's arena. */
struct resource_answer {
    struct recommendation recommendation;
    const char *policy[SIZED_COUNT]; /* whose answer stands, be it to leave the resource alone; NULL if none had one */
    const char *why[SIZED_COUNT];
    const char *failure; /* the first, or NULL. After one, the container must not shrink */
};

/* For each resource, the first answer stands. `container` must last as long as the host. */
struct resource_answer policies_resources(struct host *host, const struct container_facts *container);
