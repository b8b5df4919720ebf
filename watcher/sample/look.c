/*
 * One look at a rank: its rings tell where its threads have run since the last one, and /proc how
 * long they ran, waited and slept, and where those that sleep now do so.
 */
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "watcher/sample/rank.h"

enum { STAT_SIZE = 512, USER_TIME_FIELD = 14 }; /* of the file `stat` */

static bool read_text(int fd, char *text, size_t size)
{
    ssize_t got = pread(fd, text, size - 1, 0);

    text[RS_MAX(got, 0)] = '\0';
    return got > 0;
}

static bool read_schedule(const struct rs_sampled *thread, struct rs_schedule *schedule)
{
    char text[96], *at = text;

    if (!read_text(thread->schedstat, text, sizeof text))
        return false;
    schedule->ran_ns = strtoll(at, &at, 10);
    schedule->queued_ns = strtoll(at, &at, 10);
    schedule->slices = strtoll(at, &at, 10);
    return true;
}

/* Reading the mappings is dear, and an address may be in none because a stack was misread. */
static void unwind(struct rs_sampler *sampler, struct rs_sampled *thread,
                   const struct rs_snapshot *snapshot)
{
    struct rs_space *space = &sampler->space;
    struct rs_unwound *stack = &sampler->stack;

    space->has_missed = false;
    rs_unwind(stack, space, snapshot);
    if (space->has_missed && sampler->now >= sampler->mappings_due_ns) {
        rs_space_read(space);
        rs_unwind(stack, space, snapshot);
        sampler->mappings_due_ns = sampler->now + (space->has_missed ? 2000 : 100) * RS_MILLISECOND;
    }
    if (snapshot->bytes && stack->end != RS_STACK_BROKEN)
        thread->timer.deepest =
            RS_MAX(thread->timer.deepest, stack->last_cfa - snapshot->registers.values[RS_SP]);
    if (stack->end == RS_STACK_TOO_DEEP)
        rs_anchors_complete(&thread->anchors, stack, space, sampler->now);
}

static struct rs_spot locate(struct rs_sampler *sampler, struct rs_sampled *thread,
                             const struct rs_snapshot *snapshot)
{
    struct rs_unwound *stack = &sampler->stack;

    pthread_mutex_unlock(&sampler->lock);
    unwind(sampler, thread, snapshot);

    bool is_worker = rs_stack_is_workers(stack);
    enum rs_activity activity = snapshot->io_call
                                    ? rs_stack_end_in_io(stack, snapshot->io_call)
                                    : rs_stack_classify(stack, &sampler->spool, thread->record);
    pthread_mutex_lock(&sampler->lock);
    thread->ledger.is_worker |= is_worker;

    /* arm64 does not tell who called a sleeping leaf, such as the syscall() that libgomp waits in.
     */
    if (!snapshot->bytes && stack->count == 1 && activity == RS_IN_PROGRAM &&
        thread->ledger.is_worker)
        activity = RS_IN_OPENMP;
    if (sampler->script) {
        pthread_mutex_unlock(&sampler->lock);
        rs_script_splice(sampler->script, thread->tid, stack, &sampler->space, snapshot);
        pthread_mutex_lock(&sampler->lock);
    }
    return (struct rs_spot){rs_paths_add(&sampler->paths, stack, snapshot->time_ns), activity,
                            !snapshot->bytes && !snapshot->io_call};
}

static void count(struct rs_sampler *sampler, struct rs_sampled *thread, struct rs_spot spot,
                  int64_t time_ns, double weight)
{
    bool is_in_mpi = spot.activity == RS_IN_MPI_CALL || spot.activity == RS_IN_MPI_IO;

    if (spot.node == RS_NONE)
        return;
    thread->ledger.weights[spot.activity][spot.is_asleep] += weight;
    rs_tree_add(&sampler->paths.tree, (struct rs_cell){spot, thread->owner, 1, weight});
    if (!thread->owner && !is_in_mpi)
        rs_tree_add_moment(&sampler->paths.tree, (struct rs_timed_spot){time_ns, spot});
}

