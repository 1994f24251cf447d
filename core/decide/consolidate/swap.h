/* What every kind of swap shares. A swap replaces nodes with cheaper ones or, in a rotation, with newer ones. Its
 * drains are simulated in the same way when it starts and when it is carried on, so that one that starts can finish. */
#pragma once

#include "core/decide/scale_down/scale_down.h"
#include "core/decide/scale_down/simulate_drain.h"

/* How long an undone mark is remembered, in seconds. */
enum { SWAP_MEMORY_SECONDS = 24 * 3600 };

/* Whether the node's pods are being evicted, or have been. */
bool swap_is_draining(const struct known_node *node);
/* Whether the node's machine has been deleted, or is being deleted. */
bool swap_node_has_gone(const struct decision *decision, const char *name);
bool runs_movable_pods(const struct known_node *node);
/* RecentlyUnremovable, if the node must still wait after an undone swap or removal. Sets `failures` to the count in its
 * mark, if it has one. */
struct swap_obstacle swap_await_retry(const struct decision *decision, const struct known_node *node, int *failures);
/* drain_is_allowed for a swap. It returns the objection, and leaves the node's entry in the plan as it was. */
struct swap_obstacle swap_ask_drain(struct drainer *drainer, const struct known_node *node, struct drain *drain);
/* The same for a marked node. A pending pod that was placed on it does not keep it, but moves with the rest. */
struct swap_obstacle swap_ask_marked_drain(struct drainer *drainer, const struct known_node *node, struct drain *drain);
/* Spends the drain's disruptions, or says which budget has none left. */
struct swap_obstacle swap_spend_budgets(const struct decision *decision, const struct drain *drain);

/* The ready nodes that are not known to be going. With `unneeded`, also those that the last decision found unneeded. */
node_info_list swap_destinations(struct placement *placement, struct arena *arena, bool unneeded);
/* Adds an imagined node of the group to the snapshot and to `node_infos`. It is not counted in the orders. */
void swap_add_node(struct placement *placement, struct arena *arena, const struct known_group *group,
                   node_info_list *node_infos);

/* Corrects the plan's destinations for pods that scale-down had sent to a node which is now to be replaced. */
void swap_redirect(struct placement *placement, const struct map *moved_to);
/* Tells the plan that the node is being replaced, and where its pods would go. */
void swap_report_node(struct placement *placement, const struct drain *drain, const struct plan_swap *swap,
                      const struct map *moved_to);
/* Tells the plan what a marked node waits for. */
void swap_report_wait(const struct decision *decision, const struct known_node *node, const char *awaited,
                      double since);
/* Keeps scale-down from taking the nodes that the pods move to. */
void swap_claim_destinations(struct placement *placement, const struct map *moved_to);
/* Tells the plan why the node is not replaced. */
void swap_refuse(const struct decision *decision, const struct known_node *node, struct swap_obstacle obstacle);
/* Plans to set the node's mark to `after`, or to clear it if that is NULL. */
void swap_change_mark(const struct decision *decision, const struct known_node *node, struct plan_mark change,
                      const struct swap_mark *after);
