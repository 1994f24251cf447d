/* Sends a drain's evictions to the API server. core/plan/node_drain.h decides which, and when. */
#pragma once

#include "core/act/nodes/actor.h"

/* Sends the evictions that are due. Call it several times a second until the drain is done or has failed. */
enum drain_status evictions_advance(struct actor *actor, struct node_drain *drain, struct error *err);
/* Cancels the requests in flight. NULL is accepted. */
void evictions_cancel(struct node_drain *drain);

/* The request that evicts this pod, and no later pod of the same name. */
struct kube_request eviction_describe(struct arena *arena, const struct pod *pod, int grace_seconds);
/* Why an eviction was refused. The text lasts as long as the reply. */
const char *eviction_refusal(const struct kube_reply *reply);
