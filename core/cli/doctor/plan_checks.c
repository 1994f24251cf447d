#include "core/cli/doctor/plan_checks.h"

#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cli/explain/explain.h"
#include "core/cluster/pause.h"
#include "core/plan/rotation_summary.h"
#include "core/plan/wording.h"

#define AT_MAXIMUM "max node group size reached"

enum { MOST_FINDINGS = 10 };

static bool holds_pods_back(const struct plan *plan, const char *group)
{
    return vec_any(
        entry, &plan->unhelped,
        vec_any(reason, &entry->reasons, text_equal(reason->group, group) && text_equal(reason->reason, AT_MAXIMUM)));
}

static const struct cloud_error *find_cloud_error(const struct node_group *spec)
{
    vec_each (instance, &spec->instances)
        if (instance->error.code)
            return &instance->error;
    return spec->order_error.code ? &spec->order_error : NULL;
}

static void check_group(struct doctor *doctor, const struct plan_group *group)
{
    const struct node_group *spec = cluster_get(&doctor->source.cluster, KIND_NODE_GROUP, group->name);
    const char *problem = spec->object.problem ? spec->object.problem : spec->cloud_problem;
    const struct cloud_error *failure = find_cloud_error(spec);

    if (problem)
        doctor_report(doctor, SEVERITY_PROBLEM, "fix the group in the cloud, or its name in --nodes",
                      "%s is left alone: %s", group->name, problem);
    else if (failure)
        doctor_report(doctor, SEVERITY_PROBLEM, "raise the quota, or add a group of another instance type or zone",
                      "%s cannot get its machines: %s: %s", group->name, failure->code, failure->message);
    else if (!group->healthy)
        doctor_report(doctor, SEVERITY_PROBLEM, "read the kubelet's log on one of its machines",
                      "%s does not grow, as too few of its %d nodes are ready", group->name, group->target);
    else if (!spec->template && !group->counts.ready && group->max_size)
        doctor_report(doctor, SEVERITY_WARNING, "give it a template, or a minimum of 1",
                      "%s cannot grow: it has no template, and no ready node to copy", group->name);
    if (group->target >= group->max_size && group->min_size < group->max_size) {
        bool hurts = holds_pods_back(doctor->decision.plan, group->name);
        doctor_report(doctor, hurts ? SEVERITY_PROBLEM : SEVERITY_WARNING,
                      "raise its maximum, in --nodes or in the cloud", "%s is at its maximum of %d%s", group->name,
                      group->max_size, hurts ? ", and pods are left waiting" : "");
    }
    if (group->target < group->min_size && !doctor->daemon->settings.enforce_node_group_min_size)
        doctor_report(doctor, SEVERITY_WARNING, "pass --enforce-node-group-min-size",
                      "%s has %d of its minimum of %d nodes, and by default a group grows only for pending pods",
                      group->name, group->target, group->min_size);
}

static void report_backoff(struct doctor *doctor, const char *group, const char *code, const char *message)
{
    doctor_report(doctor, SEVERITY_PROBLEM,
                  "fix the cause, often a quota or a launch template; the group is tried again by itself",
                  "%s is in backoff after a failed scale-up: %s: %s", group, code ? code : "no code",
                  message ? message : "no message");
}

/* Backoffs are in the daemon's memory. Outside it, they are read from its status ConfigMap. */
static void check_backoffs(struct doctor *doctor)
{
    const struct plan *plan = doctor->decision.plan;

    for (int i = 0; plan && i < plan->groups.count; i++) {
        const struct group_history *past = source_group_history(&doctor->source, plan->groups.items[i].name);

        if (past && past->backoff_until > plan->now)
            report_backoff(doctor, past->name, past->error_code, past->error_message);
    }
    json_each (group, json_at(doctor->status, "nodeGroups"))
        if (json_text(group, "name") && text_equal(json_text(group, "scaleUp.status"), "Backoff"))
            report_backoff(doctor, json_text(group, "name"), json_text(group, "scaleUp.backoffInfo.errorCode"),
                           json_text(group, "scaleUp.backoffInfo.errorMessage"));
}

