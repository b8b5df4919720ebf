/*
 * The hot path: recording one MPI call. It takes no lock, allocation or system call.
 *
 *     if (!rs_call_find(&call, function, caller))   not recording, or a call within a call
 *         return real(...);
 *     rs_call_enter(&call);
 *     real(...);
 *     rs_call_leave(&call);
 *     rs_call_record(&call, RS_TRACE_CALL);         or rs_call_record_poll
 *
 * The caller sets the thread's envelope before entering, and may amend it until recording.
 */
#ifndef RS_CALL_H
#define RS_CALL_H

#include "runtime/record/thread.h"

#define RS_HOT static inline __attribute__((always_inline))

struct rs_call {
    struct rs_thread *thread;
    struct rs_site *site;
    uint64_t exited;
};

/* The rare ways through the functions below. */
bool rs_call_find_slowly(struct rs_call *call, const struct rs_function *function,
                         const void *caller);
uint64_t rs_call_enter_slowly(struct rs_call *call, uint64_t now);
void rs_call_leave_slowly(struct rs_call *call);
uint64_t *rs_trace_long_call(struct rs_call *call, uint64_t type);

/* Records the call that started the recording, which began at rs_recorder_prepare. */
void rs_call_record_first(const struct rs_function *function, const void *caller);

/* In place of rs_call_record for a call of kind "init", which is no part of MPI time. */
void rs_call_record_init(struct rs_call *call);

RS_HOT bool rs_call_find(struct rs_call *call, const struct rs_function *function,
                         const void *caller)
{
    struct rs_thread *thread = call->thread = rs_self;

    call->site = (struct rs_site *)rs_map_get(&thread->sites, rs_site_key(function, caller));
    return rs_likely(call->site && !thread->spool.inside) ||
           rs_call_find_slowly(call, function, caller);
}

RS_HOT bool rs_gate_is_open(const struct rs_thread *thread, uint64_t now)
{
    return now >= __atomic_load_n(&thread->gate, __ATOMIC_RELAXED);
}

RS_HOT void rs_call_enter(struct rs_call *call)
{
    struct rs_thread *thread = call->thread;
    uint64_t now = rs_ticks();

    if (rs_unlikely(rs_gate_is_open(thread, now) || call->site->reads_before))
        now = rs_call_enter_slowly(call, now);
    thread->frame = call;
    thread->spool.entered = now;
    rs_publish(&thread->spool.inside, call->site->spool.number);
}

RS_HOT void rs_call_leave(struct rs_call *call)
{
    call->exited = rs_ticks();
}

/* Adds the call to its site's totals. Returns whether it is to be traced too. */
RS_HOT bool rs_call_count(struct rs_call *call)
{
    struct rs_thread *thread = call->thread;
    struct rs_spool_site *totals = &call->site->spool;
    uint64_t ticks = call->exited - thread->spool.entered;

    if (rs_unlikely(rs_gate_is_open(thread, call->exited) || call->site->reads_after)) {
        rs_call_leave_slowly(call);
        if (call->site->muted)
            return false;
    }
    totals->ticks += ticks;
    totals->compute_ticks += thread->spool.entered - thread->spool.exited;
    if (rs_unlikely(ticks < totals->min_ticks))
        totals->min_ticks = ticks;
    if (rs_unlikely(ticks > totals->max_ticks))
        totals->max_ticks = ticks;
    rs_publish(&totals->count, totals->count + 1);
    thread->spool.mpi_ticks += ticks;
    thread->spool.exited = call->exited;
    thread->spool.last = totals->number;
    thread->previous = call->site;
    rs_publish(&thread->spool.inside, 0);
    return thread->traced;
}

enum { RS_LONGEST_RECORD = 6 }; /* words */

RS_HOT bool rs_trace_has_room(struct rs_thread *thread)
{
    return rs_likely(thread->trace.end - thread->trace.next >= RS_LONGEST_RECORD) ||
           rs_trace_grow(thread);
}

/* Ends a call record, of which `words` are written but for the first. */
RS_HOT void rs_trace_finish_call(struct rs_call *call, uint64_t first, int words)
{
    struct rs_thread *thread = call->thread;
    struct rs_envelope envelope = thread->spool.envelope, *traced = &call->site->traced;
    uint64_t *record = thread->trace.next;

    if (envelope.address != traced->address || envelope.payload != traced->payload) {
        *traced = envelope;
        record[words++] = envelope.address;
        record[words++] = envelope.payload;
        first |= RS_TRACE_ENVELOPE;
    }
    rs_publish(record, first | call->site->spool.number << RS_TRACE_SITE_SHIFT);
    thread->trace.next = record + words;
    thread->trace_start = thread->spool.entered;
    thread->trace_calls++;
}

/* `type` is RS_TRACE_CALL, or says that the envelope is a message too. */
RS_HOT void rs_call_record(struct rs_call *call, uint64_t type)
{
    struct rs_thread *thread = call->thread;

    if (!rs_call_count(call) || !rs_trace_has_room(thread))
        return;

    uint64_t start = thread->spool.entered - thread->trace_start;
    uint64_t ticks = call->exited - thread->spool.entered;
    thread->polls_from = 0;
    if (rs_unlikely((start | ticks) >> RS_TRACE_TIME_BITS))
        rs_trace_long_call(call, type);
    else
        rs_trace_finish_call(
            call, type | start << RS_TRACE_START_SHIFT | ticks << RS_TRACE_DURATION_SHIFT, 1);
}

/* Records a poll that found nothing. A run of them takes one trace record for each site. */
void rs_call_record_poll(struct rs_call *call);

/* Names a call by its place in its thread's trace. */
struct rs_post {
    uint64_t thread, call;
};

/* The call that the thread has just recorded. */
RS_HOT struct rs_post rs_post_of(const struct rs_thread *thread)
{
    return (struct rs_post){thread->spool.number, RS_MAX(thread->trace_calls, 1) - 1};
}

/* Adds a message to the trace, as part of the call just recorded. */
RS_HOT void rs_trace_message(struct rs_call *call, enum rs_message_event event, struct rs_post post,
                             struct rs_envelope envelope)
{
    struct rs_thread *thread = call->thread;

    if (!thread->traced || call->site->muted || !rs_trace_has_room(thread))
        return;

    uint64_t *record = thread->trace.next;
    record[1] = envelope.address;
    record[2] = envelope.payload;
    rs_publish(record, RS_TRACE_MESSAGE_MARK | event << RS_TRACE_EVENT_SHIFT |
                           post.thread << RS_TRACE_POST_THREAD_SHIFT |
                           post.call << RS_TRACE_POST_CALL_SHIFT);
    thread->trace.next = record + 3;
}

/* The thread's totals for traffic with `peer`. Never NULL. */
RS_HOT struct rs_spool_peer *rs_peer(struct rs_thread *thread, int peer)
{
    struct rs_spool_peer *totals = (struct rs_spool_peer *)rs_map_get(&thread->peers, peer);

    return rs_likely(totals) ? totals : rs_peer_add(thread, peer);
}

/* The bucket of a site's histogram for a message of `bytes`. */
RS_HOT uint64_t *rs_size_bucket(const struct rs_site *site, uint64_t bytes)
{
    return &site->sizes[63 - __builtin_clzll(2 * RS_MIN(bytes, RS_ENVELOPE_MAX_BYTES) + 1)];
}

#endif
