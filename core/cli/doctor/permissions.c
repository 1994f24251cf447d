#include "core/cli/doctor/permissions.h"

#include <string.h>

#include "core/base/text.h"
#include "core/cluster/config_map.h"
#include "core/cluster/names.h"
#include "core/cluster/service.h"
#include "core/cluster/vpa/webhook_lease.h"
#include "core/fit/new_pod_size.h"
#include "core/kube/await.h"
#include "core/source/single_decision.h"

struct need {
    enum finding_severity severity; /* of the finding, if the permission is missing */
    const char *group, *resource, *verbs;
    const char *consequence;
    const char *namespace, *name; /* NULL for any */
};
typedef VEC(struct need) need_list;

struct need_collector {
    struct doctor *doctor;
    const struct settings *settings;
    need_list needs;
};

static void add_need(struct need_collector *collector, struct need need)
{
    vec_each (known, &collector->needs)
        if (text_equal(known->group, need.group) && text_equal(known->resource, need.resource) &&
            text_equal(known->verbs, need.verbs) && text_equal(known->name, need.name) &&
            text_equal(known->namespace, need.namespace))
            return;
    if (!text_equal(need.name, ""))
        vec_add(collector->doctor->arena, &collector->needs, need);
}
#define NEED(level, ...) add_need(collector, (struct need){.severity = SEVERITY_##level, .group = __VA_ARGS__})
#define TO(api_group, what, how, why) api_group, .resource = (what), .verbs = (how), .consequence = (why)

static bool scales_nodes(const struct settings *settings)
{
    return !text_equal(settings->cloud_provider, "none");
}

static bool any_pod_has_claims(const struct cluster *cluster)
{
    map_each_value (const struct pod, pod, &cluster->objects[KIND_POD])
        if (pod->shape->resource_claims.count || pod->claims)
            return true;
    return false;
}

/* Whether some pod names a pod group of this kind. */
static bool any_pod_has_group(const struct cluster *cluster, enum kind kind)
{
    map_each_value (const struct pod, pod, &cluster->objects[KIND_POD]) {
        const struct shape *shape = pod->shape;
        if (shape->family->pod_group.name &&
            (shape->family->pod_group.workload != NULL) == (kind == KIND_POD_GROUP_SET))
            return true;
    }
    return false;
}

static void need_reads(struct need_collector *collector)
{
    const struct settings *settings = collector->settings;
    const char *home = settings->namespace;
    bool uses_devices = any_pod_has_claims(&collector->doctor->source.cluster);

    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        const struct kind_info *info = &kinds[kind];

        if (kind == KIND_POD || kind == KIND_NODE)
            NEED(PROBLEM, TO("", info->resource, "list,watch", "nothing is decided"));
        else if (kind == KIND_NAMESPACE && !scales_nodes(settings))
            NEED(WARNING, TO("", info->resource, "list,watch", "no pause is seen"));
        else if (kind == KIND_NAMESPACE)
            NEED(PROBLEM, TO("", info->resource, "list,watch",
                             "no pause is seen, and the pods that depend on them keep their nodes"));
        else if (kind == KIND_SERVICE && scales_nodes(settings) && services_are_read)
            NEED(PROBLEM, TO("", info->resource, "list,watch",
                             "pods under the scheduler's default spread constraints buy no node and keep their own"));
        else if (!info->watched || !scales_nodes(settings) ||
                 (kind_is_about_gangs(kind) && !any_pod_has_group(&collector->doctor->source.cluster, kind)) ||
                 (kind_is_about_devices(kind) && !uses_devices))
            continue;
        else if (kind_is_about_gangs(kind))
            NEED(PROBLEM, TO(info->group, info->resource, "list,watch",
                             "a gang may get only some of its nodes, and its pods keep theirs"));
        else if (kind == KIND_CLAIM_TEMPLATE)
            NEED(WARNING,
                 TO(info->group, info->resource, "list,watch", "pods are judged by the claims that they have"));
        else if (kind_is_about_devices(kind) && kind != KIND_DEVICE_TAINT_RULE)
            NEED(PROBLEM, TO(info->group, info->resource, "list,watch",
                             "pods with resource claims buy no node and keep their own"));
        else if (kind >= KIND_CSI_NODE)
            NEED(WARNING, TO(info->group, info->resource, "list,watch", "the limits in those objects are ignored"));
        else
            NEED(PROBLEM,
                 TO(info->group, info->resource, "list,watch", "the pods that depend on them keep their nodes"));
    }
    if (options_given(collector->doctor->daemon, "policy-configmap"))
        NEED(PROBLEM, TO("", "configmaps", "list,watch", "no node is removed"), home, settings->policy_configmap);
    NEED(WARNING, TO("", "configmaps", "list,watch", "its policies are not read"), home, settings->policy_configmap);
    NEED(PROBLEM, TO("", "configmaps", "list,watch", "there are no prices"), home, settings->price_configmap);
    if (string_list_has(&settings->expanders, "priority") && !*settings->priority_config)
        NEED(PROBLEM, TO("", "configmaps", "list,watch", "there are no priorities"), home, PRIORITY_CONFIG_MAP);
}