static void check_fleet(struct doctor *doctor, const struct plan_fleet *fleet)
{
    if (fleet->problem)
        doctor_report(doctor, SEVERITY_PROBLEM, "edit the Fleet; see docs/fleets.md", "Fleet %s can buy nothing: %s",
                      fleet->name, fleet->problem);
    for (size_t i = 0; !fleet->problem && i < COUNT_OF(fleet->amounts); i++)
        if (fleet->amounts[i].limit >= 0 && fleet->amounts[i].used >= fleet->amounts[i].limit)
            doctor_report(doctor, SEVERITY_WARNING, "raise the Fleet's spec.limits if it should grow",
                          "Fleet %s is at its limit on %s", fleet->name, fleet->amounts[i].resource);
}

static void check_groups(struct doctor *doctor)
{
    const struct plan *plan = doctor->decision.plan;

    check_backoffs(doctor);
    if (!doctor_needs_groups(doctor))
        return;
    vec_each (group, &plan->groups)
        check_group(doctor, group);
    vec_each (fleet, &plan->fleets)
        check_fleet(doctor, fleet);
    doctor_pass(doctor, "%d node group%s%s, and none is at its limit or known to be in backoff", plan->groups.count,
                text_plural(plan->groups.count),
                plan->fleets.count ? arena_printf(doctor->arena, " in use and %d Fleet%s", plan->fleets.count,
                                                  text_plural(plan->fleets.count))
                                   : "");
}

/* One finding for each group, which names its first such machine. */
static void check_provider_ids(struct doctor *doctor)
{
    const struct plan *plan = doctor->decision.plan;

    vec_each (group, &plan->groups) {
        const struct plan_sighting *first = NULL;
        int count = 0;

        vec_each (sighting, &plan->unregistered)
            if (sighting->doubt && text_equal(sighting->group, group->name) && !count++)
                first = sighting;
        if (first)
            doctor_report(doctor, SEVERITY_PROBLEM,
                          "give each node its machine's providerID, through the cloud controller manager or the "
                          "kubelet's --provider-id; label a node that is no machine of this cloud "
                          "autoscaler.lua/unmanaged=true",
                          "%s has %d machine%s whose providerID matches no node. %s is never removed, because %s",
                          group->name, count, text_plural(count), first->provider_id, first->doubt);
    }
}

static void check_nodes(struct doctor *doctor)
{
    const struct plan *plan = doctor->decision.plan;
    string_list ungrouped = {0}, unready = {0};

    if (!doctor_needs_groups(doctor))
        return;
    vec_each (entry, &plan->nodes) {
        const struct node *node = cluster_get(&doctor->source.cluster, KIND_NODE, entry->name);

        if (!entry->group && !labels_get(node->labels, "node-role.kubernetes.io/control-plane") &&
            !labels_get(node->labels, "node-role.kubernetes.io/master"))
            vec_add(doctor->arena, &ungrouped, entry->name);
        if (!entry->ready && !text_is_any(entry->reason, "NotUnreadyLongEnough", "CurrentlyBeingDeleted"))
            vec_add(doctor->arena, &unready, entry->name);
    }
    check_provider_ids(doctor);
    if (plan->halt)
        doctor_report(doctor, SEVERITY_PROBLEM,
                      "fix or delete the unready nodes, or raise --max-total-unready-percentage",
                      "no node is added or removed: %s", plan->halt);
    if (unready.count)
        doctor_report(doctor, SEVERITY_WARNING, "`kubectl describe node` says why", "these nodes are not ready: %s",
                      doctor_names(doctor, &unready));
    if (ungrouped.count)
        doctor_report(doctor, SEVERITY_WARNING, explain_remedy("NotAutoscaled"),
                      "these nodes are in no group, so they are never removed: %s", doctor_names(doctor, &ungrouped));
    doctor_pass(doctor, "%d node%s, all ready or starting, and every worker is in a group", plan->nodes.count,
                text_plural(plan->nodes.count));
}

