/*
 * Chooses the way, and is the way through files: the last rank of a node to arrive has the writer
 * finish the node's directory.
 *
 * The node's other ranks wait for that. A launcher kills the job when the first rank exits with an
 * error, and would take the file and the closing lines with it.
 */
#include "pmpi/deliver/ending.h"

#include "runtime/format/node.h"
#include "runtime/record/arena.h"

#define FINISHER ".finisher"

enum { LONGEST_NAP_NS = 10 * RS_MILLISECOND, FIRST_EIGHTHS = 6 };

static void beat(void *context)
{
    struct rs_ending *ending = context;

    rs_node_raise(&ending->node, RS_FLAG_WRITING, ++ending->beats);
}

/* The flag goes up first, so that whoever loses the claim finds it. A rank without a directory
 * finishes for itself. */
static bool becomes_finisher(struct rs_ending *ending, const struct rs_census *census)
{
    struct rs_node *node = &ending->node;

    if (ending->role != RS_UNDECIDED)
        return false;
    if (node->directory &&
        (!census->spools || census->running || census->finalizing || rs_node_stamp(node, FINISHER)))
        return false;
    beat(ending);
    if (!node->directory || rs_node_claim(node, FINISHER))
        ending->role = RS_FINISHER;
    else
        rs_node_lower(node, RS_FLAG_WRITING);
    return ending->role == RS_FINISHER;
}

/* A stream without its end mark makes the writer fail. */
static void feed_spool(struct rs_ending *ending)
{
    struct rs_part_encoder encoder;
    char *piece = malloc(RS_PIECE_MAX);

    if (!rs_part_encoder_init(&encoder, rs_spool, rs_spool->used, RS_PIECE_OVER) && piece) {
        rs_writer_mark(ending, RS_PIECE_HEAD, beat, ending);
        for (size_t size; (size = rs_part_encode(&encoder, piece));)
            rs_writer_feed(ending, piece, size, beat, ending);
        rs_writer_mark(ending, RS_PIECE_END, beat, ending);
    }
    rs_part_encoder_free(&encoder);
    free(piece);
}

static void start_finish(struct rs_ending *ending, bool last)
{
    rs_writer_start(ending, "finish", last);
    if (!ending->node.directory && !ending->has_stored)
        feed_spool(ending);
}

static void await_finish(struct rs_ending *ending, bool last)
{
    while (rs_writer_wait(ending, beat, ending))
        start_finish(ending, last);
    ending->has_stored |= ending->outcome == RS_STORED;
}

static void finish(struct rs_ending *ending, bool last)
{
    start_finish(ending, last);
    await_finish(ending, last);
}

/* The real MPI_Finalize is slow, so a writer that has the whole job works meanwhile. */
static void start_by_files(struct rs_ending *ending)
{
    struct rs_census census = rs_node_census(&ending->node);
    if (!becomes_finisher(ending, &census))
        return;
    ending->overlaps = census.spools == ending->ranks && ending->node.directory;
    if (ending->overlaps)
        start_finish(ending, true);
    else
        finish(ending, false);
}

/* The slowest rank gets time to leave its last call, ours or the program's. */
static void fall_silent(void)
{
    struct timespec silence = {.tv_nsec = 200 * RS_MILLISECOND};

    TEMP_FAILURE_RETRY(nanosleep(&silence, &silence));
}

void rs_ending_within_finalize(struct rs_ending *ending)
{
    if (ending->may_use_mpi && rs_deliver_by_mpi(ending))
        ending->role = RS_CONCLUDED;
    else if (ending->may_use_mpi)
        rs_node_claim(&ending->node, RS_NODE_NO_MPI);
    if (ending->role == RS_UNDECIDED && !ending->must_not_linger)
        start_by_files(ending);
    /* Ranks that are not profiled would not keep it, and be that much ahead. */
    if (ending->must_not_linger && ending->presence != RS_SOME_ABSENT)
        fall_silent();
}

/* Returns when the node's finisher is done or stands still, or when this rank has become it. */
static void await_finisher(struct rs_ending *ending)
{
    struct rs_wait wait = rs_wait_for(rs_patience(ending, FIRST_EIGHTHS), LONGEST_NAP_NS);
    int seen = 0;

    do {
        int height = rs_node_flag(&ending->node, RS_FLAG_WRITING);

        if (height > seen) {
            seen = height;
            wait.idle_ns = 0;
        } else if (!height) {
            struct rs_census census = rs_node_census(&ending->node);

            if (becomes_finisher(ending, &census) ||
                (!census.finalizing && !rs_node_flag(&ending->node, RS_FLAG_WRITING)))
                return;
        }
    } while (rs_wait_nap(&wait));
}

/*
 * MPI_Finalize has returned, so as a rule every node has stored its part, or has none. But a node
 * where MPI has skipped a callback does so only now, and so do all if ranks must not linger. Those
 * are given some time, with a look at doubling intervals.
 */
static void finish_parts(struct rs_ending *ending)
{
    int64_t left_ns = rs_patience(ending, ending->must_not_linger ? FIRST_EIGHTHS : 1);

    for (int64_t pause_ns = RS_SECOND / 8; !ending->on_one_node && left_ns > 0; pause_ns *= 2) {
        struct rs_wait wait = rs_wait_for(RS_MIN(pause_ns, left_ns), LONGEST_NAP_NS);

        finish(ending, false);
        if (ending->outcome != RS_STORED)
            return;
        while (rs_wait_nap(&wait))
            beat(ending);
        left_ns -= pause_ns;
    }
    finish(ending, true);
}

/* The writer does not say beside which of the two outputs it has stored the part. */
static void conclude(struct rs_ending *ending)
{
    const char *output = rs_at(rs_spool->output), *spare = rs_at(rs_spool->spare_output);

    if (ending->outcome != RS_STORED || !(ending->ends_together || ending->on_one_node))
        return;
    finish_parts(ending);
    if (!ending->uses_spare && output && spare && strcmp(output, spare) != 0) {
        ending->uses_spare = true;
        finish_parts(ending);
    }
}

void rs_ending_after_finalize(struct rs_ending *ending)
{
    if (ending->role == RS_UNDECIDED) {
        await_finisher(ending);
        if (ending->role == RS_FINISHER)
            finish(ending, false);
    }
    if (ending->overlaps)
        await_finish(ending, true);
    else if (ending->role == RS_FINISHER)
        conclude(ending);
    if (ending->role == RS_FINISHER) {
        rs_node_lower(&ending->node, RS_FLAG_WRITING);
        await_finisher(ending); /* of another directory on this node */
    }
    rs_node_lower_all(&ending->node);
}