/* A set that cannot be gathered is left to check_policies. */
static void need_inputs(struct need_collector *collector)
{
    struct doctor *doctor = collector->doctor;
    const struct settings *settings = collector->settings;
    struct policy_set *set;

    if (gather_policies(&doctor->source.cluster, settings, doctor->given->settings.policies, &set, IGNORE_ERROR) !=
        EXIT_DONE)
        return;
    input_declaration_list inputs = find_declared_inputs(doctor->arena, set, settings);
    vec_each (input, &inputs)
        if (input->config_map)
            NEED(PROBLEM,
                 TO("", "configmaps", "list,watch",
                    arena_printf(doctor->arena, "the hooks that read ctx.inputs.%s fail", input->name)),
                 input->namespace, input->config_map);
    policy_set_free(set);
}

static void need_provisioning_requests(struct need_collector *collector)
{
    const char *group = kinds[KIND_PROVISIONING_REQUEST].group;

    if (!collector->settings->provisioning_requests)
        return;
    NEED(PROBLEM, TO(group, "provisioningrequests", "list,watch", "no ProvisioningRequest is answered"));
    NEED(PROBLEM, TO("", "podtemplates", "list,watch", "no ProvisioningRequest is answered"));
    if (collector->settings->dry_run)
        return;
    NEED(PROBLEM, TO(group, "provisioningrequests/status", "get,update", "no ProvisioningRequest is answered"));
    NEED(WARNING, TO(group, "provisioningrequests", "delete", "old ProvisioningRequests are not deleted"));
}

static void need_writes(struct need_collector *collector)
{
    const struct settings *settings = collector->settings;
    const char *home = settings->namespace;

    NEED(WARNING, TO("", "events", "create,patch", "there are no events"));
    if (settings->leader_elect) {
        NEED(PROBLEM, TO("coordination.k8s.io", "leases", "create", "it cannot make its Lease"), home);
        NEED(PROBLEM, TO("coordination.k8s.io", "leases", "get,update", "it never leads"), home,
             lease_name_of(settings));
    }
    NEED(WARNING,
         TO("", "configmaps", "create", "the status ConfigMap is not written, and ctx.state is lost at a restart"),
         home);
    NEED(WARNING, TO("", "configmaps", "get,update", "ctx.state is lost at a restart"), home,
         settings->policy_state_configmap);
    NEED(WARNING, TO("", "configmaps", "get,update", "the history is lost at a restart"), home,
         arena_printf(collector->doctor->arena, "%s-history-nodes-0", lease_name_of(settings)));
    if (!scales_nodes(settings))
        return;
    if (settings->write_status_configmap)
        NEED(WARNING, TO("", "configmaps", "get,update", "the status ConfigMap is not written"), home,
             settings->status_config_map_name);
    if (settings->scale_down_enabled) {
        NEED(PROBLEM, TO("", "nodes", "get,update", "no node is removed"));
        NEED(PROBLEM, TO("", "pods/eviction", "create", "no node is drained"));
        if (collector->doctor->source.cluster.surging_workloads)
            NEED(PROBLEM,
                 TO("", "pods", "patch", "the pods of Deployments annotated " ANNOTATION_SURGE " keep their nodes"));
    }
    if (text_equal(settings->cloud_provider, "kwok"))
        NEED(PROBLEM, TO("", "nodes", "create,delete", "kwok can neither add nor remove a node"));
}

