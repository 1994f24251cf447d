/* Whether a pod fits a node, by the filters of kube-scheduler. */
#pragma once

#include "core/fit/snapshot.h"

enum fit_kind {
    FITS,
    MISFIT_CURABLE, /* placing other pods may make it fit, as with pod affinity and topology spread */
    MISFIT_LASTING, /* it will not fit for as long as pods are only added */
};

struct fit_result {
    enum fit_kind kind;
    int filter;         /* the row of the filter that rejected the pod */
    const char *reason; /* that filter's own; misfit_describe makes a message of it */
};

/* Runs the filters in the scheduler's order, and returns the first rejection. */
struct fit_result fit_check(struct snapshot *snapshot, struct pod_class *pod_class, const struct node_info *node_info);
/* Agrees with fit_check on whether the pod fits, but tries CPU and memory first and gives no reason. */
enum fit_kind fit_quickly(struct snapshot *snapshot, struct pod_class *pod_class, const struct node_info *node_info);

static inline bool misfit_is_lasting(enum fit_kind kind)
{
    return kind == MISFIT_LASTING;
}

/* Asks the processor to fetch the whole of a struct into its cache. */
#define PREFETCH(pointer) prefetch_bytes(pointer, sizeof *(pointer))

static inline void prefetch_bytes(const void *start, size_t size)
{
    enum { CACHE_LINE = 64 };

    for (size_t offset = 0; offset < size; offset += CACHE_LINE)
        __builtin_prefetch((const char *)start + offset);
    __builtin_prefetch((const char *)start + size - 1);
}

/* Hints that the class will soon be checked and placed. The second reads what the first has fetched. */
void fit_prefetch_rules(const struct pod_class *pod_class);
void fit_prefetch_tallies(const struct pod_class *pod_class);

/* The message for a result other than FITS, in the scheduler's words. */
const char *misfit_describe(struct arena *arena, struct fit_result misfit, const struct pod_class *pod_class,
                            const struct node_info *node_info);

/* Whether spread constraints may bind such a pod: its own, or the scheduler's default ones. */
bool fit_is_spread(const struct shape *shape);

/* Whether a spread constraint keeps the class off every node with this node's labels, existing or new, until pods are
 * placed in other domains. It is a cheap early test: after false, fit_quickly still has to be asked. */
bool fit_spread_bars(struct pod_class *pod_class, const struct node *node);

/* Whether fit_spread_bars always gives the two classes the same answer. It may say no for classes not yet checked. */
bool fit_spread_alike(const struct pod_class *one, const struct pod_class *other);

/* Whether anti-affinity limits the class to one pod a node, while the other classes checked so far notice its pods only
 * by the resources that they take. An estimate may then use snapshot_take_room_for_one in place of snapshot_place. */
bool fit_only_keeps_apart(const struct pod_class *pod_class);

/* For a class that has been checked as far as the spread filter: makes the tallies that a further check would make. */
void fit_make_tallies(struct snapshot *snapshot, struct pod_class *pod_class);

/* Whether no other class that has its tallies reads a tally that counts this one. */
bool fit_is_counted_privately(const struct pod_class *pod_class);

/* The pods that the class's first anti-affinity term keeps it away from. NULL if it has none, or was never checked. */
const struct tally *fit_first_avoided(const struct pod_class *pod_class);

/* Whether a pod of `partner` satisfies the required pod affinity of `pod_class`. False if that class has none. */
bool fit_follows(struct snapshot *snapshot, struct pod_class *pod_class, const struct pod_class *partner);

/* Why the filters cannot judge this pod, or NULL. Such a pod causes no scale-up, and its node is not removed. */
const char *fit_not_understood(struct arena *arena, const struct cluster *cluster, const struct pod *pod);

/* Whether a pod's selectors and tolerations let it run on a node, which is all that the DaemonSet controller asks. */
bool fit_would_run_on(const struct shape *shape, const struct node *node);
