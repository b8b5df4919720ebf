/*
 * The rate calls. So that they run without a PMU, the task clock stands in for cycles and page
 * faults for the other presets; tests/guest has the real ones.
 */
#include "tests/papi/fixture.h"

#include <pthread.h>

/* What the test's own code and a sanitizer may fault in between two calls. */
enum { SLACK = 40 };

/* The kernel has no software event 999. */
static const char stand_ins[] = "PRESET,PAPI_TOT_CYC,NOT_DERIVED,task-clock\n"
                                "PRESET,PAPI_TOT_INS,NOT_DERIVED,faults\n"
                                "PRESET,PAPI_FP_INS,NOT_DERIVED,faults\n"
                                "PRESET,PAPI_FP_OPS,NOT_DERIVED,faults\n"
                                "PRESET,PAPI_SP_OPS,NOT_DERIVED,faults\n"
                                "PRESET,PAPI_VEC_DP,NOT_DERIVED,faults\n"
                                "PRESET,PAPI_DP_OPS,NOT_DERIVED,software/config=999/\n"
                                "PRESET,PAPI_REF_CYC,NOT_DERIVED,software/config=999/\n";

static _Thread_local float rtime, ptime, ratio;
static _Thread_local long long count, reference, core;

static int flops_rate(void)
{
    return PAPI_flops_rate(PAPI_SP_OPS, &rtime, &ptime, &count, &ratio);
}

static int flips_rate(void)
{
    return PAPI_flips_rate(PAPI_VEC_DP, &rtime, &ptime, &count, &ratio);
}

static int flops(void)
{
    return PAPI_flops(&rtime, &ptime, &count, &ratio);
}

static int flips(void)
{
    return PAPI_flips(&rtime, &ptime, &count, &ratio);
}

static int ipc(void)
{
    return PAPI_ipc(&rtime, &ptime, &count, &ratio);
}

static int epc(int event)
{
    return PAPI_epc(event, &rtime, &ptime, &reference, &core, &count, &ratio);
}

static void expect_start(int (*call)(void))
{
    rtime = ptime = ratio = 1;
    count = 1;
    assert_int_equal(call(), PAPI_OK);
    assert_true(rtime == 0 && ptime == 0 && count == 0 && ratio == 0);
}

static void expect_count(int (*call)(void), int faults, int expected)
{
    cause_faults(faults);
    assert_int_equal(call(), PAPI_OK);
    assert_in_range(count, expected, expected + SLACK);
    assert_true(rtime > 0 && ptime > 0 && ratio > 0);
}

TEST(each_call_gives_what_passed_since_the_last)
{
    int (*calls[])(void) = {ipc, flops_rate, flips_rate};
    for (size_t i = 0; i < RS_COUNT(calls); i++) {
        expect_start(calls[i]);
        expect_count(calls[i], 500, 500);
        expect_count(calls[i], 200, 200);
    }
    assert_float_equal(ratio * ptime * 1e6, count, 0.1);
}

TEST(the_older_calls_give_totals)
{
    int (*calls[])(void) = {flops, flips};
    for (size_t i = 0; i < RS_COUNT(calls); i++) {
        expect_start(calls[i]);
        expect_count(calls[i], 500, 500);
        float first_rtime = rtime;
        expect_count(calls[i], 200, 700);
        assert_true(rtime > first_rtime);
    }
}

TEST(epc_divides_by_cycles_and_needs_no_reference_cycles)
{
    OK(PAPI_set_debug(PAPI_VERB_ESTOP)); /* so their absence must not be taken for an error */
    assert_int_equal(epc(0), PAPI_OK);
    cause_faults(300);
    assert_int_equal(epc(PAPI_TOT_INS), PAPI_OK);
    assert_in_range(count, 300, 300 + SLACK);
    assert_float_equal(ratio * (double)core, count, 0.1);
    assert_int_equal(reference, 0);

    assert_int_equal(epc(PAPI_TOT_CYC), PAPI_OK);
    assert_int_equal(epc(PAPI_TOT_CYC), PAPI_OK);
    assert_true(count > 0 && count == core && ratio == 1);
    OK(PAPI_set_debug(PAPI_QUIET));
}

TEST(stop_and_shutdown_make_the_next_call_a_first_one)
{
    assert_int_equal(PAPI_rate_stop(), PAPI_ENOEVNT);
    expect_start(ipc);
    assert_int_equal(PAPI_rate_stop(), PAPI_OK);
    assert_int_equal(PAPI_rate_stop(), PAPI_ENOEVNT);
    expect_start(ipc);
    PAPI_shutdown();
    assert_int_equal(PAPI_rate_stop(), PAPI_ENOEVNT);
    expect_start(ipc);
    expect_count(ipc, 100, 100);
}

TEST(refuses_bad_events_and_arguments)
{
    assert_int_equal(PAPI_flops_rate(PAPI_FP_INS, &rtime, &ptime, &count, &ratio), PAPI_ENOEVNT);
    assert_int_equal(PAPI_flips_rate(PAPI_FP_OPS, &rtime, &ptime, &count, &ratio), PAPI_ENOEVNT);
    assert_int_equal(PAPI_flops_rate(PAPI_DP_OPS, &rtime, &ptime, &count, &ratio), PAPI_ENOEVNT);
    assert_int_equal(epc(12345), PAPI_ENOEVNT);
    assert_int_equal(PAPI_ipc(NULL, &ptime, &count, &ratio), PAPI_EINVAL);
    assert_int_equal(PAPI_flops(&rtime, &ptime, NULL, &ratio), PAPI_EINVAL);
    assert_int_equal(PAPI_flips(&rtime, &ptime, &count, NULL), PAPI_EINVAL);
    assert_int_equal(PAPI_epc(0, &rtime, &ptime, NULL, &core, &count, &ratio), PAPI_EINVAL);
    assert_int_equal(PAPI_rate_stop(), PAPI_ENOEVNT);
}

static void *fault_and_count(void *faults)
{
    ipc();
    cause_faults(*(long long *)faults);
    *(long long *)faults = ipc() == PAPI_OK ? count : -1;
    return NULL;
}

TEST(threads_count_their_own_and_leave_nothing_open)
{
    enum { THREADS = 16 };
    pthread_t threads[THREADS];
    long long faults[THREADS];
    expect_start(ipc);
    int before = open_descriptors();
    for (int i = 0; i < THREADS; i++) {
        faults[i] = 100 * (i + 1);
        assert_int_equal(pthread_create(&threads[i], NULL, fault_and_count, &faults[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++)
        assert_in_range(faults[i], 100 * (i + 1), 100 * (i + 1) + SLACK);
    assert_int_equal(open_descriptors(), before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(each_call_gives_what_passed_since_the_last, end_library),
        cmocka_unit_test_teardown(the_older_calls_give_totals, end_library),
        cmocka_unit_test_teardown(epc_divides_by_cycles_and_needs_no_reference_cycles, end_library),
        cmocka_unit_test_teardown(stop_and_shutdown_make_the_next_call_a_first_one, end_library),
        cmocka_unit_test_teardown(refuses_bad_events_and_arguments, end_library),
        cmocka_unit_test_teardown(threads_count_their_own_and_leave_nothing_open, end_library),
    };
    setenv("PAPI_USER_EVENTS_FILE", file_holding(stand_ins), 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
