#include "core/base/intern.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/map.h"

struct interned {
    uint32_t references;
    char text[];
};

static struct map strings;

const char *intern(const char *text)
{
    if (!text)
        return NULL;
    struct interned *entry = map_get(&strings, text);
    if (!entry) {
        size_t size = strlen(text) + 1;
        entry = mem_zeroed(sizeof *entry + size);
        memcpy(entry->text, text, size);
        map_put(&strings, entry->text, entry);
    }
    entry->references++;
    return entry->text;
}

void intern_release(const char *interned)
{
    if (!interned)
        return;
    struct interned *entry = (struct interned *)(interned - offsetof(struct interned, text));
    if (--entry->references == 0)
        free(map_remove(&strings, interned));
}

static void release_held(const void *interned)
{
    intern_release(interned);
}

const char *intern_in(struct arena *arena, const char *text)
{
    text = intern(text);
    if (text)
        arena_defer(arena, release_held, text);
    return text;
}

const char *intern_find(const char *text)
{
    const struct interned *entry = map_get(&strings, text);
    return entry ? entry->text : NULL;
}

size_t intern_count(void)
{
    return strings.count;
}
