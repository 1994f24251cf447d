#include "core/config/scheduler_config.h"

#include <string.h>

#include "core/base/input.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/cluster/scheduler_gates.h"
#include "core/cluster/service.h"
#include "core/cluster/shape_decode.h"

#define FLAG "--scheduler-config-file"
#define MAY_BE_REFUSED "so a purchase or a drain may count on a node that your scheduler refuses"

struct scheduler_config scheduler_config;
static struct arena config_arena; /* lasts as long as the process */
static string_list warnings;

static const char *const switchable_plugins[PLUGIN_COUNT + 1] = {
    [PLUGIN_NODE_UNSCHEDULABLE] = "NodeUnschedulable",
    [PLUGIN_TAINT_TOLERATION] = "TaintToleration",
    [PLUGIN_NODE_AFFINITY] = "NodeAffinity",
    [PLUGIN_NODE_DECLARED_FEATURES] = "NodeDeclaredFeatures",
    [PLUGIN_NODE_PORTS] = "NodePorts",
    [PLUGIN_POD_TOPOLOGY_SPREAD] = "PodTopologySpread",
    [PLUGIN_INTER_POD_AFFINITY] = "InterPodAffinity",
    [PLUGIN_NODE_RESOURCES_FIT] = "NodeResourcesFit",
    [PLUGIN_VOLUME_RESTRICTIONS] = "VolumeRestrictions",
    [PLUGIN_NODE_VOLUME_LIMITS] = "NodeVolumeLimits",
    [PLUGIN_VOLUME_BINDING] = "VolumeBinding",
    [PLUGIN_VOLUME_ZONE] = "VolumeZone",
    [PLUGIN_DYNAMIC_RESOURCES] = "DynamicResources",
};
/* The scheduler's own plugins that keep no pending pod off a node. */
static const char *const other_plugins[] = {"NodeName",
                                            "SchedulingGates",
                                            "PrioritySort",
                                            "DefaultPreemption",
                                            "NodeResourcesBalancedAllocation",
                                            "ImageLocality",
                                            "DefaultBinder",
                                            "GangScheduling",
                                            "TopologyPlacementGenerator",
                                            "PodGroupPodsCount",
                                            "DeferredPodScheduling",
                                            NULL};

static void add_warning(const char *text)
{
    string_list_add_once(&config_arena, &warnings, text);
}

/* The plugins that the profile names at one extension point. */
struct plugin_set {
    string_list enabled, disabled;
};

static string_list read_plugin_names(struct reader *reader, const cJSON *set, const char *path)
{
    string_list names = {0};

    json_each (plugin, read_objects(reader, set, path))
        vec_add(reader->arena, &names, read_required_name(reader, plugin, "name"));
    return names;
}

static struct plugin_set read_plugin_set(struct reader *reader, const cJSON *plugins, const char *point)
{
    const cJSON *json = read_object(reader, plugins, point);
    struct plugin_set set;

    read_expect_keys(reader, json, "enabled", "disabled");
    set.enabled = read_plugin_names(reader, json, "enabled");
    set.disabled = read_plugin_names(reader, json, "disabled");
    vec_each (name, &set.enabled)
        if (!text_among(*name, switchable_plugins) && !text_among(*name, other_plugins))
            add_warning(arena_printf(reader->arena, "the plugin %s is not run, " MAY_BE_REFUSED, *name));
    return set;
}

/* Enabling wins over disabling. A plugin that the set does not name is as `otherwise` says. */
static bool is_enabled(const struct plugin_set *set, const char *name, bool otherwise)
{
    return string_list_has(&set->enabled, name) ||
           (otherwise && !string_list_has(&set->disabled, name) && !string_list_has(&set->disabled, "*"));
}

/* Whether the plugin's filter gives an error for every pod unless its preFilter has run. */
static bool needs_pre_filter(enum filter_plugin plugin)
{
    if (plugin == PLUGIN_NODE_DECLARED_FEATURES)
        return !scheduler_gate_is_off[GATE_DECLARED_FEATURES];
    return plugin > PLUGIN_NODE_AFFINITY && plugin != PLUGIN_NODE_VOLUME_LIMITS && plugin != PLUGIN_VOLUME_ZONE;
}

/* `multiPoint` changes the default plugins, and `filter` changes the result of that. */
static void read_plugins(struct reader *reader, const cJSON *plugins)
{
    struct plugin_set multi_point = read_plugin_set(reader, plugins, "multiPoint");
    struct plugin_set pre_filter = read_plugin_set(reader, plugins, "preFilter");
    struct plugin_set filter = read_plugin_set(reader, plugins, "filter");
    bool reads_claims = false;

    for (int plugin = 0; plugin < PLUGIN_COUNT; plugin++) {
        const char *name = switchable_plugins[plugin];
        bool by_default = is_enabled(&multi_point, name, true);

        scheduler_config.disabled[plugin] = !is_enabled(&filter, name, by_default);
        /* Each volume plugin looks the claims up, and does so under preFilter too. */
        if (plugin >= PLUGIN_VOLUME_RESTRICTIONS && plugin <= PLUGIN_VOLUME_ZONE)
            reads_claims |= !scheduler_config.disabled[plugin] || is_enabled(&pre_filter, name, by_default);
        if (!scheduler_config.disabled[plugin] && !is_enabled(&pre_filter, name, by_default) &&
            needs_pre_filter(plugin))
            scheduler_config.fault = arena_printf(
                reader->arena,
                "the scheduler's %s is enabled under filter but not under preFilter, so no pod fits any node", name);
    }
    scheduler_config.ignores_claims = !reads_claims;
    scheduler_config.reserves_claims = is_enabled(&multi_point, "DynamicResources", true);
    if (scheduler_config.fault)
        add_warning(scheduler_config.fault);
}

