/* Cuts a JSON tree down to the fields that a table names. */
#pragma once

#include "core/base/json.h"

/* A key to keep. With `inner`, only those keys of its mapping, or of each mapping in its list, are kept. */
struct field {
    const char *key;
    const struct field *inner;
};

#define WHOLE(key) \
    {              \
        key, NULL  \
    }
#define NO_MORE_FIELDS WHOLE(NULL)
#define FIELDS(...) ((const struct field[]){__VA_ARGS__, NO_MORE_FIELDS})

/* The result shares strings and whole subtrees with `value`. */
cJSON *outline(struct arena *arena, const cJSON *value, const struct field *fields);
