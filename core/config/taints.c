#include "core/config/taints.h"

#include "core/base/text.h"
#include "core/cluster/names.h"

bool taint_is_startup(const struct settings *settings, const char *key)
{
    return vec_any(prefix, &settings->startup_taint_prefixes, **prefix && text_starts_with(key, *prefix)) ||
           text_starts_with(key, "startup-taint." UPSTREAM_DOMAIN) ||
           text_starts_with(key, "ignore-taint." UPSTREAM_DOMAIN) || string_list_has(&settings->startup_taints, key);
}

bool taint_is_status(const struct settings *settings, const char *key)
{
    return text_starts_with(key, "status-taint." UPSTREAM_DOMAIN) || string_list_has(&settings->status_taints, key);
}

bool taint_is_well_known(const char *key)
{
    return text_is_any(key, TAINT_TO_BE_DELETED, TAINT_DELETION_CANDIDATE, TAINT_NOT_READY, TAINT_UNREACHABLE,
                       TAINT_UNSCHEDULABLE, TAINT_DISK_PRESSURE, TAINT_NETWORK_UNAVAILABLE,
                       "node.kubernetes.io/memory-pressure", "node.kubernetes.io/pid-pressure",
                       "node.cloudprovider.kubernetes.io/uninitialized", "node.cloudprovider.kubernetes.io/shutdown",
                       "cloud.google.com/impending-node-termination", "NodeWithImpairedVolumes");
}

/* AWS's rebalance recommendation is left out, because a machine may run for days after it. */
bool taint_is_interruption(const struct settings *settings, const char *key)
{
    return text_is_any(key, TAINT_INTERRUPTED, "aws-node-termination-handler/spot-itn",
                       "aws-node-termination-handler/asg-lifecycle-termination",
                       "aws-node-termination-handler/scheduled-maintenance",
                       "cloud.google.com/impending-node-termination", "aks-node-termination-handler/preempt",
                       "aks-node-termination-handler/terminate") ||
           string_list_has(&settings->interruption_taints, key);
}

bool node_is_interrupted(const struct settings *settings, const struct node *node)
{
    return vec_any(taint, &node->taints, settings->handle_interruptions && taint_is_interruption(settings, taint->key));
}