static bool is_held_by_pause(const struct doctor *doctor, const struct plan_unhelped *entry)
{
    return vec_any(pause, pauses_of(&doctor->source.cluster, doctor->daemon->settings.namespace),
                   vec_any(reason, &entry->reasons, text_equal(reason->reason, pause->description)));
}

static const char *remedy_for_pod(const struct doctor *doctor, const struct plan_unhelped *entry)
{
    /* Easiest first. The first row that matches the reason of any group is used. */
    static const struct label remedies[] = {
        {AT_MAXIMUM, "raise the maximum of a group that would fit it"},
        {"max cluster limit", "raise the cluster-wide limit that is named"},
        {"declined by", "change the policy that is named, or its settings"},
        {"not ready for scale-up", "fix the group that is named"},
        {"in backoff", "fix the group that is named"},
        {"Insufficient", "lower its requests, or add a group of larger nodes"},
    };
    const char *remedy = "match its selectors, tolerations and volumes to some group's labels, taints and zone";

    for (size_t i = COUNT_OF(remedies); i-- > 0;)
        vec_each (reason, &entry->reasons)
            if (text_starts_with(reason->reason, remedies[i].key))
                remedy = remedies[i].value;
    if (is_held_by_pause(doctor, entry))
        remedy = explain_remedy("Paused");
    return arena_printf(doctor->arena, "%s; see `autoscaler explain pod %s`", remedy, entry->pod.key);
}

/* Pending pods that every group refuses for the same reasons. */
struct stuck_pods {
    const struct plan_unhelped *first;
    pod_ref_list pods;
};

/* Without node groups nothing can be said about why, but the scheduler's condition alone shows that pods are stuck. */
static void report_unschedulable(struct doctor *doctor)
{
    pod_list pods = list_unplaced(doctor->arena, &doctor->source.cluster);
    string_list stuck = {0};

    vec_each (pod, &pods)
        if (pod_is_live(*pod) && !(*pod)->never_applied && (*pod)->attempt == ATTEMPT_UNSCHEDULABLE)
            vec_add(doctor->arena, &stuck, (*pod)->object.key);
    if (stuck.count)
        doctor_report(doctor,
                      text_equal(doctor->daemon->settings.cloud_provider, "none") ? SEVERITY_WARNING : SEVERITY_PROBLEM,
                      "`autoscaler explain pods` says why they fit no node",
                      "the scheduler cannot place %d pod%s, and no node group is known to help: %s", stuck.count,
                      text_plural(stuck.count), doctor_names(doctor, &stuck));
}

static void check_pods(struct doctor *doctor)
{
    struct arena *arena = doctor->arena;
    const struct plan *plan = doctor->decision.plan;
    pod_ref_list expendable = {0};
    SCOPED(map) by_reasons = {0};
    int listed = 0;

    if (!doctor_needs_groups(doctor)) {
        report_unschedulable(doctor);
        return;
    }
    vec_each (entry, &plan->unhelped) {
        struct stuck_pods *stuck =
            map_ensure(arena, &by_reasons, describe_reasons(arena, &entry->reasons), struct stuck_pods);

        stuck->first = stuck->first ? stuck->first : entry;
        vec_add(arena, &stuck->pods, entry->pod);
    }
    map_each_value (const struct stuck_pods, stuck, &by_reasons)
        if (listed++ < MOST_FINDINGS)
            doctor_report(doctor, SEVERITY_PROBLEM, remedy_for_pod(doctor, stuck->first), "no group can take %s: %s",
                          describe_pods(arena, &stuck->pods, 3), describe_reasons(arena, &stuck->first->reasons));
    if (listed > MOST_FINDINGS)
        doctor_report(doctor, SEVERITY_PROBLEM, "`autoscaler plan` lists them all",
                      "more pods are stuck, for %d other reasons", listed - MOST_FINDINGS);
    vec_each (entry, &plan->waiting)
        if (text_equal(entry->reason, "Expendable"))
            vec_add(arena, &expendable, entry->pod);
    if (expendable.count)
        doctor_report(
            doctor, SEVERITY_WARNING,
            "if they are meant to hold spare room, lower --expendable-pods-priority-cutoff below their priority",
            "no node is bought for %s, whose priority is below the cutoff of %d", describe_pods(arena, &expendable, 3),
            doctor->daemon->settings.expendable_pods_priority_cutoff);
    doctor_pass_by_plan(doctor, "every pending pod fits a node, or a group that can grow");
}

