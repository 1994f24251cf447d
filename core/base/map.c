/* Open addressing with linear probing. Removal shifts entries back, so churn leaves no tombstones. */
#include "core/base/map.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"

enum { SMALLEST = 8 };

static uint64_t stir(uint64_t state, uint64_t word)
{
    unsigned __int128 product = (unsigned __int128)(state ^ word) * 0x9E3779B97F4A7C15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_bytes(const void *bytes, size_t length)
{
    const unsigned char *next = bytes;
    uint64_t state = 0x243F6A8885A308D3U + length, word;

    for (; length >= sizeof word; length -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        state = stir(state, word);
    }
    for (word = 0; length; length--)
        word = word << 8 | *next++;
    return stir(stir(state, word), 0);
}

static uint32_t hash_key(const struct map *map, const void *key)
{
    return (uint32_t)hash_bytes(key, map->key_size ? map->key_size : strlen(key));
}

/* The index that holds `key`, or else the free one where it belongs. */
static uint32_t probe(const struct map *map, const void *key, uint32_t hash)
{
    uint32_t mask = map->capacity - 1, index = hash & mask;

    for (const void *held; (held = map->entries[index].key); index = (index + 1) & mask)
        if (map->hashes[index] == hash && (map->key_size ? memcmp(held, key, map->key_size) : strcmp(held, key)) == 0)
            break;
    return index;
}

static void resize(struct map *map, uint32_t capacity)
{
    struct map old = *map;

    map->capacity = capacity;
    map->entries = mem_zeroed(capacity * sizeof *map->entries);
    map->hashes = mem_zeroed(capacity * sizeof *map->hashes);
    for (uint32_t from = 0; from < old.capacity; from++) {
        if (!old.entries[from].key)
            continue;
        uint32_t to = old.hashes[from] & (capacity - 1);
        while (map->entries[to].key)
            to = (to + 1) & (capacity - 1);
        map->entries[to] = old.entries[from];
        map->hashes[to] = old.hashes[from];
    }
    map_free(&old);
}

void *map_get(const struct map *map, const void *key)
{
    return map->count && key ? map->entries[probe(map, key, hash_key(map, key))].value : NULL;
}

void *map_put(struct map *map, const void *key, void *value)
{
    if (map->count >= map->capacity / 4 * 3)
        resize(map, map->capacity ? map->capacity * 2 : SMALLEST);
    uint32_t hash = hash_key(map, key), index = probe(map, key, hash);
    struct map_entry replaced = map->entries[index];

    map->count += !replaced.key;
    map->entries[index] = (struct map_entry){key, value};
    map->hashes[index] = hash;
    return replaced.value;
}

void *map_add_block(struct map *map, size_t size, const char *key)
{
    char *block = mem_zeroed(size + strlen(key) + sizeof(double)); /* the struct may end with padding */

    stpcpy(block + size, key);
    free(map_put(map, block + size, block));
    return block;
}

void *map_remove(struct map *map, const void *key)
{
    if (!map->count)
        return NULL;
    uint32_t mask = map->capacity - 1, gap = probe(map, key, hash_key(map, key));
    struct map_entry removed = map->entries[gap];

    if (!removed.key)
        return NULL;
    for (uint32_t next = (gap + 1) & mask; map->entries[next].key; next = (next + 1) & mask) {
        bool may_fill_gap = ((next - map->hashes[next]) & mask) >= ((next - gap) & mask);
        if (may_fill_gap) {
            map->entries[gap] = map->entries[next];
            map->hashes[gap] = map->hashes[next];
            gap = next;
        }
    }
    map->entries[gap] = (struct map_entry){0};
    map->count--;
    if (!map->count)
        map_free(map);
    else if (map->capacity > SMALLEST && map->count < map->capacity / 8)
        resize(map, map->capacity / 2);
    return removed.value;
}

void map_free(struct map *map)
{
    free(map->entries);
    free(map->hashes);
    *map = (struct map){.key_size = map->key_size};
}

void map_free_values(struct map *map)
{
    map_each (entry, map)
        free(entry->value);
    map_free(map);
}

struct map_entry *map_next(const struct map *map, const struct map_entry *entry)
{
    for (size_t index = entry ? (size_t)(entry - map->entries) + 1 : 0; index < map->capacity; index++)
        if (map->entries[index].key)
            return &map->entries[index];
    return NULL;
}
