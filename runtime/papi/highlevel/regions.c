/* PAPI_hl_*: each thread notes every pass through a named region, for the report at exit. */
#include "runtime/papi/highlevel/highlevel.h"

#include <time.h>

#include "runtime/base/clock.h"
#include "runtime/base/guard.h"
#include "runtime/papi/counters/read.h"

/* Defined when librankscope.so is preloaded, which then records the regions as well. */
RS_EXPORT __attribute__((weak)) void rankscope_region_begin(const char *name);
RS_EXPORT __attribute__((weak)) void rankscope_region_end(const char *name);

static pthread_mutex_t threads_lock = PTHREAD_MUTEX_INITIALIZER;
static struct rs_hl_thread *threads, **threads_end = &threads;
static _Thread_local struct rs_hl_thread *self;
static int setup_result;

static void report_at_exit(void)
{
    pthread_mutex_lock(&threads_lock);
    if (threads)
        rs_hl_report(threads);
    pthread_mutex_unlock(&threads_lock);
}

/* A child reports only its own regions. The parent's stay reachable, for leak checkers. */
static void forget_parent(void)
{
    static struct rs_hl_thread *volatile inherited;
    *threads_end = inherited;
    inherited = threads;
    pthread_mutex_init(&threads_lock, NULL);
    threads = self = NULL;
    threads_end = &threads;
}

static void set_up(void)
{
    RS_GUARD;

    setup_result = rs_hl_configure();
    if (setup_result == PAPI_OK && !rs_hl.off &&
        (atexit(report_at_exit) || pthread_atfork(NULL, NULL, forget_parent)))
        setup_result = PAPI_ENOMEM;
}

static int prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    return setup_result;
}

static struct rs_hl_thread *join(void)
{
    struct rs_hl_thread *thread = calloc(1, sizeof *thread + rs_hl.columns * sizeof *thread->now);
    if (!thread)
        return NULL;
    pthread_mutex_init(&thread->lock, NULL);
    thread->innermost = -1;
    pthread_mutex_lock(&threads_lock);
    *threads_end = thread;
    threads_end = &thread->next;
    pthread_mutex_unlock(&threads_lock);
    return self = thread;
}

static void mark_not_counted(long long *reading)
{
    for (size_t i = RS_HL_EVENTS; i < rs_hl.columns; i++)
        reading[i] = RS_NOT_COUNTED;
}

static void check_started(struct rs_hl_event *event, int result)
{
    if (result == PAPI_OK)
        event->counted = true;
    else if ((rs_hl.verbose || (event->requested && rs_hl.rank <= 0)) &&
             !atomic_exchange(&event->warned, true))
        rs_say("%s is not counted: %s%s", event->name, PAPI_strerror(result),
               result == PAPI_ECNFLCT ? "; PAPI_MULTIPLEX=1 would estimate it" : "");
}

/* At the first region, and again after PAPI_hl_stop, PAPI_shutdown or a rate call. */
static void start_counters(struct rs_hl_thread *thread)
{
    int codes[RS_MAX_EVENTS], results[RS_MAX_EVENTS];
    rs_papi_init();
    rs_papi_set_level(PAPI_HIGH_LEVEL_INITED);

    /* By name, because the codes of user-defined events do not survive a shutdown. */
    rs_papi_lock();
    for (int i = 0; i < rs_hl.event_count; i++)
        if (rs_event_find(rs_hl.events[i].name, &codes[i]))
            codes[i] = PAPI_NULL;
    rs_papi_unlock();
    rs_implicit_start(RS_FOR_REGIONS, codes, rs_hl.event_count, rs_hl.multiplex, results);
    for (int i = 0; i < rs_hl.event_count; i++)
        check_started(&rs_hl.events[i], results[i]);

    /* Regions that are open began on counters that are gone. */
    for (long at = thread->innermost; at >= 0; at = thread->regions[at].parent)
        if (thread->regions[at].open)
            mark_not_counted(rs_hl_reading(thread, thread->regions[at].first_reading));
}

/* The thread's one copy of `name`, or NULL without memory. */
static const char *intern(struct rs_hl_thread *thread, const char *name)
{
    const char *latest = thread->region_count ? thread->regions[thread->region_count - 1].name : "";
    if (*name && strcmp(latest, name) == 0)
        return latest;

    uint64_t key = rs_hash_text(0, name);
    for (const char *known; (known = (const char *)rs_map_get(&thread->names, key)); key++)
        if (strcmp(known, name) == 0)
            return known;

    char *copy = strdup(name);
    if (copy && rs_map_put(&thread->names, key, (uintptr_t)copy) == 0)
        return copy;
    free(copy);
    return NULL;
}

static int reserve_reading(struct rs_hl_thread *thread)
{
    return rs_reserve(&thread->readings, &thread->reading_capacity, thread->reading_count + 1,
                      rs_hl.columns * sizeof *thread->readings);
}

/* A pinned group that has lost the hardware fails to read, so what does read is whole. */
RS_ABOVE_SYSCALL void read_group(const struct rs_group *group, long long *counts)
{
    int count = group->count, first = rs_perf_fill_buffer(group, false);
    for (int i = 0; i < count; i++)
        counts[i] = rs_likely(first >= 0) ? (long long)group->buffer[first + i] : RS_NOT_COUNTED;
}

