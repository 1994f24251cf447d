#include "core/base/input.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <iconv.h>
#include <string.h>
#include <sys/stat.h>

#include "core/base/json_stream.h"
#include "core/base/repeated_keys.h"
#include "core/base/text.h"
#include "core/base/yaml.h"

enum { CHUNK = 32 * 1024 };

/* `kubectl cluster-info dump` prints each container's log between two lines that start with these texts and then name
 * the pod. */
#define LOG_START "\n==== START logs for "
#define LOG_END "==== END logs for "
enum { LONGEST_LOG_MARKER = 512 };

/* A file that is read as UTF-8, a chunk at a time. */
struct input {
    FILE *file;
    iconv_t from_utf16; /* NULL unless the file starts with UTF-16's byte order mark */
    bool started, ended;
    char raw[CHUNK];
    size_t raw_length; /* bytes of a UTF-16 character that the last chunk cut in two */
    struct buffer text;
    size_t taken; /* how much of `text` has been used */

    const char *piece, *piece_end;    /* what next_piece found, within `text` */
    char log_end[LONGEST_LOG_MARKER]; /* the marker that ends the current log; empty outside of a log */
};

/* Drops the text that has been taken, and appends the next chunk. The byte order mark alone decides the encoding. */
static bool decode_more(struct input *input, struct error *err)
{
    size_t wanted = sizeof input->raw - input->raw_length;
    size_t got = fread(input->raw + input->raw_length, 1, wanted, input->file), length = input->raw_length + got;
    char converted[CHUNK * 2], *in = input->raw, *out = converted;
    size_t room = sizeof converted;

    if (ferror(input->file))
        return error_set(err, "%s", strerror(errno));
    if (input->taken) {
        memmove(input->text.bytes, input->text.bytes + input->taken, input->text.length - input->taken);
        buffer_truncate(&input->text, input->text.length - input->taken);
        input->taken = 0;
    }
    if (!input->started && text_starts_with(in, BYTE_ORDER_MARK)) {
        in += strlen(BYTE_ORDER_MARK);
        length -= strlen(BYTE_ORDER_MARK);
    } else if (!input->started && (text_starts_with(in, "\xFF\xFE") || text_starts_with(in, "\xFE\xFF"))) {
        iconv_t converter = iconv_open("UTF-8", "UTF-16");
        if ((intptr_t)converter == -1)
            return error_set(err, "this system cannot convert UTF-16; save the file as UTF-8 text");
        input->from_utf16 = converter;
    }
    input->started = true;
    input->ended = got < wanted;
    if (!input->from_utf16) {
        buffer_add(&input->text, in, length);
        return true;
    }
    if (iconv(input->from_utf16, &in, &length, &out, &room) == (size_t)-1 && (errno != EINVAL || input->ended))
        return error_set(err, "not valid UTF-16; save the file as UTF-8 text");
    memmove(input->raw, in, length);
    input->raw_length = length;
    buffer_add(&input->text, converted, (size_t)(out - converted));
    return true;
}

static void close_input(struct input *input)
{
    if (input->from_utf16)
        iconv_close(input->from_utf16);
    if (input->file != stdin)
        fclose(input->file);
    buffer_free(&input->text);
}

/* Returns the new end. Line breaks stay so that later errors name the right line. */
static char *keep_line_breaks(char *text, const char *end)
{
    char *kept = text;

    for (; text < end; text++)
        if (*text == '\n')
            *kept++ = '\n';
    return kept;
}

/* Sets `piece` to the next text, with container logs blanked out. It is empty only at the end of the file. */
static bool next_piece(struct input *input, struct error *err)
{
    for (input->piece = input->piece_end = ""; input->piece == input->piece_end;) {
        while (!input->ended && input->text.length - input->taken <= LONGEST_LOG_MARKER)
            if (!decode_more(input, err))
                return false;
        bool in_log = *input->log_end;
        size_t left = input->text.length - input->taken;
        if (!left)
            return !in_log || error_set(err, "the text ends inside a container's log; was the dump cut short?");

        /* The last bytes wait for the next chunk, since a marker may start among them. */
        const char *marker = in_log ? input->log_end : LOG_START;
        char *next = input->text.bytes + input->taken, *found = memmem(next, left, marker, strlen(marker));
        char *end = found ? found : next + left - (input->ended ? 0 : LONGEST_LOG_MARKER);

        input->taken += (size_t)(end - next);
        input->piece = next;
        input->piece_end = in_log ? keep_line_breaks(next, end) : end;
        if (found && in_log) {
            input->taken += strlen(marker);
            *input->log_end = '\0';
        } else if (found == next) {
            const char *container = found + strlen(LOG_START);
            snprintf(input->log_end, sizeof input->log_end, LOG_END "%.*s", (int)strcspn(container, "\r\n"), container);
        }
    }
    return true;
}