/* Returns what the thread was doing. */
static enum rs_activity take(struct rs_sampler *sampler, struct rs_sampled *thread,
                             const struct rs_snapshot *snapshot, double weight)
{
    sampler->samples++;
    thread->taken += weight;
    if (!rs_live_is_recorded(&sampler->spool, snapshot->time_ns))
        return RS_IN_PROGRAM;

    struct rs_spot spot = locate(sampler, thread, snapshot);
    thread->kept += weight;
    count(sampler, thread, spot, snapshot->time_ns, weight);
    return spot.activity;
}

static void count_missed(struct rs_sampled *thread, int64_t timed_ns, enum rs_activity activity)
{
    struct rs_timer *timer = &thread->timer;
    int64_t gap = timed_ns - RS_MAX(timer->sampled_ns, timer->epoch_ns);
    int64_t missed = RS_MAX(gap - timer->period_ns / 2, 0) / timer->period_ns;

    thread->ledger.missed[activity == timer->activity ? activity : RS_ACTIVITIES] +=
        (double)(missed * timer->period_ns);
    timer->sampled_ns = timed_ns;
    timer->activity = activity;
}

static void drain_ring(struct rs_sampler *sampler, struct rs_sampled *thread)
{
    struct rs_timer *timer = &thread->timer;
    int64_t hits = timer->ring.lost;
    struct rs_snapshot snapshot;

    for (; rs_ring_next(&timer->ring, &snapshot); hits++)
        count_missed(thread, snapshot.timed_ns,
                     take(sampler, thread, &snapshot, (double)timer->period_ns / timer->duty));
    thread->ledger.in_user += (double)(hits * timer->period_ns);
    sampler->lost += timer->ring.lost;
    timer->ring.lost = 0;
}

static void drain_signalled(struct rs_sampler *sampler, struct rs_sampled *thread)
{
    struct rs_snapshot_slot slot;
    struct rs_snapshot snapshot;

    for (int64_t periods; (periods = rs_signalled_next(sampler, thread, &slot, &snapshot));)
        take(sampler, thread, &snapshot, (double)periods * (double)sampler->period_ns);
}

/* The file reads "running", or ends in the stack pointer and the program counter. */
static bool read_sleeper(struct rs_sampler *sampler, const struct rs_sampled *thread,
                         struct rs_snapshot *snapshot)
{
    char text[256];

    if (!read_text(thread->syscall, text, sizeof text) && errno != ESRCH)
        sampler->peek_error = errno;

    char *pc = strrchr(text, ' '), *sp = pc ? memrchr(text, ' ', pc - text) : NULL;
    if (!sp)
        return false;
    *snapshot = (struct rs_snapshot){.time_ns = sampler->now};
    rs_register_set(&snapshot->registers, RS_SP, strtoull(sp, NULL, 16));
    rs_register_set(&snapshot->registers, RS_PC, strtoull(pc, NULL, 16));
    return snapshot->registers.values[RS_PC] != 0;
}

/* Returns where the thread's name ends in its file `stat`, or NULL. */
static char *read_stat(const struct rs_sampler *sampler, const struct rs_sampled *thread,
                       char text[STAT_SIZE])
{
    int fd = rs_thread_open(sampler, thread->tid, "stat");
    char *at = read_text(fd, text, STAT_SIZE) ? strrchr(text, ')') : NULL;

    close(fd);
    return at;
}

/* By a signal or a debugger, and so wherever it happened to be. */
static bool is_suspended(const struct rs_sampler *sampler, const struct rs_sampled *thread)
{
    char text[STAT_SIZE], *at = read_stat(sampler, thread, text);

    return at && !strncasecmp(at, ") T", strlen(") T"));
}

/* Its stack is read in place, so that counts only if it has not run meanwhile. */
static void find_sleeper(struct rs_sampler *sampler, struct rs_sampled *thread, bool has_run)
{
    struct rs_snapshot snapshot;
    struct rs_schedule after = {0};

    if (!has_run && thread->sleeping.node != RS_NONE)
        return;
    thread->sleeping.node = RS_NONE;
    if (!read_sleeper(sampler, thread, &snapshot))
        return;

    struct rs_spot spot = locate(sampler, thread, &snapshot);
    thread->is_suspended = is_suspended(sampler, thread);
    if (read_schedule(thread, &after) && after.slices == thread->schedule.slices)
        thread->sleeping = spot;
}

