/* The `can_serve` hook: for how many of one workload's pods a group may buy nodes. */
#pragma once

#include "core/policy/limit_hooks.h"
/* It must stay as it is for as long as the host lasts, since a policy's view of it is kept by its address. */
struct demand_facts {
    struct hook_subject subject;
    pod_list pods; /* of one workload; oldest first, and never empty */
};

struct service {
    struct bound least; /* pods that must get nodes together, or else none does */
    struct bound most;  /* pods; 0 if the group is refused, for whatever cause */
    struct bound nodes; /* the most nodes that may be bought for the pods */
};

/* Narrows `service` to what `other` allows too. It becomes a refusal if no number of `pods` would satisfy both. */
void service_narrow(struct service *service, const struct service *other, int pods);
/* The tightest of the policies' answers. A hook that fails refuses. */
struct service policies_can_serve(struct host *host, const struct demand_facts *demand, const struct group_facts *group,
                                  enum purchase_purpose purpose);
