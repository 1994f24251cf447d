/* The input of the decision about nodes. */
#pragma once

#include "core/plan/history.h"

struct nodes_input {
    const struct history *history; /* NULL: every wait that needs one counts as over */
    const char *hold;              /* why no node may be removed, such as a stale view; or NULL */
    const char *halt;              /* a literal: why no node may be added or removed; or NULL */
    const char *surge_hold;        /* a literal: why no pod can be detached for a surge; or NULL */
    bool only_grows;            /* leave out scale-down and swaps. It needs a history that has a plan and no removals */
    bool webhook_works;         /* our admission webhook has passed its last test, so new pods will be sized */
    bool writes_requests;       /* the plan's conditions will be written to the ProvisioningRequests */
    bool copies_buffer_pods;    /* each CapacityBuffer's pod will be copied to its own PodTemplate */
    const char *explained_node; /* the node whose obstacles are all wanted, and not just the first; or NULL */
    const char *explained_group; /* an offering that the plan must list even if it is unused; or NULL */
};