static void check_scale_down(struct doctor *doctor)
{
    const struct plan *plan = doctor->decision.plan;
    string_list reasons = {0}, paused = {0};

    if (!doctor_needs_groups(doctor))
        return;
    if (!doctor->daemon->settings.scale_down_enabled)
        doctor_report(doctor, SEVERITY_WARNING, "drop --scale-down-enabled=false",
                      "scale-down is disabled, so no node is ever removed");
    vec_each (node, &plan->nodes)
        if (text_equal(node->reason, "Paused"))
            vec_add(doctor->arena, &paused, node->name);
    if (paused.count)
        doctor_report(doctor, SEVERITY_WARNING, explain_remedy("Paused"), "a pause keeps %s",
                      doctor_names(doctor, &paused));
    vec_each (first, &plan->nodes) {
        string_list nodes = {0};

        if (!plan_node_is_blocked(first) || text_equal(first->reason, "RotationStopped") ||
            !string_list_add_once(doctor->arena, &reasons, first->reason))
            continue;
        vec_each (node, &plan->nodes)
            if (plan_node_is_blocked(node) && text_equal(node->reason, first->reason))
                vec_add(doctor->arena, &nodes, node->name);
        const char *remedy = explain_remedy(first->reason);
        if (!remedy)
            remedy = arena_printf(doctor->arena, "see `autoscaler explain node %s`", first->name);
        doctor_report(doctor, SEVERITY_WARNING, remedy, "%s keeps %s%s%s", first->reason, doctor_names(doctor, &nodes),
                      nodes.count > 1 ? arena_printf(doctor->arena, "; on %s, ", first->name) : ": ",
                      first->detail ? first->detail : "no reason is given");
    }
    doctor_pass_by_plan(doctor, "nothing blocks the removal of a node that is not needed");
}

/* Whether any ProvisioningRequest goes without the room that it asks for. */
static void check_provisioning_requests(struct doctor *doctor)
{
    int listed = 0;

    /* The daemon's flags are found only after the cluster has been read. */
    if (doctor->connection.informer && !informer_follows(doctor->connection.informer, KIND_PROVISIONING_REQUEST)) {
        doctor_report(doctor, SEVERITY_SKIPPED, "pass --enable-provisioning-requests",
                      "ProvisioningRequests were not read");
        return;
    }
    if (!doctor_needs_groups(doctor))
        return;
    vec_each (request, &doctor->decision.plan->requests) {
        int lacking = request->pods - request->consumed - request->held;
        bool fails = request->changed & 1U << REQUEST_FAILED;
        const char *remedy = arena_printf(doctor->arena, "see `autoscaler explain provreq %s`", request->key);

        if (request->state == REQUEST_STATE_BOOKED && lacking > 0 && listed++ < MOST_FINDINGS)
            doctor_report(doctor, SEVERITY_WARNING, remedy,
                          "ProvisioningRequest %s is Provisioned, but there is no room for %d of its pods",
                          request->key, lacking);
        else if ((request->state == REQUEST_STATE_NO_ROOM || fails) && listed++ < MOST_FINDINGS)
            doctor_report(doctor, SEVERITY_WARNING, remedy, "ProvisioningRequest %s: %s", request->key,
                          request->detail);
    }
    doctor_pass_by_plan(doctor, "no ProvisioningRequest lacks room");
}

