#include "core/act/nodes/gauges.h"

#include <math.h>
#include <string.h>

#include "core/act/nodes/removal_latency.h"
#include "core/base/metrics.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/names.h"
#include "core/config/taints.h"

#define PREFIX "cluster_autoscaler_"
#define DEFINE(kind, metric_name, text, ...) \
    static struct metric metric_name = METRIC_OF(METRIC_##kind, PREFIX #metric_name, text, __VA_ARGS__)
/* The labels that tell kinds of node apart on the counters of scaling, and their values for a struct gpu_kind. */
#define DEVICE_LABELS "dra_drivers", "gpu_name", "gpu_resource_name"
#define DEVICE_VALUES(gpu) (gpu).dra_drivers, (gpu).type, (gpu).resource

DEFINE(GAUGE, cluster_safe_to_autoscale, "1 unless too many nodes are unready.", NULL);
DEFINE(GAUGE, nodes_count, "Nodes, by state.", "state");
DEFINE(GAUGE, node_groups_count, "Node groups.", "node_group_type");
DEFINE(GAUGE, max_nodes_count, "The most nodes that the groups and --max-nodes-total allow.", NULL);
DEFINE(GAUGE, node_taints_count, "Taints on nodes, by type.", "type");
DEFINE(GAUGE, cluster_cpu_current_cores, "Cores in the nodes that are not being removed.", NULL);
DEFINE(GAUGE, cluster_memory_current_bytes, "Memory in the nodes that are not being removed.", NULL);
DEFINE(GAUGE, cpu_limits_cores, "--cores-total.", "direction");
DEFINE(GAUGE, memory_limits_bytes, "--memory-total.", "direction");
DEFINE(GAUGE, unschedulable_pods_count, "Pods that wait for a node.", "type");
DEFINE(GAUGE, unscheduled_pods_count, "The sum of unschedulable_pods_count.", NULL);
DEFINE(GAUGE, unneeded_nodes_count, "Nodes that will go if they stay unneeded.", NULL);
DEFINE(GAUGE, unremovable_nodes_count, "Nodes that stay, by the number of the reason.", "reason");
DEFINE(GAUGE, scale_down_in_cooldown, "1 while a delay after a change holds removals back.", NULL);
DEFINE(GAUGE, pending_node_deletions, "Removals under way.", NULL);
DEFINE(GAUGE, overflowing_controllers_count, "Always 0: a controller may have any number of pod shapes.", NULL);
DEFINE(GAUGE, inconsistent_instances_migs_count, "Always 0: instances are listed group by group.", NULL);
DEFINE(GAUGE, max_node_skip_eval_duration_seconds, "Always 0: every node is judged in every decision.", NULL);
DEFINE(GAUGE, skipped_pods_count, "Always 0: every pod is considered in every decision.", "requestor");
DEFINE(GAUGE, dra_node_template_resources_mismatch,
       "Pools of devices in which ready nodes differ from their templates.", "driver", "mismatch_type");
DEFINE(GAUGE, last_activity, "When each part of the loop last ran, in Unix seconds.", "activity");
DEFINE(GAUGE, node_group_size, "A group's registered nodes.", "node_group");
DEFINE(GAUGE, node_group_min_count, "A group's minimum size.", "node_group");
DEFINE(GAUGE, node_group_max_count, "A group's maximum size.", "node_group");
DEFINE(GAUGE, node_group_target_count, "A group's target size.", "node_group");
DEFINE(GAUGE, node_group_healthiness, "1 if a group is healthy.", "node_group");
DEFINE(GAUGE, node_group_backoff_status, "1 while a group is passed over after a failure.", "node_group", "reason");

DEFINE(COUNTER, scaled_up_nodes_total, "Nodes ordered.", DEVICE_LABELS);
DEFINE(COUNTER, scaled_up_gpu_nodes_total, "GPU nodes ordered.", "gpu_name", "gpu_resource_name");
DEFINE(COUNTER, failed_scale_ups_total, "Scale-ups that failed.", DEVICE_LABELS, "reason");
DEFINE(COUNTER, failed_node_creations_total, "Nodes that were ordered and did not come.", "reason");
DEFINE(COUNTER, failed_gpu_scale_ups_total, "Scale-ups of GPU groups that failed.", "gpu_name", "gpu_resource_name",
       "reason");
DEFINE(COUNTER, scaled_down_nodes_total, "Nodes removed.", DEVICE_LABELS, "reason");
DEFINE(COUNTER, scaled_down_gpu_nodes_total, "GPU nodes removed.", "gpu_name", "gpu_resource_name", "reason");
DEFINE(COUNTER, evicted_pods_total, "Evictions.", "eviction_result");
DEFINE(COUNTER, old_unregistered_nodes_removed_count, "Machines removed because they never registered.", NULL);
DEFINE(COUNTER, errors_total, "Scans that failed.", "type");
DEFINE(COUNTER, skipped_scale_events_count, "Decisions in which a resource limit held scaling back.", "direction",
       "reason");
DEFINE(COUNTER, created_node_groups_total, "Never moves: node groups are not created.", "group_type");
DEFINE(COUNTER, deleted_node_groups_total, "Never moves: node groups are not deleted.", "group_type");

DEFINE(HISTOGRAM, function_duration_seconds, "The time that parts of the loop take.", "function");
DEFINE(SUMMARY, function_duration_quantile_seconds, "The same, as recent quantiles.", "function");
DEFINE(HISTOGRAM, binpacking_heterogeneity, "Workloads that one order serves.", "cpu_count", "instance_type",
       "namespace_count");

/* Starts a kind of node's series at 0, since increase() misses the first value of a series. */
static void declare_node_kind(struct gpu_kind gpu)
{
    static const char *const failures[] = {"cloudProviderError", "apiCallError", "timeout"};
    static const char *const removals[] = {"empty", "underutilized", "unready"};

    metric_add(&scaled_up_nodes_total, 0, DEVICE_VALUES(gpu));
    for (size_t i = 0; i < COUNT_OF(failures); i++)
        metric_add(&failed_scale_ups_total, 0, DEVICE_VALUES(gpu), failures[i]);
    for (size_t i = 0; i < COUNT_OF(removals); i++)
        metric_add(&scaled_down_nodes_total, 0, DEVICE_VALUES(gpu), removals[i]);
}

static void declare_counters(void)
{
    struct metric *const unlabelled_until_used[] = {&scaled_up_gpu_nodes_total,   &failed_gpu_scale_ups_total,
                                                    &scaled_down_gpu_nodes_total, &created_node_groups_total,
                                                    &deleted_node_groups_total,   &binpacking_heterogeneity};
    static const struct {
        struct metric *metric;
        const char *values[4];
    } known[] = {
        {&failed_node_creations_total, {"cloudProviderError", "timeout"}},
        {&evicted_pods_total, {"succeeded", "failed"}},
        {&errors_total, {"cloudProviderError", "apiCallError", "internalError"}},
    };

    for (size_t i = 0; i < COUNT_OF(unlabelled_until_used); i++)
        metric_clear(unlabelled_until_used[i]);
    for (size_t i = 0; i < COUNT_OF(known); i++)
        for (const char *const *value = known[i].values; *value; value++)
            metric_add(known[i].metric, 0, *value);
    declare_node_kind((struct gpu_kind){0});
    metric_add(&old_unregistered_nodes_removed_count, 0);
}

void gauges_open(const struct settings *settings)
{
    static const double powers_of_two[] = {1, 2, 4, 8, 16, 32};
    static double durations[30];

    for (size_t i = 0; i < COUNT_OF(durations); i++)
        durations[i] = 0.01 * pow(1.5, (double)i);
    function_duration_seconds.buckets = durations;
    function_duration_seconds.bucket_count = COUNT_OF(durations);
    binpacking_heterogeneity.buckets = powers_of_two;
    binpacking_heterogeneity.bucket_count = COUNT_OF(powers_of_two);

    declare_counters();
    metric_set(&overflowing_controllers_count, 0);
    metric_set(&inconsistent_instances_migs_count, 0);
    metric_set(&max_node_skip_eval_duration_seconds, 0);
    metric_set(&skipped_pods_count, 0, "filter-out-pod-list-processor");
    metric_set(&cpu_limits_cores, (double)settings->cores_total.least, "minimum");
    metric_set(&cpu_limits_cores, (double)settings->cores_total.most, "maximum");
    metric_set(&memory_limits_bytes, ldexp((double)settings->memory_total.least, 30), "minimum");
    metric_set(&memory_limits_bytes, ldexp((double)settings->memory_total.most, 30), "maximum");
}

/* Cluster Autoscaler's number for a reason to keep a node. 15 is "blocked by a pod", and 12 "some other reason". */
static const char *reason_number(const char *reason)
{
    static const struct label numbers[] = {
        {"ScaleDownDisabledAnnotation", "1"},
        {"ScaleDownUnreadyDisabled", "2"},
        {"NotAutoscaled", "3"},
        {"NotUnneededLongEnough", "4"},
        {"NotUnreadyLongEnough", "5"},
        {"NodeGroupMinSizeReached", "6"},
        {"NodeGroupMaxDeletionCountReached", "7"},
        {"MinimalResourceLimitExceeded", "9"},
        {"CurrentlyBeingDeleted", "10"},
        {"NotUnderutilized", "11"},
        {"RecentlyUnremovable", "13"},
        {"NoPlaceToMovePods", "14"},
        {"UnexpectedError", "16"},
        {"PolicyError", "16"},
    };

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (text_equal(numbers[i].key, reason))
            return numbers[i].value;
    return text_is_any(reason, "ControllerNotFound", "MinReplicasReached", "NotReplicated", "LocalStorageRequested",
                       "NotSafeToEvictAnnotation", "DoNotDisruptAnnotation", "PodWouldReturn", "CannotSurge",
                       "UnmovableKubeSystemPod", "NotEnoughPdb", "MultiplePdbs", "NotUnderstood")
               ? "15"
               : "12";
}

static const char *taint_type(const struct settings *settings, const char *key)
{
    if (taint_is_startup(settings, key))
        return "startup-taint";
    if (taint_is_status(settings, key))
        return "status-taint";
    return taint_is_well_known(key) ? key : "other";
}

static void follow_nodes(const struct plan *plan, const struct cluster *cluster, const struct settings *settings)
{
    const struct node_counts *counts = &plan->counts;
    int unneeded = 0;

    metric_set(&nodes_count, counts->ready, "ready");
    metric_set(&nodes_count, counts->unready, "unready");
    metric_set(&nodes_count, counts->not_started, "notStarted");
    metric_set(&nodes_count, counts->suspended, "suspended");
    metric_set(&nodes_count, counts->unregistered, "unregistered");
    metric_set(&nodes_count, counts->long_unregistered, "longUnregistered");
    metric_set(&cluster_cpu_current_cores, (double)plan->total_millicores / 1000);
    metric_set(&cluster_memory_current_bytes, (double)plan->total_memory);

    metric_clear(&unremovable_nodes_count);
    vec_each (node, &plan->nodes) {
        unneeded += node->unneeded;
        if (node->reason)
            metric_add(&unremovable_nodes_count, 1, reason_number(node->reason));
    }
    metric_set(&unneeded_nodes_count, unneeded);
    metric_clear(&node_taints_count);
    map_each_value (const struct node, node, &cluster->objects[KIND_NODE])
        vec_each (taint, &node->taints)
            metric_add(&node_taints_count, 1, taint_type(settings, taint->key));
}

static void follow_group(const struct plan *plan, const struct plan_group *group, const struct history *history)
{
    const struct group_history *past = map_get(&history->groups, group->name);
    const struct plan_scale_up *order = plan_find_scale_up(plan, group->name);
    bool backed_off = past && past->backoff_until > plan->now;

    metric_set(&node_group_min_count, group->min_size, group->name);
    metric_set(&node_group_max_count, group->max_size, group->name);
    metric_set(&node_group_target_count, order && past && past->orders_in_flight ? order->to : group->target,
               group->name);
    metric_set(&node_group_healthiness, group->healthy, group->name);
    metric_set(&node_group_backoff_status, backed_off, group->name, backed_off ? past->error_code : "");
}

static void follow_groups(const struct plan *plan, const struct history *history, const struct settings *settings)
{
    struct metric *const optional[] = {&node_group_min_count, &node_group_max_count, &node_group_target_count,
                                       &node_group_healthiness, &node_group_backoff_status};
    double most = 0;

    metric_clear(&node_group_size);
    for (size_t i = 0; settings->emit_per_nodegroup_metrics && i < COUNT_OF(optional); i++)
        metric_clear(optional[i]);
    vec_each (group, &plan->groups) {
        most += group->max_size;
        if (group->gpu.resource || group->gpu.dra_drivers)
            declare_node_kind(group->gpu);
        metric_set(&node_group_size, node_counts_registered(&group->counts), group->name);
        if (settings->emit_per_nodegroup_metrics)
            follow_group(plan, group, history);
    }
    metric_set(&max_nodes_count, settings->max_nodes_total > 0 ? fmin(most, settings->max_nodes_total) : most);
    metric_set(&node_groups_count, plan->groups.count, "autoscaled");
    metric_set(&node_groups_count, 0, "autoprovisioned");
}

static void follow_devices(const struct plan *plan)
{
    metric_clear(&dra_node_template_resources_mismatch);
    vec_each (total, &plan->device_mismatches) {
        metric_set(&dra_node_template_resources_mismatch, total->missing, total->driver, "missing");
        metric_set(&dra_node_template_resources_mismatch, total->extra, total->driver, "extra");
        metric_set(&dra_node_template_resources_mismatch, total->resized, total->driver, "mismatch");
    }
}

static void observe_order(const struct plan_scale_up *order, const struct cluster *cluster)
{
    const struct node_group *group = cluster_get(cluster, KIND_NODE_GROUP, order->group);
    const struct node *template = group ? group->template : NULL;
    struct map workloads = {0}, namespaces = {0};
    SCOPED(arena) arena = {0};

    vec_each (pod, &order->pods) {
        map_put(&workloads, pod->workload ? pod->workload : pod->key, &workloads);
        map_put(&namespaces, arena_strndup(&arena, pod->key, strcspn(pod->key, "/")), &namespaces);
    }
    const char *spread = namespaces.count <= 5 ? arena_printf(&arena, "%u", namespaces.count) : "6+";
    metric_observe(&binpacking_heterogeneity, workloads.count,
                   template ? quantity_format_thousandths(&arena, template->capacity.cpu) : NULL,
                   template ? labels_get(template->labels, LABEL_INSTANCE_TYPE) : NULL, spread);
    map_free(&workloads);
    map_free(&namespaces);
}

static void count_limits(const char *direction, unsigned limits)
{
    metric_add(&skipped_scale_events_count, (limits & LIMIT_CPU) != 0, direction, "CpuResourceLimit");
    metric_add(&skipped_scale_events_count, (limits & LIMIT_MEMORY) != 0, direction, "MemoryResourceLimit");
}

void gauges_follow_growth(const struct plan *plan, const struct cluster *cluster)
{
    metric_set(&unschedulable_pods_count, plan->unschedulable_pods, "unschedulable");
    metric_set(&unschedulable_pods_count, plan->unprocessed_pods, "scheduler_unprocessed");
    metric_set(&unscheduled_pods_count, plan->unschedulable_pods + plan->unprocessed_pods);
    count_limits("up", plan->limits_up);
    vec_each (order, &plan->scale_ups)
        observe_order(order, cluster);

    observe_duration("updateClusterState", plan->seconds[PHASE_SURVEY]);
    observe_duration("filterOutSchedulable", plan->seconds[PHASE_PENDING]);
    observe_duration("scaleUp", plan->seconds[PHASE_SCALE_UP]);
    observe_duration("scale_up", plan->seconds[PHASE_SCALE_UP]); /* the spelling that published alert rules use */
    observe_duration("scaleUp:estimate", plan->estimate_seconds);
}

void gauges_follow(const struct plan *plan, const struct cluster *cluster, const struct history *history,
                   const struct settings *settings)
{
    gauges_follow_growth(plan, cluster);
    follow_nodes(plan, cluster, settings);
    follow_groups(plan, history, settings);
    follow_devices(plan);
    gauges_follow_removals(history);
    if (settings->node_removal_latency_tracking)
        removal_latency_follow(plan);
    metric_set(&cluster_safe_to_autoscale, !plan->halt);
    metric_set(&scale_down_in_cooldown, plan->cooling_down);
    count_limits("down", plan->limits_down);
    observe_duration("findUnneeded", plan->seconds[PHASE_SCALE_DOWN]);
}

void gauges_note_scan(void)
{
    for (const char *const *activity = (const char *const[]){"main", "autoscaling", "scaleUp", "scaleDown", NULL};
         *activity; activity++)
        metric_set(&last_activity, floor(clock_wall()), *activity);
}

void gauges_note_successful_scan(void)
{
    metric_set(&last_activity, floor(clock_wall()), "mainSuccessful");
}

void gauges_follow_removals(const struct history *history)
{
    int under_way = 0;

    map_each_value (const struct removal_record, record, &history->removals)
        under_way += record->phase != REMOVAL_DELETED;
    metric_set(&pending_node_deletions, under_way);
}

void gauges_close(void)
{
    metrics_clear_gauges(PREFIX);
    removal_latency_forget();
}

void observe_duration(const char *function, double seconds)
{
    metric_observe(&function_duration_seconds, seconds, function);
    metric_observe(&function_duration_quantile_seconds, seconds, function);
}

void count_error(const char *type)
{
    metric_add(&errors_total, 1, type);
}

void count_scale_up(int nodes, struct gpu_kind gpu)
{
    metric_add(&scaled_up_nodes_total, nodes, DEVICE_VALUES(gpu));
    if (gpu.resource)
        metric_add(&scaled_up_gpu_nodes_total, nodes, gpu.type, gpu.resource);
}

void count_failed_scale_up(const char *reason, int nodes, struct gpu_kind gpu)
{
    metric_add(&failed_scale_ups_total, 1, DEVICE_VALUES(gpu), reason);
    metric_add(&failed_node_creations_total, nodes, reason);
    if (gpu.resource)
        metric_add(&failed_gpu_scale_ups_total, 1, gpu.type, gpu.resource, reason);
}

void count_scale_down(const struct plan_node *node)
{
    const char *reason = node->empty ? "empty" : "underutilized";

    if (!node->ready)
        reason = "unready";
    metric_add(&scaled_down_nodes_total, 1, DEVICE_VALUES(node->gpu), reason);
    if (node->gpu.resource)
        metric_add(&scaled_down_gpu_nodes_total, 1, node->gpu.type, node->gpu.resource, reason);
}

void count_eviction(bool succeeded)
{
    metric_add(&evicted_pods_total, 1, succeeded ? "succeeded" : "failed");
}

void count_unregistered_removed(void)
{
    metric_add(&old_unregistered_nodes_removed_count, 1);
}
