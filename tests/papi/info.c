/* Timers and info, on a synthetic machine whose every figure is known. */
#include "tests/papi/fixture.h"

#include <dlfcn.h>
#include <fenv.h>
#include <sched.h>
#include <sys/wait.h>
#include <time.h>

#define MACHINE                                                                          \
    "package:2 group:2 [numa(memory=1073741824)] l3:1(size=8388608) l2:3(size=1048576) " \
    "l1d:1(size=49152) l1i:1(size=32768) core:1 pu:2"

enum { MS = 1000000 };

static int in_data = 1;
static int in_bss;

/* libxml2 raises some when it starts. In a child, since the machine is read only once. */
TEST(reading_the_machine_from_xml_raises_no_floating_point_exception)
{
    int status;
    if (fork() == 0) {
        unsetenv("HWLOC_SYNTHETIC");
        setenv("HWLOC_XMLFILE", "/dev/null", 1);
        PAPI_get_hardware_info();
        _exit(fetestexcept(FE_INVALID | FE_DIVBYZERO));
    }
    assert_true(wait(&status) > 0);
    assert_int_equal(status, 0);
}

TEST(counts_cpus)
{
    cpu_set_t before, after;
    sched_getaffinity(0, sizeof before, &before);
    errno = EDOM;
    const PAPI_hw_info_t *hardware = PAPI_get_hardware_info();
    assert_int_equal(errno, EDOM);
    sched_getaffinity(0, sizeof after, &after);
    assert_true(CPU_EQUAL(&before, &after));

    assert_int_equal(hardware->totalcpus, 24);
    assert_int_equal(hardware->sockets, 2);
    assert_int_equal(hardware->cores, 6);
    assert_int_equal(hardware->threads, 2);
    assert_int_equal(hardware->nnodes, 4);
    assert_int_equal(hardware->ncpu, 6);
    assert_int_equal(hardware->vendor, PAPI_VENDOR_UNKNOWN);
    assert_in_range(hardware->cpu_min_mhz, 1, hardware->cpu_max_mhz);
}

TEST(lists_caches_by_level)
{
    const PAPI_mh_info_t *caches = &PAPI_get_hardware_info()->mem_hierarchy;
    const PAPI_mh_cache_info_t first[] = {
        {PAPI_MH_TYPE_INST, 32768, 64, 512, 0}, {PAPI_MH_TYPE_DATA, 49152, 64, 768, 0}, {0}};
    const PAPI_mh_cache_info_t third[] = {{PAPI_MH_TYPE_UNIFIED, 8388608, 64, 131072, 0}, {0}};
    assert_int_equal(caches->levels, 3);
    assert_memory_equal(caches->level[0].cache, first, sizeof first);
    assert_memory_equal(caches->level[2].cache, third, sizeof third);
}

TEST(every_walk_over_device_types_finds_the_cpu_once)
{
    void *handle;
    for (int walk = 0; walk < 2; walk++) {
        int id = -1;
        assert_int_equal(PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__ALL, &handle), PAPI_OK);
        assert_int_equal(PAPI_get_dev_type_attr(handle, PAPI_DEV_TYPE_ATTR__INT_PAPI_ID, &id), 0);
        assert_int_equal(id, PAPI_DEV_TYPE_ID__CPU);
        assert_int_equal(PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__ALL, &handle), PAPI_EINVAL);
    }
    assert_int_equal(PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__CUDA, &handle), PAPI_EINVAL);
    assert_int_equal(PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__ALL, NULL), PAPI_EINVAL);
}

