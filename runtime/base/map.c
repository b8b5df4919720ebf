/* Growth and removal for the linear-probing map. */
#include "runtime/base/map.h"

#include <errno.h>
#include <stdlib.h>

void rs_map_move(struct rs_map *map, struct rs_map_entry *entries, size_t capacity)
{
    struct rs_map moved = {entries, capacity, map->count};

    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].value)
            *rs_map_probe(&moved, map->entries[i].key) = map->entries[i];
    *map = moved;
}

static int grow(struct rs_map *map, size_t capacity)
{
    struct rs_map_entry *old = map->entries, *entries = calloc(capacity, sizeof *entries);

    if (!entries)
        return -ENOMEM;
    rs_map_move(map, entries, capacity);
    free(old);
    return 0;
}

int rs_map_put(struct rs_map *map, uint64_t key, uint64_t value)
{
    if (rs_map_wants(map) && grow(map, rs_map_wants(map)) < 0)
        return -ENOMEM;

    struct rs_map_entry *entry = rs_map_probe(map, key);
    map->count += !entry->value;
    *entry = (struct rs_map_entry){key, value};
    return 0;
}

void rs_map_remove(struct rs_map *map, uint64_t key)
{
    if (!rs_map_get(map, key))
        return;

    /* Later entries of the run move back into the hole, unless that is before their home. */
    size_t mask = map->capacity - 1;
    size_t hole = rs_map_probe(map, key) - map->entries;
    for (size_t at = (hole + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
        size_t home = rs_map_home(map, map->entries[at].key);
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            map->entries[hole] = map->entries[at];
            hole = at;
        }
    }
    map->entries[hole] = (struct rs_map_entry){0};
    map->count--;
}

void rs_map_clear(struct rs_map *map)
{
    free(map->entries);
    *map = (struct rs_map){0};
}
