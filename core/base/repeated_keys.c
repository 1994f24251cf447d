#include "core/base/repeated_keys.h"

#include <string.h>

#include "core/base/map.h"
#include "core/base/text.h"

const cJSON *repeated_key_find(const cJSON *object, const char *key)
{
    int seen = 0;

    json_each (member, object)
        if (text_equal(member->string, key) && seen++)
            return member;
    return NULL;
}

/* Nearly every mapping is small and repeats nothing. Comparing its keys in pairs is quicker than hashing them. */
static bool may_have_repeats(const cJSON *object)
{
    enum { MOST_KEYS_TO_COMPARE = 24 };
    int count = 0;

    json_each (member, object) {
        if (++count > MOST_KEYS_TO_COMPARE)
            return true;
        for (const cJSON *earlier = object->child; earlier != member; earlier = earlier->next)
            if (*earlier->string == *member->string && strcmp(earlier->string, member->string) == 0)
                return true;
    }
    return false;
}

static bool same_value(const cJSON *left, const cJSON *right)
{
    SCOPED(arena) scratch = {0};
    return text_equal(json_to_text(&scratch, left), json_to_text(&scratch, right));
}

const cJSON *repeated_keys_drop(cJSON *object, bool even_if_equal)
{
    SCOPED(map) members = {0};
    const cJSON *repeat = NULL;

    if (!may_have_repeats(object))
        return NULL;
    json_each (member, object) {
        cJSON *earlier = text_equal(member->string, "<<") ? NULL : map_put(&members, member->string, member);

        if (earlier && !repeat && (even_if_equal || !same_value(earlier, member)))
            repeat = member;
        json_detach(object, earlier);
    }
    return repeat;
}

const cJSON *repeated_keys_drop_all(cJSON *value)
{
    const cJSON *repeat = value->type == cJSON_Object ? repeated_keys_drop(value, false) : NULL;

    json_each (child, value) {
        const cJSON *inner = child->child ? repeated_keys_drop_all(child) : NULL;
        repeat = repeat ? repeat : inner;
    }
    return repeat;
}
