#include "core/decide/survey/survey.h"

#include <math.h>

#include "core/base/text.h"
#include "core/cluster/label_index.h"
#include "core/cluster/names.h"
#include "core/cluster/offerings.h"
#include "core/config/taints.h"
#include "core/decide/survey/fleets.h"
#include "core/decide/survey/fresh_nodes.h"
#include "core/decide/survey/gpus.h"
#include "core/decide/survey/health.h"
#include "core/decide/survey/limits.h"
#include "core/decide/survey/membership.h"
#include "core/decide/survey/node_devices.h"
#include "core/decide/survey/templates.h"

/* Without a history, an older deletion taint is taken for a leftover. */
static const double DELETION_SECONDS = 5 * 60;

static struct group_options resolve_options(struct group_options own, const struct settings *settings)
{
    const struct group_options *flags = &settings->group_defaults;

#define OWN_OR(field, fallback) .field = own.field >= 0 ? own.field : (fallback)
    return (struct group_options){
        OWN_OR(utilization_threshold, flags->utilization_threshold),
        OWN_OR(gpu_utilization_threshold, flags->gpu_utilization_threshold),
        OWN_OR(unneeded_time, flags->unneeded_time),
        OWN_OR(unready_time, flags->unready_time),
        OWN_OR(provision_time, flags->provision_time),
        OWN_OR(startup_time, flags->startup_time),
        OWN_OR(ignore_daemonsets_utilization, settings->ignore_daemonsets_utilization),
    };
}

static struct known_group *list_groups(struct decision *decision)
{
    static const struct group_history no_past;
    object_list specs = cluster_list(decision->arena, decision->cluster, KIND_NODE_GROUP);
    struct plan *plan = decision->plan;
    struct known_group *groups = arena_array(decision->arena, struct known_group, specs.count);

    plan->groups.items = arena_array(decision->out, struct plan_group, specs.count);
    plan->groups.count = plan->groups.capacity = specs.count;
    for (int i = 0; i < specs.count; i++) {
        const struct node_group *spec = specs.items[i];
        const struct group_history *past =
            decision->history ? map_get(&decision->history->groups, spec->object.name) : NULL;
        struct known_group *group = &groups[i];

        *group =
            (struct known_group){.facts = {.spec = spec, .options = resolve_options(spec->options, decision->settings)},
                                 .planned_size = &group->facts.size,
                                 .name = spec->object.name,
                                 .index = i,
                                 .past = past ? past : &no_past,
                                 .status = &plan->groups.items[i]};
        *group->status = (struct plan_group){
            .name = decision_text(decision, group->name), .min_size = spec->min_size, .max_size = spec->max_size};
        vec_add(decision->arena, &decision->groups, group);
        map_put(&decision->group_by_name, group->name, group);
    }
    return groups;
}

static struct known_node *list_nodes(struct decision *decision)
{
    object_list nodes = cluster_list(decision->arena, decision->cluster, KIND_NODE);
    struct plan *plan = decision->plan;
    struct known_node *known_nodes = arena_array(decision->arena, struct known_node, nodes.count);

    plan->nodes.items = arena_array(decision->out, struct plan_node, nodes.count);
    plan->nodes.count = plan->nodes.capacity = nodes.count;
    for (int i = 0; i < nodes.count; i++) {
        const struct node *node = nodes.items[i];
        struct known_node *known = &known_nodes[i];

        known->facts.node = node;
        known->index = i;
        known->pods = cluster_node_pods(decision->cluster, node->object.name);
        known->removal = decision->history ? map_get(&decision->history->removals, node->object.name) : NULL;
        known->plan_node = &plan->nodes.items[i];
        known->plan_node->name = decision_text(decision, node->object.name);
        vec_add(decision->arena, &decision->nodes, known);
        map_put(&decision->node_by_name, node->object.name, known);
    }
    return known_nodes;
}

/* Whether the node registered so lately that, if it is not ready, it counts as still starting. */
static bool is_within_startup_time(const struct decision *decision, const struct known_node *known)
{
    const struct group_options *options =
        known->group ? &known->group->facts.options : &decision->settings->group_defaults;
    double created = known->facts.node->created;

    return created != 0 && !decision_reached(decision, created + options->startup_time);
}

/* Whether a Ready node that has a GPU label and no allocatable GPUs is still to be treated as not ready.
 *
 * A device plugin advertises its GPUs within minutes of the node's start. A DRA driver never does, and its
 * ResourceSlices may be hidden from us. So the wait ends with the startup time, unless the node's capacity shows a
 * device plugin whose GPUs are all unhealthy. */
