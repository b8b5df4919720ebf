/* Gives each thread its eventset, and shares what it counts between MPI and computing. */
#include <stdatomic.h>
#include <sys/resource.h>

#include "runtime/papi/monitor.h"
#include "runtime/record/notes.h"
#include "runtime/record/procfs.h"
#include "runtime/record/thread.h"

/* The events that are counted for one kind of target, and their numbers among all events. */
struct selection {
    int count;
    int codes[RS_MAX_EVENTS], events[RS_MAX_EVENTS];
};

static struct selection for_threads, for_packages;
static uint64_t read_cost;

/* How many more threads may have an eventset. */
static atomic_int eventsets_left;

static struct package {
    int eventset;
    struct rs_spool_counter *counters;
    struct rs_reading values[RS_MAX_EVENTS];
} * packages;
static int package_count;

static void describe_event(struct rs_spool_event *event, const struct rs_event_choice *choice)
{
    *event = (struct rs_spool_event){rs_arena_text(choice->name), rs_arena_text(choice->unit),
                                     rs_arena_text(choice->reason), choice->counted,
                                     choice->per_package};
}

/* Whether a list of several counts nothing, and all for one reason. */
static bool all_refused(const struct rs_event_choice *choices, int count)
{
    for (int i = 0; i < count; i++)
        if (choices[i].counted ||
            (choices[i].requested && strcmp(choices[i].reason, choices[0].reason) != 0))
            return false;
    return count > 1;
}

/* Few machines count all of the default list, so what it lacks is worth a row but no line. */
static void note_uncounted(const struct rs_event_choice *choices, int count)
{
    bool refused = all_refused(choices, count);

    if (refused)
        rs_note("event", "no event is counted: %s", choices[0].reason);
    for (int i = 0; i < count; i++)
        if (!choices[i].counted)
            (choices[i].requested && !refused ? rs_note : rs_note_quietly)(
                "event", "%s is not counted: %s", choices[i].name, choices[i].reason);
}

static void choose_events(const char *list)
{
    struct rs_event_choice *choices = calloc(RS_MAX_EVENTS, sizeof *choices);
    int count = choices ? rs_monitor_choose(list, choices) : 0;
    struct rs_spool_event *events = count > 0 ? rs_arena_alloc(count * sizeof *events) : NULL;

    for (int i = 0; events && i < count; i++) {
        struct selection *selection = choices[i].per_package ? &for_packages : &for_threads;

        describe_event(&events[i], &choices[i]);
        if (choices[i].counted) {
            selection->codes[selection->count] = choices[i].code;
            selection->events[selection->count++] = i;
        }
    }
    note_uncounted(choices, count);
    rs_spool->events = rs_ref_of(events);
    rs_spool->event_count = events ? count : 0;
    free(choices);
}

/* Three quarters of the descriptors that are free stay the application's. */
static int affordable_eventsets(void)
{
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    int free_now =
        (int)RS_MIN(limit.rlim_cur, 1 << 20) - rs_list_numbers("/proc/self/fd", NULL, NULL);
    return free_now / 4 / RS_MAX(rs_monitor_descriptors(for_threads.codes, for_threads.count), 1);
}

static struct rs_spool_counter *new_counters(void)
{
    return rs_arena_alloc(rs_spool->event_count * sizeof(struct rs_spool_counter));
}

static void open_package(const struct rs_owned_package *owned)
{
    struct package *package = &packages[package_count];

    package->counters = new_counters();
    package->eventset = !package->counters
                            ? -ENOSPC
                            : rs_monitor_start(for_packages.codes, for_packages.count,
                                               (struct rs_monitor_target){.cpu = owned->cpu});
    if (package->eventset < 0) {
        rs_note("counters", "the events of a package are not counted: %s",
                strerror(-package->eventset));
        return;
    }

    struct rs_spool_package row = {.package = owned->package,
                                   .counters = rs_ref_of(package->counters)};
    rs_arena_add(&rs_spool->packages, &row, sizeof row);
    package_count++;
}

void rs_readings_choose(const struct rs_recorder_setup *setup)
{
    choose_events(setup->events);
    if (for_packages.count && setup->package_count)
        packages = calloc(setup->package_count, sizeof *packages);
    for (int i = 0; packages && i < setup->package_count; i++)
        open_package(&setup->packages[i]);
    eventsets_left = affordable_eventsets();
}

static uint64_t time_a_read(int eventset)
{
    struct rs_reading readings[RS_MAX_EVENTS];
    uint64_t least = UINT64_MAX;

    for (int i = 0; i < 4; i++) {
        uint64_t start = rs_ticks();
        rs_monitor_read(eventset, readings);
        uint64_t ticks = rs_ticks() - start;
        least = RS_MIN(least, ticks);
    }
    /* However cheap the read, the way to it is not free. */
    return RS_MAX(least, rs_recorder.millisecond / 5000 + 1);
}