TEST(gives_device_attributes)
{
    static const struct {
        PAPI_dev_attr_e attribute;
        int id, expected;
    } cases[] = {
        {PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_SIZE, 0, 32768},
        {PAPI_DEV_ATTR__CPU_UINT_L1D_CACHE_SIZE, 0, 49152},
        {PAPI_DEV_ATTR__CPU_UINT_L2U_CACHE_SIZE, 0, 1048576},
        {PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_LINE_SIZE, 0, 64},
        {PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_LINE_COUNT, 0, 131072},
        {PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_ASSOC, 0, 0},
        {PAPI_DEV_ATTR__CPU_UINT_SOCKET_COUNT, 0, 2},
        {PAPI_DEV_ATTR__CPU_UINT_NUMA_COUNT, 0, 4},
        {PAPI_DEV_ATTR__CPU_UINT_CORE_COUNT, 0, 6},
        {PAPI_DEV_ATTR__CPU_UINT_THREAD_COUNT, 0, 24},
        {PAPI_DEV_ATTR__CPU_UINT_NUMA_MEM_SIZE, 3, 1024},
        {PAPI_DEV_ATTR__CPU_UINT_THR_NUMA_AFFINITY, 13, 2},
        {PAPI_DEV_ATTR__CPU_UINT_THR_PER_NUMA, 1, 6},
    };
    void *cpu;
    int value;
    assert_int_equal(PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__FIRST, &cpu), PAPI_OK);
    for (size_t i = 0; i < RS_COUNT(cases); i++) {
        assert_int_equal(PAPI_get_dev_attr(cpu, cases[i].id, cases[i].attribute, &value), PAPI_OK);
        assert_int_equal(value, cases[i].expected);
    }
}

TEST(refuses_bad_device_queries)
{
    void *cpu;
    int value;
    PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__FIRST, &cpu);
    assert_int_equal(PAPI_get_dev_attr(cpu, 0, PAPI_DEV_ATTR__CUDA_UINT_WARP_SIZE, &value),
                     PAPI_ENOSUPP);
    assert_int_equal(PAPI_get_dev_attr(cpu, 4, PAPI_DEV_ATTR__CPU_UINT_NUMA_MEM_SIZE, &value),
                     PAPI_EINVAL);
    assert_int_equal(PAPI_get_dev_attr(cpu, 24, PAPI_DEV_ATTR__CPU_UINT_THR_NUMA_AFFINITY, &value),
                     PAPI_EINVAL);
    assert_int_equal(PAPI_get_dev_attr(&value, 0, PAPI_DEV_ATTR__CPU_UINT_MODEL, &value),
                     PAPI_EINVAL);
    assert_int_equal(PAPI_get_dev_attr(cpu, 0, PAPI_DEV_ATTR__CPU_UINT_MODEL, NULL), PAPI_EINVAL);
    assert_int_equal(PAPI_get_dev_type_attr(cpu, 99, &value), PAPI_ENOSUPP);
    assert_int_equal(PAPI_get_dev_type_attr(NULL, PAPI_DEV_TYPE_ATTR__INT_COUNT, &value),
                     PAPI_EINVAL);
}

static void assert_within(uintptr_t address, const void *start, const void *end)
{
    assert_in_range(address, (uintptr_t)start, (uintptr_t)end - 1);
}

TEST(locates_the_executable)
{
    const PAPI_exe_info_t *info = PAPI_get_executable_info();
    const PAPI_address_map_t *map = &info->address_info;
    char path[PATH_MAX];
    assert_string_equal(info->fullname, realpath("/proc/self/exe", path));
    assert_string_equal(map->name, "papi-info");
    assert_within((uintptr_t)locates_the_executable, map->text_start, map->text_end);
    assert_within((uintptr_t)&in_data, map->data_start, map->data_end);
    assert_within((uintptr_t)&in_bss, map->bss_start, map->bss_end);
}

static const PAPI_address_map_t *find_library(const PAPI_shlib_info_t *info, const char *name)
{
    for (int i = 0; i < info->count; i++)
        if (strstr(info->map[i].name, name))
            return &info->map[i];
    return NULL;
}

