/* Typed reading of a JSON tree. The first fault is remembered with its field's path, and reading goes on with
 * fallbacks, so a decoder needs no error handling of its own. Absent and null fields are no fault. */
#pragma once

#include "core/base/json.h"
#include "core/base/quantity.h"
#include "core/base/vec.h"

struct reader {
    struct arena *arena; /* holds what is read; the results keep no pointer into the tree */
    const cJSON *root;   /* paths in messages start here */
    bool failed;
    int line;           /* of the faulty value, if the tree came from YAML */
    struct error error; /* "spec.containers[0].name: ..." */
};

/* Records a fault at `path` under `object`, whether or not a value is there. */
void reader_fail(struct reader *reader, const cJSON *object, const char *path, const char *format, ...) PRINTF_LIKE(4);

const cJSON *read_object(struct reader *reader, const cJSON *object, const char *path);
const cJSON *read_array(struct reader *reader, const cJSON *object, const char *path);
/* An array whose elements are all objects. */
const cJSON *read_objects(struct reader *reader, const cJSON *object, const char *path);

/* Points into the tree. NULL if absent. */
const char *read_borrowed(struct reader *reader, const cJSON *object, const char *path);
/* Interned. An empty string counts as absent, and gives `fallback`. */
const char *read_name(struct reader *reader, const cJSON *object, const char *path, const char *fallback);
/* Interned, and a fault if absent. Never NULL. */
const char *read_required_name(struct reader *reader, const cJSON *object, const char *path);
/* An array of strings, each interned. */
string_list read_names(struct reader *reader, const cJSON *object, const char *path);
/* The index of the value among NULL-terminated `choices`. */
int read_choice(struct reader *reader, const cJSON *object, const char *path, const char *const *choices, int fallback);

bool read_bool(struct reader *reader, const cJSON *object, const char *path, bool fallback);
double read_number(struct reader *reader, const cJSON *object, const char *path, double fallback);
int32_t read_int(struct reader *reader, const cJSON *object, const char *path, int32_t fallback);
/* An integer that is not negative. */
int32_t read_count(struct reader *reader, const cJSON *object, const char *path, int32_t fallback);
/* A string or a number. */
int64_t read_quantity(struct reader *reader, const cJSON *object, const char *path, enum quantity_scale scale,
                      int64_t fallback);
double read_duration(struct reader *reader, const cJSON *object, const char *path, double fallback);
/* 0 if absent. */
double read_timestamp(struct reader *reader, const cJSON *object, const char *path);

/* For our own kinds: a member of `object` that is not among NULL-terminated `known` is a fault. */
void read_only_known(struct reader *reader, const cJSON *object, const char *const *known);
#define read_expect_keys(reader, object, ...) read_only_known(reader, object, (const char *const[]){__VA_ARGS__, NULL})
