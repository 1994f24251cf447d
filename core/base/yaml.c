/* Builds trees from libyaml's events. Its own loader would not type scalars, limit aliases or stream a list. */
#include "core/base/yaml.h"

#include <ctype.h>
#include <string.h>
#include <yaml.h>

#include "core/base/map.h"
#include "core/base/repeated_keys.h"
#include "core/base/text.h"

enum { MAX_VALUES = 1000000 }; /* in one object, with its aliases expanded */
/* All the aliases of a text may expand to an allowance of bytes, plus ALIAS_RATIO for each byte of text read. */
enum { STREAM_ALLOWANCE = 128 << 20, ALIAS_RATIO = 64 };
enum { VALUE_ALLOWANCE = 1 << 20 }; /* for yaml_parse, whose text may be a tenant's annotation */
enum { READ_AHEAD = 64 << 10 };     /* more than libyaml asks for before it needs it */

static const char KEY_CHARACTERS[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./";

struct anchor {
    const cJSON *value;
    int size, height;
};

/* The last two pieces of text that libyaml was given. Its errors tell only a position, which is looked up here. */
struct recent_text {
    struct buffer text;
    size_t older_length; /* of the first of the two pieces */
    size_t offset;       /* of `text` in the whole input, in bytes */
    int line;            /* on which `text` starts */
};

struct builder {
    yaml_parser_t parser;
    yaml_event_t event;  /* the current one */
    struct arena *arena; /* where values go */
    struct arena anchor_arena, item_arena;
    struct map anchors;
    enum yaml_repeats repeats;
    int first_line;
    struct recent_text recent;

    /* Of the current object: */
    int values, deepest;
    size_t bytes, read_at_object;
    const cJSON *repeated;

    size_t read, aliased, allowance; /* of the whole text, in bytes */
    yaml_source *source;
    document_sink *sink; /* NULL keeps lists whole */
    void *source_context, *sink_context;
    struct error *err;
};

static int line_at(const struct builder *builder, yaml_mark_t mark)
{
    return builder->first_line + (int)mark.line;
}

static int line_of(const struct builder *builder)
{
    return line_at(builder, builder->event.start_mark);
}

static void begin_object(struct builder *builder)
{
    builder->values = builder->deepest = 0;
    builder->bytes = 0;
    builder->read_at_object = builder->read;
    builder->repeated = NULL;
}

/* The line of the byte at `index` in the recent text. */
static int recent_line(const struct recent_text *recent, size_t index)
{
    const char *next = buffer_text(&recent->text), *end = next + MIN_OF(index, recent->text.length);
    int line = recent->line;

    for (; (next = memchr(next, '\n', (size_t)(end - next))); next++)
        line++;
    return line;
}

static void remember_text(struct recent_text *recent, const char *bytes, size_t length)
{
    size_t kept = recent->text.length - recent->older_length;

    if (recent->older_length) {
        recent->line = recent_line(recent, recent->older_length);
        recent->offset += recent->older_length;
        memmove(recent->text.bytes, recent->text.bytes + recent->older_length, kept);
        buffer_truncate(&recent->text, kept);
    }
    recent->older_length = kept;
    buffer_add(&recent->text, bytes, length);
}

/* The first byte of the character at `mark`: 0 at the end of the text, and -1 if its line starts too far back. */
static int byte_at(const struct builder *builder, yaml_mark_t mark)
{
    const char *next = buffer_text(&builder->recent.text);
    int lines = line_at(builder, mark) - builder->recent.line;

    if (lines < 0 || (lines == 0 && builder->recent.offset))
        return -1;
    while (lines && *next)
        lines -= *next++ == '\n';
    for (size_t column = 0; column < mark.column && *next; column++)
        next += MAX_OF(1, text_utf8_length(next));
    return (unsigned char)*next;
}

static bool report_syntax(struct builder *builder)
{
    const yaml_parser_t *parser = &builder->parser;
    struct error *err = builder->err;

    if (parser->error == YAML_MEMORY_ERROR)
        mem_exhausted();
    if (parser->error == YAML_READER_ERROR) {
        if (text_equal(parser->problem, "input error"))
            return false; /* read_source has set the error */
        int line = recent_line(&builder->recent, parser->problem_offset - builder->recent.offset);
        if (parser->problem_value == 0)
            return error_set(err, "line %d: " FAULT_NUL, line);
        return error_set(err, "line %d: %s; save the file as UTF-8 text", line, parser->problem);
    }

    int met = byte_at(builder, parser->problem_mark);
    if (met == '\t')
        error_set(err, "a tab is used to indent; use spaces");
    else if (met == '`')
        error_set(err, "a backquote cannot start a value; take away any Markdown fence");
    else if (parser->context)
        error_set(err, "%s %s that starts on line %d%s", parser->problem, parser->context,
                  line_at(builder, parser->context_mark), met ? "" : "; was the text cut short?");
    else
        error_set(err, "%s", parser->problem);
    return error_prefix(err, "line %d: not valid YAML", line_at(builder, parser->problem_mark));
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
    /* To YAML, `key:` and a no-break space are part of a plain value, so the field would be lost in silence. */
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
    const cJSON *list_repeated = builder->repeated;
    bool ok;

    builder->arena = &builder->item_arena;
    while ((ok = advance(builder)) && builder->event.type != YAML_SEQUENCE_END_EVENT) {
        struct document item = {.list = list, .arena = builder->arena, .line = line_of(builder), .has_lines = true};
        begin_object(builder);
        item.value = build_value(builder, 2);
        item.repeated = builder->repeated;
        ok = item.value && builder->sink(builder->sink_context, &item, builder->err);
        arena_reset(builder->arena);
        if (!ok)
            break;
    }
    builder->arena = list_arena;
    builder->repeated = list_repeated;
    return ok ? json_array(list_arena) : NULL;
}

/* Moves the members of `source`, which is the value of a `<<`, to the end of `object`. Later members win, and of a
 * list of mappings the first must, so a list is taken backwards. */
static bool append_merged(struct builder *builder, cJSON *object, cJSON *source)
{
    if (!cJSON_IsObject(source) && !cJSON_IsArray(source))
        return error_set(builder->err, "line %d: << must be given a mapping", source->valueint);
    while (source->child) {
        cJSON *child = cJSON_IsArray(source) ? source->child->prev : source->child;

        json_detach(source, child);
        if (cJSON_IsObject(source))
            json_append(object, child);
        else if (!append_merged(builder, object, child))
            return false;
    }
    return true;
}

/* Replaces each `<<` with the members that it names. In standard YAML a mapping's own keys always win over those.
 * For kubectl they win only if they come after the `<<`. */
static cJSON *apply_merges(struct builder *builder, cJSON *mapping)
{
    cJSON *merged = json_object(builder->arena);
    cJSON *own = builder->repeats == YAML_LAST_KEY_WINS ? merged : json_object(builder->arena);

    for (cJSON *member; (member = mapping->child);) {
        json_detach(mapping, member);
        if (!text_equal(member->string, "<<"))
            json_append(own, member);
        else if (!append_merged(builder, merged, member))
            return NULL;
    }
    if (own != merged)
        append_merged(builder, merged, own);
    repeated_keys_drop(merged, true);
    return merged;
}

/* Text pasted from a web page may be indented with these. YAML takes them as part of the key, which would then be
 * skipped as an unknown field. */
static bool starts_with_false_space(const char *key)
{
    return text_starts_with(key, "\u00A0") || text_starts_with(key, "\u3000") || text_starts_with(key, "\u200B");
}

static bool build_member(struct builder *builder, cJSON *mapping, int depth)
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
    if (!advance(builder))
        return false;
    bool items = builder->sink && depth == 0 && builder->event.type == YAML_SEQUENCE_START_EVENT &&
                 text_equal(name->valuestring, "items");
    cJSON *value = items ? stream_items(builder, mapping) : build_value(builder, depth + 1);
    if (!value)
        return false;
    json_append(mapping, value)->string = name->valuestring;
    if (items)
        value->valueint = line;
    return true;
}

