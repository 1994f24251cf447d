#include "core/cluster/pod.h"

#include <math.h>
#include <string.h>

#include "core/base/intern.h"
#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/names.h"

/* One block holds the pod, its key and its uid. */
static struct pod *allocate(const char *namespace, const char *name, const char *uid)
{
    struct pod *pod = mem_zeroed(sizeof *pod + strlen(namespace) + strlen(name) + strlen(uid) + 3);
    char *key = (char *)(pod + 1), *own_name = stpcpy(stpcpy(key, namespace), "/");
    char *own_uid = stpcpy(own_name, name) + 1;

    stpcpy(own_uid, uid);
    pod->object = (struct object){.key = key, .namespace = intern(namespace), .name = own_name, .uid = own_uid};
    return pod;
}

static void read_conditions(struct reader *reader, const cJSON *status, struct pod *pod)
{
    static const char *const truths[] = {"True", "False", "Unknown", NULL};

    json_each (condition, read_objects(reader, status, "conditions")) {
        const char *type = json_text(condition, "type");

        if (text_equal(type, "Ready")) {
            pod->readiness = READINESS_TRUE + read_choice(reader, condition, "status", truths, 2);
            pod->readiness_changed = read_timestamp(reader, condition, "lastTransitionTime");
        } else if (text_equal(type, "PodScheduled") && !*pod->node) {
            const char *reason = read_borrowed(reader, condition, "reason");
            if (read_choice(reader, condition, "status", truths, 2) != 1)
                pod->attempt = ATTEMPT_OTHER;
            else if (!text_empty(reason))
                pod->attempt = text_equal(reason, "Unschedulable") ? ATTEMPT_UNSCHEDULABLE : ATTEMPT_OTHER;
        }
    }
}

static void read_status(struct reader *reader, const cJSON *json, struct pod *pod)
{
    static const char *const phases[] = {"Pending", "Running", "Succeeded", "Failed", "Unknown", NULL};
    const cJSON *status = read_object(reader, json, "status");

    pod->never_applied = object_never_applied(json);
    if (pod->never_applied && *pod->node) {
        pod->phase = POD_RUNNING;
        pod->readiness = READINESS_TRUE;
    } else if (pod->never_applied) {
        pod->attempt = ATTEMPT_UNSCHEDULABLE;
    } else {
        pod->phase = read_choice(reader, status, "phase", phases, POD_PENDING);
        pod->nominated_node = intern(text_or(read_borrowed(reader, status, "nominatedNodeName"), NULL));
        pod->started = read_timestamp(reader, status, "startTime");
        read_conditions(reader, status, pod);
        pod->trouble = pod_trouble_read(status);
        pod->claims = pod_claims_read(status);
    }
}

static enum safe_to_evict read_safe_to_evict(const char *value)
{
    if (!value)
        return EVICT_UNSTATED;
    if (text_equal(value, "true"))
        return EVICT_SAFE;
    if (text_equal(value, "false"))
        return EVICT_UNSAFE;
    return text_equal(value, "on-completion") ? EVICT_ON_COMPLETION : EVICT_UNKNOWN_VALUE;
}

static void note_annotations(struct pod *pod, const cJSON *annotations)
{
    pod->safe_to_evict = read_safe_to_evict(labels_get(pod->annotations, ANNOTATION_SAFE_TO_EVICT));
    pod->has_do_not_disrupt = json_member(annotations, ANNOTATION_DO_NOT_DISRUPT) != NULL;
    pod->detached =
        text_equal(pod->shape->owner.kind, "Deployment") && labels_get(pod->annotations, ANNOTATION_DETACHED);
    pod->mirror = json_member(annotations, ANNOTATION_MIRROR) != NULL;
    pod->daemonset = text_equal(pod->shape->owner.kind, "DaemonSet") ||
                     text_equal(cJSON_GetStringValue(json_member(annotations, ANNOTATION_DAEMONSET_POD)), "true");
}

struct pod *pod_read(struct reader *reader, const cJSON *json)
{
    return pod_read_with_shape(reader, json, NULL);
}

struct pod *pod_read_with_shape(struct reader *reader, const cJSON *json, const struct shape *shape)
{
    SCOPED(arena) scratch = {0};

    reader->arena = &scratch;
    const cJSON *metadata = read_object(reader, json, "metadata");
    struct pod *pod = allocate(text_or(read_borrowed(reader, metadata, "namespace"), "default"),
                               text_or(read_borrowed(reader, metadata, "name"), ""),
                               text_or(read_borrowed(reader, metadata, "uid"), ""));

    if (!*pod->object.name)
        reader_fail(reader, json, "metadata.name", "is required");
    pod->shape = shape ? shape_retain(shape) : shape_read(reader, json, pod->object.namespace);
    pod->labels = labels_read(reader, metadata, "labels");
    pod->annotations = labels_read(reader, metadata, "annotations");
    pod->node = intern(text_or(read_borrowed(reader, json, "spec.nodeName"), ""));
    pod->as_admitted = json_number(metadata, "generation", 0) == 1;
    pod->created = read_timestamp(reader, metadata, "creationTimestamp");
    pod->deleted = read_timestamp(reader, metadata, "deletionTimestamp");
    note_annotations(pod, json_member(metadata, "annotations"));
    read_status(reader, json, pod);
    if (reader->failed)
        pod->object.problem = intern(reader->error.message);
    reader->arena = NULL;
    return pod;
}

