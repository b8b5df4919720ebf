/* Small things that every part uses: array helpers, branch hints and hashing. */
#ifndef RS_BASE_H
#define RS_BASE_H

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define RS_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define RS_MIN(a, b) ((a) < (b) ? (a) : (b))
#define RS_MAX(a, b) ((a) > (b) ? (a) : (b))
#define RS_ORDER(a, b) (((a) > (b)) - ((a) < (b))) /* what a comparison function returns */

#define RS_EXPORT __attribute__((visibility("default")))
#define RS_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))
#define rs_likely(condition) __builtin_expect(!!(condition), 1)
#define rs_unlikely(condition) __builtin_expect(!!(condition), 0)

/*
 * Makes room for `count` items in a malloc'd array, given the address of its pointer. New items are
 * zeroed. Returns 0, or -ENOMEM with the array unchanged.
 */
static inline int rs_reserve(void *array, size_t *capacity, size_t count, size_t item_size)
{
    if (count <= *capacity)
        return 0;

    size_t wanted = RS_MAX(count, *capacity * 2);
    char *items;
    memcpy(&items, array, sizeof items);
    items = reallocarray(items, wanted, item_size);
    if (!items)
        return -ENOMEM;
    memset(items + *capacity * item_size, 0, (wanted - *capacity) * item_size);
    memcpy(array, &items, sizeof items);
    *capacity = wanted;
    return 0;
}

/* Folds `value` into `hash`. The result is the same on every machine, so it may be stored. */
static inline uint64_t rs_hash(uint64_t hash, uint64_t value)
{
    uint64_t x = hash * 0x9e3779b97f4a7c15 + value + 1;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
}

static inline uint64_t rs_hash_text(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    return rs_hash(hash, 0);
}

#endif
