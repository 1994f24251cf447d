#include "core/cluster/taints.h"

#include "core/base/text.h"
#include "core/cluster/names.h"

bool taint_is_startup(const struct settings *settings, const char *key)
{
    return text_starts_with(key, "startup-taint." UPSTREAM_DOMAIN) ||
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