/* Two objects with no --- between them read as one mapping, and taking the last of each key would lose the first
 * object. Returns the member that shows this, or NULL. */
static const cJSON *find_second_object(const cJSON *document)
{
    const cJSON *kind = repeated_key_find(document, "kind");

    if (kind && (repeated_key_find(document, "metadata") || repeated_key_find(document, "spec")))
        return kind;
    return repeated_key_find(document, "items");
}

static cJSON *build_mapping(struct builder *builder, int depth)
{
    cJSON *mapping = json_object(builder->arena);
    bool ok, has_merge = false, strict = builder->repeats == YAML_REFUSE_REPEATS;

    while ((ok = advance(builder)) && builder->event.type != YAML_MAPPING_END_EVENT) {
        if (!build_member(builder, mapping, depth))
            return NULL;
        has_merge |= text_equal(mapping->child->prev->string, "<<");
    }
    if (!ok)
        return NULL;

    const cJSON *second_object = depth == 0 ? find_second_object(mapping) : NULL;
    const cJSON *repeat = second_object ? second_object : repeated_keys_drop(mapping, strict);
    if (second_object || (repeat && strict)) {
        error_set(builder->err, "line %d: the key \"%s\" appears twice%s", repeat->valueint, repeat->string,
                  second_object ? "; is a --- missing?" : "");
        return NULL;
    }
    if (!builder->repeated)
        builder->repeated = repeat;
    return has_merge ? apply_merges(builder, mapping) : mapping;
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
    buffer_free(&builder->recent.text);
    map_free(&builder->anchors);
    arena_free(&builder->anchor_arena);
    arena_free(&builder->item_arena);
}

