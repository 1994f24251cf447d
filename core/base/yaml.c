#include "core/base/yaml.h"

#include <ctype.h>
#include <string.h>
#include <yaml.h>

#include "core/base/map.h"
#include "core/base/text.h"

enum { MAX_VALUES = 1000000 }; /* in one object, with its aliases expanded */
/* What all the aliases of a text may stand for, in bytes of tree: an allowance, and so much for each byte read. */
enum { STREAM_ALLOWANCE = 128 << 20, ALIAS_RATIO = 64 };
enum { VALUE_ALLOWANCE = 1 << 20 }; /* for yaml_parse, whose text may be a tenant's annotation */
enum { READ_AHEAD = 64 << 10 };     /* more than libyaml asks for before it needs it */

static const char KEY_CHARACTERS[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./";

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
    int values, deepest; /* these and `bytes` are of the current object */
    size_t bytes, read_at_object;
    size_t read, aliased, allowance; /* of the whole text */
    yaml_source *source;
    document_sink *sink; /* NULL keeps lists whole */
    void *source_context, *sink_context;
    struct error *err;
};

static int line_of(const struct builder *builder)
{
    return (int)builder->event.start_mark.line + 1;
}

static void begin_object(struct builder *builder)
{
    builder->values = builder->deepest = 0;
    builder->bytes = 0;
    builder->read_at_object = builder->read;
}

/* libyaml decodes ahead of where it parses, and stops at the faulty character. */
static size_t line_of_bad_character(const yaml_parser_t *parser)
{
    size_t line = parser->mark.line + 1;

    for (const yaml_char_t *next = parser->buffer.pointer; next < parser->buffer.last; next++)
        line += *next == '\n';
    return line;
}

/* The usual slips, by what the scanner has just met. */
static const char *name_slip(const yaml_parser_t *parser)
{
    if (*parser->buffer.pointer == '\t')
        return "a tab is used to indent; use spaces";
    if (*parser->buffer.pointer == '`')
        return "a backquote cannot start a value; take away any Markdown fence";
    return NULL;
}

static bool report_syntax(struct builder *builder)
{
    const yaml_parser_t *parser = &builder->parser;

    if (parser->error == YAML_READER_ERROR) {
        if (text_equal(parser->problem, "input error"))
            return false; /* the source has said why */
        return error_set(builder->err, "line %zu: %s; save the file as UTF-8 text", line_of_bad_character(parser),
                         parser->problem);
    }
    size_t line = parser->problem_mark.line + 1;
    if (parser->error == YAML_MEMORY_ERROR)
        mem_exhausted();
    if (name_slip(parser))
        return error_set(builder->err, "line %zu: not valid YAML: %s", line, name_slip(parser));
    error_set(builder->err, "line %zu: not valid YAML: %s", line, parser->problem);
    if (parser->context)
        error_set(builder->err, "%s %s that starts on line %zu", builder->err->message, parser->context,
                  parser->context_mark.line + 1);
    if (parser->eof && !*parser->buffer.pointer && parser->problem_mark.index == parser->mark.index)
        error_set(builder->err, "%s; was the text cut short?", builder->err->message);
    return false;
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
    /* Only a key would be written so, and its field would be lost. */
    if (typed && text_starts_with(text + strspn(text, KEY_CHARACTERS), ":\u00A0")) {
        error_set(builder->err, "line %d: a no-break space follows a colon; use a plain space", line_of(builder));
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
        begin_object(builder);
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

/* Text pasted from a web page has these. To YAML they are letters, so the key would be skipped as an unknown field. */
static bool starts_with_false_space(const char *key)
{
    return text_starts_with(key, "\u00A0") || text_starts_with(key, "\u3000") || text_starts_with(key, "\u200B");
}

static bool build_member(struct builder *builder, struct key_set *keys, cJSON *merges, int depth)
{
    int line = line_of(builder);
    cJSON *name = build_value(builder, depth + 1);

    if (!name)
        return false;
    if (!name->valuestring)
        return error_set(builder->err, "line %d: a key must be text; is this an unrendered template?", line);
    if (builder->event.type == YAML_SCALAR_EVENT && builder->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
        starts_with_false_space(name->valuestring))
        return error_set(builder->err, "line %d: a no-break, wide or zero-width space is used to indent; use spaces",
                         line);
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
    if (builder->aliased > builder->allowance + ALIAS_RATIO * builder->read)
        return error_set(builder->err, "line %d: the aliases so far stand for more than %zu MiB and %d times the text",
                         line_of(builder), builder->allowance >> 20, ALIAS_RATIO);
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
    size_t bytes = text_bytes(anchor->value);

    builder->values += anchor->size;
    builder->bytes += bytes;
    builder->aliased += bytes + (size_t)anchor->size * sizeof(cJSON);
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
    int line = line_of(builder), values_before = builder->values++, deepest_before = builder->deepest;
    size_t bytes_before = builder->bytes;
    cJSON *value;

    builder->deepest = depth;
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
    if (name && depth) { /* no alias can follow a whole document */
        struct anchor *anchor = arena_new(&builder->anchor_arena, struct anchor);
        *anchor = (struct anchor){json_copy(&builder->anchor_arena, value), builder->values - values_before,
                                  builder->deepest - depth};
        /* The copy counts, or nested anchors would multiply memory. */
        builder->values += anchor->size;
        builder->bytes += builder->bytes - bytes_before;
        map_put(&builder->anchors, name, anchor);
    }
    builder->deepest = MAX_OF(builder->deepest, deepest_before);
    return within_limits(builder) ? value : NULL;
}

/* Sets `value` to the next document that is not empty, or to NULL at the end. */
static bool next_document(struct builder *builder, cJSON **value)
{
    *value = NULL;
    while (!*value || cJSON_IsNull(*value)) {
        *value = NULL;
        map_free(&builder->anchors);
        arena_reset(&builder->anchor_arena);
        begin_object(builder);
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

    /* libyaml would gather a value of any length before handing it over. */
    if (builder->read - builder->read_at_object > DOCUMENT_MAX_BYTES + READ_AHEAD)
        return error_set(builder->err, "line %zu: an object is larger than %d MiB", builder->parser.mark.line + 1,
                         DOCUMENT_MAX_BYTES >> 20);
    if (!builder->source(builder->source_context, (char *)bytes, size, got, builder->err))
        return false;
    builder->read += *got;
    return true;
}

bool yaml_read_stream(yaml_source *source, void *source_context, int first_line, document_sink *sink,
                      void *sink_context, struct error *err)
{
    struct arena arena = {0};
    struct builder builder = {.arena = &arena,
                              .allowance = STREAM_ALLOWANCE,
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
    builder.parser.mark.line = (size_t)first_line - 1;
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
    struct builder builder = {.arena = arena, .read = length, .allowance = VALUE_ALLOWANCE, .err = err};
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
