/* A snapshot says which pod is on which node, existing or imagined. A trial changes it in place, and is undone from a
 * log. It lives in one decision's arena, and the cluster must not change while it does.
 *
 * Most running pods matter only by the room that they take, so a node may start with just the sum of their requests.
 * Such a pod has no pod_info and no class until it is listed. Code that looks for running pods must therefore first
 * call snapshot_list_node or snapshot_list_namespace. Listing changes no filter's answer, and is never undone. */
#pragma once

#include "core/cluster/cluster.h"
#include "core/cluster/storage.h"
#include "core/fit/filter_table.h"

/* Ways to speed up a scale-up estimate. A pod class may take one only if every filter that applies to it agrees. */
enum shortcut {
    /* After one pod is placed on a node, more are added by arithmetic on CPU, memory and the pod count. The filter
     * would pass them all, and need not hear of them. */
    SHORTCUT_FILL_NODE = 1,
    /* Pods that go one to a node are checked but never placed; only their requests are deducted. */
    SHORTCUT_SKIP_PLACING = 2,
    /* Node groups share an estimate if their new nodes have equal resources, DaemonSet pods and topology domains.
     * Among such nodes, the filter tells none apart that it does not reject with MISFIT_LASTING when empty. */
    SHORTCUT_SHARE_ESTIMATE = 4,
};

/* A pod class: pods that the filters cannot tell apart. What a filter works out for one pod serves the whole class. */
struct pod_class {
    struct pod_class_key {
        const struct shape *shape;
        const struct labels *labels;
        const struct pod *own; /* set if this pod needs a class to itself */
        intptr_t terminating;
        struct device_needs *device_needs; /* NULL if its pods need no devices */
    } key;
    const struct resources *must_fit; /* the requests that a node must have room for: none without NodeResourcesFit */
    struct pod_info *pod_infos;       /* placed or lifted; follow `next_in_pod_class` */
    struct pod_info *last_pod_info;   /* valid if there are `pod_infos` */
    int placed;
    int index;                      /* in snapshot->pod_classes */
    VEC(struct tally *) counted_in; /* the tallies that count its pods */
    unsigned filter_rows;           /* a bit for each filter that applies to it */
    unsigned move_pod_rows;         /* those of `filter_rows` that have a `move_pod` */
    unsigned shortcuts;             /* enum shortcut */
    struct {
        EACH_FILTER(FILTER_CLASS_STATE)
    } state;
};

/* A pod on a node. */
struct pod_info {
    const struct pod *pod;
    struct pod_class *pod_class;
    struct node_info *node_info; /* NULL once lifted */
    struct pod_info *previous, *next, *next_in_pod_class;
};

/* A node in the snapshot. */
struct node_info {
    int64_t free_cpu, free_memory, free_pods;
    VEC(int64_t) free_others;     /* in the order of node->allocatable.others */
    struct resources preemptible; /* of expendable pods, which are not placed; free to any pod that may preempt */
    const struct node *node;      /* imagined nodes share their group's template */
    const struct csi_node *csi;   /* may be NULL */
    struct pod_info *pod_infos;
    const struct node_pods *unlisted; /* set while some of its running pods may be missing from `pod_infos` */
    int index;                        /* in snapshot->node_infos */
    int profile;                      /* a small number, equal wherever `node` is the same pointer */
    bool imagined;                    /* has no name yet, and so is a hostname domain of its own */
    struct {
        EACH_FILTER(FILTER_NODE_STATE)
    } state;
};

typedef VEC(struct node_info *) node_info_list;

enum { RECENT_CLASS_BITS = 11 };

struct snapshot {
    struct arena *arena;
    const struct cluster *cluster;
    node_info_list node_infos;
    VEC(struct pod_class *) pod_classes;
    pod_list nominated; /* pending pods with a nominated node, which are not placed; for alone.c */
    bool judges_alone;  /* it gives the scheduler's answer for one pod, so pending claims use up no storage */

    VEC(struct change) changes; /* the undo log */
    int open_trials;
    node_info_list spare_node_infos;
    struct pod_info *spare_pod_infos;
    struct map pod_class_by_key, profile_by_node;
    struct pod_class *recent_pod_classes[1 << RECENT_CLASS_BITS]; /* by a quick hash; it spares most pods the map */
    struct work_limits *work;

