#include "core/cluster/object.h"

void *object_read(struct reader *reader, const cJSON *json, size_t size, bool namespaced, object_decoder *decode)
{
    struct arena first = {0};
    struct arena *arena = arena_new(&first, struct arena);

    *arena = first;
    reader->arena = arena;

    struct object *object = arena_alloc(arena, size);
    const char *uid = read_borrowed(reader, json, "metadata.uid");
    object->arena = arena;
    object->references = 1;
    object->name = read_required_name(reader, json, "metadata.name");
    object->namespace = namespaced ? read_name(reader, json, "metadata.namespace", "default") : NULL;
    object->key = namespaced ? arena_printf(arena, "%s/%s", object->namespace, object->name) : object->name;
    object->uid = uid ? arena_strdup(arena, uid) : "";
    decode(reader, json, object);
    if (reader->failed)
        object->problem = arena_strdup(arena, reader->error.message);
    return object;
}

const void *object_retain(const void *object)
{
    if (object)
        ((struct object *)object)->references++;
    return object;
}

void object_release(const void *object)
{
    struct object *header = (struct object *)object;

    if (header && --header->references == 0)
        arena_free(header->arena);
}

bool object_never_applied(const cJSON *json)
{
    return !json_first(json_member(json, "status"));
}
