/* A swap that is given up after pods have moved can leave the cluster paying for both its new nodes and some old ones.
 * Scale-down does not mend that if the new nodes are well used. So a swap back removes them, and buys again the old
 * nodes that have gone. It is an ordinary swap, except that it is not weighed and does not wait for --replace-delay. */
#pragma once

#include "core/decide/consolidate/swap.h"

/* The nodes that the swap has bought and that run pods. Scale-down removes the empty ones. */
node_list swap_used_new_nodes(const struct decision *decision, const struct swap_mark *mark);

/* Whether a swap back would save money, but something keeps one of those nodes for now, such as its age. */
bool swap_back_must_wait(struct drainer *drainer, const struct swap_mark *mark);

/* Marks the used new nodes, if they cost more than the old nodes that have gone and their pods would have places. The
 * swap's other old nodes must have been released. `replacements` is by node. */
void start_swap_back(struct drainer *drainer, const struct swap_mark *mark, const struct replacement **replacements);
