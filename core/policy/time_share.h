/* Shares out one hook's CPU time between the subjects of a decision. Each subject may use --policy-timeout. So that
 * many costly subjects cannot make the decision endless, that limit shrinks once the hook has used much time. From
 * then on each namespace has a share by its number of pods, so that costly ones leave time for the rest. The whole hook
 * has a limit too, for a policy that is slow on everything.
 *
 * A node is in no namespace, but its pods are. While a hook judges a node, its time is charged to the namespace of the
 * pod that it read last. A namespace that passes its limit fails the hook for the nodes that run its pods. */
#pragma once

#include "core/base/map.h"
#include "core/cluster/cluster.h"
#include "core/policy/guard.h"
#include "core/policy/overrun.h"

/* Zero it, and set `arena` and `account`. */
struct time_share {
    struct arena *arena; /* lasts for the decision */
    struct guard_account account;
    struct map charges; /* by a subject's name or scope */
    int overruns;       /* how many earlier children of this decision the hook has ended */
    bool bars_a_scope;  /* an overrun is charged to a whole scope */
    int all_pods;       /* of the cluster, once time is short; else 0 */

    /* While the hook judges a node: */
    const char *namespace;  /* of the pod that it read last, or NULL */
    double namespace_since; /* account.cpu_seconds when it turned to that namespace */
};

/* Notes an overrun that is charged to a subject or a scope. Its text must last as long as the arena. */
void time_share_note_overrun(struct time_share *share, const struct overrun *overrun);

/* Call it before each call of the hook. Returns why the call must not be made; or NULL, with the account and the
 * child's page ready for guard_enter. */
const char *time_share_begin(struct time_share *share, const struct hook_subject *subject,
                             const struct cluster *cluster, double policy_timeout);
/* Call it whenever a policy reads a field of a pod. */
void time_share_note_pod(const struct pod *pod);
/* Charges the subject and its scope for a call that has been made. */
void time_share_end(struct time_share *share, const struct hook_subject *subject, double cpu_seconds);
