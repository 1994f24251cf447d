#include "core/cluster/scale_down_record.h"

#include <math.h>

#include "core/base/times.h"

enum { VERSION = 1, DECIMALS = 3 };

bool scale_down_record_read(const struct node *node, struct scale_down_record *record)
{
    const char *text = labels_get(node->annotations, ANNOTATION_SCALE_DOWN_RECORD);
    SCOPED(arena) scratch = {0};

    *record = (struct scale_down_record){0};
    if (!text)
        return false;
    const cJSON *json = json_try_parse(&scratch, text);
    struct reader reader = {.arena = &scratch, .root = json};
    bool known = cJSON_IsObject(json) && json_number(json, "version", 0) == VERSION;

    if (known)
        *record = (struct scale_down_record){.term = read_timestamp(&reader, json, "term"),
                                             .unneeded_since = read_timestamp(&reader, json, "unneededSince"),
                                             .checked = read_timestamp(&reader, json, "checkedAt"),
                                             .vouches_for_all = read_bool(&reader, json, "checkedAll", false),
                                             .scaled_up = read_timestamp(&reader, json, "scaledUpAt"),
                                             .failures = read_count(&reader, json, "failures", 0),
                                             .retry_at = read_timestamp(&reader, json, "retryAt")};
    if (reader.failed)
        *record = (struct scale_down_record){0};
    return known && !reader.failed;
}

static void put_instant(struct arena *arena, cJSON *json, const char *key, double instant)
{
    if (instant != 0)
        json_put_text(arena, json, key, timestamp_format(arena, instant, DECIMALS));
}

bool scale_down_record_write(struct arena *arena, cJSON *node, const struct scale_down_record *record)
{
    cJSON *annotations = json_ensure_object(arena, node, "metadata.annotations");
    cJSON *present = json_member(annotations, ANNOTATION_SCALE_DOWN_RECORD), *json = json_object(arena);

    json_detach(annotations, present);
    if (record->unneeded_since == 0 && !record->failures)
        return present != NULL;
    json_put_number(arena, json, "version", VERSION);
    if (record->unneeded_since != 0) {
        put_instant(arena, json, "term", record->term);
        put_instant(arena, json, "unneededSince", record->unneeded_since);
        put_instant(arena, json, "checkedAt", record->checked);
        if (record->vouches_for_all)
            json_put_bool(arena, json, "checkedAll", true);
        put_instant(arena, json, "scaledUpAt", record->scaled_up);
    }
    if (record->failures) {
        json_put_number(arena, json, "failures", record->failures);
        put_instant(arena, json, "retryAt", record->retry_at);
    }
    json_set(arena, annotations, ANNOTATION_SCALE_DOWN_RECORD, json_from_text(arena, json_to_text(arena, json)));
    return true;
}

/* Compares loosely, because an instant is rounded when it is written to the annotation. */
static bool same_instant(double left, double right)
{
    return fabs(left - right) < 0.01;
}

bool scale_down_records_agree(const struct scale_down_record *left, const struct scale_down_record *right)
{
    return same_instant(left->unneeded_since, right->unneeded_since) &&
           (left->unneeded_since == 0 || same_instant(left->term, right->term)) && left->failures == right->failures &&
           same_instant(left->retry_at, right->retry_at);
}
