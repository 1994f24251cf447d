/* What can be explained, under the names that kubectl has for it. */
#include <string.h>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/cli/explain/explain.h"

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

    vec_each (each, &objects) {
        const struct object *object = *each;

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