/*
 * A call on a file runs mostly in the kernel, where the ring takes no sample, so its wrapper says
 * where the stack stands. That is read in place, and counts only if the call has not ended
 * meanwhile.
 */
static void find_file_call(struct rs_sampler *sampler, struct rs_sampled *thread, double span)
{
    const volatile struct rs_spool_thread *record = thread->record;
    uint64_t ticks = __atomic_load_n(&record->io_ticks, __ATOMIC_ACQUIRE);
    struct rs_snapshot snapshot = {.time_ns = sampler->now,
                                   .has_returned = true,
                                   .io_call =
                                       rs_live_first(&sampler->spool, &thread->record->in_io)};
    double spent = rs_live_duration(&sampler->spool, ticks - thread->io_ticks);

    thread->recent_sleep +=
        (snapshot.io_call ? span : RS_MIN(spent, span)) / RS_MAX(span, RS_SECOND);

    /* A call that was left by longjmp still seems open, so only the stack can show that one is. */
    double gain = ticks == thread->io_ticks ? span : 0;
    if (!gain || !snapshot.io_call)
        thread->open_io_ns = 0;
    thread->io_ticks = ticks;
    if (!snapshot.io_call)
        return;
    if (thread->sleeping.node != RS_NONE) {
        thread->open_io_ns += thread->sleeping.activity == RS_IN_FILE_IO ? gain : 0;
        return;
    }
    rs_register_set(&snapshot.registers, RS_PC, record->io_caller.pc);
    rs_register_set(&snapshot.registers, RS_SP, record->io_caller.sp);
    rs_register_set(&snapshot.registers, RS_FP, record->io_caller.fp);

    struct rs_spot spot = locate(sampler, thread, &snapshot);
    if (spot.activity == RS_IN_FILE_IO && record->in_io && record->io_ticks == ticks) {
        count(sampler, thread, spot, sampler->now, span);
        thread->ledger.looked_io += span;
        thread->open_io_ns += gain;
    }
}

/* Without a ring, the kernel's own coarser count tells how much of the time was its. */
static void read_kernel_time(const struct rs_sampler *sampler, struct rs_sampled *thread)
{
    char text[STAT_SIZE], *at = read_stat(sampler, thread, text);
    double tick_ns = RS_SECOND / (double)sysconf(_SC_CLK_TCK);

    for (int field = 2; at && field < USER_TIME_FIELD; field++)
        at = strchr(at + 1, ' ');
    if (!at)
        return;

    int64_t user = strtoll(at, &at, 10), all = user + strtoll(at, NULL, 10);
    if (thread->all_ticks) {
        thread->ledger.in_user += (double)(user - thread->user_ticks) * tick_ns;
        thread->ledger.timed += (double)(all + 1 - thread->all_ticks) * tick_ns;
    }
    thread->user_ticks = user;
    thread->all_ticks = all + 1;
}

/* The job was suspended, or we were held up. What a look then finds says nothing of that time. */
static bool is_gap(const struct rs_sampled *thread, double span)
{
    return thread->is_suspended || span > RS_LONGEST_SPAN_NS;
}

/* The scheduler knows of no pauses, so where one begins or ends the samples must stand in. */
static void book(struct rs_sampled *thread, const struct rs_schedule *since, double span,
                 double paused, double seen_asleep)
{
    struct rs_time_ledger *ledger = &thread->ledger;
    double ran = (double)since->ran_ns, queued = (double)since->queued_ns,
           share = 1 - paused / span;

    if (paused < span / 1000) {
        ledger->ran += ran;
        ledger->asleep += span - ran - queued;
        ledger->unseen += is_gap(thread, span) ? RS_MAX(span - ran - queued, 0) : 0;
    } else {
        ledger->ran += thread->kept + (ran - thread->taken) * share;
        ledger->asleep += seen_asleep;
    }
    ledger->queued += queued * share;
    thread->recent_sleep +=
        ((span - ran - queued) / span - thread->recent_sleep) * RS_MIN(span / RS_SECOND, 1);
}

