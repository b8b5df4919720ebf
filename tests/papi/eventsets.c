/* Making, filling, starting and reading eventsets, against counts that are known exactly. */
#include "tests/papi/fixture.h"

#include <pthread.h>
#include <sys/resource.h>

TEST(counts_only_between_start_and_stop)
{
    int set = watching(2);
    long long values[2];
    for (int round = 1; round <= 3; round++) {
        store(0, 5);
        OK(PAPI_start(set));
        store(0, 10 * round);
        store(1, 3);
        OK(PAPI_stop(set, values));
        store(0, 5);
        assert_int_equal(values[0], 10 * round);
        assert_int_equal(values[1], 3);
        OK(PAPI_read(set, values));
        assert_int_equal(values[0], 10 * round);
    }
}

TEST(counts_page_faults_and_time)
{
    int set = counting("page-faults");
    OK(PAPI_add_named_event(set, "task-clock"));
    long long values[2];
    long long cycles;
    OK(PAPI_start(set));
    cause_faults(1000);
    long long before = PAPI_get_real_cyc();
    OK(PAPI_read_ts(set, values, &cycles));
    assert_in_range(cycles, before, PAPI_get_real_cyc());
    assert_in_range(values[0], 1000, 1000 + STRAY_FAULTS);
    assert_true(values[1] > 1000);
}

TEST(any_sequence_of_calls_agrees_with_a_model)
{
    int set = watching(1);
    uint64_t seed = 1;
    long long expected = 0;
    bool running = false;
    for (int step = 0; step < 2000; step++) {
        int stores = random_below(&seed, 4);
        long long value = 100;
        store(0, stores);
        expected += running ? stores : 0;
        switch (random_below(&seed, 6)) {
        case 0:
            assert_int_equal(PAPI_start(set), running ? PAPI_EISRUN : PAPI_OK);
            expected = running ? expected : 0;
            running = true;
            break;
        case 1:
            assert_int_equal(PAPI_stop(set, NULL), running ? PAPI_OK : PAPI_ENOTRUN);
            running = false;
            break;
        case 2:
            OK(PAPI_accum(set, &value));
            assert_int_equal(value, 100 + expected);
            expected = 0;
            break;
        case 3:
            OK(PAPI_reset(set));
            expected = 0;
            break;
        case 4:
            OK(PAPI_write(set, &value));
            expected = value;
            break;
        default:
            OK(PAPI_read(set, &value));
            assert_int_equal(value, expected);
        }
    }
}

TEST(removing_keeps_the_order_of_the_rest)
{
    int set = watching(4);
    int codes[4];
    int count = 4;
    char name[PAPI_MAX_STR_LEN];
    OK(PAPI_remove_event(set, stores_to(0)));
    OK(PAPI_event_code_to_name(stores_to(2), name));
    OK(PAPI_remove_named_event(set, name));
    assert_int_equal(PAPI_remove_event(set, stores_to(2)), PAPI_EINVAL);
    OK(PAPI_list_events(set, codes, &count));
    assert_int_equal(count, 2);
    assert_int_equal(codes[0], stores_to(1));
    assert_int_equal(codes[1], stores_to(3));

    long long values[2];
    OK(PAPI_start(set));
    store(1, 7);
    store(3, 9);
    OK(PAPI_stop(set, values));
    assert_int_equal(values[0], 7);
    assert_int_equal(values[1], 9);

    count = 0;
    OK(PAPI_list_events(set, NULL, &count));
    assert_int_equal(count, 2);
}

TEST(lists_succeed_in_part)
{
    int set = empty_eventset();
    int codes[] = {stores_to(0), stores_to(1), PAPI_NATIVE_MASK | 0xfffff};
    assert_int_equal(PAPI_add_events(set, codes, 3), 2);
    assert_int_equal(PAPI_num_events(set), 2);
    assert_int_equal(PAPI_add_events(set, codes + 2, 1), PAPI_ENOEVNT);
    assert_int_equal(PAPI_add_events(set, codes, 2), PAPI_ECNFLCT);
    assert_int_equal(PAPI_remove_events(set, codes, 3), 2);
    assert_int_equal(PAPI_num_events(set), 0);
    OK(PAPI_add_events(set, codes, 2));
    OK(PAPI_remove_events(set, codes, 2));
}

TEST(an_event_too_many_is_refused_and_the_rest_still_count)
{
    static long others[32];
    int set = watching(1);
    int result = PAPI_OK;
    for (size_t i = 0; !result && i < RS_COUNT(others); i++) {
        char name[64];
        snprintf(name, sizeof name, "mem:%p/8:w", (void *)&others[i]);
        result = PAPI_add_named_event(set, name);
    }
    assert_int_equal(result, PAPI_ECNFLCT);
    long long values[RS_COUNT(others)];
    OK(PAPI_start(set));
    store(0, 11);
    OK(PAPI_stop(set, values));
    assert_int_equal(values[0], 11);
}

