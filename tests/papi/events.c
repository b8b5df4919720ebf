/* Naming, describing and enumerating events. */
#include "tests/papi/fixture.h"

#include <ctype.h>
#include <perfmon/pfmlib.h>

static PAPI_event_info_t info;

static const char *canonical(const char *typed)
{
    static char name[PAPI_MAX_STR_LEN];
    OK(PAPI_event_code_to_name(code_of(typed), name));
    return name;
}

static int count_presets(int modifier)
{
    int count = 0;
    for (int code = PAPI_L1_DCM; !PAPI_enum_event(&code, modifier);)
        count++;
    return count;
}

TEST(all_108_presets_have_a_name_and_a_description)
{
    int code = PAPI_PRESET_MASK | 50;
    int count = 0;
    for (int step = PAPI_ENUM_FIRST; !PAPI_enum_event(&code, step); step = PAPI_ENUM_EVENTS) {
        assert_int_equal(code, PAPI_PRESET_MASK | count++);
        OK(PAPI_get_event_info(code, &info));
        assert_true(*info.long_descr && *info.short_descr && info.event_type);
        assert_int_equal(info.count > 0, PAPI_query_event(code) == PAPI_OK);
        for (char *letter = info.symbol; *letter; letter++)
            *letter = tolower(*letter);
        assert_int_equal(code_of(info.symbol), code);
    }
    assert_int_equal(count, 108);
    assert_int_equal(count_presets(PAPI_PRESET_ENUM_TLB), 4);
}

TEST(without_a_pmu_no_preset_is_available)
{
    if (may_count(PERF_TYPE_HARDWARE, false))
        skip();
    assert_int_equal(count_presets(PAPI_PRESET_ENUM_AVAIL), 0);
    assert_int_equal(PAPI_get_component_info(0)->num_preset_events, 0);
    assert_int_equal(PAPI_add_event(empty_eventset(), PAPI_TOT_INS), PAPI_ENOEVNT);
    assert_int_equal(PAPI_query_named_event("cycles"), PAPI_ENOEVNT);
}

TEST(every_spelling_gives_the_canonical_name)
{
    static const char *const spellings[][2] = {
        {"page-faults", "perf::PAGE-FAULTS"},
        {"PERF::page_faults", "perf::PAGE-FAULTS"},
        {"perf::PERF_COUNT_SW_PAGE_FAULTS", "perf::PAGE-FAULTS"},
        {"perf_event:::perf::PAGE-FAULTS", "perf::PAGE-FAULTS"},
        {"faults", "perf::PAGE-FAULTS"},
        {"cpu-cycles", "perf::CYCLES"},
        {"l1_dcache_loads", "perf::L1-DCACHE-LOADS"},
        {"task-clock:U", "perf::TASK-CLOCK:u"},
        {"perf_count_hw_cache_ll.read.miss", "perf::PERF_COUNT_HW_CACHE_LL:READ:MISS"},
        {"MEM:4096", "mem:0x1000/4:rw"},
        {"mem:0X1000/2:W", "mem:0x1000/2:w"},
        {"package-energy", "powercap::PACKAGE_ENERGY"},
        {"Uncore::Memory_Read", "uncore::MEMORY_READ"},
    };
    for (size_t i = 0; i < RS_COUNT(spellings); i++) {
        assert_string_equal(canonical(spellings[i][0]), spellings[i][1]);
        assert_int_equal(code_of(spellings[i][0]), code_of(spellings[i][1]));
    }
}

