/* The outcome of one decision: every action, and the reason for everything left alone.
 *
 * A plan is read after the cluster has moved on, so it points at nothing outside its own arena, except string
 * literals. Lists are sorted by name. */
#pragma once

#include "core/base/json.h"
#include "core/plan/obstacle.h"
#include "core/plan/plan_capacity.h"
#include "core/plan/plan_consolidation.h"
#include "core/plan/plan_setting.h"
#include "core/plan/plan_sizing.h"
#include "core/plan/plan_workload.h"
#include "core/plan/provisioning_plan.h"
#include "core/policy/facts.h"
#include "core/policy/report.h"

struct pod_ref {
    const char *key, *uid;
    const char *workload; /* "Deployment default/web", or NULL for a pod without a controller */
};
typedef VEC(struct pod_ref) pod_ref_list;

struct gpu_kind {
    const char *resource; /* NULL without GPUs */
    const char *type;
    const char *dra_drivers; /* the value of the metrics' label of that name; NULL without ResourceSlices */
};

/* How one DRA driver's pools on the ready nodes differ from those of their groups' templates. */
struct device_mismatch {
    const char *driver;
    int missing, extra; /* pools */
    int resized;        /* nodes that have the template's number of pools, but another number of devices */
};

struct plan_scale_up {
    const char *group;
    int from, to, max_size;
    bool deferred; /* the cloud has asked us to wait. That is no reason to buy elsewhere, so a later plan orders it */
    bool for_swap; /* ordered only for a swap, so the cluster is not growing */
    bool for_headroom; /* some of the nodes are for headroom */
    pod_ref_list pods;
    const char *policy, *why; /* who chose the group and on what grounds; either may be NULL */
    struct gpu_kind gpu;
};

struct group_reason {
    const char *group, *reason;
    int more; /* how many further offerings of the group's fleet have this reason, and no entry of their own */
};
typedef VEC(struct group_reason) group_reason_list;

/* A pending pod that no group can take. */
struct plan_unhelped {
    struct pod_ref pod;
    group_reason_list reasons; /* pods that are alike share one array */
};

/* A pending pod for which nothing needs to be ordered now. */
struct plan_waiting {
    struct pod_ref pod;
    const char *reason, *detail;
    const char *upcoming_group; /* the group whose new node it waits for, ready or not; or NULL */
};

struct plan_eviction {
    struct pod_ref pod;
    const char *destination; /* NULL for a pod that needs none */
};

/* What a decision wants done with a node. These are inputs to the state machine of removal.h. */
enum node_fate {
    FATE_KEEP,
    FATE_REMOVE,  /* begin a removal */
    FATE_CONFIRM, /* its removal awaited a second check, and passed it: drain the node */
    FATE_SPARE,   /* its removal awaited a second check, and failed it: drop the removal */
    FATE_RELEASE, /* it has a deletion taint but no removal: take the taint off */
};

struct plan_node {
    const char *name, *uid;
    const char *group;       /* NULL if it is in none */
    const char *provider_id; /* of its machine; set with FATE_REMOVE */
    enum node_fate fate;
    const char *reason, *detail; /* why it stays */
    const char *policy;          /* that keeps it, or NULL */
    obstacle_list *obstacles;    /* all that keep it; NULL except for the node that nodes_input asks about */
    bool ready;
    enum drift drift;
    struct utilization utilization;
    struct gpu_kind gpu;

    bool unneeded; /* it can go together with the other unneeded nodes, now or after a wait */
    double unneeded_since;
    double removable_at; /* if unneeded: when its unneeded time ends */
    bool empty;          /* nothing to evict or to wait for */
    VEC(struct plan_eviction) evictions;
    string_list judged_uids; /* with FATE_CONFIRM: every pod that the decision took into account */

    const struct plan_swap *swap; /* the swap that replaces it, or NULL */
    struct swap_obstacle unreplaced;
    struct plan_due due;
    bool shunned;           /* it gets the soft taint although it is not unneeded */
    bool awaits_moved_pods; /* once drained, it is not deleted until a later plan clears this */
    const char *stop_drain; /* why its drain, which has begun, must be given up; or NULL */
    bool interrupted;
};

