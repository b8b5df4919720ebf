/* The trace's less common records, and its growth. */
#include "runtime/base/guard.h"
#include "runtime/record/call.h"
#include "runtime/record/notes.h"

/* Blocks start small, since most threads write little, and double. */
enum { FIRST_BLOCK = 128, LARGEST_BLOCK = 16384 }; /* words */

/* The words of a long call record. */
enum { START = 1, DURATION, REPEATS, LONG_WORDS };

/* Returns 0, or the errno that says why there is no more room. */
static int extend(struct rs_stream *stream, rs_ref *blocks)
{
    RS_GUARD;

    stream->block_words = RS_MIN(RS_MAX(2 * stream->block_words, FIRST_BLOCK), LARGEST_BLOCK);

    struct rs_spool_block *block = rs_arena_add_block(blocks, stream->block_words);
    if (!block)
        return errno;
    stream->next = block->words;
    stream->end = block->words + block->capacity;
    return 0;
}

bool rs_trace_grow(struct rs_thread *thread)
{
    int error = extend(&thread->trace, &thread->spool.trace);

    if (!error)
        return true;
    thread->traced = false;
    thread->spool.trace_cut = thread->spool.entered;
    if (error == EDQUOT)
        rs_note("trace-cut", "the trace reached its budget and was cut; the totals are whole. "
                             "RANKSCOPE_TRACE sets the budget");
    else
        rs_note("trace-cut", "the spool cannot grow (%s), so the trace was cut", strerror(error));
    return false;
}

uint64_t *rs_trace_sample(struct rs_thread *thread, size_t words)
{
    struct rs_stream *samples = &thread->samples;

    if ((size_t)(samples->end - samples->next) < words && extend(samples, &thread->spool.samples))
        return NULL;
    samples->next += words;
    return samples->next - words;
}

uint64_t *rs_trace_long_call(struct rs_call *call, uint64_t type)
{
    uint64_t *record = call->thread->trace.next;

    record[START] = call->thread->spool.entered;
    record[DURATION] = call->exited - record[START];
    record[REPEATS] = 1;
    rs_trace_finish_call(call, type | RS_TRACE_LONG, LONG_WORDS);
    return record;
}

/* Out of line, to keep the common case of rs_call_record_poll short. */
static __attribute__((noinline)) void begin_folding(struct rs_call *call)
{
    if (!rs_trace_has_room(call->thread))
        return;
    call->site->polls = rs_trace_long_call(call, RS_TRACE_CALL);
    call->site->polls_from = call->thread->polls_from;
}

void rs_call_record_poll(struct rs_call *call)
{
    struct rs_thread *thread = call->thread;
    struct rs_site *site = call->site;
    uint64_t entered = thread->spool.entered, pause = entered - thread->spool.exited;

    site->spool.fruitless++;
    if (!rs_call_count(call))
        return;

    /* Any other call ends a run of polls, and so does computing long enough to show. */
    if (rs_unlikely(!thread->polls_from || pause > rs_recorder.millisecond))
        thread->polls_from = entered;
    if (rs_unlikely(site->polls_from != thread->polls_from || site->polls[REPEATS] == INT32_MAX)) {
        begin_folding(call);
        return;
    }
    site->polls[DURATION] += call->exited - entered;
    site->polls[REPEATS]++;
}
