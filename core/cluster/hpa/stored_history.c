#include "core/cluster/hpa/stored_history.h"

#include <math.h>
#include <string.h>

#include "core/base/reader.h"

enum { VERSION = 1, MAX_TEXT_BYTES = 16 * 1024 };

static double read_time(struct reader *reader, const cJSON *object, const char *path)
{
    double at = read_number(reader, object, path, 0);

    if (!isfinite(at) || at < 0)
        reader_fail(reader, object, path, "is not a time");
    return at;
}

static dated_count_list read_entries(struct reader *reader, const char *path, int32_t least)
{
    dated_count_list entries = {0};

    json_each (item, read_objects(reader, reader->root, path)) {
        struct dated_count entry = {read_time(reader, item, "at"), read_int(reader, item, "count", 0)};

        if (entries.count == MAX_STORED_ENTRIES || entry.count < least) {
            reader_fail(reader, item, "", "is out of range");
            break;
        }
        vec_add(reader->arena, &entries, entry);
    }
    return entries;
}

static idle_list read_idle_times(struct reader *reader)
{
    idle_list times = {0};

    json_each (item, json_at(reader->root, "idleSince"))
        if (times.count < MAX_STORED_ENTRIES)
            vec_add(reader->arena, &times, read_time(reader, item, ""));
    return times;
}

struct stored_history *stored_history_parse(struct arena *arena, const char *text)
{
    if (!text || strlen(text) > MAX_TEXT_BYTES)
        return NULL;
    SCOPED(arena) scratch = {0};
    struct reader reader = {.arena = arena};
    const cJSON *json = reader.root = json_parse(&scratch, text, strlen(text), &reader.error);
    struct stored_history *history = NULL;

    if (json_number(json, "version", 0) == VERSION) {
        history = arena_new(arena, struct stored_history);
        history->replicas = read_count(&reader, json, "replicas", 0);
        history->proposal = json_at(json, "proposal") ? read_count(&reader, json, "proposal", 0) : -1;
        history->earlier_proposals = read_entries(&reader, "earlierProposals", 0);
        history->changes = read_entries(&reader, "changes", -INT32_MAX);
        history->attempt.at = read_time(&reader, json, "attempt.at");
        history->attempt.from = read_count(&reader, json, "attempt.from", 0);
        history->attempt.to = read_count(&reader, json, "attempt.to", 0);
        history->failing_since = read_time(&reader, json, "failingSince");
        history->idle_since = read_idle_times(&reader);
    }
    return reader.failed ? NULL : history;
}

static void put_entries(struct arena *arena, cJSON *json, const char *path, const dated_count_list *entries)
{
    vec_each (entry, entries) {
        cJSON *item = json_add_object(arena, json, path);

        json_put_number(arena, item, "at", ceil(entry->at));
        json_put_number(arena, item, "count", entry->count);
    }
}

const char *stored_history_format(struct arena *arena, const struct stored_history *history)
{
    cJSON *json = json_object(arena);

    json_put_number(arena, json, "version", VERSION);
    json_put_number(arena, json, "replicas", history->replicas);
    if (history->proposal >= 0)
        json_put_number(arena, json, "proposal", history->proposal);
    put_entries(arena, json, "earlierProposals", &history->earlier_proposals);
    put_entries(arena, json, "changes", &history->changes);
    if (history->attempt.at != 0) {
        json_put_number(arena, json, "attempt.at", ceil(history->attempt.at));
        json_put_number(arena, json, "attempt.from", history->attempt.from);
        json_put_number(arena, json, "attempt.to", history->attempt.to);
    }
    if (history->failing_since != 0)
        json_put_number(arena, json, "failingSince", ceil(history->failing_since));
    vec_each (since, &history->idle_since)
        json_append(json_ensure_array(arena, json, "idleSince"), json_from_number(arena, ceil(*since)));
    return json_to_text(arena, json);
}
