/* The annotation on a node that is being replaced. It is all the state that a swap has: which step comes next follows
 * from it and from the cluster. */
#pragma once

#include "core/base/vec.h"

#define ANNOTATION_REPLACEMENT "autoscaler.lua/replacement"

struct swap_order {
    const char *group;
    int count;
    int size; /* the group's target once they are ordered, which keeps them from being ordered twice */
};
typedef VEC(struct swap_order) swap_order_list;

struct swap_mark {
    double since; /* when the swap began, or was undone */
    bool undone;
    int failures;       /* of swaps of this node, so far */
    string_list remove; /* every node of the swap, by name */
    swap_order_list add;
    double saving; /* for an hour */
};

/* False for text that is no mark, or is of another version. */
[[nodiscard]] bool swap_mark_read(struct arena *arena, const char *text, struct swap_mark *mark);
const char *swap_mark_write(struct arena *arena, const struct swap_mark *mark);
