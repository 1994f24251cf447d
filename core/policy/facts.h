/* What a decision has worked out, as policies are shown it. All of it must last as long as the host. */
#pragma once

#include "core/cluster/budget_index.h"
#include "core/config/settings.h"

struct group_facts {
    const struct node_group *spec;
    const struct node *template;      /* a new node of the group; NULL if unknown */
    const struct slice_list *slices;  /* what a new node publishes; may be NULL */
    struct group_options options;     /* the group's own options, with the flags as defaults */
    int size;                         /* its target, with what this decision has added so far */
    double price;                     /* NaN if unknown */
    const char *instance_type, *zone; /* NULL if unknown */
    bool spot, gpu;
    bool healthy, backed_off;
    const struct group_settings *settings; /* what policies have set, which the fields above include; or NULL */
};

/* Shares of allocatable, from 0 to 1. */
struct utilization {
    double cpu, memory;
    double gpu; /* also of devices in ResourceSlices; NaN on a node with neither */
};

struct node_facts {
    const struct node *node;
    const struct group_facts *group; /* NULL if the node is in no group */
    const struct slice_list *slices; /* of its own complete pools; may be NULL */
    bool ready;
    enum drift drift; /* of its machine */
    struct utilization utilization;
    double unneeded_since;   /* 0 unless it was unneeded at the last decision */
    const char *due;         /* the reason why it must be replaced, once the decision has asked; or NULL */
    string_list hidden_pods; /* the keys of pods to leave out of `pods`; empty except in `explain node` */
};

/* Consecutive pods of a list that the slice does not own. */
struct pod_slice {
    const struct pod *const *first;
    int count;
};

typedef VEC(struct pod_slice) pod_slice_list;

/* One way to make room for pending pods. */
struct option_facts {
    const struct group_facts *group;
    int node_count;
    pod_slice_list pods;
    struct resources requested, capacity, allocatable; /* totals over the pods, and over the new nodes */
    int partners;                                      /* how many similar groups may share the nodes */
    double partners_surcharge; /* what sharing the nodes with similar groups adds to the mean price of one */
    const int *share;          /* how many pods of each kind a split option takes; NULL in other options */
};
typedef VEC(struct option_facts) option_list;

struct cluster_facts {
    const struct cluster *cluster;
    const struct settings *settings;
    double now;
    struct budget_index *budgets;
    VEC(const struct group_facts *) groups; /* by name */
    VEC(const struct node_facts *) nodes;   /* by name */
    /* Fills in `groups` and `nodes`, unless that is done. A decision about replicas leaves it until a policy reads
     * them. May be NULL. */
    void (*survey)(void *context);
    void *survey_context;
};
