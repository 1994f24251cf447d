/* Finds devices on one node for all of a pod's unallocated claims together, as the scheduler's allocator does. */
#pragma once

#include "core/fit/device_pools.h"

/* A compiled CEL selector or derived attribute, with its result for each device that it has been tried on. */
struct device_selector;

/* A subrequest, with the selectors of its class and its own. */
struct device_option {
    const struct subrequest *subrequest;
    VEC(struct device_selector *) selectors;
};

typedef VEC(struct device_option) device_option_list;

/* A claim's spec, ready for the search. */
struct wanted_claim {
    const struct claim_spec *spec;
    VEC(device_option_list) requests;
    const char *fault; /* why it can be allocated on no node, or NULL */
};

/* Ordinary searches and selectors are free. Longer ones draw on two budgets, in steps, that last for one snapshot: the
 * pod class's, so that a hopeless pod leaves enough for its neighbours, and its namespace's, so that a tenant cannot
 * slow a decision down with many such pods. */
struct search_budget {
    int64_t pod_class;
    int64_t *namespace;
};

enum { POD_CLASS_SEARCH_STEPS = 2000000, NAMESPACE_SEARCH_STEPS = 20000000 };

/* A grant, and the index of the claim that it is for. */
struct device_pick {
    struct device_grant grant;
    int claim;
    const struct subrequest *subrequest;
};

/* Serves any number of searches, one at a time. */
struct device_searcher {
    struct snapshot *snapshot;
    struct map selector_by_text;
    int scheduler_minor;    /* 36 for Kubernetes 1.36; 0 if unknown, which counts as the oldest */
    unsigned node_features; /* those of the node to search; the caller sets them */
    VEC(struct device_info *) devices, leaked;
    VEC(struct device_pick) picks; /* the result of the last search that succeeded, in order of claim */
};

/* For a zeroed searcher. */
void searcher_open(struct device_searcher *searcher, struct snapshot *snapshot);
struct wanted_claim searcher_prepare(struct device_searcher *searcher, const struct claim_spec *spec);
/* Returns NULL and fills `searcher->picks`, or returns why the claims cannot be allocated. Takes no device.
 * There may be at most 64 claims, and none with a fault. */
const char *searcher_run(struct device_searcher *searcher, const device_span_list *spans,
                         const struct wanted_claim *const *claims, int claim_count, struct search_budget *budget);
/* Whether a result of searcher_run says that a selector failed. */
bool search_failure_is_error(const char *failure);
/* Whether a selector of the claim fails on any device of the cluster. The claim may have no fault. */
bool searcher_meets_error(struct device_searcher *searcher, const struct device_inventory *inventory,
                          const struct wanted_claim *claim, struct search_budget *budget);
