#include "core/policy/defaults.h"

#include "core/base/text.h"

static bool is_container(const cJSON *value)
{
    return cJSON_IsObject(value) || cJSON_IsArray(value);
}

static const char *type_of(const cJSON *value)
{
    if (is_container(value))
        return cJSON_IsArray(value) ? "a list" : "a mapping";
    if (cJSON_IsBool(value))
        return "true or false";
    return cJSON_IsNumber(value) ? "a number" : cJSON_IsString(value) ? "text" : "nothing";
}

static bool check_type(const cJSON *fallback, const cJSON *value, const char *path, struct error *err)
{
    /* Lua has one empty table for both an empty list and an empty mapping. */
    if (text_equal(type_of(fallback), type_of(value)) ||
        (is_container(fallback) && is_container(value) && (!fallback->child || !value->child)))
        return true;
    return error_set(err, "%s: expected %s, as in the policy's defaults, not %s", path,
                     is_container(fallback) && !fallback->child ? "a list or a mapping" : type_of(fallback),
                     type_of(value));
}

static bool fail_at(const cJSON *value, struct error *err)
{
    return value->valueint > 0 && error_prefix(err, "line %d", value->valueint);
}

/* `prefix` is the path of `merged`, with its final dot. */
static bool merge(struct arena *arena, cJSON *merged, const cJSON *params, const char *prefix, struct error *err)
{
    json_each (value, params) {
        const char *key = value->string ? value->string : "1", *path = arena_printf(arena, "%s%s", prefix, key);
        cJSON *fallback = json_member(merged, key);
        string_list keys = {0};

        if (!fallback) {
            json_each (known, merged)
                vec_add(arena, &keys, known->string);
            error_set(err, "%s: the policy's defaults have no such key%s", path, text_hint(arena, key, &keys));
            return fail_at(value, err);
        }
        if (!check_type(fallback, value, path, err))
            return fail_at(value, err);
        if (cJSON_IsObject(fallback) && fallback->child) {
            if (!merge(arena, fallback, value, arena_printf(arena, "%s.", path), err))
                return false;
            continue;
        }
        json_each (item, fallback->child ? value : NULL)
            if (!check_type(fallback->child, item, arena_printf(arena, "an item of %s", path), err))
                return fail_at(item, err);
        json_set(arena, merged, key, json_copy(arena, value));
    }
    return true;
}

cJSON *defaults_apply(struct arena *arena, const cJSON *defaults, const cJSON *params, struct error *err)
{
    cJSON *merged = defaults->child ? json_copy(arena, defaults) : json_object(arena);

    if (!cJSON_IsObject(merged)) {
        error_set(err, "defaults must have named keys");
        return NULL;
    }
    return merge(arena, merged, params, "", err) ? merged : NULL;
}
