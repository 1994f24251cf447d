/* Topology spread constraints. Each constraint has a tally of the pods that it selects, by domain. A pod fits a node if
 * the node's domain would then have at most maxSkew more of those pods than the emptiest domain has. */
#pragma once

#include "core/fit/snapshot.h"

/* Whether spread constraints may bind such a pod: its own, or the scheduler's default ones. */
bool fit_is_spread(const struct shape *shape);
/* Whether a spread constraint keeps the class off every node with this node's labels, existing or new, until pods are
 * placed in other domains. It is a cheap early test: after false, fit_quickly still has to be asked. */
bool fit_spread_bars(struct pod_class *pod_class, const struct node *node);
/* Whether fit_spread_bars always gives the two classes the same answer. It may say no for classes not yet checked. */
bool fit_spread_alike(const struct pod_class *one, const struct pod_class *other);