    int unlisted_nodes;           /* how many have `unlisted` set */
    struct map unlisted_by_name;  /* those nodes, by the address of their names; empty until a namespace is listed */
    struct map listed_namespaces; /* a set */

    /* For tally.c. */
    struct map topology_by_key, reach_by_id, tally_by_id;
    VEC(struct topology *) topologies;
    VEC(struct reach *) reaches;
    VEC(struct tally *) tallies;
    struct tally_index *tally_index;
    struct map node_label_keys; /* empty until topology_key_is_used needs it */

    struct {
        EACH_FILTER(FILTER_SNAPSHOT_STATE)
    } state;
};

/* An empty snapshot, which ends with `arena`. */
struct snapshot *snapshot_new(struct arena *arena, const struct cluster *cluster);
/* Sets up a zeroed map that lies in the snapshot's arena, and frees its table when the snapshot ends. */
void snapshot_own_map(struct snapshot *snapshot, struct map *map, uint32_t key_size);

/* The pod's class, which is made on first use and never undone. */
struct pod_class *snapshot_pod_class(struct snapshot *snapshot, const struct pod *pod);

/* `csi` may be NULL. A template then gets the drivers that its group states, if any. */
struct node_info *snapshot_add_node(struct snapshot *snapshot, const struct node *node, const struct csi_node *csi,
                                    bool imagined);
/* Deducts the requests of the node's pods, and leaves the pods unlisted. Returns false, and
 * does nothing, if the pods have to be placed one by one. Call it before any trial, and before any listing. */
[[nodiscard]] bool snapshot_add_sums(struct snapshot *snapshot, struct node_info *node_info,
                                     const struct node_pods *pods);
/* Completes the node's `pod_infos`. */
void snapshot_list_node(struct snapshot *snapshot, const struct node_info *node_info);
/* Makes the classes of all the namespace's running pods, with their `pod_infos`. NULL stands for every namespace. */
void snapshot_list_namespace(struct snapshot *snapshot, const char *namespace);
/* Taints the node for deletion. It stays a topology domain, as it does for the scheduler during a drain. */
void snapshot_close_node(struct snapshot *snapshot, struct node_info *node_info);
/* Runs no filter: see fit.h for that. `pod_class` must be the pod's class. */
struct pod_info *snapshot_place(struct snapshot *snapshot, struct node_info *node_info, const struct pod *pod,
                                struct pod_class *pod_class);
/* Whether the filters notice the class's pods only by the room that they take, as far as the tallies made so far go. */
static inline bool pod_class_only_takes_room(const struct pod_class *pod_class)
{
    return (pod_class->shortcuts & SHORTCUT_FILL_NODE) && !pod_class->counted_in.count;
}

/* SHORTCUT_FILL_NODE: deducts the requests of up to `most` more pods of the class, and returns how many, or 0 if the
 * class may not take the shortcut. The deduction is not logged, so the node must be one that the trial will undo. */
int snapshot_take_room(struct node_info *node_info, const struct pod_class *pod_class, int most);
/* SHORTCUT_SKIP_PLACING: deducts one pod's requests, also without logging. Ask fit_only_keeps_apart or
 * pod_class_only_takes_room first. */
void snapshot_take_room_for_one(struct node_info *node_info, const struct pod_class *pod_class);
/* Counts a pod in the class's tallies (`sign` is 1) or out again (-1), also without logging. With
 * snapshot_take_room_for_one it stands for snapshot_place, if the class has no `move_pod_rows` and no tally is made
 * until the pod is counted out. */
void snapshot_count_in_tallies(const struct node_info *node_info, struct pod_class *pod_class, int sign);
/* Takes a pod off its node. */
void snapshot_lift(struct snapshot *snapshot, struct pod_info *pod_info);

/* Starts a trial, which one call of snapshot_undo or snapshot_keep ends. Trials nest: undoing the outer one also undoes
 * what an inner one kept. */
[[nodiscard]] int snapshot_try(struct snapshot *snapshot);
void snapshot_undo(struct snapshot *snapshot, int trial);
void snapshot_keep(struct snapshot *snapshot);