static bool read_pieces(void *context, char *bytes, size_t size, size_t *got, struct error *err)
{
    struct input *input = context;

    if (input->piece == input->piece_end && !next_piece(input, err))
        return false;
    *got = MIN_OF(size, (size_t)(input->piece_end - input->piece));
    memcpy(bytes, input->piece, *got);
    input->piece += *got;
    return true;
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
static bool read_json(struct input *input, document_sink *sink, void *context, struct error *err)
{
    struct json_stream stream = {.sink = sink, .context = context, .is_file = true};
    bool ok = true;

    while (ok && input->piece != input->piece_end)
        ok = json_stream_feed(&stream, input->piece, (size_t)(input->piece_end - input->piece), err) &&
             next_piece(input, err);
    if (stream.other_text && (*stream.other_text == '-' || isalpha((unsigned char)*stream.other_text))) {
        input->piece = stream.other_text;
        ok = yaml_read_stream(read_pieces, input, stream.scan.newlines + 1, sink, context, err);
    } else {
        ok = ok && json_stream_finish(&stream, err);
    }
    json_stream_free(&stream);
    return ok;
}

bool input_read_stream(FILE *file, document_sink *sink, void *context, struct error *err)
{
    if (!file)
        return error_set(err, "%s", strerror(errno));

    struct input input = {.file = file};
    bool ok = next_piece(&input, err);
    const char *start = skip_comments(buffer_text(&input.text));
    if (ok && (looks_like_json(start) || text_starts_with(start, "//") || text_starts_with(start, "/*")))
        ok = read_json(&input, sink, context, err);
    else if (ok)
        ok = yaml_read_stream(read_pieces, &input, 1, sink, context, err);
    close_input(&input);
    return ok;
}

static FILE *open_path(const char *path)
{
    return text_equal(path, "-") ? stdin : fopen(path, "rbe");
}

bool input_read_text(const char *text, size_t length, document_sink *sink, void *context, struct error *err)
{
    return !length || input_read_stream(fmemopen((void *)text, length, "rb"), sink, context, err);
}

static bool split_lines(struct input *input, line_sink *sink, void *context, struct error *err)
{
    SCOPED(buffer) text = {0};
    bool ok = true;

    for (int line = 1; ok && !input->ended;) {
        buffer_truncate(&input->text, 0);
        ok = decode_more(input, err);
        const char *next = buffer_text(&input->text), *end = next + input->text.length;
        while (ok && (next < end || (input->ended && text.length))) {
            const char *newline = memchr(next, '\n', (size_t)(end - next)), *stop = newline ? newline + 1 : end;

            buffer_add(&text, next, (size_t)(stop - next));
            next = stop;
            if (text.length > DOCUMENT_MAX_BYTES) {
                ok = error_set(err, "line %d is longer than %d MiB", line, DOCUMENT_MAX_BYTES >> 20);
            } else if (text_starts_with(text.bytes, BYTE_ORDER_MARK)) {
                ok = error_set(err, "line %d: " FAULT_LATE_MARK, line);
            } else if (newline || input->ended) {
                ok = sink(context, text.bytes, text.length, line++, err);
                buffer_truncate(&text, 0);
            }
        }
    }
    return ok;
}

bool input_read_lines(const char *path, line_sink *sink, void *context, struct error *err)
{
    struct input input = {.file = open_path(path)};

    if (!input.file)
        return error_set(err, "%s: %s", path, strerror(errno));
    bool ok = split_lines(&input, sink, context, err);
    close_input(&input);
    return ok || error_prefix(err, "%s", path);
}

bool input_starts_with(const char *path, const char *prefix)
{
    struct stat status;
    struct input input = {.file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rbe") : NULL};
    struct error ignored;

    if (!input.file)
        return false;
    bool starts = decode_more(&input, &ignored) && text_starts_with(buffer_text(&input.text), prefix);
    close_input(&input);
    return starts;
}

/* Closes `file`. */
static char *read_whole(struct arena *arena, FILE *file, size_t max_bytes, struct error *err)
{
    struct input input = {.file = file};
    bool ok = true;

    if (!file) {
        error_set(err, "%s", strerror(errno));
        return NULL;
    }
    while (ok && !input.ended && input.text.length <= max_bytes)
        ok = decode_more(&input, err);
    if (ok && input.text.length > max_bytes)
        ok = error_set(err, "larger than the limit of %zu KiB", max_bytes >> 10);
    if (ok && strlen(buffer_text(&input.text)) != input.text.length)
        ok = error_set(err, FAULT_NUL);
    if (ok && strstr(buffer_text(&input.text), "\n" BYTE_ORDER_MARK))
        ok = error_set(err, FAULT_LATE_MARK);
    char *text = ok ? buffer_finish(&input.text, arena) : NULL;
    close_input(&input);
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

static cJSON *parse(struct arena *arena, const char *text, enum yaml_repeats repeats, struct error *err)
{
    if (text_starts_with(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    if (!looks_like_json(text))
        return yaml_parse(arena, text, repeats, err);

    cJSON *value = json_parse(arena, text, strlen(text), err);
    if (value) {
        repeated_keys_drop_all(value);
        return value;
    }
    /* JSON with a # comment is valid YAML. If the text is neither, the error about JSON is the more useful one. */
    struct error ignored;
    return yaml_parse(arena, text, repeats, strstr(text, "\n---") ? err : &ignored);
}

cJSON *input_parse(struct arena *arena, const char *text, struct error *err)
{
    return parse(arena, text, YAML_REFUSE_REPEATS, err);
}

cJSON *input_load_value(struct arena *arena, const char *path, struct error *err)
{
    const char *text = input_load_text(arena, path, DOCUMENT_MAX_BYTES, err);
    cJSON *value = text ? parse(arena, text, YAML_LAST_KEY_WINS, err) : NULL;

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

static bool list_folder(struct arena *arena, const char *path, bool with_hidden, string_list *names, struct error *err)
{
    DIR *folder = opendir(path);

    *names = (string_list){0};
    if (!folder)
        return error_set(err, "%s: %s", path, strerror(errno));
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (with_hidden ? !text_is_any(entry->d_name, ".", "..") : entry->d_name[0] != '.')
            vec_add(arena, names, arena_strdup(arena, entry->d_name));
    closedir(folder);
    vec_sort(names, compare_leading_strings);
    return true;
}

bool input_list_folder(struct arena *arena, const char *path, string_list *names, struct error *err)
{
    return list_folder(arena, path, false, names, err);
}

bool input_list_whole_folder(struct arena *arena, const char *path, string_list *names, struct error *err)
{
    return list_folder(arena, path, true, names, err);
}
