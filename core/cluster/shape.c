/* Finds a pod's shape without decoding it again: the pod is cut down to an outline of the fields that matter, and
 * the outline's digest names the shape. A new shape is decoded from the outline alone, so it cannot depend on a
 * field that the digest missed.
 *
 * The first shape of a family is decoded whole. Each later one is a copy of it, which holds a reference to it and
 * decodes only its requests and volumes. */
#include "core/cluster/shape.h"

#include <string.h>

#include "core/base/intern.h"
#include "core/base/map.h"
#include "core/base/outline.h"
#include "core/base/text.h"
#include "core/cluster/shape_decode.h"
#include "core/cluster/shape_requests.h"

static const struct field container_fields[] = {WHOLE("name"),          WHOLE("resources"),
                                                WHOLE("restartPolicy"), WHOLE("resizePolicy"),
                                                WHOLE("ports"),         {"restartPolicyRules", FIELDS(WHOLE("action"))},
                                                NO_MORE_FIELDS};
static const struct field container_status_fields[] = {
    WHOLE("name"), {"resources", FIELDS(WHOLE("requests"))}, WHOLE("allocatedResources"), NO_MORE_FIELDS};
static const struct field required_only[] = {WHOLE("requiredDuringSchedulingIgnoredDuringExecution"), NO_MORE_FIELDS};
static const struct field pod_affinity_fields[] = {
    WHOLE("requiredDuringSchedulingIgnoredDuringExecution"),
    {"preferredDuringSchedulingIgnoredDuringExecution",
     FIELDS({"podAffinityTerm", FIELDS(WHOLE("namespaces"), WHOLE("namespaceSelector"))})},
    NO_MORE_FIELDS};
static const struct field claim_spec_fields[] = {WHOLE("storageClassName"),
                                                 WHOLE("volumeAttributesClassName"),
                                                 WHOLE("accessModes"),
                                                 WHOLE("volumeMode"),
                                                 WHOLE("selector"),
                                                 WHOLE("resources"),
                                                 NO_MORE_FIELDS};
static const struct field ephemeral_fields[] = {{"volumeClaimTemplate", FIELDS({"spec", claim_spec_fields})},
                                                NO_MORE_FIELDS};
static const struct field no_fields[] = {NO_MORE_FIELDS};

const struct field *const shape_fields = FIELDS(
    {"metadata", FIELDS(WHOLE("ownerReferences"))},
    {"spec",
     FIELDS({"containers", container_fields}, {"initContainers", container_fields}, WHOLE("resources"),
            WHOLE("overhead"), WHOLE("hostNetwork"), WHOLE("hostUsers"), WHOLE("nodeSelector"), WHOLE("tolerations"),
            {"affinity", FIELDS({"nodeAffinity", required_only}, {"podAffinity", pod_affinity_fields},
                                {"podAntiAffinity", pod_affinity_fields})},
            WHOLE("topologySpreadConstraints"), WHOLE("schedulerName"), WHOLE("schedulingGates"), WHOLE("priority"),
            WHOLE("priorityClassName"), WHOLE("preemptionPolicy"), WHOLE("terminationGracePeriodSeconds"),
            WHOLE("activeDeadlineSeconds"), WHOLE("resourceClaims"), WHOLE("schedulingGroup"), WHOLE("workloadRef"),
            {"volumes", FIELDS(WHOLE("name"), WHOLE("persistentVolumeClaim"), {"ephemeral", ephemeral_fields},
                               {"hostPath", no_fields}, WHOLE("emptyDir"), WHOLE("gcePersistentDisk"),
                               WHOLE("awsElasticBlockStore"), WHOLE("azureDisk"), WHOLE("cinder"), WHOLE("iscsi"),
                               WHOLE("rbd"))})},
    {"status",
     FIELDS({"containerStatuses", container_status_fields}, {"initContainerStatuses", container_status_fields},
            {"resources", FIELDS(WHOLE("requests"))}, WHOLE("allocatedResources"))});

