#include "core/base/yaml.h"

#include <ctype.h>
#include <string.h>
#include <yaml.h>

#include "core/base/map.h"
#include "core/base/text.h"

enum { MAX_VALUES = 1000000 }; /* in one object, with its aliases expanded */

struct anchor {
    const cJSON *value;
    int size, height;
};

struct builder {
    yaml_parser_t parser;
    yaml_event_t event;  /* the current one */
    struct arena *arena; /* where values go */
    struct arena anchor_arena, item_arena;
    struct map anchors;
    int values, deepest;
    size_t bytes;
    yaml_source *source;
    document_sink *sink; /* NULL keeps lists whole */
    void *source_context, *sink_context;
    struct error *err;
};

static int line_of(const struct builder *builder)
{
    return (int)builder->event.start_mark.line + 1;
}

static bool report_syntax(struct builder *builder)
{
    const yaml_parser_t *parser = &builder->parser;

    if (parser->error == YAML_READER_ERROR) {
        if (text_equal(parser->problem, "input error"))
            return false; /* the source has said why */
        return error_set(builder->err, "byte %zu: %s; save the file as UTF-8 text", parser->problem_offset,
                         parser->problem);
    }
    bool at_tab = parser->buffer.pointer && *parser->buffer.pointer == '\t';
    return error_set(builder->err, "line %zu: not valid YAML: %s%s%s", parser->problem_mark.line + 1,
                     at_tab ? "a tab is used to indent; use spaces" : parser->problem,
                     parser->context && !at_tab ? " " : "", parser->context && !at_tab ? parser->context : "");
}

static bool advance(struct builder *builder)
{
    yaml_event_delete(&builder->event);
    return yaml_parser_parse(&builder->parser, &builder->event) || report_syntax(builder);
}

static bool resolve_number(const char *text, double *number)
{
    char digits[64], *end;
    size_t length = 0;

    if (!isdigit((unsigned char)*text) && !strchr("+-.", *text))
        return false;
    for (; *text && length + 1 < sizeof digits; text++)
        if (*text != '_')
            digits[length++] = *text;
    digits[length] = '\0';
    if (*text || !length)
        return false;
    *number = (double)strtoll(digits, &end, 0);
    if (!*end && length < 19)
        return true;
    return strspn(digits, "0123456789+-.eE") == length && text_to_number(digits, number);
}

static cJSON *build_scalar(struct builder *builder)
{
    const char *text = (const char *)builder->event.data.scalar.value;
    const char *tag = (const char *)builder->event.data.scalar.tag;
    bool typed =
        tag ? !text_is_any(tag, YAML_STR_TAG, "!") : builder->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    cJSON *value = json_from_text(builder->arena, text);

    if (strlen(text) != builder->event.data.scalar.length) {
        error_set(builder->err, "line %d: a value holds a NUL character", line_of(builder));
        return NULL;
    }
    builder->bytes += builder->event.data.scalar.length;
    if (!typed)
        return value;
    if (!*text || (strchr("~nN", *text) && text_is_any(text, "~", "null", "Null", "NULL")))
        value->type = cJSON_NULL;
    else if (strchr("tTyYoO", *text) &&
             text_is_any(text, "true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON"))
        value->type = cJSON_True;
    else if (strchr("fFnNoO", *text) &&
             text_is_any(text, "false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF"))
        value->type = cJSON_False;
    else if (resolve_number(text, &value->valuedouble))
        value->type = cJSON_Number;
    return value;
}

static cJSON *build_value(struct builder *builder, int depth);

static cJSON *build_sequence(struct builder *builder, int depth)
{
    cJSON *array = json_array(builder->arena);

    while (advance(builder)) {
        if (builder->event.type == YAML_SEQUENCE_END_EVENT)
            return array;
        if (!json_append(array, build_value(builder, depth + 1)))
            break;
    }
    return NULL;
}

/* Hands each element of the sequence to the sink, and returns an empty array in its place. */
static cJSON *stream_items(struct builder *builder, const cJSON *list)
{
    struct arena *list_arena = builder->arena;
    bool ok;

    builder->arena = &builder->item_arena;
    while ((ok = advance(builder)) && builder->event.type != YAML_SEQUENCE_END_EVENT) {
        struct document item = {.list = list, .arena = builder->arena, .line = line_of(builder), .has_lines = true};
        builder->values = 0;
        builder->bytes = 0;
        item.value = build_value(builder, 2);
        ok = item.value && builder->sink(builder->sink_context, &item, builder->err);
        arena_reset(builder->arena);
        if (!ok)
            break;
    }
    builder->arena = list_arena;
    return ok ? json_array(list_arena) : NULL;
}

