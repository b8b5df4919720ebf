/* Options: attaching, inheriting, multiplexing, domains, and what the library says of itself. */
#include "tests/papi/fixture.h"

#include <pthread.h>
#include <sched.h>

static int state_of(int set)
{
    int status = 0;
    OK(PAPI_state(set, &status));
    return status;
}

static int set_domain(int set, int domain)
{
    return PAPI_set_opt(PAPI_DOMAIN, &(PAPI_option_t){.domain = {0, set, domain}});
}

static int set_granularity(int set, int granularity)
{
    return PAPI_set_opt(PAPI_GRANUL, &(PAPI_option_t){.granularity = {0, set, granularity}});
}

TEST(an_attached_eventset_counts_another_process_even_after_its_end)
{
    int go[2];
    assert_int_equal(pipe(go), 0);
    pid_t child = fork();
    if (!child) {
        char byte;
        close(go[1]);
        store(0, read(go[0], &byte, 1) + 41);
        _exit(0);
    }
    int set = watching(1);
    OK(PAPI_attach(set, child));
    assert_int_equal(PAPI_attach(set, child), PAPI_EINVAL);
    assert_int_equal(state_of(set), PAPI_STOPPED | PAPI_ATTACHED);
    PAPI_option_t option = {.attach.eventset = set};
    assert_int_equal(PAPI_get_opt(PAPI_ATTACH, &option), 1);
    assert_int_equal(option.attach.tid, child);

    long long value;
    OK(PAPI_start(set));
    store(0, 1000);
    close(go[0]);
    close(go[1]);
    assert_int_equal(exit_status(child), 0);
    OK(PAPI_stop(set, &value));
    assert_int_equal(value, 41);

    OK(PAPI_detach(set));
    assert_int_equal(PAPI_get_opt(PAPI_DETACH, &option), 0);
    assert_int_equal(PAPI_detach(set), PAPI_EINVAL);
    assert_int_equal(PAPI_attach(set, child), PAPI_EINVAL);
    assert_int_equal(PAPI_attach(set, 0), PAPI_EINVAL);
    OK(PAPI_start(set));
    store(0, 6);
    OK(PAPI_stop(set, &value));
    assert_int_equal(value, 6);
}

static pthread_barrier_t barrier;

static void *register_and_store(void *unused)
{
    PAPI_register_thread();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    store(0, 17);
    return unused;
}

TEST(a_registered_thread_is_attached_by_its_papi_id)
{
    OK(PAPI_thread_init(pthread_self));
    int set = watching(1);
    assert_int_equal(PAPI_attach(set, ULONG_MAX), PAPI_EINVAL);
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, register_and_store, NULL);
    pthread_barrier_wait(&barrier);
    OK(PAPI_attach(set, thread));
    OK(PAPI_start(set));
    store(0, 100);
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
    long long value;
    OK(PAPI_stop(set, &value));
    assert_int_equal(value, 17);
}

static void *store_twenty(void *unused)
{
    store(0, 20);
    return unused;
}

static void count_family(int set, long long *values)
{
    OK(PAPI_start(set));
    store(0, 1);
    pthread_t thread;
    pthread_create(&thread, NULL, store_twenty, NULL);
    pthread_join(thread, NULL);
    pid_t child = fork();
    if (!child) {
        store(0, 300);
        cause_faults(3000);
        _exit(0);
    }
    assert_int_equal(exit_status(child), 0);
    OK(PAPI_stop(set, values));
}

TEST(inheriting_adds_threads_and_children)
{
    int set = watching(1);
    OK(PAPI_add_named_event(set, "page-faults"));
    long long values[2];
    count_family(set, values);
    assert_int_equal(values[0], 1);
    assert_true(values[1] < 1000);

    OK(PAPI_set_opt(PAPI_INHERIT, &(PAPI_option_t){.inherit = {set, PAPI_INHERIT_ALL}}));
    PAPI_option_t option = {.inherit.eventset = set};
    OK(PAPI_get_opt(PAPI_INHERIT, &option));
    assert_int_equal(option.inherit.inherit, PAPI_INHERIT_ALL);
    for (int round = 0; round < 2; round++) {
        count_family(set, values);
        assert_int_equal(values[0], 321);
        assert_in_range(values[1], 3000, 4000);
    }
}

TEST(multiplexing_keeps_software_and_breakpoint_events_exact)
{
    OK(PAPI_multiplex_init());
    int set = watching(1);
    assert_int_equal(PAPI_get_multiplex(set), 0);
    OK(PAPI_set_multiplex(set));
    assert_int_equal(PAPI_set_multiplex(set), PAPI_EINVAL);
    assert_int_equal(PAPI_get_multiplex(set), 1);
    assert_int_equal(state_of(set), PAPI_STOPPED | PAPI_MULTIPLEXING);
    OK(PAPI_add_named_event(set, "page-faults"));
    OK(PAPI_add_event(set, stores_to(1)));

    long long values[3];
    OK(PAPI_start(set));
    store(0, 12);
    store(1, 34);
    cause_faults(500);
    OK(PAPI_stop(set, values));
    assert_int_equal(values[0], 12);
    assert_in_range(values[1], 500, 500 + STRAY_FAULTS);
    assert_int_equal(values[2], 34);
}