static const struct field container_sizes[] = {{"resources", FIELDS(WHOLE("requests"), WHOLE("limits"))},
                                               NO_MORE_FIELDS};
/* What the shapes of a family may differ in. Only shape_decode_requests and shape_decode_volumes read these fields. */
static const struct field *const varying_fields =
    FIELDS({"spec", FIELDS({"containers", container_sizes}, {"initContainers", container_sizes}, WHOLE("volumes"))},
           WHOLE("status"));

static struct map shapes = {.key_size = sizeof(struct digest)}, families = {.key_size = sizeof(struct digest)};

static const struct field *find_field(const struct field *fields, const char *key)
{
    while (fields && fields->key && strcmp(fields->key, key) != 0)
        fields++;
    return fields && fields->key ? fields : NULL;
}

/* Serializes a tree for hashing: different trees give different bytes. Printing it as JSON would take much longer.
 * `left_out` may be NULL. */
static void flatten(struct buffer *out, const cJSON *value, const struct field *left_out)
{
    buffer_add_char(out, (char)value->type);
    if (value->valuestring)
        buffer_add(out, value->valuestring, strlen(value->valuestring) + 1);
    else if (value->type & cJSON_Number)
        buffer_add(out, &value->valuedouble, sizeof value->valuedouble);
    json_each (child, value) {
        if (!(value->type & cJSON_Object)) {
            flatten(out, child, left_out);
            continue;
        }
        const struct field *field = find_field(left_out, child->string);
        if (field && !field->inner)
            continue;
        flatten(out, child, field ? field->inner : NULL);
        buffer_add(out, child->string, strlen(child->string) + 1);
    }
    if (value->type & (cJSON_Array | cJSON_Object))
        buffer_add_char(out, '\0');
}

static struct digest digest_tree(const cJSON *value, const struct field *left_out)
{
    static struct buffer text;

    buffer_truncate(&text, 0);
    flatten(&text, value, left_out);
    return digest_of(text.bytes, text.length);
}

static bool resize_is_infeasible(const cJSON *pod)
{
    json_each (condition, json_at(pod, "status.conditions"))
        if (text_equal(json_text(condition, "type"), "PodResizePending"))
            return text_equal(json_text(condition, "reason"), "Infeasible");
    return false;
}

bool shape_ignores_volume(const cJSON *volume)
{
    return volume->child && !volume->child->next;
}

bool shape_ignores_node_affinity(const cJSON *pod)
{
    json_each (owner, json_at(pod, "metadata.ownerReferences"))
        if (json_true(owner, "controller"))
            return text_equal(json_text(owner, "kind"), "DaemonSet") && !text_empty(json_text(pod, "spec.nodeName"));
    return false;
}

static cJSON *outline_pod(struct arena *arena, const cJSON *pod, const char *namespace)
{
    cJSON *cut = outline(arena, pod, shape_fields);

    /* Two things differ between replicas but affect no decision, so they are left out: the name of the service
     * account's volume, and the affinity that ties a running DaemonSet pod to its node. */
    json_each (volume, json_at(cut, "spec.volumes"))
        if (shape_ignores_volume(volume))
            volume->child = NULL;
    if (shape_ignores_node_affinity(pod))
        json_detach(json_at(cut, "spec.affinity"), json_at(cut, "spec.affinity.nodeAffinity"));
    /* The kubelet reports every pod's total, but the scheduler reads it only beside pod-level resources. */
    if (!json_at(cut, "spec.resources")) {
        json_detach(json_at(cut, "status"), json_at(cut, "status.resources"));
        json_detach(json_at(cut, "status"), json_at(cut, "status.allocatedResources"));
    }
    /* Only its presence matters, and workflow engines give each pod a different one. */
    if (json_at(cut, "spec.activeDeadlineSeconds"))
        json_put_number(arena, cut, "spec.activeDeadlineSeconds", 1);
    json_put_text(arena, cut, "namespace", namespace);
    if (resize_is_infeasible(pod))
        json_put_bool(arena, cut, "resizeInfeasible", true);
    return cut;
}

