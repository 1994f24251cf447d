/* Only brackets and strings are tracked here. cJSON checks the rest of the syntax, one document at a time. */
#include "core/base/json_stream.h"

#include <ctype.h>
#include <string.h>

enum { ITEMS_DEPTH = 2 }; /* inside the top-level object and its "items" array */

static bool emit(struct json_stream *stream, struct buffer *text, int line, struct error *err)
{
    struct document document = {.list = stream->list, .arena = &stream->scratch, .line = line};

    document.value = json_parse_at(&stream->scratch, text->bytes, text->length, line, err);
    bool taken = document.value && stream->sink(stream->context, &document, err);
    arena_reset(&stream->scratch);
    buffer_truncate(text, 0);
    stream->dropped = 0;
    return taken;
}

static size_t skip_blanks_back(const char *text, size_t end)
{
    while (end && isspace((unsigned char)text[end - 1]))
        end--;
    return end;
}

/* Whether the text ends with `"items": [`. */
static bool opens_items(const struct buffer *text)
{
    static const char key[] = "\"items\"";
    size_t end = skip_blanks_back(text->bytes, text->length - 1);

    if (!end || text->bytes[end - 1] != ':')
        return false;
    end = skip_blanks_back(text->bytes, end - 1);
    size_t start = end - strlen(key);
    return end > strlen(key) && memcmp(text->bytes + start, key, strlen(key)) == 0 && text->bytes[start - 1] != '\\';
}

static bool begin_items(struct json_stream *stream, struct error *err)
{
    size_t length = stream->outer.length;

    buffer_add_text(&stream->outer, "]}");
    arena_reset(&stream->list_arena);
    stream->list = json_parse_at(&stream->list_arena, stream->outer.bytes, length + 2, stream->outer_line, err);
    buffer_truncate(&stream->outer, length);
    return stream->list != NULL;
}

/* Advances through a value until just after a bracket at or outside `floor` or a line break in a string, or else to
 * `end`. Returns where it stopped. */
static const char *scan(struct json_stream *stream, const char *next, const char *end, int floor, bool *halted)
{
    static const bool notable[256] = {['"'] = 1, ['\\'] = 1, ['\n'] = 1, ['{'] = 1, ['}'] = 1, ['['] = 1, [']'] = 1};

    if (stream->escaped && next < end) {
        stream->escaped = false;
        next++;
    }
    while (next < end) {
        char byte = *next++;
        if (!notable[(unsigned char)byte])
            continue;
        if (byte == '"') {
            stream->in_string = !stream->in_string;
        } else if (byte == '\n') {
            if ((*halted = stream->in_string))
                break;
            stream->newlines++;
        } else if (byte == '\\') {
            stream->escaped = next == end;
            next += !stream->escaped;
        } else if (!stream->in_string) {
            stream->depth += byte == '{' || byte == '[' ? 1 : -1;
            if (stream->depth <= floor || stream->depth > DOCUMENT_MAX_DEPTH) {
                *halted = true;
                break;
            }
        }
    }
    return next;
}

/* Handles one byte between top-level values or between items. */
static bool take_between(struct json_stream *stream, const char *place, struct error *err)
{
    int line = stream->newlines + 1;
    char byte = *place;

    stream->newlines += byte == '\n';
    stream->in_comment = stream->in_comment ? byte != '\n' : stream->is_file && byte == '#';
    if (stream->in_comment || isspace((unsigned char)byte) || (stream->list && byte == ','))
        return true;
    if (stream->list && byte == ']') {
        stream->list = NULL;
        stream->depth--;
        buffer_add_char(&stream->outer, byte);
        return true;
    }
    if (byte != '{') {
        stream->other_text = stream->list ? NULL : place;
        return error_set(err, "line %d: %s", line,
                         byte == '/' ? "not valid JSON: it cannot hold a comment"
                                     : "expected an object, which starts with {");
    }
    *(stream->list ? &stream->item_line : &stream->outer_line) = line;
    buffer_add_char(stream->list ? &stream->item : &stream->outer, byte);
    stream->depth++;
    return true;
}

static bool take_halt(struct json_stream *stream, char bracket, struct error *err)
{
    if (stream->in_string)
        return error_set(err, "line %d: not valid JSON: a quote is not closed", stream->newlines + 1);
    if (stream->depth > DOCUMENT_MAX_DEPTH)
        return !stream->is_file ||
               error_set(err, "line %d: nested more than %d deep", stream->newlines + 1, DOCUMENT_MAX_DEPTH);
    if (stream->depth > ITEMS_DEPTH) /* a dropped value has ended */
        return true;
    if (stream->list)
        return emit(stream, &stream->item, stream->item_line, err);
    if (stream->depth == 0)
        return emit(stream, &stream->outer, stream->outer_line, err);
    if (stream->depth == ITEMS_DEPTH && bracket == '[' && opens_items(&stream->outer))
        return begin_items(stream, err);
    return true;
}

bool json_stream_feed(struct json_stream *stream, const char *bytes, size_t length, struct error *err)
{
    for (const char *end = bytes + length; bytes < end;) {
        if (stream->depth == (stream->list ? ITEMS_DEPTH : 0)) {
            if (!take_between(stream, bytes++, err))
                return false;
            continue;
        }
        struct buffer *text = stream->list ? &stream->item : &stream->outer;
        bool halted = false, dropping = stream->depth > DOCUMENT_MAX_DEPTH;
        const char *stop = scan(stream, bytes, end, dropping ? DOCUMENT_MAX_DEPTH : ITEMS_DEPTH, &halted);
        /* Of a value that is dropped, only its own two brackets stay. */
        const char *kept = dropping ? stop - (stream->depth == DOCUMENT_MAX_DEPTH) : bytes;

        buffer_add(text, kept, (size_t)(stop - kept));
        stream->dropped += (size_t)(kept - bytes);
        bytes = stop;
        if (text->length + stream->dropped > DOCUMENT_MAX_BYTES)
            return error_set(err, "line %d: an object is larger than %d MiB",
                             stream->list ? stream->item_line : stream->outer_line, DOCUMENT_MAX_BYTES >> 20);
        if (halted && !take_halt(stream, stop[-1], err))
            return false;
    }
    return true;
}

bool json_stream_finish(const struct json_stream *stream, struct error *err)
{
    if (stream->depth == 0)
        return true;
    return error_set(err, "line %d: the text ends inside the object that starts on line %d; was it cut short?",
                     stream->newlines + 1, stream->item.length ? stream->item_line : stream->outer_line);
}

void json_stream_free(struct json_stream *stream)
{
    buffer_free(&stream->outer);
    buffer_free(&stream->item);
    arena_free(&stream->scratch);
    arena_free(&stream->list_arena);
    *stream = (struct json_stream){.sink = stream->sink, .context = stream->context, .is_file = stream->is_file};
}
