/* The annotation on a node that is being replaced. It is all the state that a swap has: which step comes next follows
 * from it and from the cluster. */
#pragma once

#include "core/base/vec.h"

#define ANNOTATION_REPLACEMENT "autoscaler.lua/replacement"
/* With the value "true", an operator's request to replace the node. */
#define ANNOTATION_REPLACE "autoscaler.lua/replace"
/* Beside that request, if `autoscaler rotate` made it. Only that command reads it. */
#define ANNOTATION_ROTATION_REQUEST "autoscaler.lua/rotation-request"

struct swap_order {
    const char *group;
    int count;
    int size; /* the group's target once they are ordered, which keeps them from being ordered twice */
};
typedef VEC(struct swap_order) swap_order_list;

/* The controller of pods that were ready on a node when its rotation began. */
struct moved_workload {
    const char *kind, *namespace, *name;
    int ready; /* how many of its pods were ready then, on all nodes */
};
typedef VEC(struct moved_workload) moved_workload_list;

/* What a rotation adds to a mark. The nodes of one group that are marked together are a wave. */
struct rotation_mark {
    const char *reason; /* why the node is due; NULL in a swap for cheaper nodes */
    int wave_size;
    const char *new_group; /* the group that the wave buys from; NULL if that is the node's own */
    double new_since;      /* that group's nodes that were created at or after this time are the wave's new nodes */
    int new_count;         /* how many of those there are once this mark's nodes and the earlier marks' have come */
    int earlier_count;     /* how many of those were there or on order before this mark's decision */
    moved_workload_list workloads;
    const char *stopped; /* in an undone mark: why the group's rotation has stopped, or NULL */
    double retry_at;     /* when a stop ends; 0 if only an operator ends it */
};

struct swap_mark {
    double since; /* when the swap began, or was undone */
    bool undone;
    int failures;       /* of swaps of this node, so far */
    string_list remove; /* every node of the swap, by name */
    string_list from;   /* the group of each of those. It is stored only if a swap back could need it */
    swap_order_list add;
    double saving; /* for an hour */
    struct rotation_mark rotation;
};

/* False for text that is no mark, or is of an unknown version. */
[[nodiscard]] bool swap_mark_read(struct arena *arena, const char *text, struct swap_mark *mark);
const char *swap_mark_write(struct arena *arena, const struct swap_mark *mark);