/* NULL if a field does not parse. The copy's arena starts in the same block of the heap, with as much room as the
 * family's last copy needed. */
static struct shape *decode_copy(const cJSON *cut, struct shape_family *family)
{
    enum { FIRST_GUESS = 1024 };
    size_t room = family->own_bytes ? family->own_bytes : FIRST_GUESS;
    struct shape *shape = mem_resize(NULL, sizeof *shape + room);
    char *own = (char *)(shape + 1);
    struct arena arena = {.next = own, .end = own + room};
    struct reader reader = {.arena = &arena, .root = cut};

    *shape = *family->first;
    shape->references = 0;
    shape_decode_requests(&reader, cut, shape, family->first);
    shape_decode_volumes(&reader, cut, shape);
    family->own_bytes = arena.blocks ? 0 : (size_t)(arena.next - own);
    if (reader.failed) {
        arena_free(&arena);
        free(shape);
        return NULL;
    }
    shape->arena = arena.blocks || arena.cleanups ? memcpy(mem_zeroed(sizeof arena), &arena, sizeof arena) : NULL;
    shape_retain(family->first);
    return shape;
}

static struct shape *decode_whole(const cJSON *cut, int *fault_line)
{
    struct shape *shape = mem_zeroed(sizeof *shape);
    struct reader reader = {.arena = mem_zeroed(sizeof(struct arena)), .root = cut};

    shape->arena = reader.arena;
    shape->family = arena_new(shape->arena, struct shape_family);
    shape->family->first = shape;
    shape_decode(&reader, cut, shape);
    if (reader.failed)
        shape->problem = intern_in(shape->arena, reader.error.message);
    *fault_line = reader.line;
    return shape;
}

static struct shape *decode_new(const cJSON *cut, struct digest digest, int *fault_line)
{
    struct digest family_digest = digest_tree(cut, varying_fields);
    struct shape_family *family = map_get(&families, &family_digest);
    struct shape *shape = family ? decode_copy(cut, family) : NULL;

    if (!shape)
        shape = decode_whole(cut, fault_line);
    if (!family && !shape->problem) {
        shape->family->digest = family_digest;
        map_put(&families, &shape->family->digest, shape->family);
    }
    shape->digest = digest;
    map_put(&shapes, &shape->digest, shape);
    return shape;
}

const struct shape *shape_read(struct reader *reader, const cJSON *pod, const char *namespace)
{
    static struct arena scratch;
    const cJSON *cut = outline_pod(&scratch, pod, namespace);
    int fault_line = 0;

    struct digest digest = digest_tree(cut, NULL);
    const struct shape *shape = map_get(&shapes, &digest);
    if (!shape)
        shape = decode_new(cut, digest, &fault_line);
    if (shape->problem && !reader->failed) {
        reader_fail(reader, pod, "", "%s", shape->problem);
        reader->line = fault_line;
    }
    arena_reset(&scratch);
    return shape_retain(shape);
}

const struct shape *shape_retain(const struct shape *shape)
{
    ((struct shape *)shape)->references++;
    return shape;
}

void shape_release(const struct shape *shape)
{
    struct shape *owned = (struct shape *)shape;

    if (!owned || --owned->references)
        return;
    const struct shape *first = owned->family->first != owned ? owned->family->first : NULL;

    if (!first && map_get(&families, &owned->family->digest) == owned->family)
        map_remove(&families, &owned->family->digest);
    map_remove(&shapes, &owned->digest);
    if (owned->arena)
        arena_free(owned->arena);
    free(owned->arena);
    free(owned);
    shape_release(first);
}

size_t shape_count(void)
{
    return shapes.count;
}
