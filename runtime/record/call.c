/*
 * The rare ways into and out of a call, and the choice of when to read the counters.
 *
 * A read costs as much as dozens of short MPI calls, so reads are rationed: each uses up RATION
 * times its own cost of the thread's time, and unused time is saved up to a BURST of reads. That
 * alone would miss the very edges that matter, those of long stretches of computing or waiting that
 * follow a flurry of calls. So a long stretch also buys as many reads as its length is worth for
 * the site at which it began, to be spent on that site's next calls.
 */
#include "runtime/record/call.h"

#include "runtime/base/guard.h"
#include "runtime/record/notes.h"

enum { RATION = 250, BURST = 64, MOST_BOUGHT = 64 };

struct rs_site *rs_call_find_slowly(const struct rs_function *function, const void *caller,
                                    uintptr_t frame)
{
    struct rs_thread *thread = rs_self;

    /* A call within a call has the deeper frame. */
    if (rs_recorder.state == RS_IDLE || (thread->spool.inside && frame < thread->frame))
        return NULL;

    RS_GUARD;
    if (thread == &rs_no_thread && !(thread = rs_threads_adopt()))
        return NULL;
    if (thread->spool.inside) {
        rs_note("call-abandoned",
                "an MPI call was left by an exception or longjmp, and is not counted");
        thread->spool.inside = 0;
    }

    uint64_t known = rs_map_get(&thread->sites, rs_site_key(function, caller));
    return known ? (struct rs_site *)known : rs_site_add(thread, function, caller);
}

/* With nothing to read, the gate still opens now and then, for rs_recorder_refresh_if_due. */
static uint64_t ration(void)
{
    return rs_readings_cost() ? RATION * rs_readings_cost() : rs_recorder.millisecond;
}

static void buy_reads(uint8_t *reads, uint64_t stretch)
{
    if (rs_readings_cost())
        *reads = RS_MIN(*reads + stretch / ration(), MOST_BOUGHT);
}

/* Reads the counters at an edge of a call, paying with a bought read or with saved-up time. */
static void read_at_edge(struct rs_thread *thread, uint64_t now, uint8_t *bought)
{
    if (rs_gate_is_open(thread, now)) {
        uint64_t saved_from = now - RS_MIN(now, BURST * ration());
        __atomic_store_n(&thread->gate, RS_MAX(thread->gate, saved_from) + ration(),
                         __ATOMIC_SEQ_CST);
        if (rs_recorder.state != RS_RECORDING) /* we may have undone rs_threads_open_gates */
            __atomic_store_n(&thread->gate, 0, __ATOMIC_RELAXED);
    } else if (*bought) {
        --*bought;
    }
    pthread_mutex_lock(&thread->lock);
    rs_readings_read(thread);
    pthread_mutex_unlock(&thread->lock);
}

/* Sets the time of entry, and returns the site to credit. */
struct rs_site *rs_call_enter_slowly(struct rs_thread *thread, struct rs_site *site, uint64_t now)
{
    RS_GUARD;

    if (rs_recorder.state != RS_RECORDING) {
        thread->spool.entered = now;
        return &thread->muted;
    }
    if (thread->previous)
        buy_reads(&thread->previous->reads_after, now - thread->spool.exited);
    rs_recorder_refresh_if_due(now);
    read_at_edge(thread, now, &site->reads_before);
    thread->spool.entered = rs_ticks();
    __atomic_store_n(&thread->read_at, thread->spool.entered, __ATOMIC_RELAXED);
    return site;
}

/* Returns whether the call is to be counted. */
bool rs_call_leave_slowly(struct rs_thread *thread, struct rs_site *site, uint64_t now)
{
    RS_GUARD;

    if (site->muted || rs_recorder.state == RS_IDLE) {
        thread->spool.exited = now;
        thread->spool.inside = 0;
        return false;
    }
    buy_reads(&site->reads_before, now - thread->spool.entered);
    read_at_edge(thread, now, &site->reads_after);
    return true;
}

void rs_call_record_init(struct rs_call *call)
{
    uint64_t mpi_ticks = call->thread->spool.mpi_ticks;

    rs_call_record(call, RS_TRACE_CALL);
    call->thread->spool.mpi_ticks = mpi_ticks;
}

void rs_call_record_first(const struct rs_function *function, const void *caller)
{
    struct rs_call call = {.frame = (uintptr_t)&call};

    if (!rs_call_find(&call, function, caller))
        return;

    /* The thread's counters began when the call ended, so there is nothing to read for it. */
    call.thread->gate = UINT64_MAX;
    call.thread->spool.envelope = RS_NO_ENVELOPE;
    call.thread->spool.entered = call.thread->spool.exited = rs_spool->init_entered;
    call.thread->spool.inside = call.site->number;
    call.exited = call.thread->spool.started;
    rs_call_record_init(&call);
    call.thread->gate = 0;
}
