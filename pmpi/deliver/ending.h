/*
 * A rank's way from its finalized spool to the job's file.
 *
 * Any rank may give up at any step, and then takes the way through files. Ranks that disagree on
 * the way pay one bounded wait. No rank touches the output's file system: the writer does.
 */
#ifndef RS_ENDING_H
#define RS_ENDING_H

#include "pmpi/deliver/node.h"
#include "pmpi/deliver/wait.h"
#include "runtime/base/child.h"
#include "runtime/format/part.h"

enum rs_outcome {
    RS_WRITTEN,
    RS_STORED,    /* safe on disk, for someone else to convert */
    RS_FAILED,    /* and the writer has said why */
    RS_NO_ANSWER, /* it could not start, was killed or stood still */
};

/* What Hydra has shown of the job's ranks. It is only asked if they must not linger. */
enum rs_presence { RS_UNASKED, RS_TO_BE_ASKED, RS_SOME_ABSENT, RS_ALL_PRESENT };

struct rs_ending {
    /* Set at the start. The texts are malloc'd, and those for the user are NULL without a file. */
    int rank, ranks;
    struct rs_node node;
    int64_t deadline_ns;
    bool on_one_node; /* as far as the launcher says; all ranks get the same answer */
    bool may_use_mpi;
    bool must_not_linger; /* a rank that comes to the real MPI_Finalize after the others may hang */
    bool ragged_start;    /* as in struct rs_launch */
    bool ends_together;   /* false with Sessions, where other ranks may run on for hours */
    enum rs_presence presence;
    char *program; /* rankscope-write */
    char *recover_command;

    int waits_lost; /* how many have given up */
    enum { RS_UNDECIDED, RS_FINISHER, RS_CONCLUDED } role;
    int questions; /* presence.c: the number of rank 0's last, and when its wait had begun */
    int64_t asked_in_ns;
    int beats; /* signs of progress given to the node */

    struct rs_child writer;
    int tries, writer_error;
    bool overlaps; /* it runs during the real MPI_Finalize */
    bool uses_spare, has_stored;
    enum rs_outcome outcome; /* of the writer's last run */
};

/* Keeps the sum of all waits that give up within the deadline. */
static inline int64_t rs_patience(const struct rs_ending *ending, int first_eighths)
{
    return ending->deadline_ns / 8 * (ending->waits_lost ? 1 : first_eighths);
}

/* ending.c. The first step may be left out. */
void rs_ending_within_finalize(struct rs_ending *ending);
void rs_ending_after_finalize(struct rs_ending *ending);

/* by_mpi.c: returns whether nothing is left for the way through files to do. */
bool rs_deliver_by_mpi(struct rs_ending *ending);

/*
 * writer.c: runs `rankscope-write COMMAND [--last]` on the node's directory. A rank that has none
 * is to feed it a part. Once the part is stored, the command concerns the parts beside the output.
 */
void rs_writer_start(struct rs_ending *ending, const char *command, bool last);

/* These call `beat` at short intervals while they wait. A writer that is gone takes anything.
 */
typedef void rs_heartbeat(void *context);
void rs_writer_feed(struct rs_ending *ending, const void *bytes, size_t size, rs_heartbeat *beat,
                    void *context);

void rs_writer_mark(struct rs_ending *ending, enum rs_piece_kind kind, rs_heartbeat *beat,
                    void *context);

/* Sets the outcome, and relays what the writer said. Returns whether to run it again. */
bool rs_writer_wait(struct rs_ending *ending, rs_heartbeat *beat, void *context);

#endif
