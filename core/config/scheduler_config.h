/* What the KubeSchedulerConfiguration of --scheduler-config-file says about where pods fit. A process has one, which is
 * read at the start and applies to every pod, as in Cluster Autoscaler. */
#pragma once

#include "core/cluster/shape.h"

/* The scheduler's filter plugins. */
enum filter_plugin {
    PLUGIN_NODE_UNSCHEDULABLE,
    PLUGIN_TAINT_TOLERATION,
    PLUGIN_NODE_AFFINITY,
    PLUGIN_NODE_DECLARED_FEATURES,
    PLUGIN_NODE_PORTS,
    PLUGIN_POD_TOPOLOGY_SPREAD,
    PLUGIN_INTER_POD_AFFINITY,
    PLUGIN_NODE_RESOURCES_FIT,
    PLUGIN_VOLUME_RESTRICTIONS,
    PLUGIN_NODE_VOLUME_LIMITS,
    PLUGIN_VOLUME_BINDING,
    PLUGIN_VOLUME_ZONE,
    PLUGIN_DYNAMIC_RESOURCES,
    PLUGIN_COUNT
};

struct scheduler_config {
    bool disabled[PLUGIN_COUNT];
    bool ignores_claims;         /* no volume plugin is left to reject a pod whose claim is missing or unbound */
    bool reserves_claims;        /* DynamicResources runs at other points, even if it is disabled as a filter */
    const char *fault;           /* why no pod fits any node, or NULL */
    spread_list default_spreads; /* those that are DoNotSchedule; they have no selectors */
    struct node_selector added_affinity;
    string_list ignored_resources, ignored_resource_groups;
};

/* Zeroed, which is the default scheduler, unless a file was loaded. Only scheduler_config_load writes it. */
extern struct scheduler_config scheduler_config;

/* Does nothing for an empty path. Logs nothing. Set the feature gates first. Errors start with the flag and the path.
 */
[[nodiscard]] bool scheduler_config_load(const char *path, struct error *err);
/* Logs one warning for each setting in the file that bears on fit and is not honoured. */
void scheduler_config_warn_of_unused(void);
/* Whether a pod fits a node however much of this resource it asks for. */
bool scheduler_config_ignores(const char *resource);
