/* JSON trees that live in an arena: parsing, looking up, building and printing.
 *
 * Use these in place of cJSON's own constructors, printers and cJSON_Delete, which do not know the arena.
 * A `path` is keys joined by dots, and "" is the value itself. A `key` is taken as it is, dots and all.
 * Every lookup accepts NULL and gives NULL (or the fallback) for what is absent or null. */
#pragma once

#include <cjson/cJSON.h>
#include <stdint.h>

#include "core/base/buffer.h"
#include "core/base/error.h"
#include "core/base/vec.h"

/* The whole text must be one value. The error starts with "line N". */
[[nodiscard]] cJSON *json_parse(struct arena *arena, const char *text, size_t length, struct error *err);
/* Like json_parse, for text that starts on `first_line` of a larger file. */
[[nodiscard]] cJSON *json_parse_at(struct arena *arena, const char *text, size_t length, int first_line,
                                   struct error *err);
/* Like json_parse, for one of our stored formats. Any "version" but the given one is an error. */
[[nodiscard]] cJSON *json_parse_version(struct arena *arena, const char *text, int version, struct error *err);
/* For text whose faults need no report. NULL if `text` is NULL or not JSON. */
[[nodiscard]] cJSON *json_try_parse(struct arena *arena, const char *text);

cJSON *json_member(const cJSON *object, const char *key);
cJSON *json_at(const cJSON *object, const char *path);
/* These getters treat a value of the wrong type as absent. Use core/base/reader.h to report it as an error. */
const char *json_text(const cJSON *object, const char *path);
double json_number(const cJSON *object, const char *path, double fallback);
bool json_true(const cJSON *object, const char *path);
const char *json_text_or(const cJSON *object, const char *path, const char *fallback);
/* An RFC 3339 time as an instant, or 0. */
double json_time(const cJSON *object, const char *path);
/* The text under `key` in the mapping at `path`, such as one label, annotation or file of a ConfigMap. */
const char *json_entry(const cJSON *object, const char *path, const char *key);
/* The first element of `array` that has `text` at `path`. */
cJSON *json_find(const cJSON *array, const char *path, const char *text);

static inline cJSON *json_first(const cJSON *container)
{
    return container ? container->child : NULL;
}
/* Walks an array's elements, or an object's members, whose keys are `item->string`. */
#define json_each(item, container) for (cJSON *item = json_first(container); item; item = item->next)

cJSON *json_object(struct arena *arena);
cJSON *json_array(struct arena *arena);
cJSON *json_null(struct arena *arena);
cJSON *json_from_bool(struct arena *arena, bool value);
cJSON *json_from_number(struct arena *arena, double value);
/* Copies the text. NULL gives NULL. */
cJSON *json_from_text(struct arena *arena, const char *text);
cJSON *json_from_texts(struct arena *arena, const string_list *texts);
cJSON *json_copy(struct arena *arena, const cJSON *value);

/* The functions that add `value` to a tree return it. It must not be in a tree already. NULL adds nothing. */
cJSON *json_append(cJSON *array, cJSON *value);
cJSON *json_set(struct arena *arena, cJSON *object, const char *key, cJSON *value);
/* Makes the objects along the path as needed. */
cJSON *json_put(struct arena *arena, cJSON *object, const char *path, cJSON *value);
void json_put_text(struct arena *arena, cJSON *object, const char *path, const char *text);
void json_put_number(struct arena *arena, cJSON *object, const char *path, double number);
void json_put_bool(struct arena *arena, cJSON *object, const char *path, bool value);
/* In whole seconds. */
void json_put_time(struct arena *arena, cJSON *object, const char *path, double instant);
void json_put_entry(struct arena *arena, cJSON *object, const char *path, const char *key, const char *text);
/* Appends an empty object to the array at `path`, which is made if it is not there, and returns that object. */
cJSON *json_add_object(struct arena *arena, cJSON *object, const char *path);
/* The object or array at `path`, made if it is not there. */
cJSON *json_ensure_object(struct arena *arena, cJSON *object, const char *path);
cJSON *json_ensure_array(struct arena *arena, cJSON *object, const char *path);
/* Takes `child` (which may be NULL) out of its array or object. */
void json_detach(cJSON *container, cJSON *child);

/* Whole numbers print as integers, and invalid UTF-8 as U+FFFD. */
void json_print(struct buffer *out, const cJSON *value);
void json_print_indented(struct buffer *out, const cJSON *value);
char *json_to_text(struct arena *arena, const cJSON *value);
/* A quoted string, which is valid YAML too. */
void json_print_string(struct buffer *out, const char *text);