static void need_capacity(struct need_collector *collector)
{
    const struct settings *settings = collector->settings;
    const char *group = kinds[KIND_CAPACITY_BUFFER].group;
    bool writes = !settings->dry_run;

    if (settings->capacity_quotas)
        NEED(PROBLEM, TO(group, "capacityquotas", "get,list,watch", "no node is added"));
    if (settings->capacity_quotas && writes)
        NEED(WARNING, TO(group, "capacityquotas/status", "update", "their statuses are not written"));
    if (!settings_use_buffers(settings))
        return;
    NEED(PROBLEM, TO(group, "capacitybuffers", "get,list,watch", "no room is kept for them"));
    NEED(PROBLEM, TO("", "podtemplates", "list,watch", "no room is kept for the buffers that name one"));
    NEED(PROBLEM, TO("", "resourcequotas", "list,watch", "no node is bought for a CapacityBuffer"));
    if (writes)
        NEED(WARNING, TO(group, "capacitybuffers/status", "update", "their statuses are not written"));
    if (!writes || !settings->capacity_buffer_controller)
        return;
    NEED(PROBLEM, TO("", "podtemplates", "get,create,update", "no buffer gets a PodTemplate of its own"));
    NEED(WARNING, TO("", "pods", "get", "a buffer that copies a pod gets no PodTemplate of its own"));
    for (enum kind kind = KIND_REPLICA_SET; kind <= KIND_DEPLOYMENT; kind++)
        NEED(WARNING, TO(kinds[kind].group, kinds[kind].resource, "get", "a buffer for one without pods is not ready"));
    if (settings->capacity_buffer_pod_dry_run)
        NEED(PROBLEM, TO("", "pods", "create", "no buffer that copies a template is ready"));
}

static void need_scale(struct need_collector *collector, const char *path)
{
    /* /apis/GROUP/VERSION/namespaces/NAMESPACE/RESOURCE/NAME/scale, or for the core group /api/v1/namespaces/... */
    string_list parts = text_split(collector->doctor->arena, path, '/');

    if (parts.count >= 8)
        NEED(PROBLEM, TO(text_equal(parts.items[1], "apis") ? parts.items[2] : "",
                         arena_printf(collector->doctor->arena, "%s/scale", parts.items[parts.count - 3]), "get,update",
                         "their replicas never change"));
}

static void need_replicas(struct need_collector *collector)
{
    static const char *const apis[] = {
        [SOURCE_RESOURCE] = "metrics.k8s.io",          [SOURCE_CONTAINER_RESOURCE] = "metrics.k8s.io",
        [SOURCE_PODS] = "custom.metrics.k8s.io",       [SOURCE_OBJECT] = "custom.metrics.k8s.io",
        [SOURCE_EXTERNAL] = "external.metrics.k8s.io", [SOURCE_PROMETHEUS] = NULL};

    vec_each (seen, &collector->doctor->source.observations) {
        const struct hpa *hpa = (*seen)->hpa;
        const struct kind_info *info = &kinds[hpa->kind];

        if (hpa->kind == KIND_HPA && !collector->settings->own_hpas)
            continue;
        NEED(PROBLEM, TO(info->group, info->resource, "list,watch", "those autoscalers are not acted on"));
        NEED(PROBLEM, TO("autoscaling", kinds[KIND_HPA].resource, "list,watch", "no PodAutoscaler is acted on"));
        if (!collector->settings->dry_run) {
            NEED(WARNING, TO(info->group, arena_printf(collector->doctor->arena, "%s/status", info->resource), "patch",
                             "their status stays empty"));
            need_scale(collector, (*seen)->scale_path ? (*seen)->scale_path : "");
        }
        vec_each (metric, &hpa->metrics) {
            const char *resource = metric_is_per_pod(metric)           ? "pods"
                                   : metric->source == SOURCE_EXTERNAL ? metric->name
                                                                       : "*";

            if (apis[metric->source])
                NEED(PROBLEM, TO(apis[metric->source], metric->source == SOURCE_PODS ? "*" : resource,
                                 metric->source == SOURCE_PODS || metric->source == SOURCE_OBJECT ? "get" : "list",
                                 "those metrics are not read"));
        }
    }
}

