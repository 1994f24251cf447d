#include "core/base/input.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "core/base/json_stream.h"
#include "core/base/text.h"
#include "core/base/yaml.h"

enum { CHUNK = 32 * 1024 };
static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";

/* Turns a file's bytes into UTF-8, a chunk at a time. */
struct decoder {
    FILE *file;
    iconv_t from_utf16;
    bool started, is_utf16, ended, at_line_start;
    char raw[CHUNK];
    size_t raw_length; /* bytes of a character that the last chunk cut in two */
    struct buffer text;
    size_t text_offset; /* how much of `text` has been handed out */
};

static void detect_encoding(struct decoder *decoder)
{
    const unsigned char *raw = (const unsigned char *)decoder->raw;

    decoder->started = decoder->at_line_start = true;
    if (decoder->raw_length < 2)
        return;
    bool little = (raw[0] == 0xFF && raw[1] == 0xFE) || (raw[0] && !raw[1]);
    bool big = (raw[0] == 0xFE && raw[1] == 0xFF) || (!raw[0] && raw[1]);
    if (little || big) {
        decoder->from_utf16 = iconv_open("UTF-8", little ? "UTF-16LE" : "UTF-16BE");
        decoder->is_utf16 = (intptr_t)decoder->from_utf16 != -1;
    }
}

/* Files joined with `cat` have a mark at the start of a later line too. */
static void add_without_marks(struct decoder *decoder, const char *text, size_t length)
{
    const char *end = text + length;

    while (text < end) {
        const char *mark = memmem(text, (size_t)(end - text), BYTE_ORDER_MARK, 3);
        const char *stop = mark ? mark : end;

        buffer_add(&decoder->text, text, (size_t)(stop - text));
        if (stop > text)
            decoder->at_line_start = stop[-1] == '\n';
        if (mark && !decoder->at_line_start)
            buffer_add(&decoder->text, mark, 3);
        text = mark ? mark + 3 : end;
    }
}

static bool convert(struct decoder *decoder, struct error *err)
{
    char converted[CHUNK * 2], *out = converted, *in = decoder->raw;
    size_t room = sizeof converted;

    size_t result = iconv(decoder->from_utf16, &in, &decoder->raw_length, &out, &room);
    if (result == (size_t)-1 && (errno != EINVAL || decoder->ended))
        return error_set(err, "not valid UTF-16; save the file as UTF-8 text");
    memmove(decoder->raw, in, decoder->raw_length);
    add_without_marks(decoder, converted, (size_t)(out - converted));
    return true;
}

/* Appends the next chunk to `text`. */
static bool decode_more(struct decoder *decoder, struct error *err)
{
    size_t wanted = sizeof decoder->raw - decoder->raw_length;
    size_t got = fread(decoder->raw + decoder->raw_length, 1, wanted, decoder->file);

    if (ferror(decoder->file))
        return error_set(err, "%s", strerror(errno));
    decoder->ended = got < wanted;
    decoder->raw_length += got;
    if (!decoder->started)
        detect_encoding(decoder);
    if (decoder->is_utf16)
        return convert(decoder, err);

    size_t length = decoder->raw_length, held = 0;
    for (size_t part = 1; part < 3 && !decoder->ended; part++)
        if (memcmp(decoder->raw + length - part, BYTE_ORDER_MARK, part) == 0)
            held = part;
    add_without_marks(decoder, decoder->raw, length - held);
    memmove(decoder->raw, decoder->raw + length - held, held);
    decoder->raw_length = held;
    return true;
}

static bool read_decoded(void *context, char *bytes, size_t size, size_t *got, struct error *err)
{
    struct decoder *decoder = context;

    while (decoder->text_offset == decoder->text.length && !decoder->ended) {
        buffer_truncate(&decoder->text, 0);
        decoder->text_offset = 0;
        if (!decode_more(decoder, err))
            return false;
    }
    *got = MIN_OF(size, decoder->text.length - decoder->text_offset);
    memcpy(bytes, buffer_text(&decoder->text) + decoder->text_offset, *got);
    decoder->text_offset += *got;
    return true;
}

