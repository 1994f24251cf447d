/* A layout is which pod sits on which node, real or imagined. What-ifs change it in place and are undone from a log.
 * It lives for one decision, in that decision's arena, and the cluster must not change meanwhile. */
#pragma once

#include "core/cluster/cluster.h"
#include "core/cluster/storage.h"

/* Pods that the filters cannot tell apart. Whatever a filter works out about one is kept here for the rest. */
struct crowd {
    struct crowd_key {
        const struct shape *shape;
        const struct labels *labels;
        const struct pod *own; /* set where the pod's name matters, which makes a crowd of one */
        intptr_t terminating;
    } key;
    struct resident *residents; /* placed or lifted; follow `next_in_crowd` */
    int placed;
    VEC(struct tally *) counted_in;

    /* Each made by its filter, on first use. */
    struct placement_verdicts *verdicts;
    struct affinity_rules *affinity;
    struct spread_rule *spreads;
    struct volume_needs *volumes;
};

/* A pod in a slot. */
struct resident {
    const struct pod *pod;
    struct crowd *crowd;
    struct slot *slot; /* NULL once lifted */
    struct resident *previous, *next, *next_in_crowd;
};

/* A node in the layout. */
struct slot {
    int64_t free_cpu, free_memory, free_pods;
    VEC(int64_t) free_others;     /* in the order of node->allocatable.others */
    struct resources preemptible; /* held by pods that are left out; counted as free unless a pod never preempts */
    const struct node *node;      /* imagined slots share their group's template */
    const struct csi_node *csi;   /* may be NULL */
    struct resident *residents;
    int index;     /* in layout->slots */
    int profile;   /* equal for slots that have the same `node` */
    bool imagined; /* has no name yet, and so is a hostname domain of its own */
};

typedef VEC(struct slot *) slot_list;

struct layout {
    struct arena *arena;
    const struct cluster *cluster;
    slot_list slots;
    VEC(struct crowd *) crowds;
    pod_list nominated; /* for alone.c; they have no slot */

    VEC(struct change) changes;
    int open_trials;
    slot_list spare_slots;
    struct resident *spare_residents;
    struct map crowd_by_key, profile_by_node;

    /* The filters' indexes. */
    struct map verdicts_by_placement, reach_by_id, tally_by_id, namespace_labels, holder_term_by_id,
        attachments_by_node;
    VEC(struct topology *) topologies;
    VEC(struct reach *) reaches;
    VEC(struct tally *) tallies;
    VEC(const struct pod_term *) held_anti_affinity; /* each distinct term that some crowd has */
    bool attachments_indexed;
};

/* An empty layout, which ends with `arena`. */
struct layout *layout_new(struct arena *arena, const struct cluster *cluster);

struct crowd *layout_crowd(struct layout *layout, const struct pod *pod);

struct slot *layout_add_slot(struct layout *layout, const struct node *node, const struct csi_node *csi, bool imagined);
/* Taints the slot's node for deletion. It stays a topology domain, as it does for the scheduler during a drain. */
void layout_close_slot(struct layout *layout, struct slot *slot);
/* Checks nothing: see fit.h. `crowd` must be the pod's. */
struct resident *layout_place(struct layout *layout, struct slot *slot, const struct pod *pod, struct crowd *crowd);
/* For a what-if, on a slot that it added and will undo: after one of the crowd has been placed there, takes the room
 * for up to `most` more without placing them. Returns how many; 0 where more than their requests could matter. */
int layout_take_room(struct slot *slot, const struct crowd *crowd, int most);
/* Likewise for one pod, whatever else could matter. */
void layout_take_room_for_one(struct slot *slot, const struct crowd *crowd);
void layout_lift(struct layout *layout, struct resident *resident);

/* Starts a what-if, which one call of layout_undo or layout_keep ends. They nest. */
[[nodiscard]] int layout_try(struct layout *layout);
void layout_undo(struct layout *layout, int trial);
void layout_keep(struct layout *layout);
