#include "core/base/json.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/base/text.h"
#include "core/base/times.h"

/* Bounds memory: a parsed value takes 64 bytes, for as few as 2 bytes of text. No object in etcd has this many. */
enum { MAX_VALUES = 4000000 };

/* cJSON's hooks are global and take no context. */
static struct arena *parsing_into;
static int values_made;

static void *allocate(size_t size)
{
    if (size == sizeof(cJSON) && ++values_made > MAX_VALUES)
        return NULL;
    return arena_alloc_unzeroed(parsing_into, size);
}

static void free_nothing(void *)
{
}

/* Guesses the cause of a syntax error. cJSON leaves `stop` at the unexpected byte, or just after it. */
static const char *describe_fault(const char *text, const char *stop, const char *end)
{
    for (const char *at = stop - (stop > text); at <= stop && at < end; at++) {
        const char *before = at;

        while (before > text && isspace((unsigned char)before[-1]))
            before--;
        if ((*at == '}' || *at == ']') && before > text && before[-1] == ',')
            return "not valid JSON: a comma comes before a closing bracket";
        if (*at == '#' || *at == '/')
            return "not valid JSON: it cannot hold a comment";
        if (*at == 'N' || *at == 'I')
            return "not valid JSON: it has no NaN, None or Infinity";
        if (*at == '\'' || *at == '\xE2')
            return "not valid JSON: only straight double quotes will do";
    }
    return "not valid JSON";
}

cJSON *json_parse_at(struct arena *arena, const char *text, size_t length, int first_line, struct error *err)
{
    const char *stop = text, *end = text + length;

    parsing_into = arena;
    values_made = 0;
    cJSON_InitHooks(&(cJSON_Hooks){allocate, free_nothing});
    cJSON *value = cJSON_ParseWithLengthOpts(text, length, &stop, false);
    cJSON_InitHooks(NULL);
    parsing_into = NULL;

    while (value && stop < end && isspace((unsigned char)*stop))
        stop++;
    if (value && stop == end)
        return value;
    for (const char *next = text; next < stop; next++)
        first_line += *next == '\n';
    if (values_made > MAX_VALUES)
        error_set(err, "line %d: an object has more than %d values", first_line, MAX_VALUES);
    else
        error_set(err, "line %d: %s", first_line,
                  value ? "text follows the JSON value" : describe_fault(text, stop, end));
    return NULL;
}

cJSON *json_parse(struct arena *arena, const char *text, size_t length, struct error *err)
{
    return json_parse_at(arena, text, length, 1, err);
}

cJSON *json_try_parse(struct arena *arena, const char *text)
{
    struct error ignored;
    return text ? json_parse(arena, text, strlen(text), &ignored) : NULL;
}

static cJSON *unless_null(const cJSON *value)
{
    return value && (value->type & 0xFF) != cJSON_NULL ? (cJSON *)value : NULL;
}

/* Finds the member whose key starts `*path` and ends at `stop` or at a NUL, and moves `*path` to that end. Measuring
 * the key first would cost more than the search, since most keys that are asked for are absent. */
static cJSON *take_member(const cJSON *object, const char **path, char stop)
{
    const char *key = *path;

    if (!object || (object->type & 0xFF) != cJSON_Object)
        return NULL;
    json_each (member, object) {
        size_t same = 0;

        while (member->string[same] == key[same] && key[same] && key[same] != stop)
            same++;
        if (!member->string[same] && (!key[same] || key[same] == stop)) {
            *path += same;
            return member;
        }
    }
    return NULL;
}

cJSON *json_member(const cJSON *object, const char *key)
{
    return unless_null(take_member(object, &key, '\0'));
}

cJSON *json_at(const cJSON *object, const char *path)
{
    while (object && *path) {
        object = take_member(object, &path, '.');
        path += *path == '.';
    }
    return unless_null(object);
}

const char *json_text(const cJSON *object, const char *path)
{
    const cJSON *value = json_at(object, path);
    return value && (value->type & 0xFF) == cJSON_String ? value->valuestring : NULL;
}

double json_number(const cJSON *object, const char *path, double fallback)
{
    const cJSON *value = json_at(object, path);
    return cJSON_IsNumber(value) ? value->valuedouble : fallback;
}

