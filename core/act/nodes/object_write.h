/* The actor's writes in flight. Each sort has a map of its own, with at most one write for an object. */
#pragma once

#include "core/act/update.h"
#include "core/base/map.h"

/* The first member of the struct for each sort of write. */
struct object_write {
    struct arena arena; /* lasts as long as the write */
    struct actor *actor;
    struct map *writes;
    const char *key;
    /* The request in flight, if any. Its callback must set the field to NULL. */
    struct update *update;
    struct kube_call *call;
};

/* Adds a zeroed struct of `size` bytes to `writes`, under a copy of `key`. */
[[nodiscard]] void *object_write_begin(struct actor *actor, struct map *writes, const char *key, size_t size);
/* Cancels the request in flight, takes the write out of its map, and frees it. */
void object_write_end(struct object_write *write);
void object_writes_free(struct map *writes);