static void need_sizes(struct need_collector *collector)
{
    const struct settings *settings = collector->settings;
    const struct cluster *cluster = &collector->doctor->source.cluster;
    const char *group = kinds[KIND_VPA].group, *checkpoints = kinds[KIND_CHECKPOINT].resource;

    if (!vpa_any_ours(cluster, settings->own_vpas, MODE_OFF))
        return;
    NEED(PROBLEM, TO(group, kinds[KIND_VPA].resource, "list,watch", "those autoscalers are not acted on"));
    NEED(PROBLEM, TO(group, checkpoints, "list,watch", "no history of use is read"));
    NEED(PROBLEM, TO("metrics.k8s.io", "pods", "list", "those metrics are not read"));
    if (settings->dry_run)
        return;
    NEED(PROBLEM, TO(group, "verticalpodautoscalers/status", "patch", "no size is recommended"));
    NEED(PROBLEM, TO(group, checkpoints, "create,patch", "no history of use is kept"));
    if (!webhook_is_needed(cluster, settings))
        return;
    NEED(PROBLEM, TO("autoscaling", kinds[KIND_HPA].resource, "list,watch", "no pod is resized"));
    NEED(PROBLEM, TO("", "limitranges", "list,watch", "no pod is resized"));
    NEED(PROBLEM,
         TO("", "resourcequotas", "list,watch", "no pod is evicted for a new size, and no new pod is made larger"));
    NEED(PROBLEM, TO("coordination.k8s.io", "leases", "list,watch", "no pod is resized"), NULL, RIVAL_WEBHOOK_LEASE);
    NEED(PROBLEM,
         TO("admissionregistration.k8s.io", "mutatingwebhookconfigurations", "get,update", "no new pod is sized"), NULL,
         settings->webhook_service);
    if (!options_given(collector->doctor->daemon, "tls-cert-file"))
        NEED(PROBLEM, TO("", "secrets", "get,list,watch,update", "the webhook has no certificate"), settings->namespace,
             settings->webhook_secret);
    if (vpa_any_ours(cluster, settings->own_vpas, MODE_RECREATE))
        NEED(PROBLEM, TO("", "pods/eviction", "create", "no running pod is given a new size"));
    if (vpa_any_ours(cluster, settings->own_vpas, MODE_IN_PLACE_OR_RECREATE))
        NEED(PROBLEM, TO("", "pods/resize", "patch", "no pod is resized in place"));
}

