/* --enable-proactive-scaleup: room for the pods that controllers want and have yet to create. */
#pragma once

#include "core/decide/common/new_replicas.h"

/* Adds a stand-in for each pod that a ReplicaSet, StatefulSet or Job lacks, until --pod-injection-limit pods are
 * pending. The stand-ins copy the controller's newest pod. A controller without a pending pod gets none. */
void imagine_missing_pods(struct decision_env *env, struct new_replicas *ahead);
