#include "core/cluster/capacity/pod_template.h"

#include "core/cluster/shape_decode.h"

static void release_shape(const void *shape)
{
    shape_release(shape);
}

void pod_template_decode(struct reader *reader, const cJSON *json, void *into)
{
    struct pod_template_object *template = into;
    const cJSON *pod = read_object(reader, json, "template");
    const cJSON *source = json_member(json_at(json, "metadata.annotations"), ANNOTATION_BUFFER_SOURCE);

    template->generation = read_count(reader, json, "metadata.generation", 0);
    template->owner_uid = owner_read(reader, json).uid;
    template->buffer_source = arena_strdup(reader->arena, cJSON_GetStringValue(source));
    if (!pod) {
        reader_fail(reader, json, "template", "is required");
        return;
    }
    template->pod_labels = labels_read_held(reader, pod, "metadata.labels");
    template->pod_annotations = labels_read_held(reader, pod, "metadata.annotations");
    template->shape = shape_read(reader, pod, template->object.namespace);
    arena_defer(reader->arena, release_shape, template->shape);
}

struct pod *pod_template_imagine(struct arena *arena, const struct pod_template_object *template, const char *name)
{
    const char *namespace = template->object.namespace;
    struct pod pod = {.object = {.key = arena_printf(arena, "%s/%s", namespace, name),
                                 .namespace = namespace,
                                 .name = name,
                                 .uid = ""},
                      .shape = template->shape,
                      .labels = template->pod_labels,
                      .annotations = template->pod_annotations,
                      .node = "",
                      .never_applied = true};

    return arena_copy(arena, &pod, sizeof pod);
}
