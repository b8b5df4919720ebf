/* Initialising for each version of PAPI, components, and errors. */
#include "tests/papi/fixture.h"

#include <pthread.h>

#define VERSION(major, minor) PAPI_VERSION_NUMBER(major, minor, 0, 0)

static int int_at(const void *structure, size_t offset)
{
    int value;
    memcpy(&value, (const char *)structure + offset, sizeof value);
    return value;
}

TEST(calls_before_initialisation_say_so)
{
    assert_int_equal(PAPI_is_initialized(), PAPI_LOW_LEVEL_INITED);
    PAPI_shutdown();
    assert_int_equal(PAPI_is_initialized(), PAPI_NOT_INITED);
    static PAPI_event_info_t info;
    int number = PAPI_NULL;
    void *pointer;
    int results[] = {
        PAPI_create_eventset(&number),
        PAPI_event_name_to_code("cs", &number),
        PAPI_event_code_to_name(PAPI_TOT_INS, info.symbol),
        PAPI_get_event_info(PAPI_TOT_INS, &info),
        PAPI_query_event(PAPI_TOT_INS),
        PAPI_enum_event(&number, 0),
        PAPI_register_thread(),
        PAPI_unregister_thread(),
        PAPI_list_threads(NULL, &number),
        PAPI_get_thr_specific(0, &pointer),
        PAPI_set_thr_specific(0, NULL),
        PAPI_set_domain(PAPI_DOM_USER),
        PAPI_get_opt(PAPI_MAX_CPUS, NULL),
        PAPI_set_multiplex(0),
        PAPI_query_named_event("cs"),
        PAPI_enum_cmp_event(&number, 0, 0),
        PAPI_get_event_component(PAPI_TOT_INS),
        PAPI_add_named_event(0, "cs"),
        PAPI_remove_named_event(0, "cs"),
        PAPI_thread_init(pthread_self),
        PAPI_set_granularity(PAPI_GRN_THR),
        PAPI_get_cmp_opt(PAPI_DEFDOM, NULL, 0),
    };
    for (size_t call = 0; call < RS_COUNT(results); call++)
        assert_int_equal(results[call], PAPI_ENOINIT);
    assert_null(PAPI_get_component_info(0));
    assert_int_equal(PAPI_num_hwctrs(), 0);
}

TEST(other_versions_are_refused)
{
    assert_int_equal(PAPI_library_init(VERSION(5, 7)), PAPI_EINVAL);
    assert_int_equal(PAPI_library_init(VERSION(7, 3)), PAPI_EINVAL);
    assert_int_equal(PAPI_library_init(0), PAPI_EINVAL);
}

TEST(each_version_gets_its_layout_of_a_component)
{
    static const struct {
        int version;
        size_t index, pmu_names, flags;
    } layouts[] = {
        {VERSION(6, 0), 644, 688, 1040},
        {VERSION(7, 0), 1544, 1592, 2264},
        {VERSION(7, 1), 1544, 1592, 2264},
        {VERSION(7, 2), 2572, 2616, 3288},
    };
    int flags = int_at(PAPI_get_component_info(0), 2264);
    for (size_t i = 0; i < RS_COUNT(layouts); i++) {
        assert_int_equal(PAPI_library_init(layouts[i].version), layouts[i].version);
        assert_int_equal(PAPI_get_opt(PAPI_LIB_VERSION, NULL), layouts[i].version);
        const char *cpu = (const char *)PAPI_get_component_info(0);
        assert_string_equal(cpu, "perf_event");
        assert_string_equal(*(char *const *)(cpu + layouts[i].pmu_names), "perf");
        assert_int_equal(int_at(cpu, layouts[i].flags), flags);
        assert_int_equal(int_at(PAPI_get_component_info(2), layouts[i].index), 2);
    }
}

TEST(only_7_2_gets_the_longer_event_info_and_the_moved_modifiers)
{
    enum { SIZE_7_2 = 23068, ENUM_TLB_7_2 = 14, ENUM_CPU_7_2 = 16, ENUM_UMASKS_7_2 = 18 };
    static union {
        PAPI_event_info_t info;
        unsigned char bytes[SIZE_7_2 + 1];
    } room;
    memset(&room, 0xaa, sizeof room);
    OK(PAPI_get_event_info(PAPI_TLB_DM, &room.info));
    assert_int_equal(room.info.event_type, PAPI_PRESET_BIT_TLB);
    assert_int_equal(room.bytes[sizeof room.info], 0xaa);

    PAPI_library_init(VERSION(7, 2));
    OK(PAPI_get_event_info(PAPI_TLB_DM, &room.info));
    assert_int_equal(room.info.event_type, 1 << ENUM_TLB_7_2);
    assert_int_equal(int_at(&room, sizeof room.info), 0);
    assert_int_equal(room.bytes[SIZE_7_2], 0xaa);

    int code = PAPI_L1_DCM;
    OK(PAPI_enum_event(&code, ENUM_TLB_7_2));
    assert_int_equal(code, PAPI_TLB_DM);
    OK(PAPI_enum_event(&code, ENUM_CPU_7_2));
    assert_int_equal(code, PAPI_TLB_IM);
    code = code_of("task-clock");
    assert_int_equal(PAPI_enum_event(&code, ENUM_UMASKS_7_2), PAPI_ENOEVNT);
}

