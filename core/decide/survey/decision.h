/* What every step of the node decision reads: its inputs, and what the survey found. After the survey it is const. A
 * step writes to the plan and to its own state, which its own header describes. */
#pragma once

#include "core/decide/common/env.h"
#include "core/decide/survey/nodes_input.h"

enum node_state { NODE_READY, NODE_UNREADY, NODE_NOT_STARTED, NODE_LEAVING };

/* A Node as the survey found it. */
struct known_node {
    struct node_facts facts; /* what policies see of it */
    int index;               /* in decision->nodes, and in every array that is "by node" */
    enum node_state state;
    const struct node_pods *pods;         /* never NULL; see node_pods_each */
    const struct known_group *group;      /* NULL if it is in none */
    const struct instance *instance;      /* NULL where membership goes by labels */
    const struct removal_record *removal; /* NULL unless we are removing it */
    const char *deletion_blocked;         /* why its machine cannot be deleted now, or NULL */
    double device_share;                  /* how full its fullest pool of devices is; NaN if it has none that counts */
    bool awaits_devices;                  /* it is Ready, but a device plugin or a driver has yet to report */
    bool machine_going; /* its deletion has been accepted, so it no longer counts towards the target */
    bool doomed;        /* the cloud is about to take it, so no pod may be placed there */
    bool interrupted;   /* it is doomed, and still has pods that need other places */
    struct plan_node *plan_node;
};

typedef VEC(const struct known_node *) node_list;
typedef VEC(const struct known_group *) group_list;

/* A node group as the survey found it. */
struct known_group {
    struct group_facts facts; /* what policies see of it */
    int *planned_size;        /* &facts.size, which policies must see grow. Only scale_up/orders.c writes it */
    const char *name;
    int index;                        /* in decision->groups, and in every array that is "by group" */
    const struct group_history *past; /* never NULL; all zeros without a history */
    struct plan_group *status;
    struct plan_fleet *fleet; /* NULL unless it is an offering of a Fleet that exists */
    node_list members;
    pod_list daemons;           /* the pods that a new node runs from the start */
    const struct csi_node *csi; /* a new node's volume limits, or NULL */
    int upcoming;               /* nodes that are ordered, and neither ready nor given up on */
    int unregistered;           /* machines in its target that have no Node */
    bool last_resort; /* many offerings like it have just failed, so it is only for pods with no other group */
};

/* What the cluster's limits count. */
struct cluster_totals {
    int64_t nodes, millicores, memory;
    int64_t *gpus; /* in the order of settings->gpu_total */
};

struct decision {
    struct decision_env *env;
    const struct nodes_input *input;
    /* Copied from those two, for short. */
    const struct cluster *cluster;
    const struct settings *settings;
    const struct history *history; /* may be NULL */
    double now;
    struct arena *arena; /* for this decision only */
    struct arena *out;   /* the plan's */
    struct plan *plan;

    group_list groups; /* sorted by name */
    node_list nodes;   /* sorted by name */
    struct map node_by_name, group_by_name;
    struct cluster_totals totals;  /* of the nodes that exist or were ordered earlier */
    struct map *workload_by_shape; /* the cache of decision_workload_of */
    bool nodes_decided;            /* decide_nodes has finished */
};

/* Whether an instant has come. If not, the plan notes that a new decision is due then. */
bool decision_reached(const struct decision *decision, double instant);
/* The group's remembered member. NULL if there is none, it has expired, or the provider's template has changed. */
const struct remembered_template *decision_recall(const struct decision *decision, const struct known_group *group);
double decision_stopwatch(const struct decision *decision);
bool decision_is_expendable(const struct decision *decision, const struct pod *pod);
/* Whether the node's sums stand for all its pods, none of which is expendable. */
bool decision_may_use_sums(const struct decision *decision, const struct known_node *node);

/* The results of these three are in the plan's arena. */
const char *decision_text(const struct decision *decision, const char *text);
/* Such as "Deployment shop/web". NULL for a pod without a controller. */
const char *decision_workload_of(const struct decision *decision, const struct pod *pod);
struct pod_ref decision_pod_ref(const struct decision *decision, const struct pod *pod);