TEST(the_first_event_binds_the_component_until_cleanup)
{
    int set = empty_eventset();
    assert_int_equal(PAPI_get_eventset_component(set), PAPI_ENOCMP);
    assert_int_equal(PAPI_assign_eventset_component(set, 99), PAPI_ENOCMP);
    assert_int_equal(PAPI_start(set), PAPI_ENOCMP);
    assert_int_equal(PAPI_read(set, &(long long){0}), PAPI_ENOCMP);
    assert_int_equal(PAPI_reset(set), PAPI_ENOCMP);
    OK(PAPI_add_named_event(set, "task-clock"));
    assert_int_equal(PAPI_get_eventset_component(set), 0);
    assert_int_equal(PAPI_assign_eventset_component(set, 1), PAPI_EINVAL);
    assert_int_equal(PAPI_add_named_event(set, "powercap::PACKAGE_ENERGY"), PAPI_EINVAL);
    assert_int_equal(PAPI_destroy_eventset(&set), PAPI_EINVAL);
    OK(PAPI_cleanup_eventset(set));
    OK(PAPI_assign_eventset_component(set, 1));
    assert_int_equal(PAPI_get_eventset_component(set), 1);
    assert_int_equal(PAPI_start(set), PAPI_EINVAL);
    OK(PAPI_destroy_eventset(&set));
    assert_int_equal(set, PAPI_NULL);
}

TEST(a_running_eventset_cannot_be_changed)
{
    int set = watching(1);
    int status;
    OK(PAPI_state(set, &status));
    assert_int_equal(status, PAPI_STOPPED);
    OK(PAPI_start(set));
    OK(PAPI_state(set, &status));
    assert_int_equal(status, PAPI_RUNNING);
    assert_int_equal(PAPI_add_event(set, stores_to(1)), PAPI_EISRUN);
    assert_int_equal(PAPI_remove_event(set, stores_to(0)), PAPI_EISRUN);
    assert_int_equal(PAPI_cleanup_eventset(set), PAPI_EISRUN);
    assert_int_equal(PAPI_destroy_eventset(&set), PAPI_EISRUN);
    assert_int_equal(PAPI_set_multiplex(set), PAPI_EISRUN);
    assert_int_equal(PAPI_attach(set, getpid()), PAPI_EISRUN);
    assert_int_equal(PAPI_overflow(set, stores_to(0), 0, 0, NULL), PAPI_EISRUN);
}

TEST(a_bad_handle_is_refused_everywhere)
{
    int handles[] = {PAPI_NULL, NO_EVENTSET, INT_MIN, INT_MAX};
    for (size_t i = 0; i < RS_COUNT(handles); i++) {
        int set = handles[i];
        int code = stores_to(0);
        int number = 1;
        long long value;
        int results[] = {
            PAPI_start(set),
            PAPI_stop(set, &value),
            PAPI_read(set, &value),
            PAPI_read_ts(set, &value, &value),
            PAPI_accum(set, &value),
            PAPI_reset(set),
            PAPI_write(set, &value),
            PAPI_add_event(set, code),
            PAPI_add_events(set, &code, 1),
            PAPI_add_named_event(set, "cs"),
            PAPI_remove_event(set, code),
            PAPI_remove_events(set, &code, 1),
            PAPI_remove_named_event(set, "cs"),
            PAPI_num_events(set),
            PAPI_list_events(set, &code, &number),
            PAPI_state(set, &number),
            PAPI_cleanup_eventset(set),
            PAPI_destroy_eventset(&set),
            PAPI_assign_eventset_component(set, 0),
            PAPI_get_eventset_component(set),
            PAPI_attach(set, 1),
            PAPI_detach(set),
            PAPI_set_multiplex(set),
            PAPI_get_multiplex(set),
            PAPI_overflow(set, code, 0, 0, NULL),
            PAPI_profil(&value, 8, NULL, 2, set, code, 1, 0),
            PAPI_sprofil(NULL, 0, set, code, 0, 0),
            PAPI_get_overflow_event_index(set, 1, &code, &number),
        };
        for (size_t call = 0; call < RS_COUNT(results); call++)
            assert_int_equal(results[call], PAPI_ENOEVST);
    }
}

