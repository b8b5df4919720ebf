/* What every unit test includes: cmocka, and a seeded generator for property tests. */
#ifndef RS_TESTS_UNIT_H
#define RS_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "runtime/base/base.h"

/* The next number below `limit` in the sequence that `*seed` stands for. */
static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
    return rs_hash(0, ++*seed) % limit;
}

#endif