static void close_decoder(struct decoder *decoder)
{
    if (decoder->is_utf16)
        iconv_close(decoder->from_utf16);
    if (decoder->file != stdin)
        fclose(decoder->file);
    buffer_free(&decoder->text);
}

static const char BLANKS[] = " \t\r\n";

static const char *skip_comments(const char *text)
{
    while (*(text += strspn(text, BLANKS)) == '#')
        text += strcspn(text, "\r\n");
    return text;
}

/* YAML's flow style also opens with {, but then rarely quotes its first key. */
static bool looks_like_json(const char *text)
{
    text += strspn(text, BLANKS);
    if (*text != '{')
        return false;
    text += 1 + strspn(text + 1, BLANKS);
    return *text == '"' || *text == '}';
}

/* YAML may follow the objects, as after `cat dump.json groups.yaml`. */
static bool read_json(struct decoder *decoder, document_sink *sink, void *context, struct error *err)
{
    struct json_stream stream = {.sink = sink, .context = context, .is_file = true};
    bool ok;

    while ((ok = json_stream_feed(&stream, buffer_text(&decoder->text), decoder->text.length, err)) &&
           !decoder->ended) {
        buffer_truncate(&decoder->text, 0);
        if (!(ok = decode_more(decoder, err)))
            break;
    }
    if (stream.other_text && (*stream.other_text == '-' || isalpha((unsigned char)*stream.other_text))) {
        decoder->text_offset = (size_t)(stream.other_text - decoder->text.bytes);
        ok = yaml_read_stream(read_decoded, decoder, stream.scan.newlines + 1, sink, context, err);
    } else {
        ok = ok && json_stream_finish(&stream, err);
    }
    json_stream_free(&stream);
    return ok;
}

/* Closes `file`. */
static bool read_documents(FILE *file, document_sink *sink, void *context, struct error *err)
{
    if (!file)
        return error_set(err, "%s", strerror(errno));

    struct decoder decoder = {.file = file};
    bool ok = decode_more(&decoder, err);
    const char *start = skip_comments(buffer_text(&decoder.text));
    if (ok && (looks_like_json(start) || text_starts_with(start, "//") || text_starts_with(start, "/*")))
        ok = read_json(&decoder, sink, context, err);
    else if (ok)
        ok = yaml_read_stream(read_decoded, &decoder, 1, sink, context, err);
    close_decoder(&decoder);
    return ok;
}

static FILE *open_path(const char *path)
{
    return text_equal(path, "-") ? stdin : fopen(path, "rbe");
}

bool input_read_file(const char *path, document_sink *sink, void *context, struct error *err)
{
    return read_documents(open_path(path), sink, context, err) ||
           error_prefix(err, "%s", text_equal(path, "-") ? "standard input" : path);
}

bool input_read_text(const char *text, size_t length, document_sink *sink, void *context, struct error *err)
{
    return !length || read_documents(fmemopen((void *)text, length, "rb"), sink, context, err);
}

static bool split_lines(struct decoder *decoder, line_sink *sink, void *context, struct error *err)
{
    struct buffer text = {0};
    bool ok = true;

    for (int line = 1; ok && !decoder->ended;) {
        buffer_truncate(&decoder->text, 0);
        ok = decode_more(decoder, err);
        const char *next = buffer_text(&decoder->text), *end = next + decoder->text.length;
        while (ok && (next < end || (decoder->ended && text.length))) {
            const char *newline = memchr(next, '\n', (size_t)(end - next)), *stop = newline ? newline + 1 : end;

            buffer_add(&text, next, (size_t)(stop - next));
            next = stop;
            if (text.length > DOCUMENT_MAX_BYTES) {
                ok = error_set(err, "line %d is longer than %d MiB", line, DOCUMENT_MAX_BYTES >> 20);
            } else if (newline || decoder->ended) {
                ok = sink(context, text.bytes, text.length, line++, err);
                buffer_truncate(&text, 0);
            }
        }
    }
    buffer_free(&text);
    return ok;
}

