#include "core/base/reader.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/base/intern.h"
#include "core/base/text.h"
#include "core/base/times.h"

/* The path is found by searching, only after a fault, so that reading good input pays nothing for it. */
static bool find_path(struct buffer *path, const cJSON *from, const cJSON *wanted)
{
    size_t length = path->length;
    int index = 0;

    if (from == wanted)
        return true;
    json_each (child, from) {
        if (cJSON_IsObject(from))
            buffer_printf(path, "%s%s", length ? "." : "", child->string);
        else
            buffer_printf(path, "[%d]", index++);
        if (find_path(path, child, wanted))
            return true;
        buffer_truncate(path, length);
    }
    return false;
}

/* 0 if unknown. A number or boolean without a spelling comes from JSON, whose parser puts its value in `valueint`. */
static int line_of(const cJSON *value)
{
    return (cJSON_IsNumber(value) || cJSON_IsBool(value)) && !value->valuestring ? 0 : value->valueint;
}

void reader_fail(struct reader *reader, const cJSON *object, const char *path, const char *format, ...)
{
    SCOPED(buffer) place = {0};
    va_list arguments;

    if (reader->failed)
        return;
    reader->failed = true;
    const cJSON *value = json_at(object, path);
    if (object)
        reader->line = line_of(value ? value : object);
    va_start(arguments, format);
    vsnprintf(reader->error.message, sizeof reader->error.message, format, arguments);
    va_end(arguments);

    find_path(&place, reader->root, object);
    if (*path)
        buffer_printf(&place, "%s%s", place.length ? "." : "", path);
    if (place.length)
        error_prefix(&reader->error, "%s", place.bytes);
}

static const char *describe(const cJSON *value)
{
    if (cJSON_IsObject(value))
        return "a mapping";
    if (cJSON_IsArray(value))
        return "a list";
    if (cJSON_IsString(value))
        return "text";
    if (cJSON_IsNumber(value))
        return "a number";
    return cJSON_IsBool(value) ? "true or false" : "nothing";
}

/* Like json_at, but something other than a mapping along the way is a fault. */
static const cJSON *find(struct reader *reader, const cJSON *object, const char *path)
{
    while (object && *path && !cJSON_IsNull(object)) {
        char key[64];
        size_t length = (size_t)(strchrnul(path, '.') - path);

        if (!cJSON_IsObject(object)) {
            reader_fail(reader, object, "", "expected a mapping, found %s", describe(object));
            return NULL;
        }
        if (!path[length] || length >= sizeof key)
            return json_at(object, path);
        memcpy(key, path, length);
        key[length] = '\0';
        object = json_member(object, key);
        path += length + 1;
    }
    return json_at(object, "");
}

static const cJSON *find_typed(struct reader *reader, const cJSON *object, const char *path, int types,
                               const char *expected)
{
    const cJSON *value = find(reader, object, path);

    if (!value || (value->type & types))
        return value;
    bool unquoted = types == cJSON_String && (cJSON_IsNumber(value) || cJSON_IsBool(value));
    reader_fail(reader, value, "", "expected %s, found %s%s", expected, describe(value),
                unquoted ? "; put it in quotes" : "");
    return NULL;
}

const cJSON *read_object(struct reader *reader, const cJSON *object, const char *path)
{
    return find_typed(reader, object, path, cJSON_Object, "a mapping");
}

const cJSON *read_array(struct reader *reader, const cJSON *object, const char *path)
{
    return find_typed(reader, object, path, cJSON_Array, "a list");
}

const cJSON *read_objects(struct reader *reader, const cJSON *object, const char *path)
{
    const cJSON *array = read_array(reader, object, path);

    json_each (element, array)
        if (!cJSON_IsObject(element)) {
            reader_fail(reader, element, "", "expected a mapping, found %s", describe(element));
            return NULL;
        }
    return array;
}

const char *read_borrowed(struct reader *reader, const cJSON *object, const char *path)
{
    return cJSON_GetStringValue(find_typed(reader, object, path, cJSON_String, "text"));
}

const char *read_name(struct reader *reader, const cJSON *object, const char *path, const char *fallback)
{
    const char *text = read_borrowed(reader, object, path);
    return intern_in(reader->arena, text_or(text, fallback));
}