struct node_counts {
    int ready, unready, resource_unready, not_started, suspended, being_deleted;
    int unregistered, long_unregistered;
};

static inline int node_counts_registered(const struct node_counts *counts)
{
    return counts->ready + counts->unready + counts->not_started + counts->suspended + counts->being_deleted;
}

struct plan_group {
    const char *name;
    int min_size, max_size, target; /* before this plan */
    double price;
    struct node_counts counts;
    int unneeded;
    bool healthy;
    bool awaiting;              /* some of its nodes have yet to come */
    bool overdue;               /* those nodes have used up their provision time */
    const char *template_node;  /* the member that its template came from, or NULL */
    string_list template_peers; /* the members that it was compared with */
    struct gpu_kind gpu;        /* of its template */
    struct rotation_stop rotation_stop;
};

struct plan_fleet {
    const char *name;
    const char *problem; /* why it has no offering, or NULL */
    int offerings;       /* those that its requirements allow */
    int backed_off;      /* of those */
    struct plan_fleet_amount {
        const char *resource; /* "nodes", "cpu" in millicores or "memory" in bytes */
        int64_t used, limit;  /* before this plan, with the nodes on order; -1 for no limit */
    } amounts[3];
};

/* Nodes that were ordered will not come. The group is backed off. */
struct plan_failure {
    const char *group;
    bool timed_out;
    int count;
    const char *code, *message;
    struct gpu_kind gpu;
};

/* Clears away an order or a machine that will never be a node. */
struct plan_repair {
    enum { REPAIR_CANCEL, REPAIR_FAILED_INSTANCE, REPAIR_UNREGISTERED } kind;
    const char *group;
    const char *provider_id;
    int count; /* with REPAIR_CANCEL: how many nodes */
};

/* A machine that is not a node, and when that was first seen. */
struct plan_sighting {
    const char *provider_id;
    double since;
    const char *group;
    const char *doubt; /* why the machine may be a node after all, and so is not deleted; or NULL */
    bool overdue;      /* it has been unregistered for its group's whole provision time */
};
typedef VEC(struct plan_sighting) sighting_list;

/* The cluster limits that held something back. */
enum limit { LIMIT_NODES = 1, LIMIT_CPU = 2, LIMIT_MEMORY = 4, LIMIT_GPU = 8 };

enum phase { PHASE_SURVEY, PHASE_PENDING, PHASE_SCALE_UP, PHASE_SCALE_DOWN, PHASE_COUNT };

struct plan {
    double now;
    double next_due;  /* when the same cluster would next get another plan; infinity for never */
    const char *halt; /* why no node is added or removed, or NULL */
    bool cooling_down;
    bool only_grows; /* no node was judged: none has a fate or a reason, and `unneeded` is as the history has it */

    VEC(struct plan_scale_up) scale_ups;
    VEC(struct plan_unhelped) unhelped;
    VEC(struct plan_waiting) waiting;
    VEC(struct plan_node) nodes;
    plan_workload_list workloads; /* given observations, in their order */
    plan_sizing_list sizings;
    plan_request_list requests; /* the ProvisioningRequests that are ours to answer */
    struct plan_consolidation savings;
    struct plan_capacity capacity;

    VEC(struct plan_group) groups; /* of the offerings, only those that are in use or have lately failed */
    VEC(struct plan_fleet) fleets;
    plan_setting_list group_settings;
    VEC(struct plan_failure) failures;
    VEC(struct device_mismatch) device_mismatches;
    VEC(struct plan_repair) repairs;
    sighting_list unregistered, failed_instances;

    struct node_counts counts;
    int unschedulable_pods, unprocessed_pods;
    int64_t total_millicores, total_memory;
    unsigned limits_up, limits_down;
    double seconds[PHASE_COUNT]; /* measured only with a stopwatch */
    double estimate_seconds;

    struct policy_report policies;
};

/* Each returns NULL if the plan has no such entry. */
const struct plan_node *plan_find_node(const struct plan *plan, const char *name);
const struct plan_scale_up *plan_find_scale_up(const struct plan *plan, const char *group);
