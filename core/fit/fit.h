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

/* Whether no other class that has its tallies reads a tally that counts this one. */
bool fit_is_counted_privately(const struct pod_class *pod_class);

/* Why the filters cannot judge this pod, or NULL. Such a pod causes no scale-up, and its node is not removed. */
const char *fit_not_understood(struct arena *arena, const struct cluster *cluster, const struct pod *pod);

/* For a filter's `cannot_judge`: the message if objects of this kind cannot be read, else NULL. */
const char *filter_needs_kind(struct arena *arena, const struct cluster *cluster, enum kind kind);