const char *read_required_name(struct reader *reader, const cJSON *object, const char *path)
{
    const char *name = read_name(reader, object, path, "");
    if (!*name)
        reader_fail(reader, object, path, "is required");
    return name;
}

string_list read_names(struct reader *reader, const cJSON *object, const char *path)
{
    string_list names = {0};
    json_each (element, read_array(reader, object, path))
        vec_add(reader->arena, &names, read_name(reader, element, "", ""));
    return names;
}

static string_list list_of(struct arena *arena, const char *const *words)
{
    string_list list = {0};
    for (; *words; words++)
        vec_add(arena, &list, *words);
    return list;
}

int read_choice(struct reader *reader, const cJSON *object, const char *path, const char *const *choices, int fallback)
{
    const char *text = read_borrowed(reader, object, path);

    if (text_empty(text))
        return fallback;
    for (int i = 0; choices[i]; i++)
        if (text_equal(text, choices[i]))
            return i;
    string_list all = list_of(reader->arena, choices);
    reader_fail(reader, object, path, "\"%s\" is not one of %s", text, text_join(reader->arena, &all, ", "));
    return fallback;
}

bool read_bool(struct reader *reader, const cJSON *object, const char *path, bool fallback)
{
    const cJSON *value = find_typed(reader, object, path, cJSON_True | cJSON_False, "true or false");
    return value ? cJSON_IsTrue(value) : fallback;
}

double read_number(struct reader *reader, const cJSON *object, const char *path, double fallback)
{
    const cJSON *value = find_typed(reader, object, path, cJSON_Number, "a number");
    return value ? value->valuedouble : fallback;
}

int32_t read_int(struct reader *reader, const cJSON *object, const char *path, int32_t fallback)
{
    double number = read_number(reader, object, path, fallback);

    if (number == trunc(number) && number >= INT32_MIN && number <= INT32_MAX)
        return (int32_t)number;
    reader_fail(reader, object, path, "%g is not a whole number that fits 32 bits", number);
    return fallback;
}

int32_t read_count(struct reader *reader, const cJSON *object, const char *path, int32_t fallback)
{
    int32_t count = read_int(reader, object, path, fallback);

    if (count >= 0 || !json_at(object, path))
        return count;
    reader_fail(reader, object, path, "%d is negative", count);
    return fallback;
}

int64_t read_quantity(struct reader *reader, const cJSON *object, const char *path, enum quantity_scale scale,
                      int64_t fallback)
{
    const cJSON *value = find_typed(reader, object, path, cJSON_String | cJSON_Number, "a quantity");
    struct error err;
    char digits[32];
    int64_t quantity;

    if (!value)
        return fallback;
    if (cJSON_IsNumber(value))
        snprintf(digits, sizeof digits, value->valuedouble == trunc(value->valuedouble) ? "%.19g" : "%.15g",
                 value->valuedouble);
    if (quantity_parse(cJSON_IsNumber(value) ? digits : value->valuestring, scale, &quantity, &err))
        return quantity;
    reader_fail(reader, value, "", "%s", err.message);
    return fallback;
}

static double read_seconds(struct reader *reader, const cJSON *object, const char *path,
                           bool (*parse)(const char *, double *, struct error *), double fallback)
{
    const char *text = read_borrowed(reader, object, path);
    struct error err;
    double seconds;

    if (!text)
        return fallback;
    if (parse(text, &seconds, &err))
        return seconds;
    reader_fail(reader, object, path, "%s", err.message);
    return fallback;
}

double read_duration(struct reader *reader, const cJSON *object, const char *path, double fallback)
{
    const cJSON *value = json_at(object, path);

    if (!cJSON_IsNumber(value))
        return read_seconds(reader, object, path, duration_parse, fallback);
    if (value->valuedouble != 0)
        reader_fail(reader, value, "", "a duration needs a unit, as in %gs", value->valuedouble);
    return 0;
}

double read_timestamp(struct reader *reader, const cJSON *object, const char *path)
{
    return read_seconds(reader, object, path, timestamp_parse, 0);
}

void read_only_known(struct reader *reader, const cJSON *object, const char *const *known)
{
    json_each (member, read_object(reader, object, ""))
        if (!text_among(member->string, known)) {
            string_list all = list_of(reader->arena, known);
            reader_fail(reader, member, "", "unknown field%s", text_hint(reader->arena, member->string, &all));
        }
}