static void follow(struct rs_sampler *sampler, struct rs_sampled *thread, int64_t paused_ns)
{
    struct rs_schedule before = thread->schedule, *now = &thread->schedule;
    double span = thread->looked_ns ? (double)(sampler->now - thread->looked_ns) : 0;

    thread->has_ended = !read_schedule(thread, now);
    if (thread->has_ended)
        return;

    struct rs_schedule since = {now->ran_ns - before.ran_ns, now->queued_ns - before.queued_ns,
                                now->slices - before.slices};
    /* Asking is the dearest part of a look, and a busy thread needs none. */
    if (thread->recent_sleep < 0.005 && (double)(since.ran_ns + since.queued_ns) > 0.995 * span &&
        span > 0)
        thread->sleeping.node = RS_NONE;
    else
        find_sleeper(sampler, thread, since.slices || since.ran_ns);
    thread->is_suspended &= thread->sleeping.node != RS_NONE;

    bool is_sample =
        span > 0 && !is_gap(thread, span) && rs_live_is_recorded(&sampler->spool, sampler->now);
    bool counts = is_sample && thread->sleeping.node != RS_NONE;
    if (counts)
        count(sampler, thread, thread->sleeping, sampler->now, span);
    if (is_sample && thread->record)
        find_file_call(sampler, thread, span);
    if (span > 0) {
        book(thread, &since, span, RS_MIN((double)paused_ns, span), counts ? span : 0);
        if (thread->timer.ring.page)
            thread->ledger.stolen += (double)(thread->timed_ns - since.ran_ns);
        if (thread->timer.ring.page || thread->timer.duty < 1 ||
            (thread->record && thread->record->snapshots))
            sampler->ringed_ns += (double)since.ran_ns;
        else
            sampler->ringless_ns += (double)since.ran_ns;
    }
    thread->looked_ns = sampler->now;
    thread->stirred_ns = since.ran_ns ? sampler->now : thread->stirred_ns;
    thread->paused_ns = sampler->paused_ns;
    rs_timer_count_switches(&thread->timer, &since, span);
    rs_timer_adjust(sampler, thread, since.ran_ns + (thread->sleeping.node == RS_NONE));
    if (thread->timer.ring.page)
        thread->all_ticks = 0;
    else if (since.ran_ns)
        read_kernel_time(sampler, thread);
}

/* One thread may run code that another has mapped, so all mappings are taken in first. */
static void drain_all(struct rs_sampler *sampler)
{
    RS_EACH(each, sampler->threads) {
        struct rs_sampled *thread = *each;

        thread->taken = thread->kept = 0;
        if (thread->timer.ring.page) {
            thread->timed_ns = rs_timer_read(thread);
            rs_ring_begin(&thread->timer.ring, &sampler->space);
        }
    }
    RS_EACH(thread, sampler->threads) {
        if ((*thread)->timer.ring.page)
            drain_ring(sampler, *thread);
        else if ((*thread)->record)
            drain_signalled(sampler, *thread);
    }
    rs_space_settle(&sampler->space);
}

void rs_look(struct rs_sampler *sampler)
{
    const struct rs_spool_header *header = sampler->spool.header;
    int64_t paused_before = sampler->paused_ns;

    drain_all(sampler);
    if (sampler->unloads != header->unloads) {
        sampler->unloads = header->unloads;
        pthread_mutex_unlock(&sampler->lock);
        rs_space_read(&sampler->space);
        pthread_mutex_lock(&sampler->lock);
    }
    sampler->now = rs_sampler_now();
    sampler->paused_ns = rs_live_paused_ns(&sampler->spool, sampler->now);
    rs_sampler_find_threads(sampler);
    RS_EACH(thread, sampler->threads)
        if (!header->finalized)
            follow(sampler, *thread, sampler->paused_ns - paused_before);
    rs_sampler_release_threads(sampler, false);
    if (sampler->script)
        rs_script_tidy(sampler->script);
    if (rs_paths_limit(&sampler->paths, sampler->owners))
        RS_EACH(thread, sampler->threads)
            (*thread)->sleeping.node = RS_NONE;
}