bool input_read_lines(const char *path, line_sink *sink, void *context, struct error *err)
{
    struct decoder decoder = {.file = open_path(path)};

    if (!decoder.file)
        return error_set(err, "%s: %s", path, strerror(errno));
    bool ok = split_lines(&decoder, sink, context, err);
    close_decoder(&decoder);
    return ok || error_prefix(err, "%s", path);
}

bool input_starts_with(const char *path, const char *prefix)
{
    struct stat status;
    struct decoder decoder = {.file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rbe") : NULL};
    struct error ignored;

    if (!decoder.file)
        return false;
    bool starts = decode_more(&decoder, &ignored) && text_starts_with(buffer_text(&decoder.text), prefix);
    close_decoder(&decoder);
    return starts;
}

/* Closes `file`. */
static char *read_whole(struct arena *arena, FILE *file, size_t max_bytes, struct error *err)
{
    struct decoder decoder = {.file = file};
    bool ok = true;

    if (!file) {
        error_set(err, "%s", strerror(errno));
        return NULL;
    }
    while (ok && !decoder.ended && decoder.text.length <= max_bytes)
        ok = decode_more(&decoder, err);
    if (ok && decoder.text.length > max_bytes)
        ok = error_set(err, "larger than the limit of %zu KiB", max_bytes >> 10);
    if (ok && strlen(buffer_text(&decoder.text)) != decoder.text.length)
        ok = error_set(err, "not a text file: it holds a NUL byte");
    char *text = ok ? buffer_finish(&decoder.text, arena) : NULL;
    close_decoder(&decoder);
    return text;
}

char *input_load_text(struct arena *arena, const char *path, size_t max_bytes, struct error *err)
{
    char *text = read_whole(arena, open_path(path), max_bytes, err);

    if (!text)
        error_prefix(err, "%s", path);
    return text;
}

char *input_decode_text(struct arena *arena, const char *bytes, size_t length, struct error *err)
{
    return length ? read_whole(arena, fmemopen((void *)bytes, length, "rb"), DOCUMENT_MAX_BYTES, err)
                  : arena_strdup(arena, "");
}

cJSON *input_parse(struct arena *arena, const char *text, struct error *err)
{
    if (text_starts_with(text, BYTE_ORDER_MARK))
        text += 3;
    if (!looks_like_json(text))
        return yaml_parse(arena, text, strlen(text), err);

    /* JSON with a comment in it is YAML. */
    struct error ignored;
    cJSON *value = json_parse(arena, text, strlen(text), err);
    return value ? value : yaml_parse(arena, text, strlen(text), strstr(text, "\n---") ? err : &ignored);
}

cJSON *input_load_value(struct arena *arena, const char *path, struct error *err)
{
    const char *text = input_load_text(arena, path, DOCUMENT_MAX_BYTES, err);
    cJSON *value = text ? input_parse(arena, text, err) : NULL;

    if (text && !value)
        error_prefix(err, "%s", path);
    return value;
}

bool input_has_extension(const char *name, const char *extension)
{
    return strlen(name) >= strlen(extension) && strcasecmp(name + strlen(name) - strlen(extension), extension) == 0;
}

bool input_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool input_list_folder(struct arena *arena, const char *path, string_list *names, struct error *err)
{
    DIR *folder = opendir(path);

    *names = (string_list){0};
    if (!folder)
        return error_set(err, "%s: %s", path, strerror(errno));
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            vec_add(arena, names, arena_strdup(arena, entry->d_name));
    closedir(folder);
    vec_sort(names, compare_leading_strings);
    return true;
}
