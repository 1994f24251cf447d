#include "core/cluster/swap_mark.h"

#include <math.h>
#include <string.h>

#include "core/base/reader.h"
#include "core/base/times.h"

/* A swap for cheaper nodes needs nothing of version 2, so it is written as version 1. */
enum { CHEAPER_VERSION = 1, ROTATION_VERSION = 2 };

static struct rotation_mark read_rotation(struct reader *reader, const cJSON *json)
{
    struct rotation_mark rotation = {.reason = read_required_name(reader, json, "reason"),
                                     .wave_size = read_count(reader, json, "waveSize", 1),
                                     .new_group = read_name(reader, json, "newNodes.nodeGroup", NULL),
                                     .new_since = read_timestamp(reader, json, "newNodes.since"),
                                     .new_count = read_count(reader, json, "newNodes.count", 0),
                                     .earlier_count = read_count(reader, json, "newNodes.earlier", 0),
                                     .stopped = read_name(reader, json, "stopped", NULL),
                                     .retry_at = read_timestamp(reader, json, "retryAt")};

    json_each (entry, read_objects(reader, json, "workloads")) {
        struct moved_workload workload = {
            read_required_name(reader, entry, "kind"), read_required_name(reader, entry, "namespace"),
            read_required_name(reader, entry, "name"), read_count(reader, entry, "ready", 0)};
        vec_add(reader->arena, &rotation.workloads, workload);
    }
    return rotation;
}

static void write_rotation(struct arena *arena, cJSON *json, const struct rotation_mark *rotation)
{
    json_put_text(arena, json, "reason", rotation->reason);
    if (rotation->wave_size)
        json_put_number(arena, json, "waveSize", rotation->wave_size);
    if (rotation->new_group)
        json_put_text(arena, json, "newNodes.nodeGroup", rotation->new_group);
    if (rotation->new_since != 0)
        json_put_text(arena, json, "newNodes.since", timestamp_format(arena, rotation->new_since, 0));
    if (rotation->new_count)
        json_put_number(arena, json, "newNodes.count", rotation->new_count);
    if (rotation->earlier_count)
        json_put_number(arena, json, "newNodes.earlier", rotation->earlier_count);
    if (rotation->stopped)
        json_put_text(arena, json, "stopped", rotation->stopped);
    if (rotation->retry_at != 0)
        json_put_text(arena, json, "retryAt", timestamp_format(arena, floor(rotation->retry_at), 0));
    vec_each (workload, &rotation->workloads) {
        cJSON *entry = json_append(json_ensure_array(arena, json, "workloads"), json_object(arena));
        json_put_text(arena, entry, "kind", workload->kind);
        json_put_text(arena, entry, "namespace", workload->namespace);
        json_put_text(arena, entry, "name", workload->name);
        json_put_number(arena, entry, "ready", workload->ready);
    }
}

bool swap_mark_read(struct arena *arena, const char *text, struct swap_mark *mark)
{
    struct error ignored;
    const cJSON *json = json_parse(arena, text, strlen(text), &ignored);
    struct reader reader = {.arena = arena, .root = json};
    double version = cJSON_IsObject(json) ? json_number(json, "version", 0) : 0;

    if (version != CHEAPER_VERSION && version != ROTATION_VERSION)
        return false;
    *mark = (struct swap_mark){.since = read_timestamp(&reader, json, "since"),
                               .undone = read_bool(&reader, json, "undone", false),
                               .failures = read_count(&reader, json, "failures", 0),
                               .remove = read_names(&reader, json, "remove"),
                               .from = read_names(&reader, json, "from"),
                               .saving = read_number(&reader, json, "savesPerHour", 0)};
    json_each (entry, read_objects(&reader, json, "add")) {
        struct swap_order order = {read_required_name(&reader, entry, "nodeGroup"),
                                   read_count(&reader, entry, "count", 0), read_count(&reader, entry, "to", 0)};
        vec_add(arena, &mark->add, order);
    }
    if (version == ROTATION_VERSION)
        mark->rotation = read_rotation(&reader, json);
    return !reader.failed && mark->since != 0;
}

const char *swap_mark_write(struct arena *arena, const struct swap_mark *mark)
{
    cJSON *json = json_object(arena);

    json_put_number(arena, json, "version", mark->rotation.reason ? ROTATION_VERSION : CHEAPER_VERSION);
    json_put_text(arena, json, "since", timestamp_format(arena, floor(mark->since), 0));
    if (mark->failures)
        json_put_number(arena, json, "failures", mark->failures);
    if (mark->rotation.reason)
        write_rotation(arena, json, &mark->rotation);
    if (mark->undone) {
        json_put_bool(arena, json, "undone", true);
        return json_to_text(arena, json);
    }
    vec_each (node, &mark->remove)
        json_append(json_ensure_array(arena, json, "remove"), json_from_text(arena, *node));
    if (mark->remove.count > 1 && mark->add.count)
        vec_each (group, &mark->from)
            json_append(json_ensure_array(arena, json, "from"), json_from_text(arena, *group));
    vec_each (order, &mark->add) {
        cJSON *entry = json_append(json_ensure_array(arena, json, "add"), json_object(arena));
        json_put_text(arena, entry, "nodeGroup", order->group);
        json_put_number(arena, entry, "count", order->count);
        json_put_number(arena, entry, "to", order->size);
    }
    if (!mark->rotation.reason)
        json_put_number(arena, json, "savesPerHour", mark->saving);
    return json_to_text(arena, json);
}
