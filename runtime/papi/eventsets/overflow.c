/* A signal for every so many events, which calls the program's handler or fills its histogram. */
#include "runtime/papi/counters/read.h"
#include "runtime/papi/eventsets/eventset.h"

#include <fcntl.h>
#include <sys/time.h>
#include <ucontext.h>

#include "runtime/base/clock.h"
#include "runtime/papi/core/slots.h"

enum { DEFAULT_INTERVAL_NS = 1000000 };

atomic_int rs_overflow_interval_ns = DEFAULT_INTERVAL_NS;

static struct rs_slots by_descriptor; /* the eventset of each counter that interrupts */
static struct sigaction displaced[NSIG];
static bool handling[NSIG];
static int timer_clock = ITIMER_PROF, timer_signal; /* the signal is 0 for RS_OVERFLOW_SIGNAL */

static void *interrupted_address(const ucontext_t *context)
{
#ifdef __x86_64__
    return (void *)context->uc_mcontext.gregs[REG_RIP];
#else
    return (void *)context->uc_mcontext.pc;
#endif
}

/* The region that begins nearest below the address has it, if its buckets reach that far. */
static void *find_bucket(const struct rs_overflow *overflow, uintptr_t address, size_t width)
{
    enum { ONE_BUCKET = 2, SCALE_BITS = 17 };
    const PAPI_sprofil_t *regions = overflow->regions ? overflow->regions : &overflow->only_region;
    void *found = NULL;
    uintptr_t nearest = 0;
    for (const PAPI_sprofil_t *region = regions; region < regions + overflow->region_count;
         region++) {
        uintptr_t start = (uintptr_t)region->pr_off;
        unsigned __int128 index =
            (unsigned __int128)(address - start) * region->pr_scale >> SCALE_BITS;
        if (region->pr_scale == ONE_BUCKET)
            index = 0;
        if (address >= start && start >= nearest && index < region->pr_size / width) {
            found = (char *)region->pr_base + (size_t)index * width;
            nearest = start;
        }
    }
    return found;
}

static void add_to_histogram(struct rs_overflow *overflow, void *address, uint64_t thresholds)
{
    int flags = overflow->histogram_flags;
    size_t width = flags & PAPI_PROFIL_BUCKET_64 ? 8 : flags & PAPI_PROFIL_BUCKET_32 ? 4 : 2;
    void *bucket = find_bucket(overflow, (uintptr_t)address, width);
    uint64_t random = rs_hash(0, ++overflow->delivered);
    if (!bucket || (flags & PAPI_PROFIL_RANDOM && random % 4 == 0))
        return;

    uint64_t most = UINT64_MAX >> (64 - 8 * width);
    uint64_t count = width == 8   ? *(uint64_t *)bucket
                     : width == 4 ? *(uint32_t *)bucket
                                  : *(uint16_t *)bucket;
    /* The fuller the bucket, the likelier that a compressed histogram drops the overflow. */
    if (flags & PAPI_PROFIL_COMPRESS && (random >> 2 & most) < count)
        return;
    count += RS_MIN(flags & PAPI_PROFIL_WEIGHTED ? thresholds : 1, most - count);
    if (width == 8)
        *(uint64_t *)bucket = count;
    else if (width == 4)
        *(uint32_t *)bucket = count;
    else
        *(uint16_t *)bucket = count;
}

static void deliver(struct rs_eventset *set, int position, uint64_t thresholds, void *context)
{
    struct rs_overflow *overflow = &set->members[position].overflow;
    void *address = interrupted_address(context);
    if (overflow->region_count)
        add_to_histogram(overflow, address, thresholds);
    else
        overflow->handler(set->handle, address, (long long)(1ULL << position), context);
}

static const struct rs_counter *counter_of(int fd, struct rs_eventset **set)
{
    *set = rs_slots_get(&by_descriptor, fd);
    for (int i = 0; *set && i < (*set)->counters.count; i++) {
        if ((*set)->counters.all[i].fd == fd)
            return &(*set)->counters.all[i];
    }
    return NULL;
}

/*
 * The counter is held meanwhile. Otherwise a handler that does more than the threshold would raise
 * signals faster than it takes them, until the kernel ended the program with SIGIO.
 */
static void on_overflow(int fd, void *context)
{
    struct rs_eventset *set;
    const struct rs_counter *counter = counter_of(fd, &set);
    if (!counter)
        return;
    rs_perf_enable(counter->group, false);
    for (int i = 0; i < set->count; i++) {
        if (set->members[i].overflow.threshold && set->members[i].terms[0] == counter->term) {
            deliver(set, i, 1, context);
            break;
        }
    }
    /* The handler may have stopped the eventset, or given it other counters. */
    counter = counter_of(fd, &set);
    if (counter && set->running)
        rs_perf_enable(counter->group, true);
}