static void check_rotation(struct doctor *doctor, const struct rotation_summary *rotation)
{
    struct arena *arena = doctor->arena;
    const char *remedy = NULL;

    if (rotation->stopped)
        remedy = arena_printf(arena, "mend the image, then resume with `autoscaler rotate %s`", rotation->group);
    else if (rotation->held_node && !(remedy = explain_rotation_remedy(rotation->hold.reason)))
        remedy = arena_printf(arena, "see `autoscaler explain node %s`", rotation->held_node);
    doctor_report(doctor,
                  rotation->stopped ? SEVERITY_PROBLEM
                  : remedy          ? SEVERITY_WARNING
                                    : SEVERITY_OK,
                  remedy, "%s: %s", rotation->group, rotation->description);
}

/* Which groups have nodes that are due, and whether those are being replaced. */
static void check_rotations(struct doctor *doctor)
{
    const struct plan *plan = doctor->decision.plan;
    rotation_summary_list rotations = plan ? summarize_rotations(doctor->arena, plan) : (rotation_summary_list){0};

    vec_each (rotation, &rotations)
        check_rotation(doctor, rotation);
}

static void report_buffers(struct doctor *doctor, const struct plan_capacity *capacity)
{
    const struct plan_buffer *first = NULL;
    string_list keys = {0};

    vec_each (buffer, &capacity->buffers)
        if (buffer->not_ready && !buffer->awaits_copy) {
            first = first ? first : buffer;
            vec_add(doctor->arena, &keys, buffer->key);
        }
    if (first)
        doctor_report(doctor, SEVERITY_WARNING,
                      arena_printf(doctor->arena, "see `autoscaler explain buffer %s`", first->key),
                      "CapacityBuffers that are not ready keep no room: %s; for %s, %s", doctor_names(doctor, &keys),
                      first->key, first->not_ready);
    if (capacity->buffers.count && !capacity->buffers.items[0].injects)
        doctor_report(doctor, SEVERITY_WARNING, "add --capacity-buffer-pod-injection-enabled",
                      "CapacityBuffers get a status, but no room is kept for them");
}

/* Finds CapacityBuffers that keep no room, and CapacityQuotas that stop purchases by a fault. */
static void check_buffers_and_quotas(struct doctor *doctor)
{
    const struct plan *plan = doctor->decision.plan;

    if (!plan || (!plan->capacity.buffers.count && !plan->capacity.quotas.count))
        return;
    vec_each (quota, &plan->capacity.quotas)
        if (quota->problem)
            doctor_report(doctor, SEVERITY_PROBLEM, "correct or delete it",
                          "CapacityQuota %s is not valid, so no node that it may match is added: %s", quota->name,
                          quota->problem);
    report_buffers(doctor, &plan->capacity);
    doctor_pass(doctor, "every CapacityBuffer is ready, and every CapacityQuota is valid");
}

void check_plan(struct doctor *doctor)
{
    doctor_run_check(doctor, "groups", check_groups);
    doctor_run_check(doctor, "nodes", check_nodes);
    doctor_run_check(doctor, "pods", check_pods);
    if (doctor->daemon->settings.provisioning_requests)
        doctor_run_check(doctor, "requests", check_provisioning_requests);
    doctor_run_check(doctor, "scale-down", check_scale_down);
    doctor_run_check(doctor, "rotation", check_rotations);
    doctor_run_check(doctor, "capacity", check_buffers_and_quotas);
}

void check_pauses(struct doctor *doctor)
{
    const struct cluster *cluster = &doctor->source.cluster;
    double now = doctor->connection.kube ? clock_wall() : doctor->source.now;

    if (cluster->unavailable[KIND_NAMESPACE])
        doctor_report(doctor, SEVERITY_SKIPPED, "run it as someone who may list and watch namespaces",
                      "pauses cannot be read: %s", cluster->unavailable[KIND_NAMESPACE]);
    vec_each (pause, pauses_of(cluster, doctor->daemon->settings.namespace))
        if (now < pause->until)
            doctor_report(doctor, pause->damaged ? SEVERITY_PROBLEM : SEVERITY_WARNING,
                          "`autoscaler resume` lifts the pause", "%s", pause->description);
    doctor_pass(doctor, "nothing is paused");
}