/* libyaml would take a byte order mark on a later line for part of a key, whose field would then be skipped. */
static bool take_text(struct builder *builder, const char *bytes, size_t length)
{
    struct recent_text *recent = &builder->recent;

    remember_text(recent, bytes, length);
    const char *text = buffer_text(&recent->text), *mark = strstr(text, "\n" BYTE_ORDER_MARK);
    return !mark ||
           error_set(builder->err, "line %d: " FAULT_LATE_MARK, recent_line(recent, (size_t)(mark + 1 - text)));
}

static int read_source(void *context, unsigned char *bytes, size_t size, size_t *got)
{
    struct builder *builder = context;

    /* libyaml would gather a value of any length before handing it over. */
    if (builder->read - builder->read_at_object > DOCUMENT_MAX_BYTES + READ_AHEAD)
        return error_set(builder->err, "line %d: an object is larger than %d MiB",
                         recent_line(&builder->recent, SIZE_MAX), DOCUMENT_MAX_BYTES >> 20);
    if (!builder->source(builder->source_context, (char *)bytes, size, got, builder->err))
        return false;
    builder->read += *got;
    return !*got || take_text(builder, (const char *)bytes, *got);
}

bool yaml_read_stream(yaml_source *source, void *source_context, int first_line, document_sink *sink,
                      void *sink_context, struct error *err)
{
    SCOPED(arena) arena = {0};
    struct builder builder = {.arena = &arena,
                              .repeats = YAML_LAST_KEY_WINS,
                              .first_line = first_line,
                              .recent.line = first_line,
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
    while ((ok = next_document(&builder, &document.value)) && document.value) {
        document.line = document.value->valueint;
        document.repeated = builder.repeated;
        if (!(ok = sink(sink_context, &document, err)))
            break;
        arena_reset(&arena);
    }
    free_builder(&builder);
    return ok;
}

cJSON *yaml_parse(struct arena *arena, const char *text, enum yaml_repeats repeats, struct error *err)
{
    size_t length = strlen(text);
    struct builder builder = {.arena = arena,
                              .repeats = repeats,
                              .first_line = 1,
                              .recent.line = 1,
                              .read = length,
                              .allowance = VALUE_ALLOWANCE,
                              .err = err};
    cJSON *value = NULL, *second = NULL;

    if (!yaml_parser_initialize(&builder.parser))
        mem_exhausted();
    yaml_parser_set_input_string(&builder.parser, (const unsigned char *)text, length);
    bool ok = take_text(&builder, text, length) && next_document(&builder, &value) && next_document(&builder, &second);
    if (ok && second)
        ok = error_set(err, "line %d: a second YAML document starts here, and only one is expected", second->valueint);
    free_builder(&builder);
    if (!ok)
        return NULL;
    return value ? value : json_null(arena);
}
