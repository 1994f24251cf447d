#include "core/cli/doctor/metrics.h"

#include "core/base/text.h"
#include "core/kube/await.h"

static const struct api {
    const char *group, *server;
    enum metric_source first, last;
} apis[] = {
    {"metrics.k8s.io", "metrics-server", SOURCE_RESOURCE, SOURCE_CONTAINER_RESOURCE},
    {"custom.metrics.k8s.io", "a custom metrics adapter", SOURCE_PODS, SOURCE_OBJECT},
    {"external.metrics.k8s.io", "an external metrics adapter", SOURCE_EXTERNAL, SOURCE_EXTERNAL},
};

static string_list users_of(struct doctor *doctor, const struct api *api)
{
    hpa_list all = hpa_list_all(doctor->arena, &doctor->source.cluster);
    string_list users = {0};

    vec_each (hpa, &all)
        if (vec_any(metric, &(*hpa)->metrics, metric->source >= api->first && metric->source <= api->last))
            vec_add(doctor->arena, &users, (*hpa)->object.key);
    object_list vpas = cluster_list(doctor->arena, &doctor->source.cluster, KIND_VPA);
    vec_each (vpa, &vpas)
        if (api->first == SOURCE_RESOURCE)
            vec_add(doctor->arena, &users, ((const struct object *)*vpa)->key);
    return users;
}

static void check_api(struct doctor *doctor, const struct api *api)
{
    struct arena *arena = doctor->arena;
    string_list users = users_of(doctor, api);
    struct kube_exchange reply = kube_await(doctor->connection.kube, arena, kube_path(arena, "/apis/%s", api->group));
    /* The aggregator answers for the group even while the server behind it is down. */
    const char *version = json_text(reply.answer, "preferredVersion.version");
    const char *need = users.count ? arena_printf(arena, "; it is needed by %s", doctor_names(doctor, &users)) : "";
    enum finding_severity severity = users.count ? SEVERITY_PROBLEM : SEVERITY_WARNING;

    if (version)
        reply = kube_await(doctor->connection.kube, arena, kube_path(arena, "/apis/%s/%s", api->group, version));
    if (reply.answer)
        doctor_report(doctor, SEVERITY_OK, NULL, "%s answers", api->group);
    else if (reply.status != 404)
        doctor_report(doctor, severity,
                      arena_printf(arena, "look at the pods of %s, and at `kubectl get apiservices`", api->server),
                      "%s does not answer: %s%s", api->group, reply.message, need);
    else if (users.count || api == apis)
        doctor_report(doctor, severity, arena_printf(arena, "install %s", api->server), "%s is not installed%s",
                      api->group, users.count ? need : ", so no pod's use is known");
}

static void check_autoscaler(struct doctor *doctor, const struct plan_workload *workload)
{
    const struct condition *condition = plan_workload_main_condition(workload);
    const struct hpa *hpa = cluster_get(&doctor->source.cluster, workload->kind, workload->autoscaler);
    const char *see =
        arena_printf(doctor->arena, "`autoscaler explain hpa %s` shows each metric", workload->autoscaler);
    bool failing =
        condition == &workload->conditions[ABLE_TO_SCALE] || condition == &workload->conditions[SCALING_ACTIVE];
    /* Manifests come without metrics, which is no fault of the set-up. */
    bool unmeasured =
        !doctor->connection.kube && !doctor->source.cluster.readings && text_ends_with(condition->reason, "Metric");

    vec_each (slip, &hpa->slips)
        doctor_report(doctor, SEVERITY_WARNING, "fix the manifest", "%s: %s", hpa->id, *slip);
    if (unmeasured)
        doctor_report(doctor, SEVERITY_SKIPPED,
                      "add metrics to the files, or make the files with `autoscaler snapshot`",
                      "%s: the files have no metrics", hpa->id);
    else if (failing && !condition->holds && !text_equal(condition->reason, "ScalingDisabled"))
        doctor_report(doctor, SEVERITY_PROBLEM, arena_printf(doctor->arena, "fix what the message names; %s", see),
                      "%s is stuck with %s: %s", hpa->id, condition->reason, condition->message);
    else if (text_equal(condition->reason, "TooManyReplicas"))
        doctor_report(doctor, SEVERITY_WARNING, arena_printf(doctor->arena, "raise spec.maxReplicas; %s", see),
                      "%s wants more than its maximum of %d replicas", hpa->id, hpa->max_replicas);
}

static void check_sizing(struct doctor *doctor, const struct plan_sizing *sizing)
{
    static const enum vpa_condition_type faults[] = {CONFIG_UNSUPPORTED, NO_PODS_MATCHED, RESOURCE_LEFT_ALONE};

    for (size_t i = 0; sizing->ours && i < COUNT_OF(faults); i++)
        if (sizing->conditions[faults[i]].holds)
            doctor_report(
                doctor, faults[i] == CONFIG_UNSUPPORTED ? SEVERITY_PROBLEM : SEVERITY_WARNING,
                arena_printf(doctor->arena, "edit its spec; see `autoscaler explain vpa %s`", sizing->autoscaler),
                "VerticalPodAutoscaler %s has %s: %s", sizing->autoscaler, vpa_condition_names[faults[i]],
                sizing->conditions[faults[i]].message);
}

void check_metrics(struct doctor *doctor)
{
    const struct plan *plan = doctor->decision.plan;

    for (int i = 0; plan && i < plan->sizings.count; i++)
        check_sizing(doctor, &plan->sizings.items[i]);
    if (plan && plan->workloads.count) {
        vec_each (workload, &plan->workloads)
            check_autoscaler(doctor, workload);
        doctor_pass(doctor, "every horizontal autoscaler has its target and its metrics");
    }
    if (!plan && hpa_list_all(doctor->arena, &doctor->source.cluster).count)
        doctor_report(doctor, SEVERITY_SKIPPED, "fix the policies first", "there is no plan for replicas");
    for (size_t i = 0; doctor->connection.kube && i < COUNT_OF(apis); i++)
        check_api(doctor, &apis[i]);
}
