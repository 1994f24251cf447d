/* A pod's selectors and tolerations against a node, for the filters and scores that need them. */
#pragma once

#include "core/cluster/cluster.h"
#include "core/cluster/shape.h"

/* What the work limit charges for trying the shape's tolerations, node selector and node affinity on one node. It is 0
 * unless those are unusually long. */
int placement_steps(const struct shape *shape);
bool placement_selects(const struct shape *shape, const struct node *node);
bool placement_tolerates(const struct shape *shape, const struct taint *taint);
/* The first NoSchedule or NoExecute taint that the shape does not tolerate, or NULL. */
const struct taint *placement_untolerated(const struct shape *shape, const struct node *node);
/* The `enum node_feature`s that the node declares, or that a template is taken to. */
unsigned placement_features_of(const struct cluster *cluster, const struct node *node);

/* Whether a pod's selectors and tolerations let it run on a node, which is all that the DaemonSet controller asks. */
bool fit_would_run_on(const struct shape *shape, const struct node *node);
