/* A hash map from 64-bit keys to nonzero 64-bit values. Not thread-safe. A zeroed map is empty. */
#ifndef RS_MAP_H
#define RS_MAP_H

#include <stddef.h>
#include <stdint.h>

struct rs_map {
    struct rs_map_entry {
        uint64_t key;
        uint64_t value; /* 0 in a free entry */
    } * entries;
    size_t capacity; /* 0 or a power of two, at least twice the count */
    size_t count;
};

static inline size_t rs_map_home(const struct rs_map *map, uint64_t key)
{
    return (key * 0x9e3779b97f4a7c15 >> 32) & (map->capacity - 1);
}

/* The entry that holds `key`, or the free one where it belongs. The capacity must not be 0. */
static inline struct rs_map_entry *rs_map_probe(const struct rs_map *map, uint64_t key)
{
    size_t at = rs_map_home(map, key);
    while (map->entries[at].key != key && map->entries[at].value)
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

/* The value under `key`, or 0. */
static inline uint64_t rs_map_get(const struct rs_map *map, uint64_t key)
{
    return map->capacity ? rs_map_probe(map, key)->value : 0;
}

/* The capacity that the map must grow to before it takes another entry, or 0 if it has room. */
static inline size_t rs_map_wants(const struct rs_map *map)
{
    return 2 * (map->count + 1) <= map->capacity ? 0 : map->capacity ? 2 * map->capacity : 16;
}

/* For an owner that has its own memory: moves the map into zeroed entries, and frees nothing. */
void rs_map_move(struct rs_map *map, struct rs_map_entry *entries, size_t capacity);

/* Adds or replaces a value, which must not be 0. Returns 0, or -ENOMEM with the map unchanged. */
int rs_map_put(struct rs_map *map, uint64_t key, uint64_t value);

void rs_map_remove(struct rs_map *map, uint64_t key);

/* Frees the entries and leaves an empty map. */
void rs_map_clear(struct rs_map *map);

#endif
