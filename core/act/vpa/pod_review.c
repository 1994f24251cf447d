#include "core/act/vpa/pod_review.h"

#include <string.h>

#include "core/base/text.h"
#include "core/cluster/vpa/quota_room.h"
#include "core/cluster/vpa/vpa_index.h"
#include "core/fit/new_pod_size.h"
#include "core/net/crypto.h"

/* The API server refuses an object whose annotations' keys and values are longer than this in all. */
enum { MOST_ANNOTATION_BYTES = 256 << 10 };

/* Adds the annotation to the patch and to `object`. Returns false if the object has no room for it. */
static bool annotate(struct arena *arena, cJSON *patch, cJSON *object, const char *key, const char *value)
{
    const cJSON *present = json_at(object, "metadata.annotations");
    cJSON *annotations = cJSON_IsObject(present) ? json_copy(arena, present) : json_object(arena);
    size_t bytes = 0;

    json_set(arena, annotations, key, json_from_text(arena, value));
    json_each (annotation, annotations)
        bytes += strlen(annotation->string) + (annotation->valuestring ? strlen(annotation->valuestring) : 0);
    if (bytes > MOST_ANNOTATION_BYTES)
        return false;
    cJSON *step = json_append(patch, json_object(arena));
    json_put_text(arena, step, "op", "add");
    json_put_text(arena, step, "path", "/metadata/annotations");
    json_put(arena, step, "value", annotations);
    json_put(arena, object, "metadata.annotations", json_copy(arena, annotations));
    return true;
}

/* Returns the JSON patch that sizes the pod; NULL or empty if the pod stays as it is. */
static cJSON *size_pod(struct arena *arena, const struct reviewer *reviewer, cJSON *json, const char *namespace)
{
    cJSON *patch = NULL;

    if (reviewer->objection || !namespace || !cJSON_IsObject(json_at(json, "metadata")))
        return NULL;
    /* A controller's pod gets its name only after admission, and the decoder needs one. */
    json_put_text(arena, json, "metadata.name", "admitted");
    json_put_text(arena, json, "metadata.namespace", namespace);
    struct pod *pod = pod_read(&(struct reader){.root = json}, json);
    const vpa_list *vpas = pod->object.problem ? NULL : vpa_index_find(reviewer->index, reviewer->cluster, pod);
    const struct vpa *vpa = vpas ? vpas->items[0] : NULL;

    if (vpa && vpa_changes_new_pods(vpa, reviewer->settings) && vpa_is_ours(vpa, reviewer->settings->own_vpas)) {
        struct new_pod_size size = new_pod_size(arena, reviewer->cluster, reviewer->settings, vpa, pod->shape, true);

        patch = resize_apply(arena, &size.resizes, json);
        /* A boost without its record would never be taken back. */
        if (size.boost && !annotate(arena, patch, json, ANNOTATION_BOOST, size.boost))
            patch = NULL;
        if (json_first(patch))
            annotate(arena, patch, json, ANNOTATION_SIZED,
                     arena_printf(arena, "by %s: %s", vpa->object.name, resize_describe(arena, &size.resizes)));
    }
    pod_free(pod);
    return patch;
}

struct review review_admission(struct arena *arena, const struct reviewer *reviewer, cJSON *request)
{
    const char *uid = json_text(request, "request.uid"), *kind = json_text(request, "request.kind.kind");
    cJSON *object = json_at(request, "request.object"), *answer = json_object(arena), *patch = NULL;
    struct review review = {answer, "unchanged"};

    if (!uid || !text_equal(json_text(request, "kind"), "AdmissionReview") || !cJSON_IsObject(object))
        return (struct review){.result = "refused"};
    if (text_equal(kind, kinds[KIND_CHECKPOINT].name) && json_member(json_at(object, "metadata.labels"), PROBE_KEY)) {
        patch = json_array(arena);
        annotate(arena, patch, object, PROBE_KEY, reviewer->objection ? reviewer->objection : PROBE_READY);
        review.result = "probed";
    } else if (text_equal(kind, "Pod") && text_equal(json_text(request, "request.operation"), "CREATE")) {
        patch = size_pod(arena, reviewer, object, json_text(request, "request.namespace"));
        review.result = json_first(patch) ? "sized" : "unchanged";
    }
    json_put_text(arena, answer, "apiVersion", "admission.k8s.io/v1");
    json_put_text(arena, answer, "kind", "AdmissionReview");
    json_put_text(arena, answer, "response.uid", uid);
    json_put_bool(arena, answer, "response.allowed", true);
    if (json_first(patch)) {
        json_put_text(arena, answer, "response.patchType", "JSONPatch");
        json_put_text(arena, answer, "response.patch", bytes_to_base64(arena, bytes_of(json_to_text(arena, patch))));
    }
    return review;
}