bool json_true(const cJSON *object, const char *path)
{
    return cJSON_IsTrue(json_at(object, path));
}

const char *json_text_or(const cJSON *object, const char *path, const char *fallback)
{
    const char *text = json_text(object, path);
    return text ? text : fallback;
}

double json_time(const cJSON *object, const char *path)
{
    struct error ignored;
    double instant;

    return timestamp_parse(json_text_or(object, path, ""), &instant, &ignored) ? instant : 0;
}

const char *json_entry(const cJSON *object, const char *path, const char *key)
{
    return cJSON_GetStringValue(json_member(json_at(object, path), key));
}

cJSON *json_find(const cJSON *array, const char *path, const char *text)
{
    json_each (element, array)
        if (text_equal(json_text(element, path), text))
            return element;
    return NULL;
}

static cJSON *make(struct arena *arena, int type)
{
    cJSON *value = arena_new(arena, cJSON);
    value->type = type;
    return value;
}

cJSON *json_object(struct arena *arena)
{
    return make(arena, cJSON_Object);
}

cJSON *json_array(struct arena *arena)
{
    return make(arena, cJSON_Array);
}

cJSON *json_null(struct arena *arena)
{
    return make(arena, cJSON_NULL);
}

cJSON *json_from_bool(struct arena *arena, bool value)
{
    return make(arena, value ? cJSON_True : cJSON_False);
}

cJSON *json_from_number(struct arena *arena, double value)
{
    cJSON *number = make(arena, cJSON_Number);
    number->valuedouble = value;
    return number;
}

cJSON *json_from_text(struct arena *arena, const char *text)
{
    if (!text)
        return NULL;
    cJSON *string = make(arena, cJSON_String);
    string->valuestring = arena_strdup(arena, text);
    return string;
}

cJSON *json_from_texts(struct arena *arena, const string_list *texts)
{
    cJSON *array = json_array(arena);

    vec_each (text, texts)
        json_append(array, json_from_text(arena, *text));
    return array;
}

cJSON *json_copy(struct arena *arena, const cJSON *value)
{
    if (!value)
        return NULL;
    cJSON *copy = make(arena, value->type);
    copy->valuestring = arena_strdup(arena, value->valuestring);
    copy->valuedouble = value->valuedouble;
    copy->valueint = value->valueint;
    json_each (child, value)
        json_append(copy, json_copy(arena, child))->string = arena_strdup(arena, child->string);
    return copy;
}

cJSON *json_append(cJSON *array, cJSON *value)
{
    cJSON_AddItemToArray(array, value);
    return value;
}

void json_detach(cJSON *container, cJSON *child)
{
    cJSON_DetachItemViaPointer(container, child);
}

cJSON *json_set(struct arena *arena, cJSON *object, const char *key, cJSON *value)
{
    if (!value)
        return NULL;
    json_detach(object, take_member(object, &(const char *){key}, '\0'));
    value->string = arena_strdup(arena, key);
    return json_append(object, value);
}

cJSON *json_put(struct arena *arena, cJSON *object, const char *path, cJSON *value)
{
    if (!value)
        return NULL;
    for (const char *dot; (dot = strchr(path, '.')); path = dot + 1) {
        cJSON *inner = take_member(object, &(const char *){path}, '.');

        if (!cJSON_IsObject(inner)) {
            json_detach(object, inner);
            inner = json_append(object, json_object(arena));
            inner->string = arena_strndup(arena, path, (size_t)(dot - path));
        }
        object = inner;
    }
    return json_set(arena, object, path, value);
}

void json_put_text(struct arena *arena, cJSON *object, const char *path, const char *text)
{
    json_put(arena, object, path, json_from_text(arena, text));
}

void json_put_number(struct arena *arena, cJSON *object, const char *path, double number)
{
    json_put(arena, object, path, json_from_number(arena, number));
}

void json_put_bool(struct arena *arena, cJSON *object, const char *path, bool value)
{
    json_put(arena, object, path, json_from_bool(arena, value));
}

void json_put_time(struct arena *arena, cJSON *object, const char *path, double instant)
{
    json_put_text(arena, object, path, timestamp_format(arena, instant, 0));
}

