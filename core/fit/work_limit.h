/* Limits the work that one namespace's rules may cause in a decision. Some of that work is a product that no index
 * avoids, such as tolerations times nodes, or selectors that require no label times pod classes.
 *
 * The work is counted in steps, each about one comparison of a label. A namespace's allowance is linear in its own pods
 * and in the size of the cluster, so that using it up takes about as long as reading those objects.
 *
 * Once a namespace has used its steps, its tallies are no longer kept up to date. So its pods that have affinity terms,
 * spread constraints or a long placement fit no node: none is bought for them, and none of them is moved. Its running
 * pods still keep others away; see pod_affinity.c. */
#pragma once

#include "core/cluster/cluster.h"

/* A cluster may grow in a decision, so a small one counts as this many nodes, in costs and in allowances. */
enum { LEAST_NODES_FOR_WORK = 1000 };

/* The limits of all namespaces in one decision. */
struct work_limits {
    struct arena *arena;
    const struct cluster *cluster;
    struct map by_namespace;
    bool pods_counted; /* the allowances include the namespaces' own pods. Few decisions need that pass */
};

struct work_limit {
    int64_t steps_left; /* negative once the limit is reached */
    struct work_limits *all;
};

/* The reason for a misfit. */
extern const char WORK_LIMIT_REACHED[];

/* They end with `arena`. */
struct work_limits *work_limits_new(struct arena *arena, const struct cluster *cluster);
struct work_limit *work_limit_of(struct work_limits *all, const char *namespace);
/* For work_limit_spend: adds each namespace's own pods to its allowance. */
void work_limits_count_pods(struct work_limits *all);

static inline bool work_limit_reached(const struct work_limit *limit)
{
    return limit->steps_left < 0;
}

/* Charges for work that is about to be done. False if it must not be. */
static inline bool work_limit_spend(struct work_limit *limit, int64_t steps)
{
    limit->steps_left -= steps;
    if (work_limit_reached(limit) && !limit->all->pods_counted)
        work_limits_count_pods(limit->all);
    return !work_limit_reached(limit);
}
