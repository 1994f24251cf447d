#include "core/cli/explain/explain.h"

#include <string.h>

#include "core/act/action_log.h"
#include "core/act/action_query.h"
#include "core/base/output.h"
#include "core/base/text.h"
#include "core/cli/history_table.h"

/* What can be explained, under the names that kubectl has for it. */
static const struct explain_subject subjects[] = {
    {{"pods"}, TAKES_NOTHING, explain_pods},
    {{"pod", "pods", "po"}, TAKES_KEY, explain_pod},
    {{"node", "nodes", "no"}, TAKES_NAME, explain_node},
    {{"group", "groups", "nodegroup", "nodegroups"}, TAKES_NAME, explain_group},
    {{"deployment", "deployments", "deploy", "deployment.apps"}, TAKES_KEY, explain_deployment},
    {{"hpa", "horizontalpodautoscaler", "horizontalpodautoscaler.autoscaling", "podautoscaler"},
     TAKES_KEY,
     explain_hpa},
    {{"vpa", "verticalpodautoscaler", "verticalpodautoscaler.autoscaling.k8s.io"}, TAKES_KEY, explain_vpa},
    {{"provreq", "provreqs", "provisioningrequest", "provisioningrequests"}, TAKES_KEY, explain_provisioning_request},
    {{"buffer", "capacitybuffer", "capacitybuffer.autoscaling.x-k8s.io", "cb"}, TAKES_KEY, explain_buffer},
    {{"quota", "capacityquota", "capacityquota.autoscaling.x-k8s.io", "cq"}, TAKES_NAME, explain_quota},
};

const struct explain_subject *explain_find_subject(const char *word, bool named)
{
    for (const struct explain_subject *subject = subjects; subject < subjects + COUNT_OF(subjects); subject++)
        if (text_among(word, subject->words) && (subject->argument != TAKES_NOTHING) == named)
            return subject;
    return NULL;
}

enum exit_status explain_not_found(struct arena *arena, const struct cluster *cluster, enum kind kind, const char *key)
{
    object_list objects = cluster_list(arena, cluster, kind);
    const char *slash = strchr(key, '/'), *namesake = NULL; /* in another namespace, as when -n is forgotten */
    string_list keys = {0};

    vec_each_value (const struct object, object, &objects) {
        vec_add(arena, &keys, object->key);
        if (slash && !namesake && text_equal(object->name, slash + 1))
            namesake = object->key;
    }
    object_list fleets = kind == KIND_NODE_GROUP ? cluster_list(arena, cluster, KIND_FLEET) : (object_list){0};
    vec_each (fleet, &fleets)
        vec_add(arena, &keys, ((const struct object *)*fleet)->key);
    const char *nearest = namesake ? namesake : text_nearest(key, &keys);
    return fail_saying(EXIT_USAGE, "there is no %s %s%s", kinds[kind].name, key,
                       nearest ? arena_printf(arena, "; the nearest is %s", nearest) : "");
}

enum exit_status explain_gone(struct options *options, const struct cluster *cluster, enum kind kind, const char *key)
{
    enum { MOST_EVENTS = 20 };
    struct arena *arena = &options->arena;
    struct action_query query = {
        .node = kind == KIND_NODE ? key : NULL, .pod = kind == KIND_POD ? key : NULL, .limit = MOST_EVENTS};
    cJSON *answer = action_log_is_loaded() ? action_query_run(arena, cluster, &query) : NULL;
    const char *noun = kind == KIND_NODE ? "node" : "pod";

    if (!json_first(json_at(answer, "events")))
        return explain_not_found(arena, cluster, kind, key);
    if (options_want_json(options)) {
        json_put_text(arena, answer, noun, key);
        json_put_bool(arena, answer, "gone", true);
        print_json(answer);
    } else {
        print_line("The %s %s is gone. The autoscaler's history has this about it:", noun, key);
        print_history_table(arena, json_at(answer, "events"), query.pod);
    }
    return EXIT_DONE;
}