/* The keys of one mapping. The map is only built for the large ones, where searching the members would be slow. */
struct key_set {
    cJSON *object;
    struct map index;
    int count;
};

static bool has_key(const struct key_set *keys, const char *key)
{
    if (keys->index.count)
        return map_get(&keys->index, key) != NULL;
    return cJSON_GetObjectItemCaseSensitive(keys->object, key) != NULL;
}

static void add_member(struct key_set *keys, char *key, cJSON *value)
{
    enum { INDEX_FROM = 32 };

    json_append(keys->object, value)->string = key;
    if (++keys->count == INDEX_FROM)
        json_each (member, keys->object)
            map_put(&keys->index, member->string, member);
    else if (keys->count > INDEX_FROM)
        map_put(&keys->index, key, value);
}

/* `<<`: adds the members that the mapping does not state itself. */
static bool merge(struct builder *builder, struct key_set *keys, cJSON *source)
{
    if (cJSON_IsArray(source)) {
        json_each (each, source)
            if (!merge(builder, keys, each))
                return false;
        return true;
    }
    if (!cJSON_IsObject(source))
        return error_set(builder->err, "line %d: << must be given a mapping", source->valueint);
    for (cJSON *member; (member = source->child);) {
        json_detach(source, member);
        if (!has_key(keys, member->string))
            add_member(keys, member->string, member);
    }
    return true;
}

static bool build_member(struct builder *builder, struct key_set *keys, cJSON *merges, int depth)
{
    int line = line_of(builder);
    cJSON *name = build_value(builder, depth + 1);

    if (!name)
        return false;
    if (!name->valuestring)
        return error_set(builder->err, "line %d: a key must be text; is this an unrendered template?", line);
    if (has_key(keys, name->valuestring))
        return error_set(builder->err, "line %d: the key \"%s\" appears twice; is a --- missing?", line,
                         name->valuestring);
    if (!advance(builder))
        return false;
    bool items = builder->sink && depth == 0 && builder->event.type == YAML_SEQUENCE_START_EVENT &&
                 text_equal(name->valuestring, "items");
    cJSON *value = items ? stream_items(builder, keys->object) : build_value(builder, depth + 1);
    if (!value)
        return false;
    if (text_equal(name->valuestring, "<<"))
        json_append(merges, value);
    else
        add_member(keys, name->valuestring, value);
    return true;
}

static cJSON *build_mapping(struct builder *builder, int depth)
{
    struct key_set keys = {.object = json_object(builder->arena)};
    cJSON merges = {.type = cJSON_Array};
    bool ok;

    while ((ok = advance(builder)) && builder->event.type != YAML_MAPPING_END_EVENT)
        if (!(ok = build_member(builder, &keys, &merges, depth)))
            break;
    ok = ok && merge(builder, &keys, &merges);
    map_free(&keys.index);
    return ok ? keys.object : NULL;
}

static size_t text_bytes(const cJSON *value)
{
    size_t bytes = (value->valuestring ? strlen(value->valuestring) : 0) + (value->string ? strlen(value->string) : 0);
    json_each (child, value)
        bytes += text_bytes(child);
    return bytes;
}

static bool within_limits(struct builder *builder)
{
    if (builder->deepest > DOCUMENT_MAX_DEPTH)
        return error_set(builder->err, "line %d: nested more than %d deep", line_of(builder), DOCUMENT_MAX_DEPTH);
    if (builder->values > MAX_VALUES || builder->bytes > DOCUMENT_MAX_BYTES)
        return error_set(builder->err, "line %d: with its aliases expanded, an object passes %d values or %d MiB",
                         line_of(builder), MAX_VALUES, DOCUMENT_MAX_BYTES >> 20);
    return true;
}

static cJSON *build_alias(struct builder *builder, int depth)
{
    const char *name = (const char *)builder->event.data.alias.anchor;
    const struct anchor *anchor = map_get(&builder->anchors, name);

    if (!anchor) {
        error_set(builder->err, "line %d: the alias *%s has no finished anchor before it", line_of(builder), name);
        return NULL;
    }
    builder->values += anchor->size;
    builder->bytes += text_bytes(anchor->value);
    builder->deepest = MAX_OF(builder->deepest, depth + anchor->height);
    return within_limits(builder) ? json_copy(builder->arena, anchor->value) : NULL;
}

