/* The map against a plain array, under seeded random puts and removals. */
#include "runtime/base/map.h"
#include "tests/unit.h"

static void agrees_with_an_array(void **state)
{
    enum { KEYS = 300 };
    uint64_t expected[KEYS] = {0}, seed = 1;
    struct rs_map map = {0};
    size_t count = 0;

    (void)state;
    for (int step = 0; step < 20000; step++) {
        uint64_t key = random_below(&seed, KEYS), value = random_below(&seed, 3);

        count += !!value - !!expected[key];
        expected[key] = value;
        if (value)
            assert_int_equal(rs_map_put(&map, key * key * 4096, value), 0);
        else
            rs_map_remove(&map, key * key * 4096);
        assert_int_equal(map.count, count);
        for (key = 0; key < KEYS; key++)
            assert_int_equal(rs_map_get(&map, key * key * 4096), expected[key]);
    }
    rs_map_clear(&map);
    assert_int_equal(rs_map_get(&map, 0), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_an_array)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