static bool awaits_gpus(const struct decision *decision, const struct known_node *known)
{
    const struct node *node = known->facts.node;

    if (!node->ready || !node_lacks_gpus(decision->settings, &known->facts))
        return false;
    /* A driver's name need not say that its devices are GPUs, so any slice ends the wait. */
    return resources_gpu_name(&node->capacity) || (!known->facts.slices && is_within_startup_time(decision, known));
}

static bool is_ready(const struct decision *decision, struct known_node *known, const struct map *storage_hosts)
{
    const struct node *node = known->facts.node;

    vec_each (taint, &node->taints)
        if (text_is_any(taint->key, TAINT_NOT_READY, TAINT_DISK_PRESSURE, TAINT_NETWORK_UNAVAILABLE) ||
            taint_is_startup(decision->settings, taint->key))
            return false;
    known->awaits_devices = awaits_gpus(decision, known) || node_awaits_drivers(decision, known, storage_hosts);
    return node->ready && !known->awaits_devices;
}

static bool is_leaving(const struct decision *decision, const struct known_node *known)
{
    const struct node *node = known->facts.node;

    if (known->removal || node->deleting || known->machine_going)
        return true;
    return node_find_taint(node, TAINT_TO_BE_DELETED) &&
           (decision->history || decision->now - node_tainted_at(node, TAINT_TO_BE_DELETED) < DELETION_SECONDS);
}

static enum node_state find_state(const struct decision *decision, struct known_node *known,
                                  const struct map *storage_hosts)
{
    const struct node *node = known->facts.node;

    known->facts.ready = is_ready(decision, known, storage_hosts);
    known->machine_going = (known->removal && known->removal->phase == REMOVAL_DELETED) ||
                           (known->instance && known->instance->state == INSTANCE_DELETING);
    if (is_leaving(decision, known))
        return NODE_LEAVING;
    if (known->facts.ready)
        return NODE_READY;
    return !node->suspended && is_within_startup_time(decision, known) ? NODE_NOT_STARTED : NODE_UNREADY;
}

static void count_node(struct node_counts *counts, const struct known_node *node)
{
    /* A suspended machine is stopped on purpose, so it says nothing about the health of its group. */
    if (node->facts.node->suspended && node->state != NODE_LEAVING) {
        counts->suspended++;
        return;
    }
    counts->ready += node->state == NODE_READY;
    counts->unready += node->state == NODE_UNREADY;
    counts->resource_unready += node->state == NODE_UNREADY && node->awaits_devices;
    counts->not_started += node->state == NODE_NOT_STARTED;
    counts->being_deleted += node->state == NODE_LEAVING;
}

static double share(int64_t requested, int64_t allocatable)
{
    return allocatable > 0 ? (double)requested / (double)allocatable : requested > 0;
}

/* What a node's pods request, apart from expendable ones and those that count as gone. */
struct node_demand {
    struct demand_sum {
        int64_t cpu, memory, gpus;
    } counted, ignored;
};

static void add_demand(struct node_demand *demand, bool ignored, const struct resources *requests, const char *gpu)
{
    struct demand_sum *sum = ignored ? &demand->ignored : &demand->counted;

    sum->cpu += requests->cpu;
    sum->memory += requests->memory;
    sum->gpus += gpu ? resources_get(requests, gpu) : 0;
}

static struct node_demand add_up_pods(const struct decision *decision, const struct known_node *known, const char *gpu)
{
    bool ignores_mirrors = decision->settings->ignore_mirror_pods_utilization;
    bool ignores_daemons = known->group ? known->group->facts.options.ignore_daemonsets_utilization
                                        : decision->settings->ignore_daemonsets_utilization;
    struct node_demand demand = {0};

    if (decision_may_use_sums(decision, known)) {
        add_demand(&demand, false, &known->pods->sums[SUM_OF_WORKLOADS], gpu);
        add_demand(&demand, ignores_daemons, &known->pods->sums[SUM_OF_DAEMONSETS], gpu);
        add_demand(&demand, ignores_mirrors, &known->pods->sums[SUM_OF_MIRRORS], gpu);
        return demand;
    }
    node_pods_each (pod, known->pods)
        if (!decision_is_expendable(decision, pod) && !decision_reached(decision, pod_given_up_at(pod)))
            add_demand(&demand, (pod->daemonset && ignores_daemons) || (pod->mirror && ignores_mirrors),
                       &pod->shape->requests, gpu);
    return demand;
}

/* The share of the node that its pods request. Requests that the flags say to ignore come off both the sum and the
 * node's allocatable. */