static int start_eventset(pid_t tid)
{
    int eventset = -EMFILE;

    if (eventsets_left-- > 0)
        eventset = rs_monitor_start(for_threads.codes, for_threads.count,
                                    (struct rs_monitor_target){.tid = tid});
    if (eventset < 0)
        eventsets_left++;
    return eventset;
}

void rs_readings_open(struct rs_thread *thread)
{
    thread->eventset = -1;
    if (!for_threads.count)
        return;

    struct rs_spool_counter *counters =
        thread->spool.counters ? rs_at(thread->spool.counters) : new_counters();
    thread->values = counters ? calloc(for_threads.count, sizeof *thread->values) : NULL;

    int eventset = thread->values ? start_eventset(thread->spool.tid) : -ENOSPC;
    if (eventset == -EMFILE)
        rs_note("descriptors", "some threads have no counters, to leave the application its file "
                               "descriptors; raise `ulimit -n`");
    else if (eventset < 0 && eventset != -ESRCH)
        rs_note("counters", "some threads have no counters: %s", strerror(-eventset));
    if (eventset < 0)
        return;
    if (!read_cost)
        read_cost = time_a_read(eventset);
    thread->eventset = eventset;
    rs_publish(&thread->spool.counters, rs_ref_of(counters));
}

uint64_t rs_readings_cost(void)
{
    return read_cost;
}

enum share { IN_MPI, IN_COMPUTE, MIXED };

/* Adds what has been counted since `values` to one share, or drops it while paused. */
static int advance(int eventset, const struct selection *selection, struct rs_reading *values,
                   struct rs_spool_counter *counters, enum share share)
{
    struct rs_reading readings[RS_MAX_EVENTS];

    int error = rs_monitor_read(eventset, readings);
    if (error) {
        rs_note("counters", "counters could not be read, and stand as last read: %s",
                strerror(-error));
        return error;
    }
    for (int i = 0; i < selection->count; i++) {
        struct rs_spool_counter *counter = &counters[selection->events[i]];
        int64_t *shares[] = {&counter->in_mpi, &counter->in_compute, &counter->mixed};

        if (rs_recorder.state != RS_PAUSED)
            *shares[share] += readings[i].value - values[i].value;
        counter->enabled_ns += readings[i].enabled_ns - values[i].enabled_ns;
        counter->running_ns += readings[i].running_ns - values[i].running_ns;
        values[i] = readings[i];
    }
    return 0;
}

/* Samples thin out as a run goes on, so that they never crowd the calls out of the trace. */
static void sample(struct rs_thread *thread, uint64_t now)
{
    const struct rs_spool_counter *counters = rs_at(thread->spool.counters);
    uint64_t interval = RS_MAX(10 * rs_recorder.millisecond, (now - thread->spool.started) / 1000);

    if (!rs_recorder.traced || (now - thread->sampled_at < interval && !thread->ended) ||
        now - thread->spool.started < rs_recorder.millisecond)
        return;
    thread->sampled_at = now;

    uint64_t *record = rs_trace_sample(thread, 1 + rs_spool->event_count);
    if (!record)
        return;
    for (uint32_t i = 0; i < rs_spool->event_count; i++)
        record[1 + i] = counters[i].in_mpi + counters[i].in_compute + counters[i].mixed;
    rs_publish(record, now);
}

/* A stretch belongs to one side only if the thread has neither entered nor left MPI within it. */
static enum share share_since_last_read(const struct rs_thread *thread)
{
    uint64_t entered = __atomic_load_n(&thread->spool.entered, __ATOMIC_RELAXED);
    uint64_t exited = __atomic_load_n(&thread->spool.exited, __ATOMIC_RELAXED);

    if (RS_MAX(entered, exited) > __atomic_load_n(&thread->read_at, __ATOMIC_RELAXED))
        return MIXED;
    return __atomic_load_n(&thread->spool.inside, __ATOMIC_RELAXED) ? IN_MPI : IN_COMPUTE;
}

void rs_readings_read(struct rs_thread *thread)
{
    if (thread->eventset < 0 ||
        advance(thread->eventset, &for_threads, thread->values, rs_at(thread->spool.counters),
                share_since_last_read(thread)))
        return;

    uint64_t now = rs_ticks();
    __atomic_store_n(&thread->read_at, now, __ATOMIC_RELAXED);
    sample(thread, now);
}

void rs_readings_close(struct rs_thread *thread)
{
    if (thread->eventset >= 0) {
        rs_monitor_stop(thread->eventset);
        eventsets_left++;
    }
    thread->eventset = -1;
    free(thread->values);
    thread->values = NULL;
}

void rs_readings_read_packages(void)
{
    for (int i = 0; i < package_count; i++)
        advance(packages[i].eventset, &for_packages, packages[i].values, packages[i].counters,
                MIXED);
}

void rs_readings_close_packages(void)
{
    while (package_count)
        rs_monitor_stop(packages[--package_count].eventset);
    free(packages);
    packages = NULL;
}