TEST(bad_arguments_are_refused)
{
    int set = watching(1);
    int negative = -2;
    long long value;
    int results[] = {
        PAPI_create_eventset(NULL),
        PAPI_create_eventset(&set),
        PAPI_destroy_eventset(NULL),
        PAPI_read(set, NULL),
        PAPI_read_ts(set, &value, NULL),
        PAPI_accum(set, NULL),
        PAPI_write(set, NULL),
        PAPI_state(set, NULL),
        PAPI_add_events(set, NULL, 1),
        PAPI_add_events(set, &negative, 0),
        PAPI_add_named_event(set, NULL),
        PAPI_remove_events(set, NULL, 1),
        PAPI_remove_named_event(set, NULL),
        PAPI_list_events(set, NULL, NULL),
        PAPI_list_events(set, &set, &negative),
    };
    for (size_t call = 0; call < RS_COUNT(results); call++)
        assert_int_equal(results[call], PAPI_EINVAL);
}

TEST(there_is_no_limit_on_eventsets_and_handles_are_reused)
{
    for (int i = 0; i < 5000; i++)
        assert_int_equal(empty_eventset(), i);
    int set = 1234;
    OK(PAPI_destroy_eventset(&set));
    assert_int_equal(empty_eventset(), 1234);
    assert_int_equal(empty_eventset(), 5000);
}

TEST(many_counters_leave_the_program_descriptors_that_select_takes)
{
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)2 * FD_SETSIZE, before.rlim_max}))
        skip();
    int set = PAPI_NULL;
    for (int i = 0; i < FD_SETSIZE / 2; i++)
        set = counting("page-faults");
    assert_int_equal(open_descriptors(), FD_SETSIZE / 4);
    long long value;
    OK(PAPI_start(set));
    cause_faults(500);
    OK(PAPI_stop(set, &value));
    assert_in_range(value, 500, 500 + STRAY_FAULTS);
    setrlimit(RLIMIT_NOFILE, &before);
}

TEST(shutdown_closes_every_descriptor)
{
    int before = open_descriptors();
    int set = watching(3);
    OK(PAPI_start(set));
    assert_int_equal(open_descriptors(), before + 3);
    PAPI_shutdown();
    assert_int_equal(open_descriptors(), before);
    assert_int_equal(PAPI_stop(set, NULL), PAPI_ENOEVST);
}

TEST(running_out_of_descriptors_is_a_system_error)
{
    int set = watching(1);
    int code = stores_to(1);
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
    int result = PAPI_add_event(set, code);
    int cause = errno;
    setrlimit(RLIMIT_NOFILE, &limit);
    assert_int_equal(result, PAPI_ESYS);
    assert_int_equal(cause, EMFILE);
    OK(PAPI_start(set));
}

static void *count_five_stores(void *set)
{
    long long value = -1;
    PAPI_start(*(int *)set);
    store(0, 5);
    PAPI_stop(*(int *)set, &value);
    return (void *)(intptr_t)value;
}

TEST(an_eventset_counts_the_thread_that_starts_it)
{
    int set = watching(1);
    pthread_t thread;
    void *value;
    pthread_create(&thread, NULL, count_five_stores, &set);
    pthread_join(thread, &value);
    assert_int_equal((intptr_t)value, 5);
}

TEST(a_forked_child_counts_for_itself_and_leaves_the_parent_counting)
{
    int set = watching(1);
    long long value;
    OK(PAPI_start(set));
    store(0, 2);
    pid_t child = fork();
    if (!child) {
        bool right = PAPI_read(set, &value) == PAPI_ECLOST && !PAPI_stop(set, NULL) &&
                     count_five_stores(&set) == (void *)5;
        PAPI_shutdown();
        _exit(!right);
    }
    assert_int_equal(exit_status(child), 0);
    store(0, 7);
    OK(PAPI_stop(set, &value));
    assert_int_equal(value, 9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FRESH(counts_only_between_start_and_stop),
        FRESH(counts_page_faults_and_time),
        FRESH(any_sequence_of_calls_agrees_with_a_model),
        FRESH(removing_keeps_the_order_of_the_rest),
        FRESH(lists_succeed_in_part),
        FRESH(an_event_too_many_is_refused_and_the_rest_still_count),
        FRESH(the_first_event_binds_the_component_until_cleanup),
        FRESH(a_running_eventset_cannot_be_changed),
        FRESH(a_bad_handle_is_refused_everywhere),
        FRESH(bad_arguments_are_refused),
        FRESH(there_is_no_limit_on_eventsets_and_handles_are_reused),
        FRESH(many_counters_leave_the_program_descriptors_that_select_takes),
        FRESH(shutdown_closes_every_descriptor),
        FRESH(running_out_of_descriptors_is_a_system_error),
        FRESH(an_eventset_counts_the_thread_that_starts_it),
        FRESH(a_forked_child_counts_for_itself_and_leaves_the_parent_counting),
    };
    return has_breakpoints() ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED;
}