static void on_timer(int handle, void *context)
{
    struct rs_eventset *set = rs_eventset_at(handle);
    if (!set || !set->timed || rs_counters_read(&set->counters, set->latest))
        return;
    for (int i = 0; set->timed && i < set->count; i++) {
        struct rs_overflow *overflow = &set->members[i].overflow;
        int64_t value;
        if (!overflow->threshold || rs_eventset_value(set, &set->members[i], &value))
            continue;
        overflow->pending += value - overflow->seen;
        overflow->seen = value;
        if (overflow->pending >= overflow->threshold) {
            uint64_t thresholds = overflow->pending / overflow->threshold;
            overflow->pending %= overflow->threshold;
            deliver(set, i, thresholds, context);
        }
    }
}

static void on_signal(int signal __attribute__((unused)), siginfo_t *info, void *context)
{
    int saved = errno;
    if (info->si_code == SI_TIMER)
        on_timer(info->si_value.sival_int, context);
    else if (info->si_code == POLL_IN)
        on_overflow(info->si_fd, context);
    errno = saved;
}

static int connect_counter(struct rs_eventset *set, int fd)
{
    struct f_owner_ex owner = {F_OWNER_TID, rs_papi_tid()};
    if (fcntl(fd, F_SETOWN_EX, &owner) || fcntl(fd, F_SETSIG, RS_OVERFLOW_SIGNAL) ||
        fcntl(fd, F_SETFL, O_ASYNC))
        return -errno;
    return rs_slots_set(&by_descriptor, fd, set);
}

/* Needs the library's lock. */
static int handle(int signal)
{
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    if (!handling[signal] && sigaction(signal, &action, &displaced[signal]))
        return -errno;
    handling[signal] = true;
    return 0;
}

int rs_overflow_connect(struct rs_eventset *set)
{
    rs_papi_lock();
    int error = handle(RS_OVERFLOW_SIGNAL);
    for (int i = 0; !error && i < set->counters.count; i++) {
        if (set->counters.all[i].period)
            error = connect_counter(set, set->counters.all[i].fd);
    }
    rs_papi_unlock();
    return error;
}

void rs_overflow_disconnect(struct rs_eventset *set)
{
    for (int i = 0; i < set->counters.count; i++) {
        const struct rs_counter *counter = &set->counters.all[i];
        if (rs_slots_get(&by_descriptor, counter->fd) != set)
            continue;
        /* A forked child may keep the counter alive, and it must not signal us then. */
        if (rs_counters_usable(&set->counters))
            fcntl(counter->fd, F_SETFL, 0);
        rs_slots_set(&by_descriptor, counter->fd, NULL);
    }
}

PAPI_itimer_option_t rs_overflow_timer(void)
{
    rs_papi_lock();
    PAPI_itimer_option_t timer = {timer_clock, timer_signal ? timer_signal : RS_OVERFLOW_SIGNAL,
                                  rs_overflow_interval_ns, 0};
    rs_papi_unlock();
    return timer;
}

int rs_overflow_set_timer(int clock, int signal)
{
    if (clock < ITIMER_REAL || clock > ITIMER_PROF || signal == SIGKILL || signal == SIGSTOP ||
        sigaction(signal, NULL, NULL))
        return PAPI_EINVAL;
    rs_papi_lock();
    timer_clock = clock;
    timer_signal = signal;
    rs_papi_unlock();
    return PAPI_OK;
}

int rs_overflow_start(struct rs_eventset *set)
{
    bool needed = false;
    for (int i = 0; i < set->count; i++) {
        struct rs_overflow *overflow = &set->members[i].overflow;
        overflow->seen = overflow->pending = 0;
        needed |= overflow->threshold && overflow->by_timer;
    }
    if (!needed)
        return 0;

    rs_papi_lock();
    PAPI_itimer_option_t timer = rs_overflow_timer();
    int error = handle(timer.itimer_sig);
    rs_papi_unlock();
    if (error)
        return error;

    /* Only the thread's own events stand still while it sleeps. */
    bool own_time = set->scope.tid == rs_papi_tid() && timer.itimer_num != ITIMER_REAL;
    clockid_t clock = own_time ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC;
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID,
        .sigev_signo = timer.itimer_sig,
        .sigev_value.sival_int = set->handle,
        ._sigev_un._tid = rs_papi_tid(),
    };
    if (timer_create(clock, &event, &set->timer))
        return -errno;
    set->timed = true;
    struct timespec interval = rs_timespec_of(timer.ns);
    return timer_settime(set->timer, 0, &(struct itimerspec){interval, interval}, NULL) ? -errno
                                                                                        : 0;
}

void rs_overflow_stop(struct rs_eventset *set)
{
    if (!set->timed)
        return;
    set->timed = false;
    if (rs_counters_usable(&set->counters))
        timer_delete(set->timer);
}

void rs_overflow_shut_down(void)
{
    /* Ignoring the signal drops those still pending, whose default action would end the program. */
    for (int number = 1; number < NSIG; number++) {
        if (handling[number]) {
            signal(number, SIG_IGN);
            sigaction(number, &displaced[number], NULL);
        }
        handling[number] = false;
    }
    timer_clock = ITIMER_PROF;
    timer_signal = 0;
    rs_overflow_interval_ns = DEFAULT_INTERVAL_NS;
}