TEST(follows_libraries_as_they_load)
{
    const PAPI_shlib_info_t *before = PAPI_get_shared_lib_info();
    assert_ptr_equal(PAPI_get_shared_lib_info(), before);
    void *library = dlopen("libBrokenLocale.so.1", RTLD_NOW);
    const PAPI_shlib_info_t *after = PAPI_get_shared_lib_info();

    assert_null(find_library(before, "/libBrokenLocale"));
    assert_int_equal(after->count, before->count + 1);
    const PAPI_address_map_t *map = find_library(after, "/libBrokenLocale");
    assert_non_null(map);
    assert_within((uintptr_t)dlsym(library, "__ctype_get_mb_cur_max"), map->text_start,
                  map->text_end);
    dlclose(library);
    assert_ptr_equal(PAPI_get_shared_lib_info(), before);
}

TEST(memory_grows_by_what_is_mapped)
{
    enum { KIB = 64 * 1024, SLACK_KIB = KIB / 4 };
    PAPI_dmem_info_t before, after;
    assert_int_equal(PAPI_get_dmem_info(&before), PAPI_OK);
    void *memory = mmap(NULL, KIB * 1024, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    assert_int_equal(PAPI_get_dmem_info(&after), PAPI_OK);
    munmap(memory, KIB * 1024);

    assert_in_range(after.size - before.size, KIB, KIB + SLACK_KIB);
    assert_in_range(after.heap - before.heap, KIB, KIB + SLACK_KIB);
    assert_in_range(after.resident - before.resident, KIB - SLACK_KIB, KIB + SLACK_KIB);
    assert_true(after.peak >= after.size && after.high_water_mark >= after.resident);
    assert_in_range(after.shared, 1, before.resident + SLACK_KIB);
    assert_true(after.text > 0 && after.library > 0 && after.stack > 0 && after.pte > 0);
    assert_int_equal(after.locked, 0);
    assert_int_equal(after.pagesize, getpagesize());
    assert_int_equal(PAPI_get_dmem_info(NULL), PAPI_EINVAL);
}

static long long clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

TEST(timers_read_the_kernels_clocks)
{
    long long before = clock_ns(CLOCK_MONOTONIC);
    long long ns = PAPI_get_real_nsec(), us = PAPI_get_real_usec();
    long long after = clock_ns(CLOCK_MONOTONIC);
    assert_in_range(ns, before, after);
    assert_in_range(us, before / 1000, after / 1000);

    long long mhz = PAPI_get_hardware_info()->cpu_max_mhz;
    before = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    ns = PAPI_get_virt_nsec();
    us = PAPI_get_virt_usec();
    long long cycles = PAPI_get_virt_cyc();
    after = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    assert_in_range(ns, before, after);
    assert_in_range(us, before / 1000, after / 1000);
    assert_in_range(cycles, before * mhz / 1000, after * mhz / 1000);
}

TEST(real_cycles_pass_during_sleep)
{
    long long ns = PAPI_get_real_nsec(), cycles = PAPI_get_real_cyc();
    nanosleep(&(struct timespec){.tv_nsec = 10 * MS}, NULL);
    cycles = PAPI_get_real_cyc() - cycles;
    ns = PAPI_get_real_nsec() - ns;
    /* Any clock between 100 MHz and 10 GHz. */
    assert_in_range(cycles, 10 * MS / 10, ns * 10);
}

int main(void)
{
    setenv("HWLOC_SYNTHETIC", MACHINE, 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reading_the_machine_from_xml_raises_no_floating_point_exception),
        cmocka_unit_test(counts_cpus),
        cmocka_unit_test(lists_caches_by_level),
        cmocka_unit_test(every_walk_over_device_types_finds_the_cpu_once),
        cmocka_unit_test(gives_device_attributes),
        cmocka_unit_test(refuses_bad_device_queries),
        cmocka_unit_test(locates_the_executable),
        cmocka_unit_test(follows_libraries_as_they_load),
        cmocka_unit_test(memory_grows_by_what_is_mapped),
        cmocka_unit_test(timers_read_the_kernels_clocks),
        cmocka_unit_test(real_cycles_pass_during_sleep),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
