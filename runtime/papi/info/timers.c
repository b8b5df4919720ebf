/* PAPI's timers: real time, and the calling thread's CPU time. None needs PAPI_library_init. */
#include <time.h>

#include "runtime/base/clock.h"
#include "runtime/papi/include/papi.h"
#include "runtime/papi/info/machine.h"

/* In two parts, because nanoseconds times MHz overflow after a month. */
static long long as_cycles(long long ns)
{
    long long mhz = rs_machine_frequency().max_mhz;
    return ns / 1000 * mhz + ns % 1000 * mhz / 1000;
}

long long PAPI_get_real_nsec(void)
{
    return rs_clock_ns(CLOCK_MONOTONIC);
}

long long PAPI_get_real_usec(void)
{
    return rs_clock_ns(CLOCK_MONOTONIC) / 1000;
}

long long PAPI_get_real_cyc(void)
{
#ifdef __x86_64__
    return (long long)__builtin_ia32_rdtsc();
#else
    return as_cycles(rs_clock_ns(CLOCK_MONOTONIC));
#endif
}

long long PAPI_get_virt_nsec(void)
{
    return rs_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

long long PAPI_get_virt_usec(void)
{
    return rs_clock_ns(CLOCK_THREAD_CPUTIME_ID) / 1000;
}

long long PAPI_get_virt_cyc(void)
{
    return as_cycles(rs_clock_ns(CLOCK_THREAD_CPUTIME_ID));
}