static void read_default_spreads(struct reader *reader, const cJSON *args)
{
    json_each (entry, read_objects(reader, args, "defaultConstraints")) {
        struct spread spread;

        if (!text_equal(json_text(args, "defaultingType"), "List"))
            reader_fail(reader, args, "defaultingType", "must be List if there are defaultConstraints");
        if (json_at(entry, "labelSelector"))
            reader_fail(reader, entry, "labelSelector", "must be left out, since each pod's own is worked out");
        if (read_count(reader, entry, "maxSkew", 0) < 1)
            reader_fail(reader, entry, "maxSkew", "must be at least 1");
        if (!spread_read(reader, entry, &spread))
            continue;
        spread.match_label_keys.count = 0; /* the scheduler drops them with the rest of the selector */
        vec_add(reader->arena, &scheduler_config.default_spreads, spread);
        services_are_read = true;
    }
}

static void read_plugin_args(struct reader *reader, const char *plugin, const cJSON *args)
{
    if (text_equal(plugin, "NodeResourcesFit")) {
        read_expect_keys(reader, args, "apiVersion", "kind", "ignoredResources", "ignoredResourceGroups",
                         "scoringStrategy");
        scheduler_config.ignored_resources = read_names(reader, args, "ignoredResources");
        scheduler_config.ignored_resource_groups = read_names(reader, args, "ignoredResourceGroups");
        vec_each (group, &scheduler_config.ignored_resource_groups)
            if (strchr(*group, '/'))
                reader_fail(reader, args, "ignoredResourceGroups", "\"%s\" has a slash; a group is the part before it",
                            *group);
    } else if (text_equal(plugin, "NodeAffinity")) {
        scheduler_config.added_affinity = node_selector_read(reader, read_object(reader, args, "addedAffinity"),
                                                             "requiredDuringSchedulingIgnoredDuringExecution");
    } else if (text_equal(plugin, "PodTopologySpread") && !scheduler_config.disabled[PLUGIN_POD_TOPOLOGY_SPREAD]) {
        read_default_spreads(reader, args);
    }
}

static void read_extender(struct reader *reader, const cJSON *extender, int index)
{
    /* It is named by its place, because its URL may hold a password. */
    if (read_name(reader, extender, "filterVerb", NULL))
        add_warning(arena_printf(reader->arena,
                                 "extenders[%d] is not called, as in Cluster Autoscaler, " MAY_BE_REFUSED, index));
    json_each (resource, read_objects(reader, extender, "managedResources")) {
        const char *name = read_required_name(reader, resource, "name");

        if (read_bool(reader, resource, "ignoredByScheduler", false) && !scheduler_config_ignores(name))
            add_warning(arena_printf(reader->arena,
                                     "%s must still fit despite ignoredByScheduler; add it to NodeResourcesFit's "
                                     "ignoredResources",
                                     name));
    }
}

static void read_configuration(struct reader *reader, const cJSON *root)
{
    if (!text_equal(json_text(root, "kind"), "KubeSchedulerConfiguration"))
        reader_fail(reader, root, "kind", "must be KubeSchedulerConfiguration");
    if (!text_equal(json_text(root, "apiVersion"), "kubescheduler.config.k8s.io/v1"))
        reader_fail(reader, root, "apiVersion", "must be kubescheduler.config.k8s.io/v1");
    if (reader->failed)
        return;

    const cJSON *profile = json_first(read_objects(reader, root, "profiles"));
    if (profile && profile->next)
        reader_fail(reader, root, "profiles", "one profile judges every pod, so give a file that has only one");
    read_plugins(reader, read_object(reader, profile, "plugins"));
    json_each (entry, read_objects(reader, profile, "pluginConfig")) {
        const char *plugin = read_required_name(reader, entry, "name");
        read_plugin_args(reader, plugin, read_object(reader, entry, "args"));
    }

    int index = 0;
    json_each (extender, read_objects(reader, root, "extenders"))
        read_extender(reader, extender, index++);
}

bool scheduler_config_load(const char *path, struct error *err)
{
    if (text_empty(path))
        return true;

    struct reader reader = {.arena = &config_arena, .root = input_load_value(&config_arena, path, err)};
    if (!reader.root)
        return error_prefix(err, FLAG);
    read_configuration(&reader, reader.root);
    return !reader.failed || error_set(err, FLAG ": %s: %s", path, reader.error.message);
}

void scheduler_config_warn_of_unused(void)
{
    vec_each (warning, &warnings)
        log_warning(FLAG ": %s", *warning);
}

bool scheduler_config_ignores(const char *resource)
{
    bool named = string_list_has(&scheduler_config.ignored_resources, resource);

    if (scheduler_config.disabled[PLUGIN_NODE_RESOURCES_FIT])
        return true;
    vec_each (group, &scheduler_config.ignored_resource_groups)
        named |= text_starts_with(resource, *group) && resource[strlen(*group)] == '/';
    /* The scheduler ignores only extended resources: those with a domain outside kubernetes.io. */
    return named && strchr(resource, '/') && !strstr(resource, "kubernetes.io/");
}
