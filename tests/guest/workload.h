/* For the arm64 guest: a known number of instructions, and a way to leave no counter free. */
#ifndef RS_TESTS_WORKLOAD_H
#define RS_TESTS_WORKLOAD_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The emulated Cortex-A57 has these, and one more that counts only cycles. */
enum { GUEST_COUNTERS = 6 };

static inline void execute(long long instructions)
{
    long long rounds = instructions / 2;
    __asm__ volatile("1: subs %0, %0, 1\n b.ne 1b" : "+r"(rounds) : : "cc");
}

/* The calling thread's instructions, counted from now on without the library under test. */
static inline int open_instructions(bool pinned)
{
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_HARDWARE,
                                   .config = PERF_COUNT_HW_INSTRUCTIONS,
                                   .pinned = pinned,
                                   .exclude_kernel = 1};
    return (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
}

/* Until the descriptors are closed, the calling thread's other instruction counters never run. */
static inline void occupy_counters(int descriptors[GUEST_COUNTERS])
{
    for (int i = 0; i < GUEST_COUNTERS; i++)
        descriptors[i] = open_instructions(true);
}

#endif