/* `account` is NAMESPACE/NAME, or NULL for whoever is asking. */
static struct kube_exchange access_review(struct arena *arena, const char *account, const struct need *need,
                                          const char *verb)
{
    cJSON *body = json_object(arena), *asked = json_ensure_object(arena, body, "spec.resourceAttributes");
    string_list resource = text_split(arena, need->resource, '/');

    json_put_text(arena, asked, "verb", verb);
    json_put_text(arena, asked, "group", need->group);
    json_put_text(arena, asked, "resource", resource.items[0]);
    json_put_text(arena, asked, "subresource", resource.count > 1 ? resource.items[1] : NULL);
    json_put_text(arena, asked, "namespace", need->namespace);
    json_put_text(arena, asked, "name", need->name);
    if (!account)
        return (struct kube_exchange){.path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", .body = body};

    int length = (int)strcspn(account, "/");
    cJSON *groups = json_ensure_array(arena, body, "spec.groups");
    json_put_text(arena, body, "spec.user",
                  arena_printf(arena, "system:serviceaccount:%.*s:%s", length, account, account + length + 1));
    json_append(groups, json_from_text(arena, "system:authenticated"));
    json_append(groups, json_from_text(arena, "system:serviceaccounts"));
    json_append(groups, json_from_text(arena, arena_printf(arena, "system:serviceaccounts:%.*s", length, account)));
    return (struct kube_exchange){.path = "/apis/authorization.k8s.io/v1/subjectaccessreviews", .body = body};
}

static void report_lack(struct doctor *doctor, const char *who, const struct need *need, const string_list *verbs)
{
    struct arena *arena = doctor->arena;
    const char *lacking = text_join(arena, verbs, ", ");
    const char *remedy = arena_printf(
        arena, "add to its %s%s: {apiGroups: [\"%s\"], resources: [\"%s\"], %sverbs: [%s]}",
        need->namespace ? "Role in " : "ClusterRole", need->namespace ? need->namespace : "", need->group,
        need->resource, need->name ? arena_printf(arena, "resourceNames: [%s], ", need->name) : "", lacking);

    doctor_report(doctor, need->severity, remedy, "%s may not %s %s%s%s, so %s", who, lacking, need->resource,
                  need->name ? "/" : "", need->name ? need->name : "", need->consequence);
}

/* Asks about every need, and reports those that are denied. Returns NULL, or why the server refused to answer. */
static const char *review(struct doctor *doctor, const need_list *needs, const char *account)
{
    struct arena *arena = doctor->arena;
    const char *who = account ? arena_printf(arena, "service account %s", account) : "the present user";
    VEC(struct kube_exchange) reviews = {0};
    int next = 0;

    vec_each (need, needs) {
        string_list verbs = text_split(arena, need->verbs, ',');
        vec_each (verb, &verbs)
            vec_add(arena, &reviews, access_review(arena, account, need, *verb));
    }
    kube_await_all(doctor->connection.kube, arena, reviews.items, reviews.count);
    vec_each (exchange, &reviews)
        if (!exchange->answer)
            return exchange->message;
    vec_each (need, needs) {
        string_list verbs = text_split(arena, need->verbs, ','), lacking = {0};
        vec_each (verb, &verbs)
            if (next < reviews.count && !json_true(reviews.items[next++].answer, "status.allowed"))
                vec_add(arena, &lacking, *verb);
        if (lacking.count)
            report_lack(doctor, who, need, &lacking);
    }
    doctor_pass(doctor, "%s has all %d permissions that the daemon needs%s", who, reviews.count,
                account ? "" : "; --service-account checks the daemon's own");
    return NULL;
}

void check_permissions(struct doctor *doctor)
{
    struct need_collector collector = {.doctor = doctor, .settings = &doctor->daemon->settings};
    const char *account = doctor->given->service_account;

    need_reads(&collector);
    need_provisioning_requests(&collector);
    need_inputs(&collector);
    if (!collector.settings->dry_run)
        need_writes(&collector);
    need_capacity(&collector);
    need_replicas(&collector);
    need_sizes(&collector);
    /* Try the running autoscaler's account first. A caller who may not ask about other accounts is checked as itself.
     */
    if (!*account && doctor->subject && !review(doctor, &collector.needs, doctor->subject->service_account))
        return;
    const char *refusal = review(doctor, &collector.needs, *account ? account : NULL);
    if (refusal)
        doctor_report(doctor, SEVERITY_SKIPPED,
                      "run it with the daemon's own token, or as someone who may create subjectaccessreviews", "%s",
                      refusal);
}
