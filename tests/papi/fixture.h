/* What the tests of the PAPI core share: a fresh library, and work whose counts are known. */
#ifndef RS_TESTS_PAPI_FIXTURE_H
#define RS_TESTS_PAPI_FIXTURE_H

#include "tests/unit.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/papi/include/papi.h"
#include "tests/papi/faults.h"

#define OK(call) assert_int_equal(call, PAPI_OK)
#define TEST(name) static void name(void **state __attribute__((unused)))
#define FRESH(name) cmocka_unit_test_setup_teardown(name, start_library, end_library)

enum { SKIPPED = 77, NO_EVENTSET = 9999, STRAY_FAULTS = 100 };

static inline int start_library(void **state __attribute__((unused)))
{
    return PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT ? 0 : -1;
}

static inline int end_library(void **state __attribute__((unused)))
{
    PAPI_shutdown();
    return 0;
}

/* Asks the kernel itself, so that a fault of ours cannot turn a test into a skipped one. */
static inline bool kernel_opens(struct perf_event_attr attr, pid_t tid, int cpu)
{
    attr.size = sizeof attr;
    int fd = syscall(SYS_perf_event_open, &attr, tid, cpu, -1, 0);
    return fd >= 0 && !close(fd);
}

static inline bool may_count(uint32_t type, bool in_kernel)
{
    return kernel_opens((struct perf_event_attr){.type = type, .exclude_kernel = !in_kernel}, 0,
                        -1);
}

static inline bool may_count_a_cpu(void)
{
    return kernel_opens((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE}, -1, 0);
}

/* Breakpoints count the stores to these exactly. */
static volatile long watched[5];

static inline bool has_breakpoints(void)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_BREAKPOINT, .exclude_kernel = 1, .bp_type = 2};
    attr.bp_addr = (uintptr_t)watched;
    attr.bp_len = sizeof *watched;
    return kernel_opens(attr, 0, -1);
}

static inline __attribute__((always_inline)) void store(int which, int times)
{
    for (int i = 0; i < times; i++)
        watched[which] = i;
}

static inline int code_of(const char *name)
{
    int code = 0;
    OK(PAPI_event_name_to_code(name, &code));
    return code;
}

static inline int stores_to(int which)
{
    char name[64];
    snprintf(name, sizeof name, "mem:%p/8:w", (void *)&watched[which]);
    return code_of(name);
}

static inline int empty_eventset(void)
{
    int eventset = PAPI_NULL;
    OK(PAPI_create_eventset(&eventset));
    return eventset;
}

/* An eventset that counts the stores to the first `count` of `watched`. */
static inline int watching(int count)
{
    int eventset = empty_eventset();
    for (int i = 0; i < count; i++)
        OK(PAPI_add_event(eventset, stores_to(i)));
    return eventset;
}

static inline int counting(const char *name)
{
    int eventset = empty_eventset();
    OK(PAPI_add_named_event(eventset, name));
    return eventset;
}

static inline int exit_status(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static inline int open_descriptors(void)
{
    int count = 0;
    for (int fd = 0; fd < 1024; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

/* The path of a file with this text, until the next call. */
static inline char *file_holding(const char *text)
{
    static char path[32];
    static int fd = -1;
    close(fd);
    fd = memfd_create("events", 0);
    dprintf(fd, "%s", text);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return path;
}

static inline int define_events(const char *text)
{
    return PAPI_set_opt(PAPI_USER_EVENTS_FILE, &(PAPI_option_t){.events_file = file_holding(text)});
}

/* Defines `name` by a formula in which N0 and N1 are the stores to the first two of `watched`. */
static inline int derive(const char *name, const char *formula)
{
    char line[256];
    snprintf(line, sizeof line, "EVENT,%s,DERIVED_INFIX,%s,mem:%p/8:w,mem:%p/8:w", name, formula,
             (void *)&watched[0], (void *)&watched[1]);
    OK(define_events(line));
    return code_of(name);
}

#endif
