/* Hash maps from strings, or from any fixed-size key, to pointers. A zeroed struct is an empty map of strings.
 * Keys are borrowed, and must outlive their entries.
 *
 * Keys are hashed with a random seed, so nobody can choose keys that collide. The order of iteration follows only from
 * the sequence of puts and removals, never from the seed. Even so, sort before deciding by that order. */
#pragma once

#include <stdint.h>

#include "core/base/arena.h"

struct map_entry {
    const void *key;
    void *value;
};

struct map {
    struct map_entry *entries; /* `count` of them, without gaps */
    struct map_bucket *buckets;
    uint32_t count, capacity; /* `capacity` counts buckets */
    uint32_t key_size;        /* 0 for strings; else set before first use, and the keys must have no padding */
};

void *map_get(const struct map *map, const void *key);
/* Returns the value that it replaces, or NULL. The new key pointer replaces the old one too. */
void *map_put(struct map *map, const void *key, void *value);
/* In a map of strings: adds a zeroed `type` on the heap, whose last member `key_field[]` holds a copy of the key, and
 * returns it. A value that it replaces is freed. */
#define map_add_keyed(map, type, key_field, key) ((type *)map_add_block(map, offsetof(type, key_field), key))
/* The value at `key`. If there is none, map_add_keyed adds one first. */
#define map_ensure_keyed(map, type, key_field, key) \
    ((type *)map_get(map, key) ?: map_add_keyed(map, type, key_field, key))
/* Like map_add_keyed, for a block of `size` zeroed bytes followed by a copy of the key. */
void *map_add_block(struct map *map, size_t size, const char *key) __attribute__((returns_nonnull));
/* The value at `key`. If there is none, a zeroed `type` in `arena` is put there first. */
#define map_ensure(arena, map, key, type) ((type *)map_ensure_block(arena, map, key, sizeof(type)))
void *map_ensure_block(struct arena *arena, struct map *map, const void *key, size_t size)
    __attribute__((returns_nonnull));
/* Returns the removed value, or NULL. */
void *map_remove(struct map *map, const void *key);
/* Frees the table alone, and leaves an empty map. */
void map_free(struct map *map);
/* Calls map_free when `arena` is next reset or freed. The struct must stay where it is until then. */
void map_free_with(struct arena *arena, struct map *map);
/* Also calls free() on each value. */
void map_free_values(struct map *map);

/* The entry after `entry` (or from the start, given NULL); NULL at the end. */
struct map_entry *map_next(const struct map *map, const struct map_entry *entry);
/* The map must not gain or lose entries meanwhile. */
#define map_each(entry, map) for (struct map_entry *entry = map_next(map, NULL); entry; entry = map_next(map, entry))
/* Like map_each, for a loop that needs no keys: `item` is each value in turn, as a pointer to `type`. */
#define map_each_value(type, item, map)                                        \
    for (type * item, *item##_entry = NULL;                                    \
         (item##_entry = (void *)map_next(map, (const void *)item##_entry)) && \
         (item = ((const struct map_entry *)(const void *)item##_entry)->value, true);)

struct map_cursor {
    const void *key;
    void *value;
    uint32_t left; /* entries that are yet to be visited */
};
bool map_previous(const struct map *map, struct map_cursor *cursor);
/* Like map_each, from the last entry to the first. The body may remove the entry that it is given, but no other. */
#define map_each_backwards(entry, map) \
    for (struct map_cursor *entry = &(struct map_cursor){.left = (map)->count}; map_previous(map, entry);)

/* XXH3 without a seed: equal in every process. It shows that a value has changed, but collisions can be crafted. */
uint64_t hash_bytes(const void *bytes, size_t length);
/* XXH3 with this process's random seed, for indexing by keys that others choose. Never store, print or sort by it. */
uint64_t hash_seeded(const void *bytes, size_t length);
