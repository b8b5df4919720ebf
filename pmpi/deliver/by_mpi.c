/*
 * The way through MPI. Every rank deflates its own spool, and the pieces flow up the tree into the
 * writer on rank 0. A rank holds one piece at a time.
 *
 * A round always runs to its end, even if the writer has gone, so that the next finds no old piece.
 */
#include "pmpi/calls/requests.h"
#include "pmpi/deliver/meeting.h"
#include "runtime/record/arena.h"

static void beat(void *meeting)
{
    rs_meeting_tell(meeting, RS_WORKING);
}

/* An empty piece tells the parent that no more will come. */
static bool pass_on(struct rs_meeting *meeting, size_t size)
{
    if (meeting->parent >= 0)
        return rs_meeting_send(meeting, meeting->piece, size, meeting->parent, RS_TAG_PIECE);
    rs_writer_feed(meeting->ending, meeting->piece, size, beat, meeting);
    beat(meeting);
    return true;
}

/*
 * The children take turns, so that all deflate at once. In MPICH 5.0 on UCX a receive from any
 * source never ends if its message came first.
 */
static bool pass_on_childrens(struct rs_meeting *meeting)
{
    int open[RS_FAN_IN];

    memcpy(open, meeting->children, sizeof open);
    for (int count = meeting->child_count, turn = 0; count;) {
        size_t size = sizeof meeting->piece;

        turn = (turn + 1) % count;
        if (!rs_meeting_receive(meeting, meeting->piece, &size, open[turn], RS_TAG_PIECE) ||
            (size && !pass_on(meeting, size)))
            return false;
        if (!size)
            open[turn] = open[--count];
    }
    return true;
}

static bool stream(struct rs_meeting *meeting, struct rs_part_encoder encoder)
{
    for (size_t size; (size = rs_part_encode(&encoder, meeting->piece));)
        if (!pass_on(meeting, size))
            return false;
    return pass_on_childrens(meeting) && pass_on(meeting, 0);
}

static enum rs_verdict lead_round(struct rs_meeting *meeting, const struct rs_part_encoder *encoder)
{
    struct rs_ending *ending = meeting->ending;

    rs_writer_start(ending, "receive", false);
    rs_writer_mark(ending, RS_PIECE_HEAD, beat, meeting);
    if (!stream(meeting, *encoder)) {
        /* Without the end mark it tidies up and goes. */
        rs_child_wait(&ending->writer, ending->deadline_ns / 16);
        rs_child_close(&ending->writer);
        return RS_UNDELIVERED;
    }
    rs_writer_mark(ending, RS_PIECE_END, beat, meeting);

    static const enum rs_verdict verdicts[] = {[RS_WRITTEN] = RS_DONE,
                                               [RS_STORED] = RS_DONE,
                                               [RS_FAILED] = RS_UNDELIVERED,
                                               [RS_NO_ANSWER] = RS_NO_WRITER};
    enum rs_verdict verdict =
        rs_writer_wait(ending, beat, meeting) ? RS_AGAIN : verdicts[ending->outcome];
    rs_meeting_tell(meeting, verdict);
    return verdict;
}

static enum rs_verdict deliver(struct rs_meeting *meeting, const struct rs_part_encoder *encoder)
{
    enum rs_verdict verdict;

    meeting->heeds_node = false;
    do
        verdict = meeting->parent < 0         ? lead_round(meeting, encoder)
                  : stream(meeting, *encoder) ? rs_meeting_await_verdict(meeting)
                                              : RS_UNDELIVERED;
    while (verdict == RS_AGAIN);
    return verdict;
}

static bool has_heard_from_all(void)
{
    static const char *const calls[] = {"MPI_Barrier",  "MPI_Allreduce", "MPI_Allgather",
                                        "MPI_Alltoall", "MPI_Comm_dup",  "MPI_Comm_split"};

    for (const struct rs_spool_thread *thread = rs_at(rs_spool->threads); thread;
         thread = rs_at(thread->next))
        for (const struct rs_spool_site *site = rs_at(thread->sites); site;
             site = rs_at(site->next))
            for (size_t i = 0; site->count && site->function && i < RS_COUNT(calls); i++)
                if (strcmp(rs_at(site->function), calls[i]) == 0)
                    return true;
    return false;
}

/*
 * Open MPI crashes on a message that comes early in MPI_Init. Without a barrier there, that can
 * still happen at the end of a short job whose program has made no collective call.
 */
static bool others_may_be_starting(const struct rs_ending *ending, int64_t now_ns)
{
    return ending->ragged_start && now_ns - rs_spool->syncs[0].raw_ns < ending->deadline_ns &&
           !has_heard_from_all();
}

/* A rank without memory still comes, and votes no. */
bool rs_deliver_by_mpi(struct rs_ending *ending)
{
    static struct rs_meeting meeting;
    int64_t arrived_ns = rs_clock_node_ns();
    struct rs_part_encoder encoder;

    if (others_may_be_starting(ending, arrived_ns))
        return false;

    bool ready = !rs_part_encoder_init(&encoder, rs_spool, rs_spool->used, RS_PIECE_OVER);
    bool is_safe = !rs_requests_may_take(RS_TAG_VERDICT, RS_TAG_PIECE);
    enum rs_verdict verdict = RS_UNDELIVERED;
    if (rs_meeting_open(&meeting, ending, ready && is_safe) &&
        rs_meeting_measure_clock(&meeting, arrived_ns))
        verdict = deliver(&meeting, &encoder);
    if (verdict == RS_DONE)
        rs_node_leave(&ending->node);
    rs_meeting_close(&meeting);
    rs_part_encoder_free(&encoder);
    return verdict != RS_UNDELIVERED;
}
