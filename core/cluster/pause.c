#include "core/cluster/pause.h"

#include <math.h>
#include <string.h>

#include "core/base/text.h"
#include "core/base/times.h"
#include "core/cluster/cluster.h"
#include "core/cluster/namespace.h"

enum { FORMAT_VERSION = 1 };

/* In the order of the bits of enum pause_kind. */
static const char *const kind_names[] = {"scale-up", "scale-down", "replicas", "sizes"};

bool pause_kind_parse(const char *name, unsigned *set, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(kind_names); i++)
        if (text_equal(name, kind_names[i])) {
            *set |= 1U << i;
            return true;
        }
    return error_set(err, "\"%.40s\" is not one of scale-up, scale-down, replicas, sizes", name ? name : "");
}

string_list pause_kind_names(struct arena *arena, unsigned set)
{
    string_list names = {0};

    for (size_t i = 0; i < COUNT_OF(kind_names); i++)
        if (set & (1U << i))
            vec_add(arena, &names, kind_names[i]);
    return names;
}

const char *pause_describe(struct arena *arena, const struct pause *pause)
{
    string_list names = pause_kind_names(arena, pause->kinds);
    struct buffer text = {0};

    buffer_add_text(&text, pause->kinds == PAUSE_ALL ? "everything" : text_join(arena, &names, " and "));
    if (pause->group)
        buffer_printf(&text, " of group %s", pause->group);
    buffer_printf(&text, " %s paused", pause->kinds == PAUSE_ALL || pause->kinds <= PAUSE_SCALE_DOWN ? "is" : "are");
    if (isfinite(pause->until))
        buffer_printf(&text, " until %s", timestamp_format(arena, pause->until, 0));
    if (pause->by)
        buffer_printf(&text, " by %s", pause->by);
    if (pause->reason)
        buffer_printf(&text, ": %s", pause->reason);
    return buffer_finish(&text, arena);
}

static bool read_kinds(const cJSON *list, unsigned *set, struct error *err)
{
    if (!cJSON_IsArray(list) || !json_first(list))
        return error_set(err, "must be a list of at least one kind");
    *set = 0;
    json_each (name, list)
        if (!pause_kind_parse(cJSON_GetStringValue(name), set, err))
            return false;
    return true;
}

/* An unknown key is an error: ignoring a misspelt `until` or `group` would pause something else than was meant. */
static bool read_member(const cJSON *member, struct pause *pause, struct error *err)
{
    const char *key = member->string, *text = cJSON_GetStringValue(member);

    if (text_equal(key, "only"))
        return read_kinds(member, &pause->kinds, err);
    if (!text_is_any(key, "group", "reason", "by", "since", "until"))
        return error_set(err, "is not a known key");
    if (text_empty(text) || strlen(text) > MOST_PAUSE_REASON_BYTES)
        return error_set(err, "must be text of 1 to %d bytes", MOST_PAUSE_REASON_BYTES);
    if (text_is_any(key, "since", "until"))
        return timestamp_parse(text, text_equal(key, "since") ? &pause->since : &pause->until, err);
    *(text_equal(key, "group") ? &pause->group : text_equal(key, "by") ? &pause->by : &pause->reason) = text;
    return true;
}

static bool read_pause(const cJSON *entry, struct pause *pause, struct error *err)
{
    *pause = (struct pause){.kinds = json_at(entry, "group") ? PAUSE_NODES : PAUSE_ALL, .until = INFINITY};
    if (!cJSON_IsObject(entry))
        return error_set(err, "must be an object");
    json_each (member, entry)
        if (!read_member(member, pause, err))
            return error_prefix(err, "%.40s", member->string);
    return !pause->group || pause->kinds <= PAUSE_NODES ||
           error_set(err, "only scale-up and scale-down can be paused by group");
}

static bool decode(struct arena *arena, const char *text, pause_list *pauses, struct error *err)
{
    const cJSON *root = json_parse_version(arena, text, FORMAT_VERSION, err), *list = json_at(root, "pauses");

    if (!root)
        return false;
    if (!cJSON_IsArray(list) || cJSON_GetArraySize(list) > MOST_PAUSES)
        return error_set(err, "pauses: must be a list of at most %d", MOST_PAUSES);
    json_each (entry, list) {
        struct pause pause;

        if (!read_pause(entry, &pause, err))
            return error_prefix(err, "pauses[%d]", pauses->count);
        vec_add(arena, pauses, pause);
    }
    return true;
}

pause_list pauses_read(struct arena *arena, const char *text)
{
    pause_list pauses = {0};
    struct error err;

    if (text && !decode(arena, text, &pauses, &err)) {
        const char *why = arena_printf(arena, "the annotation " ANNOTATION_PAUSE " does not parse (%s)", err.message);

        pauses.count = 0;
        vec_add(arena, &pauses, (struct pause){.kinds = PAUSE_ALL, .until = INFINITY, .reason = why, .damaged = true});
    }
    vec_each (pause, &pauses)
        pause->description = pause_describe(arena, pause);
    return pauses;
}

/* To the nearest millisecond, so that a time stays the same however often it is read and written again. */
static const char *write_time(struct arena *arena, double instant)
{
    return timestamp_format(arena, instant + 0.0005, 3);
}

cJSON *pause_to_json(struct arena *arena, const struct pause *pause)
{
    string_list names = pause_kind_names(arena, pause->kinds);
    cJSON *json = json_object(arena);

    json_put(arena, json, "only", json_from_texts(arena, &names));
    json_put_text(arena, json, "group", pause->group);
    if (pause->since != 0)
        json_put_text(arena, json, "since", write_time(arena, pause->since));
    if (isfinite(pause->until))
        json_put_text(arena, json, "until", write_time(arena, pause->until));
    json_put_text(arena, json, "reason", pause->reason);
    json_put_text(arena, json, "by", pause->by);
    return json;
}

const char *pauses_write(struct arena *arena, const pause_list *pauses)
{
    cJSON *root = json_object(arena);

    json_put_number(arena, root, "version", FORMAT_VERSION);
    cJSON *list = json_ensure_array(arena, root, "pauses");
    vec_each (pause, pauses)
        json_append(list, pause_to_json(arena, pause));
    return json_to_text(arena, root);
}

const pause_list *pauses_of(const struct cluster *cluster, const char *home)
{
    static const pause_list none;
    const struct namespace *namespace = home ? cluster_get(cluster, KIND_NAMESPACE, home) : NULL;

    return namespace ? &namespace->pauses : &none;
}

bool pause_covers(const char *paused, const char *group)
{
    return text_equal(paused, group) || (text_starts_with(group, paused) && group[strlen(paused)] == '/');
}

const char *pause_find(const struct cluster *cluster, const char *home, enum pause_kind kind, const char *group,
                       double now)
{
    vec_each (pause, pauses_of(cluster, home))
        if ((pause->kinds & kind) && now < pause->until && (!pause->group || pause_covers(pause->group, group)))
            return pause->description;
    return NULL;
}
