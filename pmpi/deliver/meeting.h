/*
 * The ranks' messages at the end, all on MPI_COMM_WORLD and along one tree. Making a communicator
 * would block, or run the program's copy callbacks.
 *
 * Every call returns false once this rank has given up. MPI may then still use any buffer that it
 * was given, so those are all in the meeting, which is static.
 */
#ifndef RS_MEETING_H
#define RS_MEETING_H

#include "pmpi/calls/abi.h"
#include "pmpi/deliver/ending.h"
#include "pmpi/deliver/tree.h"
#include "runtime/format/part.h"

/* Below 32768, which every MPI allows. */
enum rs_tag { RS_TAG_VERDICT = 31517, RS_TAG_CLOCK, RS_TAG_LEAVE, RS_TAG_PIECE };

/* What rank 0 tells the others. */
enum rs_verdict {
    RS_WORKING,
    RS_AGAIN,
    RS_DONE,
    RS_NO_WRITER,   /* it is no use to try again: the spools stay for the watchers */
    RS_UNDELIVERED, /* each node is to store its own part */
};

struct rs_clock_answer {
    uint64_t clock; /* the same for ranks that may read the same one */
    int64_t now_ns; /* on that clock */
    struct rs_clock_sync sync;
};

struct rs_meeting {
    struct rs_ending *ending;
    int parent; /* -1 on rank 0 */
    int children[RS_FAN_IN], child_count;
    MPI_Errhandler programs_handler;

    bool is_past_gate, gave_up;
    bool heeds_node; /* whether a wait looks for other evidence than messages */
    int64_t looked_ns, progress_stamp, told_ns;

    MPI_Request listening; /* for the parent's next word */
    unsigned char heard,
        verdict; /* the buffer for that, and the last word that was no RS_WORKING */

    int vote, votes;
    struct rs_clock_answer answer;
    char piece[RS_PIECE_MAX];
};

/* Returns whether all ranks have come and have voted yes. rs_meeting_close follows either way. */
bool rs_meeting_open(struct rs_meeting *meeting, struct rs_ending *ending, bool vote);

void rs_meeting_close(struct rs_meeting *meeting);

/* A piece's send ends only when it is received, which bounds the memory that the parent needs. */
bool rs_meeting_send(struct rs_meeting *meeting, const void *bytes, size_t size, int to,
                     enum rs_tag tag);

/* `*size` is the room, and becomes the length. */
bool rs_meeting_receive(struct rs_meeting *meeting, void *bytes, size_t *size, int from,
                        enum rs_tag tag);

/* On rank 0. RS_WORKING keeps the others waiting, and is sent only as often as that needs. */
void rs_meeting_tell(struct rs_meeting *meeting, enum rs_verdict verdict);

/* On the others. */
enum rs_verdict rs_meeting_await_verdict(struct rs_meeting *meeting);

/* clocks.c: adds a reading of rank 0's clock to the spool. `arrived_ns` is from before opening. */
bool rs_meeting_measure_clock(struct rs_meeting *meeting, int64_t arrived_ns);

#endif
