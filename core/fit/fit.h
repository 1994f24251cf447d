/* Whether a pod fits a node, by the filters of kube-scheduler 1.34. */
#pragma once

#include "core/fit/layout.h"

enum misfit_kind {
    FITS,
    MISFIT_POD, /* no node can take it, whatever the node; `detail` says why */
    MISFIT_CORDONED,
    MISFIT_TAINT,
    MISFIT_NODE_AFFINITY,
    MISFIT_HOST_PORT,
    MISFIT_POD_COUNT,
    MISFIT_RESOURCE,
    MISFIT_DISK_CONFLICT,
    MISFIT_CLAIM_IN_USE,
    MISFIT_ATTACH_LIMIT,
    MISFIT_VOLUME_AFFINITY,
    MISFIT_NO_VOLUME,
    MISFIT_STORAGE_CAPACITY,
    MISFIT_VOLUME_ZONE,
    MISFIT_SPREAD_LABEL,
    MISFIT_ANTI_AFFINITY,
    MISFIT_HELD_ANTI_AFFINITY,
    /* Placing other pods can cure only these two. */
    MISFIT_SPREAD,
    MISFIT_AFFINITY,
};

struct misfit {
    enum misfit_kind kind;
    const char *detail; /* MISFIT_POD: the cause; MISFIT_RESOURCE: its name */
};

/* The first objection, in the scheduler's order. */
struct misfit fit_check(struct layout *layout, struct crowd *crowd, const struct slot *slot);
/* The same verdict, sooner, but not always the same objection. */
enum misfit_kind fit_quickly(struct layout *layout, struct crowd *crowd, const struct slot *slot);

/* Whether a spread constraint keeps the crowd off every node with these labels, present or new, until pods are placed
 * in other domains. It needs no slot and costs little; false means only that fit_quickly has to be asked. */
bool fit_spread_bars(struct crowd *crowd, const struct node *node);

/* Whether the crowd's pods go one to a node, and matter to the pods judged so far only by the room that they take. */
bool fit_only_keeps_apart(const struct crowd *crowd);

static inline bool misfit_is_lasting(enum misfit_kind kind)
{
    return kind != FITS && kind < MISFIT_SPREAD;
}

/* In the scheduler's words. */
const char *misfit_describe(struct arena *arena, struct misfit misfit, const struct crowd *crowd,
                            const struct slot *slot);

/* Why the filters cannot judge this pod, or NULL. Such a pod buys no node, and its node stays. */
const char *fit_not_understood(struct arena *arena, const struct cluster *cluster, const struct pod *pod);

/* Whether a pod's selectors and tolerations let it run on a node, as the DaemonSet controller asks. */
bool fit_would_run_on(const struct shape *shape, const struct node *node);