void print_conditions(struct arena *arena, const struct condition *conditions, const char *const *names, int count)
{
    struct table table = table_new(arena, "CONDITION", "STATUS", "REASON", "MESSAGE");

    for (int i = 0; i < count; i++)
        if (conditions[i].reason)
            table_add(&table, names[i], conditions[i].holds ? "True" : "False", conditions[i].reason,
                      conditions[i].message);
    table_print_section(&table, NULL);
}

void reason_names_add(struct arena *arena, reason_names_list *list, const char *reason, const char *name)
{
    struct reason_names *entry = vec_find(known, list, text_equal(known->reason, reason));

    if (!entry) {
        vec_add(arena, list, (struct reason_names){.reason = reason});
        entry = vec_last(list);
    }
    vec_add(arena, &entry->names, name);
}

#define ANNOTATE_SAFE "annotate the pod cluster-autoscaler.kubernetes.io/safe-to-evict: \"true\""

static const char *find_remedy(const struct label *remedies, const char *reason)
{
    while (remedies->key && !text_equal(remedies->key, reason))
        remedies++;
    return remedies->value;
}

const char *explain_remedy(const char *reason)
{
    static const struct label remedies[] = {
        {"NotUnderutilized", "lower its pods' requests, or raise --scale-down-utilization-threshold (for GPUs, "
                             "--scale-down-gpu-utilization-threshold)"},
        {"NotAutoscaled", "name its group with --nodes or --node-group-auto-discovery; in files, give a NodeGroup "
                          "whose nodeSelector matches it"},
        {"ScaleDownDisabledAnnotation", "remove the annotation"},
        {"Paused", "lift the pause with `autoscaler resume`"},
        {"DeletionBlocked", "remove the cause that is named; the provider's page in the manual lists them"},
        {"NodeGroupMinSizeReached", "lower the group's minimum size"},
        {"MinimalResourceLimitExceeded", "lower the minimum in --cores-total, --memory-total or --gpu-total"},
        {"NoPlaceToMovePods", "make room for the pod on another node, or loosen its requests, selectors or affinity"},
        {"NotEnoughPdb", "add replicas, fix the unready ones, or loosen the disruption budget"},
        {"MultiplePdbs", "narrow one budget's selector, so that only one covers the pod"},
        {"NotSafeToEvictAnnotation", "wait for the pod to end, or remove its annotation"},
        {"DoNotDisruptAnnotation", "wait for the pod to end, or remove the annotation"},
        {"CannotSurge", "remove that cause, or accept a gap by annotating the Deployment " ANNOTATION_SURGE "=false"},
        {"PodWouldReturn", "have the pod tolerate only the taints that it names, and leave out spec.nodeName"},
        {"LocalVolume", "delete the claim, or annotate the claim, its volume or its StorageClass "
                        "autoscaler.lua/safe-to-lose: \"true\""},
        {"NotReplicated", "run the pod under a Deployment or Job, or " ANNOTATE_SAFE},
        {"ControllerNotFound", "delete the orphaned pod; with files, include its controller"},
        {"UnmovableKubeSystemPod", "give the pod a disruption budget, or " ANNOTATE_SAFE},
        {"LocalStorageRequested",
         "list the volume in the pod's annotation cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"},
        {"Headroom", "ask for less headroom"},
        {"RotationStopped", "mend the image, then resume with `autoscaler rotate GROUP`"},
        {"PolicyError", "fix the policy; `autoscaler check` and `autoscaler test` help"},
        {0},
    };

    return find_remedy(remedies, reason);
}

const char *explain_rotation_remedy(const char *reason)
{
    static const struct label remedies[] = {
        {"NodeBudget", "wait for the budget's window to end, or edit node_budgets.params.yaml"},
        {"MaxSizeReached", "raise the group's maximum, or the limit that is named"},
        {"CannotGrow", "mend what keeps the group from growing; `autoscaler explain group` says more"},
        {"TooManyUnhealthy", "find the fault that the nodes share, or replace them with `autoscaler rotate GROUP`"},
        {0},
    };

    return text_or(find_remedy(remedies, reason), explain_remedy(reason));
}
