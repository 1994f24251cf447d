#include "core/cluster/swap_mark.h"

#include <math.h>
#include <string.h>

#include "core/base/reader.h"
#include "core/base/times.h"

enum { VERSION = 1 };

bool swap_mark_read(struct arena *arena, const char *text, struct swap_mark *mark)
{
    struct error ignored;
    const cJSON *json = json_parse(arena, text, strlen(text), &ignored);
    struct reader reader = {.arena = arena, .root = json};

    if (!cJSON_IsObject(json) || json_number(json, "version", 0) != VERSION)
        return false;
    *mark = (struct swap_mark){.since = read_timestamp(&reader, json, "since"),
                               .undone = read_bool(&reader, json, "undone", false),
                               .failures = read_count(&reader, json, "failures", 0),
                               .remove = read_names(&reader, json, "remove"),
                               .saving = read_number(&reader, json, "savesPerHour", 0)};
    json_each (entry, read_objects(&reader, json, "add")) {
        struct swap_order order = {read_required_name(&reader, entry, "nodeGroup"),
                                   read_count(&reader, entry, "count", 0), read_count(&reader, entry, "to", 0)};
        vec_add(arena, &mark->add, order);
    }
    return !reader.failed && mark->since != 0;
}

const char *swap_mark_write(struct arena *arena, const struct swap_mark *mark)
{
    cJSON *json = json_object(arena);

    json_put_number(arena, json, "version", VERSION);
    json_put_text(arena, json, "since", timestamp_format(arena, floor(mark->since), 0));
    if (mark->failures)
        json_put_number(arena, json, "failures", mark->failures);
    if (mark->undone) {
        json_put_bool(arena, json, "undone", true);
        return json_to_text(arena, json);
    }
    vec_each (node, &mark->remove)
        json_append(json_ensure_array(arena, json, "remove"), json_from_text(arena, *node));
    vec_each (order, &mark->add) {
        cJSON *entry = json_append(json_ensure_array(arena, json, "add"), json_object(arena));
        json_put_text(arena, entry, "nodeGroup", order->group);
        json_put_number(arena, entry, "count", order->count);
        json_put_number(arena, entry, "to", order->size);
    }
    json_put_number(arena, json, "savesPerHour", mark->saving);
    return json_to_text(arena, json);
}