void pod_free(struct pod *pod)
{
    shape_release(pod->shape);
    pod_trouble_free(pod->trouble);
    pod_claims_free(pod->claims);
    labels_release(pod->labels);
    labels_release(pod->annotations);
    intern_release(pod->node);
    intern_release(pod->nominated_node);
    intern_release(pod->object.namespace);
    intern_release(pod->object.problem);
    free(pod);
}

const struct pod *pod_imagine(struct arena *arena, const struct shape *shape, const struct labels *labels)
{
    struct pod pod = {
        .object = {.key = "", .namespace = shape->namespace, .name = "", .uid = ""},
        .shape = shape,
        .labels = labels,
        .node = "",
        .daemonset = true,
        .never_applied = true,
    };
    return arena_copy(arena, &pod, sizeof pod);
}

bool pod_same(const struct pod *left, const struct pod *right)
{
    return left->shape == right->shape && left->labels == right->labels && left->annotations == right->annotations &&
           left->node == right->node && left->nominated_node == right->nominated_node &&
           left->created == right->created && left->started == right->started && left->deleted == right->deleted &&
           left->readiness_changed == right->readiness_changed && left->phase == right->phase &&
           left->attempt == right->attempt && left->readiness == right->readiness &&
           left->never_applied == right->never_applied && left->as_admitted == right->as_admitted &&
           left->object.problem == right->object.problem && pod_trouble_same(left->trouble, right->trouble) &&
           pod_claims_same(left->claims, right->claims) && text_equal(left->object.uid, right->object.uid);
}

bool pod_finished(const struct pod *pod)
{
    return pod->phase == POD_SUCCEEDED || pod->phase == POD_FAILED;
}

bool pod_is_live(const struct pod *pod)
{
    return !pod_finished(pod) && pod->deleted == 0;
}

bool pod_belongs_to_node(const struct pod *pod)
{
    return pod->daemonset || pod->mirror;
}

double pod_given_up_at(const struct pod *pod)
{
    const double patience = 30;
    return pod->deleted != 0 ? pod->deleted + pod->shape->grace_seconds + patience : INFINITY;
}

/* The annotation is "true", or a duration that counts from the pod's start. Karpenter ignores any other value. */
static double do_not_disrupt_until(const struct pod *pod)
{
    const char *value = pod->has_do_not_disrupt ? labels_get(pod->annotations, ANNOTATION_DO_NOT_DISRUPT) : NULL;
    double seconds;
    struct error ignored;

    if (!value || !pod_is_live(pod))
        return -INFINITY;
    if (text_equal(value, "true"))
        return INFINITY;
    if (!duration_parse(value, &seconds, &ignored) || seconds <= 0)
        return -INFINITY;
    return pod->started != 0 ? pod->started + seconds : INFINITY;
}

struct eviction_ban pod_eviction_ban(const struct pod *pod, double now)
{
    static const struct eviction_ban by_value[] = {
        [EVICT_UNSAFE] = {"annotated safe-to-evict: \"false\"", "NotSafeToEvictAnnotation"},
        [EVICT_ON_COMPLETION] = {"annotated safe-to-evict: \"on-completion\", and has not finished",
                                 "NotSafeToEvictAnnotation"},
        [EVICT_UNKNOWN_VALUE] = {"annotated safe-to-evict with an unknown value, which counts as \"false\"",
                                 "NotSafeToEvictAnnotation"},
    };
    struct eviction_ban ban = by_value[pod_finished(pod) ? EVICT_UNSTATED : pod->safe_to_evict];
    double until = do_not_disrupt_until(pod);

    if (now < until)
        return (struct eviction_ban){"annotated " ANNOTATION_DO_NOT_DISRUPT, "DoNotDisruptAnnotation", until,
                                     .keeps_node = true};
    ban.until = INFINITY;
    ban.until_finished = pod->safe_to_evict == EVICT_ON_COMPLETION;
    ban.keeps_node = ban.why && !pod_belongs_to_node(pod);
    return ban;
}

/* A Deployment names its ReplicaSets after itself and the hash that their pods carry as a label. */
const char *pod_workload_name(struct arena *arena, const struct shape *shape, const struct labels *labels,
                              const char **kind)
{
    const struct owner *owner = &shape->owner;
    const char *hash = owner->kind ? labels_get(labels, "pod-template-hash") : NULL;
    int stem = hash ? (int)strlen(owner->name) - (int)strlen(hash) - 1 : 0;

    *kind = owner->kind;
    if (!text_equal(owner->kind, "ReplicaSet") || stem <= 0 || !text_ends_with(owner->name, hash))
        return owner->name;
    *kind = "Deployment";
    return arena_strndup(arena, owner->name, (size_t)stem);
}

int compare_object_keys(const void *left, const void *right)
{
    return strcmp((*(const struct object *const *)left)->key, (*(const struct object *const *)right)->key);
}