TEST(options_need_a_component)
{
    int set = empty_eventset();
    assert_int_equal(PAPI_set_multiplex(set), PAPI_ENOCMP);
    assert_int_equal(PAPI_attach(set, getpid()), PAPI_ENOCMP);
    assert_int_equal(set_domain(set, PAPI_DOM_USER), PAPI_ENOCMP);
    assert_int_equal(PAPI_get_opt(PAPI_DOMAIN, &(PAPI_option_t){.domain.eventset = set}),
                     PAPI_ENOCMP);
    OK(PAPI_assign_eventset_component(set, PAPI_get_component_index("powercap")));
    assert_int_equal(PAPI_attach(set, getpid()), PAPI_ECMP);
    assert_int_equal(PAPI_set_opt(PAPI_INHERIT, &(PAPI_option_t){.inherit = {set, 1}}), PAPI_ECMP);
    assert_int_equal(PAPI_set_opt(PAPI_DATA_ADDRESS, &(PAPI_option_t){.addr.eventset = set}),
                     PAPI_ECMP);
}

/* Takes 2000 faults in user space, and 500 in the kernel as it fills fresh pages. */
static long long faults_in(int set)
{
    size_t size = 500 * getpagesize();
    void *fresh = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(fresh, size, MADV_NOHUGEPAGE);
    int zeros = open("/dev/zero", O_RDONLY);
    long long value;
    OK(PAPI_start(set));
    cause_faults(2000);
    assert_int_equal(syscall(SYS_read, zeros, fresh, size), size);
    OK(PAPI_stop(set, &value));
    munmap(fresh, size);
    close(zeros);
    return value / 500 * 500;
}

TEST(the_domain_tells_user_space_from_the_kernel)
{
    int set = counting("page-faults");
    assert_int_equal(faults_in(set), 2000);
    assert_int_equal(set_domain(set, 0), PAPI_EINVAL_DOM);
    assert_int_equal(set_domain(set, PAPI_DOM_OTHER), PAPI_EINVAL_DOM);
    OK(set_domain(set, PAPI_DOM_ALL));
    if (!may_count(PERF_TYPE_SOFTWARE, true)) {
        assert_int_equal(faults_in(set), 2000);
        assert_int_equal(set_domain(set, PAPI_DOM_KERNEL), PAPI_EPERM);
        return;
    }
    assert_int_equal(faults_in(set), 2500);
    assert_int_equal(faults_in(counting("perf::PAGE-FAULTS:k")), 500);

    OK(PAPI_set_cmp_domain(PAPI_DOM_USER | PAPI_DOM_KERNEL, 0));
    assert_int_equal(faults_in(counting("page-faults")), 2500);
    OK(PAPI_set_domain(PAPI_DOM_KERNEL));
    assert_int_equal(PAPI_get_opt(PAPI_DEFDOM, NULL), PAPI_DOM_KERNEL);
    PAPI_option_t option = {.domain.eventset = counting("page-faults")};
    OK(PAPI_get_opt(PAPI_DOMAIN, &option));
    assert_int_equal(option.domain.domain, PAPI_DOM_KERNEL);
    assert_int_equal(faults_in(option.domain.eventset), 500);
    assert_int_equal(faults_in(counting("perf::PAGE-FAULTS:u")), 2000);
}

TEST(a_cpu_is_counted_whatever_runs_on_it)
{
    int set = counting("cpu-clock");
    assert_int_equal(PAPI_set_opt(PAPI_CPU_ATTACH, &(PAPI_option_t){.cpu = {set, 1 << 20}}),
                     PAPI_EINVAL);
    int cpu = sched_getcpu();
    int result = PAPI_set_opt(PAPI_CPU_ATTACH, &(PAPI_option_t){.cpu = {set, cpu}});
    assert_int_equal(result, may_count_a_cpu() ? PAPI_OK : PAPI_EPERM);
    if (result)
        return;
    PAPI_option_t option = {.cpu.eventset = set};
    assert_int_equal(PAPI_get_opt(PAPI_CPU_ATTACH, &option), 1);
    assert_int_equal(option.cpu.cpu_num, cpu);
    assert_int_equal(state_of(set), PAPI_STOPPED | PAPI_CPU_ATTACHED);

    int sets[] = {set, counting("cpu-clock")};
    OK(set_granularity(sets[1], PAPI_GRN_SYS));
    for (size_t i = 0; i < RS_COUNT(sets); i++) {
        long long ns;
        OK(PAPI_start(sets[i]));
        usleep(20000);
        OK(PAPI_stop(sets[i], &ns));
        assert_true(ns > 19000000);
    }
}