static struct utilization measure(const struct decision *decision, const struct known_node *known)
{
    const struct node *node = known->facts.node;
    const char *gpu = resources_gpu_name(&node->allocatable);
    struct node_demand demand = add_up_pods(decision, known, gpu);
    struct demand_sum counted = demand.counted, ignored = demand.ignored;
    struct utilization utilization = {share(counted.cpu, node->allocatable.cpu - ignored.cpu),
                                      share(counted.memory, node->allocatable.memory - ignored.memory), NAN};
    if (gpu)
        utilization.gpu = share(counted.gpus, resources_get(&node->allocatable, gpu) - ignored.gpus);
    else if (!isnan(known->device_share))
        utilization.gpu = known->device_share;
    else if (!known->facts.ready && node_lacks_gpus(decision->settings, &known->facts))
        utilization.gpu = 0;
    return utilization;
}

static void note_interruption(const struct decision *decision, struct known_node *known)
{
    known->doomed = node_is_interrupted(decision->settings, known->facts.node);
    if (known->doomed)
        node_pods_each (pod, known->pods)
            known->interrupted |= !pod_belongs_to_node(pod);
    known->plan_node->interrupted = known->interrupted;
}

/* When the node was first found unneeded, if it has stayed so; else 0. Until there has been a plan, the taint that an
 * earlier process left tells. Without a history no timer runs, so the time is only shown to policies. */
static double find_unneeded_since(const struct decision *decision, const struct node *node)
{
    const struct history *history = decision->history;
    double marked = history && history->has_plan ? 0 : node_tainted_at(node, TAINT_DELETION_CANDIDATE);

    if (marked > decision->now ||
        (history && decision->now - marked >= decision->settings->node_deletion_candidate_ttl))
        marked = 0;
    return history ? history_timer(&history->unneeded_since, node->object.name, marked) : marked;
}

/* The first of the groups whose nodeSelector matches the node, or NULL. `found` is scratch space. */
static const struct known_group *find_selecting_group(struct label_index *groups, label_bucket_list *found,
                                                      const struct node *node)
{
    const struct known_group *first = NULL;

    found->count = 0;
    label_index_find_selectors(groups, NULL, node->labels, found);
    vec_each (bucket, found)
        vec_each (item, &(*bucket)->items) {
            const struct known_group *group = *item;

            if ((!first || group->index < first->index) && selector_matches(&group->facts.spec->members, node->labels))
                first = group;
        }
    return first;
}

static void join_group(const struct decision *decision, struct known_group *groups, struct known_node *node)
{
    if (!node->group)
        return;
    if (node->group->facts.spec->offering && node->group->facts.spec->offering->drifted)
        node->facts.drift = DRIFT_DRIFTED;
    node->facts.group = &node->group->facts;
    node->plan_node->group = node->group->status->name;
    vec_add(decision->arena, &groups[node->group->index].members, node);
}

static void survey_node(const struct decision *decision, struct known_node *node, const struct map *storage_hosts)
{
    node->state = find_state(decision, node, storage_hosts);
    note_interruption(decision, node);
    node->facts.unneeded_since = find_unneeded_since(decision, node->facts.node);
    node->plan_node->ready = node->facts.ready;
    node->plan_node->drift = node->facts.drift;
    node->plan_node->utilization = node->facts.utilization = measure(decision, node);
    count_node(&decision->plan->counts, node);
    if (node->group)
        count_node(&node->group->status->counts, node);
}

static void free_indexes(const void *thing)
{
    struct decision *decision = (struct decision *)thing;

    map_free(&decision->node_by_name);
    map_free(&decision->group_by_name);
    map_free(decision->workload_by_shape);
}

void survey_cluster(struct decision *decision)
{
    struct known_group *groups = list_groups(decision);
    struct known_node *nodes = list_nodes(decision);

    decision->workload_by_shape = arena_new(decision->arena, struct map);
    decision->workload_by_shape->key_size = sizeof(struct digest);
    arena_defer(decision->arena, free_indexes, decision);
    match_instances_to_nodes(decision, nodes);
    struct label_index *selecting = label_index_new(decision->arena);
    label_bucket_list found = {0};
    for (int i = 0; i < decision->groups.count; i++)
        label_index_add_selector(selecting, NULL, &groups[i].facts.spec->members, &groups[i]);
    for (int i = 0; i < decision->nodes.count; i++) {
        if (!nodes[i].group)
            nodes[i].group = find_selecting_group(selecting, &found, nodes[i].facts.node);
        join_group(decision, groups, &nodes[i]);
    }
    survey_devices(decision, nodes);
    struct map storage_hosts = find_storage_hosts(decision);
    for (int i = 0; i < decision->nodes.count; i++)
        survey_node(decision, &nodes[i], &storage_hosts);
    map_free(&storage_hosts);
    find_templates(decision, groups);
    check_health(decision, groups);
    survey_fleets(decision, groups);
    decision->totals = limits_count_cluster(decision);
}
