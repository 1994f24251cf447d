/* The requests of a surge (core/cluster/surge.h): detaching a pod, and returning it if its drain does not go on. */
#pragma once

#include "core/act/nodes/actor.h"

/* Sends the patch that detaches the pod. Returns NULL, and sends nothing, if the pod's ReplicaSet is gone. */
struct kube_call *surge_send_detach(const struct actor_env *env, const struct pod *pod, kube_done *done, void *context);

/* Returns to its ReplicaSet each detached pod that no drain is waiting to evict, whichever process detached it. */
void surges_return_pods(struct actor *actor);
/* Call it at each scan. It returns pods, and asks now and then whether this process may patch pods. It sends nothing
 * unless a Deployment has opted in or a pod is detached. */
void surges_scan(struct actor *actor);
/* A literal that says why this process cannot detach pods, or NULL. */
const char *surges_find_hold(const struct actor *actor);
/* Whether no patch that returns a pod is in flight. */
bool surges_idle(const struct actor *actor);
void surges_free(struct actor *actor);