TEST(bad_names_and_codes_are_refused)
{
    static char long_name[5000];
    memset(long_name, 'x', sizeof long_name - 1);
    int code;
    const char *unknown[] = {"",
                             "perf::",
                             "::",
                             "/",
                             "PAPI_NOTHING",
                             "cs,faults",
                             "powercap:::cs",
                             "perf_event:::",
                             long_name};
    for (size_t i = 0; i < RS_COUNT(unknown); i++)
        assert_int_equal(PAPI_event_name_to_code(unknown[i], &code), PAPI_ENOEVNT);
    const char *malformed[] = {
        "task-clock:nonsense", "task-clock:mg=1", "mem:", "mem:0x10:z", "mem:0x10/64", "mem:0x10z"};
    for (size_t i = 0; i < RS_COUNT(malformed); i++)
        assert_int_equal(PAPI_query_named_event(malformed[i]), PAPI_EATTR);

    assert_int_equal(PAPI_event_name_to_code(NULL, &code), PAPI_EINVAL);
    assert_int_equal(PAPI_query_named_event(NULL), PAPI_EINVAL);
    assert_int_equal(PAPI_event_name_to_code("cs", NULL), PAPI_EINVAL);
    assert_int_equal(PAPI_event_code_to_name(PAPI_TOT_INS, NULL), PAPI_EINVAL);
    assert_int_equal(PAPI_get_event_info(PAPI_TOT_INS, NULL), PAPI_EINVAL);
    assert_int_equal(PAPI_event_code_to_name(PAPI_END, info.symbol), PAPI_ENOTPRESET);
    assert_int_equal(PAPI_get_event_info(PAPI_END, &info), PAPI_ENOTPRESET);
    assert_int_equal(PAPI_get_event_info(PAPI_UE_MASK, &info), PAPI_ENOEVNT);
    assert_int_equal(PAPI_query_event(0), PAPI_ENOEVNT);
    assert_int_equal(PAPI_get_event_component(PAPI_NATIVE_MASK | 0xfffff), PAPI_ENOCMP);
    code = 0;
    assert_int_equal(PAPI_enum_event(&code, PAPI_ENUM_FIRST), PAPI_EINVAL);
    assert_int_equal(PAPI_enum_event(NULL, PAPI_ENUM_FIRST), PAPI_EINVAL);
    code = PAPI_NATIVE_MASK;
    assert_int_equal(PAPI_enum_event(&code, 99), PAPI_EINVAL);
    assert_int_equal(PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, 99), PAPI_ENOCMP);
}

TEST(each_listed_native_event_is_found_by_its_name)
{
    int code = PAPI_NATIVE_MASK;
    int count = 0;
    for (int step = PAPI_ENUM_FIRST; !PAPI_enum_cmp_event(&code, step, 0);
         step = PAPI_ENUM_EVENTS) {
        OK(PAPI_get_event_info(code, &info));
        assert_int_equal(PAPI_get_event_component(code), 0);
        int found = code;
        int result = PAPI_event_name_to_code(info.symbol, &found);
        assert_true(result == PAPI_OK || result == PAPI_EATTR); /* some need a unit mask */
        assert_int_equal(found, code);
        count++;
    }
    assert_int_equal(count, PAPI_get_component_info(0)->num_native_events);
    assert_true(count >= 9);
    OK(PAPI_get_event_info(code_of("task-clock"), &info));
    assert_string_equal(info.units, "ns");
}

TEST(events_outlive_the_application_ending_libpfm)
{
    int set = counting("perf::PAGE-FAULTS:u=1");
    pfm_terminate();
    long long value;
    OK(PAPI_start(set));
    cause_faults(200);
    OK(PAPI_stop(set, &value));
    assert_in_range(value, 200, 200 + STRAY_FAULTS);
    OK(PAPI_add_named_event(set, "perf::MINOR-FAULTS:u=1"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FRESH(all_108_presets_have_a_name_and_a_description),
        FRESH(without_a_pmu_no_preset_is_available),
        FRESH(every_spelling_gives_the_canonical_name),
        FRESH(bad_names_and_codes_are_refused),
        FRESH(each_listed_native_event_is_found_by_its_name),
        FRESH(events_outlive_the_application_ending_libpfm),
    };
    return may_count(PERF_TYPE_SOFTWARE, false) ? cmocka_run_group_tests(tests, NULL, NULL)
                                                : SKIPPED;
}
