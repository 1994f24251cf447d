/* A value is packed as a byte for its type, a byte that says which parts it has, those parts, and its children. */
#include "core/base/json_pack.h"

#include <string.h>

enum part { PART_KEY = 1, PART_TEXT = 2, PART_NUMBER = 4, PART_LINE = 8, PART_CHILD = 16, PART_NEXT = 32 };

/* A value's line is its `valueint`, and is left out where it is that of the parent. */
static void pack_value(struct buffer *out, const cJSON *value, int parent_line, bool has_next)
{
    int parts = (value->string ? PART_KEY : 0) | (value->valuestring ? PART_TEXT : 0) |
                (value->valuedouble != 0 ? PART_NUMBER : 0) | (value->valueint != parent_line ? PART_LINE : 0) |
                (value->child ? PART_CHILD : 0) | (has_next ? PART_NEXT : 0);

    buffer_add_char(out, (char)value->type);
    buffer_add_char(out, (char)parts);
    if (value->string)
        buffer_add(out, value->string, strlen(value->string) + 1);
    if (value->valuestring)
        buffer_add(out, value->valuestring, strlen(value->valuestring) + 1);
    if (parts & PART_NUMBER)
        buffer_add(out, &value->valuedouble, sizeof value->valuedouble);
    if (parts & PART_LINE)
        buffer_add(out, &value->valueint, sizeof value->valueint);
    json_each (child, value)
        pack_value(out, child, value->valueint, child->next != NULL);
}

const struct packed_json *json_pack(struct arena *arena, const cJSON *value)
{
    SCOPED(buffer) out = {0};

    pack_value(&out, value, 0, false);
    const struct packed_json *packed = arena_copy(arena, out.bytes, out.length);
    return packed;
}

static const char *take(const char **cursor, size_t size)
{
    *cursor += size;
    return *cursor - size;
}

static char *take_text(struct arena *arena, const char **cursor)
{
    size_t size = strlen(*cursor) + 1;
    return arena_copy(arena, take(cursor, size), size);
}

static cJSON *unpack_value(struct arena *arena, const char **cursor, int parent_line, bool *has_next)
{
    cJSON *value = json_null(arena);

    value->type = (unsigned char)*take(cursor, 1);
    int parts = (unsigned char)*take(cursor, 1);
    if (parts & PART_KEY)
        value->string = take_text(arena, cursor);
    if (parts & PART_TEXT)
        value->valuestring = take_text(arena, cursor);
    if (parts & PART_NUMBER)
        memcpy(&value->valuedouble, take(cursor, sizeof value->valuedouble), sizeof value->valuedouble);
    value->valueint = parent_line;
    if (parts & PART_LINE)
        memcpy(&value->valueint, take(cursor, sizeof value->valueint), sizeof value->valueint);
    for (bool more = parts & PART_CHILD; more;)
        json_append(value, unpack_value(arena, cursor, value->valueint, &more));
    *has_next = parts & PART_NEXT;
    return value;
}

cJSON *json_unpack(struct arena *arena, const struct packed_json *packed)
{
    const char *cursor = (const char *)packed;
    bool has_next;

    return unpack_value(arena, &cursor, 0, &has_next);
}
