#include "core/act/nodes/object_write.h"

void *object_write_begin(struct actor *actor, struct map *writes, const char *key, size_t size)
{
    struct object_write *write = mem_zeroed(size);

    *write = (struct object_write){.actor = actor, .writes = writes};
    write->key = arena_strdup(&write->arena, key);
    map_put(writes, write->key, write);
    return write;
}

void object_write_end(struct object_write *write)
{
    update_cancel(write->update);
    kube_cancel(write->call);
    map_remove(write->writes, write->key);
    arena_free(&write->arena);
    free(write);
}

void object_writes_free(struct map *writes)
{
    map_each_backwards (entry, writes)
        object_write_end(entry->value);
    map_free(writes);
}
