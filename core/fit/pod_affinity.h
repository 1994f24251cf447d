/* A pod's own affinity and anti-affinity, and the anti-affinity of the pods that are already placed. Each term becomes
 * a tally of pods by topology domain, so a check only looks up the node's domain in the tallies of the pod's class. */
#pragma once

#include "core/fit/snapshot.h"

/* Whether anti-affinity limits the class to one pod a node, while the other classes checked so far notice its pods only
 * by the resources that they take. An estimate may then use snapshot_take_room_for_one in place of snapshot_place. */
bool fit_only_keeps_apart(const struct pod_class *pod_class);
/* For a class that has been checked as far as the spread filter: makes the tallies that a further check would make. */
void fit_make_tallies(struct snapshot *snapshot, struct pod_class *pod_class);
/* The pods that the class's first anti-affinity term keeps it away from. NULL if it has none, or was never checked. */
const struct tally *fit_first_avoided(const struct pod_class *pod_class);
/* Whether a pod of `partner` satisfies the required pod affinity of `pod_class`. False if that class has none. */
bool fit_follows(struct snapshot *snapshot, struct pod_class *pod_class, const struct pod_class *partner);