TEST(components_are_found_by_name)
{
    for (int c = 0; c < PAPI_num_components(); c++) {
        const PAPI_component_info_t *info = PAPI_get_component_info(c);
        assert_int_equal(PAPI_get_component_index(info->name), c);
        assert_int_equal(!info->disabled, !*info->disabled_reason);
    }
    assert_null(PAPI_get_component_info(PAPI_num_components()));
    assert_int_equal(PAPI_get_component_index("cuda"), PAPI_ENOCMP);
    assert_int_equal(PAPI_get_component_index(NULL), PAPI_ENOCMP);
}

TEST(a_component_is_disabled_before_initialisation_until_shutdown)
{
    assert_int_equal(PAPI_disable_component(0), PAPI_ENOINIT);
    PAPI_shutdown();
    assert_int_equal(PAPI_disable_component(99), PAPI_ENOCMP);
    assert_int_equal(PAPI_disable_component_by_name("cuda"), PAPI_ENOCMP);
    OK(PAPI_disable_component_by_name("perf_event"));
    start_library(NULL);
    assert_int_equal(PAPI_get_component_info(0)->disabled, PAPI_ECMP_DISABLED);
    assert_int_equal(PAPI_add_named_event(empty_eventset(), "task-clock"), PAPI_ECMP_DISABLED);
    assert_int_equal(PAPI_query_event(PAPI_TOT_INS), PAPI_ECMP_DISABLED);
    assert_int_equal(PAPI_assign_eventset_component(empty_eventset(), 0), PAPI_ECMP_DISABLED);
    PAPI_shutdown();
    start_library(NULL);
    OK(PAPI_query_named_event("task-clock"));
}

TEST(every_error_has_its_own_text)
{
    for (int code = 0; code > -PAPI_NUM_ERRORS; code--) {
        for (int other = 0; other > code; other--)
            assert_string_not_equal(PAPI_strerror(code), PAPI_strerror(other));
    }
    assert_null(PAPI_strerror(1));
    assert_null(PAPI_strerror(-PAPI_NUM_ERRORS));
}

TEST(errors_are_printed_and_fatal_only_when_asked)
{
    int output = memfd_create("stderr", 0);
    fflush(NULL);
    pid_t child = fork();
    if (!child) {
        dup2(output, STDERR_FILENO);
        PAPI_start(NO_EVENTSET);
        PAPI_perror("start");
        PAPI_set_debug(PAPI_VERB_ECONT);
        PAPI_lock(99);
        PAPI_set_debug(PAPI_VERB_ESTOP);
        PAPI_start(NO_EVENTSET);
        _exit(0);
    }
    assert_int_equal(exit_status(child), -PAPI_ENOEVST);
    char text[256] = "";
    assert_true(pread(output, text, sizeof text - 1, 0) > 0);
    assert_string_equal(text, "start: No such eventset\nPAPI error -1: Invalid argument\nPAPI "
                              "error -11: No such eventset\n");
    close(output);
}

static int handled;

static int handle(int code)
{
    return handled = code;
}

TEST(a_debug_handler_sees_errors_but_not_the_answer_no)
{
    PAPI_option_t before;
    OK(PAPI_get_opt(PAPI_DEBUG, &before));
    assert_int_equal(before.debug.level, PAPI_QUIET);
    assert_int_equal(PAPI_set_debug(3), PAPI_EINVAL);
    OK(PAPI_set_opt(PAPI_DEBUG, &(PAPI_option_t){.debug = {PAPI_VERB_ECONT, handle}}));
    assert_int_equal(PAPI_reset(NO_EVENTSET), PAPI_ENOEVST);
    int last = PAPI_REF_CYC;
    assert_int_equal(PAPI_enum_event(&last, PAPI_ENUM_EVENTS), PAPI_ENOEVNT);
    assert_int_equal(PAPI_query_named_event("nothing"), PAPI_ENOEVNT);
    assert_int_equal(handled, PAPI_ENOEVST);
    OK(PAPI_set_opt(PAPI_DEBUG, &before));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FRESH(calls_before_initialisation_say_so),
        FRESH(other_versions_are_refused),
        FRESH(each_version_gets_its_layout_of_a_component),
        FRESH(only_7_2_gets_the_longer_event_info_and_the_moved_modifiers),
        FRESH(components_are_found_by_name),
        FRESH(a_component_is_disabled_before_initialisation_until_shutdown),
        FRESH(every_error_has_its_own_text),
        FRESH(errors_are_printed_and_fatal_only_when_asked),
        FRESH(a_debug_handler_sees_errors_but_not_the_answer_no),
    };
    return may_count(PERF_TYPE_SOFTWARE, false) ? cmocka_run_group_tests(tests, NULL, NULL)
                                                : SKIPPED;
}