void json_put_entry(struct arena *arena, cJSON *object, const char *path, const char *key, const char *text)
{
    json_set(arena, json_ensure_object(arena, object, path), key, json_from_text(arena, text));
}

cJSON *json_add_object(struct arena *arena, cJSON *object, const char *path)
{
    return json_append(json_ensure_array(arena, object, path), json_object(arena));
}

cJSON *json_ensure_object(struct arena *arena, cJSON *object, const char *path)
{
    cJSON *found = json_at(object, path);
    return cJSON_IsObject(found) ? found : json_put(arena, object, path, json_object(arena));
}

cJSON *json_ensure_array(struct arena *arena, cJSON *object, const char *path)
{
    cJSON *found = json_at(object, path);
    return cJSON_IsArray(found) ? found : json_put(arena, object, path, json_array(arena));
}

cJSON *json_parse_version(struct arena *arena, const char *text, int version, struct error *err)
{
    cJSON *root = json_parse(arena, text, strlen(text), err);

    if (!root || json_number(root, "version", 0) == version)
        return root;
    error_set(err, "it is not in format version %d", version);
    return NULL;
}

/* cJSON's printer writes 10^15 as 1e+15 and passes invalid UTF-8 through; the API server accepts neither. */
void json_print_string(struct buffer *out, const char *text)
{
    const char *plain = text;

    buffer_add_char(out, '"');
    while (*text) {
        unsigned char byte = (unsigned char)*text;
        int length = byte < 0x80 ? 1 : text_utf8_length(text);

        if (length && byte >= ' ' && byte != '"' && byte != '\\' && byte != 0x7F) {
            text += length;
            continue;
        }
        buffer_add(out, plain, (size_t)(text - plain));
        if (byte == '"' || byte == '\\')
            buffer_printf(out, "\\%c", byte);
        else if (byte == '\n')
            buffer_add_text(out, "\\n");
        else
            buffer_printf(out, "\\u%04x", length ? byte : 0xFFFDU);
        plain = ++text;
    }
    buffer_add(out, plain, (size_t)(text - plain));
    buffer_add_char(out, '"');
}

static void print_number(struct buffer *out, double number)
{
    char text[32] = "null";

    if (number == trunc(number) && fabs(number) < 1e19) {
        snprintf(text, sizeof text, "%.0f", number);
    } else if (isfinite(number)) {
        snprintf(text, sizeof text, "%.15g", number);
        if (strtod(text, NULL) != number)
            snprintf(text, sizeof text, "%.17g", number);
    }
    buffer_add_text(out, text);
}

enum { COMPACT = -1 };

static void break_line(struct buffer *out, int depth)
{
    if (depth == COMPACT)
        return;
    buffer_add_char(out, '\n');
    while (depth--)
        buffer_add_text(out, "  ");
}

static void print_value(struct buffer *out, const cJSON *value, int depth)
{
    bool object = cJSON_IsObject(value);

    if (cJSON_IsString(value)) {
        json_print_string(out, value->valuestring);
    } else if (cJSON_IsNumber(value)) {
        print_number(out, value->valuedouble);
    } else if (cJSON_IsBool(value)) {
        buffer_add_text(out, cJSON_IsTrue(value) ? "true" : "false");
    } else if (object || cJSON_IsArray(value)) {
        int inner = depth == COMPACT ? COMPACT : depth + 1;
        buffer_add_char(out, object ? '{' : '[');
        json_each (child, value) {
            break_line(out, inner);
            if (object) {
                json_print_string(out, child->string);
                buffer_add_text(out, depth == COMPACT ? ":" : ": ");
            }
            print_value(out, child, inner);
            if (child->next)
                buffer_add_char(out, ',');
            else
                break_line(out, depth);
        }
        buffer_add_char(out, object ? '}' : ']');
    } else {
        buffer_add_text(out, "null");
    }
}

void json_print(struct buffer *out, const cJSON *value)
{
    print_value(out, value, COMPACT);
}

void json_print_indented(struct buffer *out, const cJSON *value)
{
    print_value(out, value, 0);
    buffer_add_char(out, '\n');
}

char *json_to_text(struct arena *arena, const cJSON *value)
{
    struct buffer text = {0};
    json_print(&text, value);
    return buffer_finish(&text, arena);
}