static const char *anchor_name(const yaml_event_t *event)
{
    if (event->type == YAML_SCALAR_EVENT)
        return (const char *)event->data.scalar.anchor;
    if (event->type == YAML_SEQUENCE_START_EVENT)
        return (const char *)event->data.sequence_start.anchor;
    return (const char *)event->data.mapping_start.anchor;
}

/* Builds the value that starts at the current event, and stops on its last event. */
static cJSON *build_value(struct builder *builder, int depth)
{
    if (builder->event.type == YAML_ALIAS_EVENT)
        return build_alias(builder, depth);

    const char *name = arena_strdup(&builder->anchor_arena, anchor_name(&builder->event));
    int line = line_of(builder), values_before = builder->values++;
    cJSON *value;

    builder->deepest = MAX_OF(builder->deepest, depth);
    if (!within_limits(builder))
        return NULL;
    if (builder->event.type == YAML_SCALAR_EVENT)
        value = build_scalar(builder);
    else if (builder->event.type == YAML_SEQUENCE_START_EVENT)
        value = build_sequence(builder, depth);
    else
        value = build_mapping(builder, depth);
    if (!value)
        return NULL;
    value->valueint = line;
    if (name) {
        struct anchor *anchor = arena_new(&builder->anchor_arena, struct anchor);
        *anchor = (struct anchor){json_copy(&builder->anchor_arena, value), builder->values - values_before,
                                  builder->deepest - depth};
        builder->values += anchor->size; /* the copy counts, or nested anchors would multiply memory */
        map_put(&builder->anchors, name, anchor);
    }
    return value;
}

/* Sets `value` to the next document that is not empty, or to NULL at the end. */
static bool next_document(struct builder *builder, cJSON **value)
{
    *value = NULL;
    while (!*value || cJSON_IsNull(*value)) {
        *value = NULL;
        map_free(&builder->anchors);
        arena_reset(&builder->anchor_arena);
        builder->values = builder->deepest = 0;
        builder->bytes = 0;
        while (builder->event.type != YAML_DOCUMENT_START_EVENT) {
            if (builder->event.type == YAML_STREAM_END_EVENT)
                return true;
            if (!advance(builder))
                return false;
        }
        if (!advance(builder) || !(*value = build_value(builder, 0)))
            return false;
    }
    return true;
}

static void free_builder(struct builder *builder)
{
    yaml_event_delete(&builder->event);
    yaml_parser_delete(&builder->parser);
    map_free(&builder->anchors);
    arena_free(&builder->anchor_arena);
    arena_free(&builder->item_arena);
}

static int read_source(void *context, unsigned char *bytes, size_t size, size_t *got)
{
    struct builder *builder = context;
    return builder->source(builder->source_context, (char *)bytes, size, got, builder->err);
}

bool yaml_read_stream(yaml_source *source, void *source_context, document_sink *sink, void *sink_context,
                      struct error *err)
{
    struct arena arena = {0};
    struct builder builder = {.arena = &arena,
                              .source = source,
                              .source_context = source_context,
                              .sink = sink,
                              .sink_context = sink_context,
                              .err = err};
    struct document document = {.arena = &arena, .has_lines = true};
    bool ok;

    if (!yaml_parser_initialize(&builder.parser))
        mem_exhausted();
    yaml_parser_set_input(&builder.parser, read_source, &builder);
    while ((ok = next_document(&builder, &document.value)) && document.value) {
        document.line = document.value->valueint;
        if (!(ok = sink(sink_context, &document, err)))
            break;
        arena_reset(&arena);
    }
    free_builder(&builder);
    arena_free(&arena);
    return ok;
}

cJSON *yaml_parse(struct arena *arena, const char *text, size_t length, struct error *err)
{
    struct builder builder = {.arena = arena, .err = err};
    cJSON *value, *second = NULL;

    if (!yaml_parser_initialize(&builder.parser))
        mem_exhausted();
    yaml_parser_set_input_string(&builder.parser, (const unsigned char *)text, length);
    bool ok = next_document(&builder, &value) && next_document(&builder, &second);
    if (ok && second)
        ok = error_set(err, "line %d: a second YAML document starts here, and only one is expected", second->valueint);
    free_builder(&builder);
    if (!ok)
        return NULL;
    return value ? value : json_null(arena);
}
