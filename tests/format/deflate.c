/* The encoder for byte planes. */
#include "tests/unit.h"

#include "tests/format/round_trip.h"

static uint8_t bytes[200000];

static void runs_of_every_length_come_back(void **state)
{
    (void)state;
    memset(bytes, 7, sizeof bytes);
    for (size_t size = 1; size < 600; size++)
        round_trip(bytes, size, 1 + size % 3);
    assert_in_range(round_trip(bytes, sizeof bytes, RS_MAX_PLANE), 1, sizeof bytes / 500);
}

static void copies_from_every_distance_come_back(void **state)
{
    uint64_t seed = 0;

    (void)state;
    for (size_t distance = 2; distance < 40000; distance += 1 + distance / 50) {
        memset(bytes, 0, distance + 40);
        for (size_t i = 0; i < 20; i++)
            bytes[i] = bytes[distance + i] = random_below(&seed, 256);
        round_trip(bytes, distance + 40, RS_MAX_PLANE);
    }
    for (size_t distance = 32767; distance <= 32769; distance++) {
        memset(bytes, 0, distance + 40);
        memcpy(bytes + 1, "at the edge of the window", 25);
        memcpy(bytes + 1 + distance, bytes + 1, 25);
        round_trip(bytes, distance + 40, RS_MAX_PLANE);
    }
}

static void noise_costs_little_more_than_its_entropy(void **state)
{
    uint64_t seed = 0;

    (void)state;
    for (size_t bits = 3; bits <= 8; bits++) {
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = random_below(&seed, 1 << bits);
        assert_in_range(round_trip(bytes, sizeof bytes, RS_MAX_PLANE), 1,
                        sizeof bytes * bits / 8 * 107 / 100);
    }
}

/* Uses in the Fibonacci sequence make the deepest tree. */
static void codes_that_would_be_too_long_are_flattened(void **state)
{
    size_t size = 0;
    uint64_t seed = 0;

    (void)state;
    for (size_t symbol = 0, uses = 1, next = 2; size + uses <= RS_MAX_PLANE; symbol++) {
        memset(bytes + size, (int)symbol, uses);
        size += uses;
        next += uses;
        uses = next - uses;
    }
    for (int round = 0; round < 50; round++) {
        for (size_t i = 1; i < size; i++) {
            size_t other = random_below(&seed, i + 1);
            uint8_t byte = bytes[i];
            bytes[i] = bytes[other];
            bytes[other] = byte;
        }
        round_trip(bytes, size, RS_MAX_PLANE);
    }
}

static void random_mixes_of_noise_runs_and_patterns_come_back(void **state)
{
    uint64_t seed = 0;

    (void)state;
    for (int round = 0; round < 300; round++) {
        size_t size = 1 + random_below(&seed, sizeof bytes >> random_below(&seed, 12));
        for (size_t at = 0; at < size;) {
            size_t end = at + 1 + random_below(&seed, 1 << random_below(&seed, 14));
            size_t period = random_below(&seed, 2) * random_below(&seed, RS_MIN(at, 300) + 1);
            uint64_t values = 1 << random_below(&seed, 9);
            for (; at < RS_MIN(end, size); at++)
                bytes[at] = period ? bytes[at - period] : random_below(&seed, values);
        }
        round_trip(bytes, size, 1 + random_below(&seed, RS_MAX_PLANE));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_of_every_length_come_back),
        cmocka_unit_test(copies_from_every_distance_come_back),
        cmocka_unit_test(noise_costs_little_more_than_its_entropy),
        cmocka_unit_test(codes_that_would_be_too_long_are_flattened),
        cmocka_unit_test(random_mixes_of_noise_runs_and_patterns_come_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