TEST(only_threads_and_cpus_are_granularities)
{
    int set = counting("task-clock");
    assert_int_equal(set_granularity(set, PAPI_GRN_PROC), PAPI_EINVAL);
    assert_int_equal(set_granularity(set, 3), PAPI_EINVAL);
    PAPI_option_t option = {.granularity.eventset = set};
    OK(PAPI_get_opt(PAPI_GRANUL, &option));
    assert_int_equal(option.granularity.granularity, PAPI_GRN_THR);

    assert_int_equal(PAPI_set_granularity(PAPI_GRN_PROCG), PAPI_EINVAL);
    assert_int_equal(PAPI_set_cmp_granularity(PAPI_GRN_THR, 99), PAPI_ENOCMP);
    assert_int_equal(PAPI_set_cmp_domain(PAPI_DOM_USER, -1), PAPI_ENOCMP);
    assert_int_equal(PAPI_set_domain(0x100), PAPI_EINVAL);
    OK(PAPI_set_granularity(PAPI_GRN_SYS));
    assert_int_equal(PAPI_get_cmp_opt(PAPI_DEFGRN, NULL, 0), PAPI_GRN_SYS);
    OK(PAPI_set_opt(PAPI_DEFGRN, &(PAPI_option_t){.defgranularity.granularity = PAPI_GRN_THR}));
    assert_int_equal(PAPI_get_component_info(0)->default_granularity, PAPI_GRN_THR);
    OK(PAPI_set_cmp_granularity(PAPI_GRN_SYS, 0));
    assert_int_equal(PAPI_get_opt(PAPI_DEFGRN, NULL), PAPI_GRN_SYS);
}

TEST(the_library_describes_itself)
{
    PAPI_option_t option;
    assert_int_equal(PAPI_get_opt(PAPI_LIB_VERSION, NULL), PAPI_VERSION);
    assert_int_equal(PAPI_get_opt(PAPI_MAX_CPUS, NULL), sysconf(_SC_NPROCESSORS_ONLN));
    assert_int_equal(PAPI_get_opt(PAPI_CLOCKRATE, NULL), PAPI_get_hardware_info()->cpu_max_mhz);
    assert_int_equal(PAPI_num_hwctrs() > 0, may_count(PERF_TYPE_HARDWARE, false));
    assert_int_equal(PAPI_get_opt(PAPI_MAX_HWCTRS, NULL), PAPI_num_cmp_hwctrs(0));
    assert_int_equal(PAPI_get_opt(PAPI_MAX_MPX_CTRS, NULL),
                     PAPI_get_component_info(0)->num_mpx_cntrs);
    OK(PAPI_get_opt(PAPI_PRELOAD, &option));
    assert_string_equal(option.preload.lib_preload_env, "LD_PRELOAD");
    OK(PAPI_get_opt(PAPI_HWINFO, &option));
    assert_ptr_equal(option.hw_info, PAPI_get_hardware_info());
    OK(PAPI_get_opt(PAPI_EXEINFO, &option));
    assert_ptr_equal(option.exe_info, PAPI_get_executable_info());
    OK(PAPI_get_opt(PAPI_SHLIBINFO, &option));
    assert_true(option.shlib_info->count > 0);
    OK(PAPI_get_cmp_opt(PAPI_COMPONENTINFO, &option, 1));
    assert_string_equal(option.cmp_info->name, "perf_event_uncore");

    OK(PAPI_set_opt(PAPI_DEF_ITIMER_NS, &(PAPI_option_t){.itimer.ns = 5000000}));
    OK(PAPI_get_opt(PAPI_DEF_MPX_NS, &option));
    assert_int_equal(option.multiplex.ns, 5000000);
    OK(PAPI_set_opt(PAPI_DEF_MPX_NS, &(PAPI_option_t){.multiplex.ns = 7000000}));
    OK(PAPI_get_opt(PAPI_DEF_ITIMER, &option));
    assert_int_equal(option.itimer.ns, 7000000);
}

TEST(bad_options_are_refused)
{
    PAPI_option_t option = {.itimer.ns = -1};
    assert_int_equal(PAPI_set_opt(PAPI_DEF_ITIMER, &option), PAPI_EINVAL);
    assert_int_equal(PAPI_set_opt(PAPI_HWINFO, &option), PAPI_EINVAL);
    assert_int_equal(PAPI_set_opt(PAPI_DOMAIN, NULL), PAPI_EINVAL);
    assert_int_equal(PAPI_get_opt(PAPI_DOMAIN, NULL), PAPI_EINVAL);
    assert_int_equal(PAPI_get_opt(1000, &option), PAPI_EINVAL);
    assert_int_equal(PAPI_get_cmp_opt(PAPI_COMPONENTINFO, NULL, 0), PAPI_EINVAL);
    assert_int_equal(PAPI_num_cmp_hwctrs(99), PAPI_ENOCMP);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FRESH(an_attached_eventset_counts_another_process_even_after_its_end),
        FRESH(a_registered_thread_is_attached_by_its_papi_id),
        FRESH(inheriting_adds_threads_and_children),
        FRESH(multiplexing_keeps_software_and_breakpoint_events_exact),
        FRESH(options_need_a_component),
        FRESH(the_domain_tells_user_space_from_the_kernel),
        FRESH(a_cpu_is_counted_whatever_runs_on_it),
        FRESH(only_threads_and_cpus_are_granularities),
        FRESH(the_library_describes_itself),
        FRESH(bad_options_are_refused),
    };
    return has_breakpoints() ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED;
}
