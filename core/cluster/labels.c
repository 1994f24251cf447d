#include "core/cluster/labels.h"

#include <string.h>

#include "core/base/intern.h"
#include "core/base/map.h"
#include "core/base/text.h"

static struct map sets = {.key_size = sizeof(struct digest)};

/* kubectl's copy of the whole manifest is large, and may hold secrets. */
static bool is_kept(const cJSON *member)
{
    return strcmp(member->string, "kubectl.kubernetes.io/last-applied-configuration") != 0;
}

static const char *value_of(struct reader *reader, const cJSON *member)
{
    const char *value = cJSON_IsString(member) ? member->valuestring : read_borrowed(reader, member, "");
    return value ? value : "";
}

const struct labels *labels_read(struct reader *reader, const cJSON *object, const char *path)
{
    static struct buffer text;
    const cJSON *mapping = read_object(reader, object, path);
    int count = 0;

    buffer_truncate(&text, 0);
    json_each (member, mapping)
        if (is_kept(member)) {
            const char *value = value_of(reader, member);
            buffer_add(&text, member->string, strlen(member->string) + 1);
            buffer_add(&text, value, strlen(value) + 1);
            count++;
        }
    if (!count)
        return NULL;

    struct digest digest = digest_of(text.bytes, text.length);
    struct labels *labels = map_get(&sets, &digest);
    if (!labels) {
        labels = mem_zeroed(sizeof *labels + (size_t)count * sizeof *labels->items);
        labels->digest = digest;
        json_each (member, mapping)
            if (is_kept(member))
                labels->items[labels->count++] =
                    (struct label){intern(member->string), intern(value_of(reader, member))};
        qsort(labels->items, (size_t)count, sizeof *labels->items, compare_leading_strings);
        map_put(&sets, &labels->digest, labels);
    }
    return labels_retain(labels);
}

static void release_held(const void *labels)
{
    labels_release(labels);
}

const struct labels *labels_read_held(struct reader *reader, const cJSON *object, const char *path)
{
    const struct labels *labels = labels_read(reader, object, path);
    if (labels)
        arena_defer(reader->arena, release_held, labels);
    return labels;
}

const struct labels *labels_hold(struct arena *arena, const struct labels *labels)
{
    arena_defer(arena, release_held, labels);
    return labels_retain(labels);
}

const struct labels *labels_with(struct arena *arena, const struct labels *labels, const char *key, const char *value)
{
    if (value && text_equal(labels_get(labels, key), value))
        return labels_hold(arena, labels);
    SCOPED(arena) scratch = {0};
    cJSON *mapping = labels_to_json(&scratch, labels);

    json_set(&scratch, mapping, key, json_from_text(&scratch, value));
    labels = labels_read_held(&(struct reader){.arena = arena}, mapping, "");
    return labels;
}

const struct labels *labels_retain(const struct labels *labels)
{
    if (labels)
        ((struct labels *)labels)->references++;
    return labels;
}

void labels_release(const struct labels *labels)
{
    if (!labels || --((struct labels *)labels)->references)
        return;
    for (int i = 0; i < labels->count; i++) {
        intern_release(labels->items[i].key);
        intern_release(labels->items[i].value);
    }
    free(map_remove(&sets, &labels->digest));
}

size_t labels_set_count(void)
{
    return sets.count;
}

const char *labels_search(const struct labels *labels, const char *key)
{
    const struct label *label = key ? vec_find_named(labels, key) : NULL;
    return label ? label->value : NULL;
}

const char *labels_get(const struct labels *labels, const char *key)
{
    return labels ? labels_find(labels, intern_find(key)) : NULL;
}

cJSON *labels_to_json(struct arena *arena, const struct labels *labels)
{
    cJSON *mapping = json_object(arena);

    for (int i = 0; labels && i < labels->count; i++)
        json_append(mapping, json_from_text(arena, labels->items[i].value))->string =
            arena_strdup(arena, labels->items[i].key);
    return mapping;
}