RS_ABOVE_SYSCALL void take_reading(long long *reading, const struct rs_counters *plain)
{
    if (plain)
        read_group(plain->groups, &reading[RS_HL_EVENTS]);
    else if (rs_implicit_user() != RS_FOR_REGIONS)
        mark_not_counted(reading);
    else if (rs_hl.by_terms)
        rs_implicit_read_terms(&reading[RS_HL_EVENTS], rs_hl.widths);
    else
        rs_implicit_read(&reading[RS_HL_EVENTS]);

    reading[RS_HL_REAL_NS] = rs_clock_ns(CLOCK_MONOTONIC);
}

/* What passed between `start` and `now`. `result` may be `start`. */
static inline void subtract(const long long *now, const long long *start, long long *result)
{
    for (size_t i = RS_HL_REAL_NS; i < rs_hl.columns; i++) {
        bool counted = now[i] != RS_NOT_COUNTED && start[i] != RS_NOT_COUNTED;
        result[i] = counted ? now[i] - start[i] : RS_NOT_COUNTED;
    }
    for (int i = 0; rs_hl.any_instant && i < rs_hl.event_count; i++) {
        size_t column = rs_hl.events[i].column;
        if (rs_hl.events[i].instant)
            memcpy(&result[column], &now[column], rs_hl.widths[i] * sizeof *now);
    }
}

static int get_ready(struct rs_hl_thread *thread, const char *name __attribute__((unused)))
{
    if (rs_implicit_user() != RS_FOR_REGIONS)
        start_counters(thread);
    return PAPI_OK;
}

/* Everything that allocates comes before the reading, so that the region does not count it. */
RS_ABOVE_SYSCALL int begin(struct rs_hl_thread *thread, const char *name)
{
    const struct rs_counters *plain = rs_implicit_plain_counters(RS_FOR_REGIONS);
    if (!plain)
        get_ready(thread, name);
    name = intern(thread, name);
    if (!name || reserve_reading(thread) ||
        rs_reserve(&thread->regions, &thread->region_capacity, thread->region_count + 1,
                   sizeof *thread->regions))
        return PAPI_ENOMEM;

    size_t reading = thread->reading_count++;
    thread->regions[thread->region_count] =
        (struct rs_hl_region){name, thread->innermost, reading, reading, .open = true};
    thread->innermost = (long)thread->region_count++;
    take_reading(rs_hl_reading(thread, reading), plain);
    return PAPI_OK;
}

/* Regions may overlap, so the one that is meant need not be the innermost. */
static inline struct rs_hl_region *find_open(struct rs_hl_thread *thread, const char *name)
{
    for (long at = thread->innermost; at >= 0; at = thread->regions[at].parent)
        if (thread->regions[at].open && strcmp(thread->regions[at].name, name) == 0)
            return &thread->regions[at];
    if (rs_hl.verbose)
        rs_say("no region \"%s\" is open on this thread", name);
    return NULL;
}

static int read_inside(struct rs_hl_thread *thread, const char *name)
{
    struct rs_hl_region *region = find_open(thread, name);
    if (!region)
        return PAPI_ENOTRUN;
    take_reading(thread->now, NULL);
    if (reserve_reading(thread))
        return PAPI_ENOMEM;

    size_t reading = thread->reading_count++;
    subtract(thread->now, rs_hl_reading(thread, region->first_reading),
             rs_hl_reading(thread, reading));
    rs_hl_reading(thread, region->last_reading)[RS_HL_NEXT] = (long long)reading;
    region->last_reading = reading;
    return PAPI_OK;
}

RS_ABOVE_SYSCALL int end(struct rs_hl_thread *thread, const char *name)
{
    struct rs_hl_region *region = find_open(thread, name);
    if (!region)
        return PAPI_ENOTRUN;
    take_reading(thread->now, rs_implicit_plain_counters(RS_FOR_REGIONS));

    long long *start = rs_hl_reading(thread, region->first_reading);
    subtract(thread->now, start, start);
    region->open = false;
    while (thread->innermost >= 0 && !thread->regions[thread->innermost].open)
        thread->innermost = thread->regions[thread->innermost].parent;
    return PAPI_OK;
}

RS_ABOVE_SYSCALL int on_this_thread(int (*action)(struct rs_hl_thread *, const char *),
                                    const char *name)
{
    if (!name)
        return rs_papi_fail(PAPI_EINVAL);

    int saved_errno = errno;
    struct rs_hl_thread *thread = self;
    int result = thread ? PAPI_OK : prepare();
    if (!thread && result == PAPI_OK && !rs_hl.off && !(thread = join()))
        result = PAPI_ENOMEM;
    if (thread) {
        pthread_mutex_lock(&thread->lock);
        result = action(thread, name);
        pthread_mutex_unlock(&thread->lock);
    }
    errno = saved_errno;
    return rs_papi_result(result);
}

int PAPI_hl_region_begin(const char *region)
{
    if (region && rankscope_region_begin) {
        /* Starting the counters takes milliseconds, which are no part of the profile's region. */
        if (rs_implicit_user() != RS_FOR_REGIONS)
            on_this_thread(get_ready, region);
        rankscope_region_begin(region);
    }
    return on_this_thread(begin, region);
}

int PAPI_hl_read(const char *region)
{
    return on_this_thread(read_inside, region);
}

int PAPI_hl_region_end(const char *region)
{
    int result = on_this_thread(end, region);
    if (region && rankscope_region_end)
        rankscope_region_end(region);
    return result;
}

int PAPI_hl_stop(void)
{
    return rs_papi_result(rs_implicit_stop(RS_FOR_REGIONS));
}
