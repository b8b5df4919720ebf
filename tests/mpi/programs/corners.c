/* Point-to-point traffic that is easy to miscount, on 2 ranks. */
#include "expect.h"

#define WORLD MPI_COMM_WORLD

static int out[256], in[256], other;

static void with_nobody(void)
{
    MPI_Request requests[3];
    MPI_Message message;

    MOVES(0, 0, MPI_Send(out, 9, MPI_INT, MPI_PROC_NULL, 0, WORLD));
    MOVES(0, 0, MPI_Recv(in, 9, MPI_INT, MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE));
    MOVES(0, 0, MPI_Isend(out, 9, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[0]));
    MOVES(0, 0, MPI_Irecv(in, 9, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[1]));
    MPI_Send_init(out, 9, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[2]);
    MOVES(0, 0, MPI_Start(&requests[2]));
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[2]);
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, MPI_STATUS_IGNORE);
    MOVES(0, 0, MPI_Mrecv(in, 9, MPI_INT, &message, MPI_STATUS_IGNORE));
    if (rank == 0)
        SENDS(1, 8,
              MPI_Sendrecv(out, 2, MPI_INT, 1, 0, in, 9, MPI_INT, MPI_PROC_NULL, 0, WORLD,
                           MPI_STATUS_IGNORE));
    else
        GETS(0, 8,
             MPI_Sendrecv(out, 2, MPI_INT, MPI_PROC_NULL, 0, in, 9, MPI_INT, 0, 0, WORLD,
                          MPI_STATUS_IGNORE));
}

static void ready_and_empty(void)
{
    MPI_Request requests[3];

    GETS(other, 4, MPI_Irecv(in, 9, MPI_INT, other, 0, WORLD, &requests[0]));
    GETS(other, 0, MPI_Irecv(in + 9, 9, MPI_INT, other, 0, WORLD, &requests[1]));
    MPI_Barrier(WORLD);
    SENDS(other, 4, MPI_Rsend(out, 1, MPI_INT, other, 0, WORLD));
    SENDS(other, 0, MPI_Irsend(NULL, 0, MPI_INT, other, 0, WORLD, &requests[2]));
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
}

/* Open MPI changes the handle at each start, since the last message is still in the buffer. */
static void buffered_again_and_again(void)
{
    enum { LARGE = 100000, TIMES = 4 };
    static char message[LARGE], buffer[TIMES * (LARGE + 1000)];
    MPI_Request request;
    void *attached;
    int size;

    MPI_Buffer_attach(buffer, sizeof buffer);
    MPI_Bsend_init(message, LARGE, MPI_BYTE, other, 6, WORLD, &request);
    for (int i = 0; i < TIMES; i++) {
        SENDS(other, LARGE, MPI_Start(&request));
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
    MPI_Barrier(WORLD);
    for (int i = 0; i < TIMES; i++)
        GETS(other, LARGE, MPI_Recv(message, LARGE, MPI_BYTE, other, 6, WORLD, MPI_STATUS_IGNORE));
    MPI_Buffer_detach(&attached, &size);
}

static int cancel(MPI_Request *request)
{
    MPI_Status status;
    int cancelled;

    MPI_Cancel(request);
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    return cancelled;
}

static void cancelled(void)
{
    MPI_Request request;

    MOVES(0, 0, MPI_Irecv(in, 9, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, &request));
    CHECK(cancel(&request));

    /* A persistent receive works again after it was cancelled, and an idle one brings nothing. */
    MPI_Recv_init(in, 9, MPI_INT, other, 1, WORLD, &request);
    MOVES(0, 0, MPI_Start(&request));
    CHECK(cancel(&request));
    MPI_Barrier(WORLD);
    GETS(other, 12, MPI_Start(&request));
    SENDS(other, 12, MPI_Send(out, 3, MPI_INT, other, 1, WORLD));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);

    /* Too late: the message has been received. */
    SENDS(other, 20, MPI_Isend(out, 5, MPI_INT, other, 2, WORLD, &request));
    GETS(other, 20, MPI_Recv(in, 9, MPI_INT, other, 2, WORLD, MPI_STATUS_IGNORE));
    MPI_Barrier(WORLD);
    CHECK(!cancel(&request));
}

/* The later message on the same tag shows that the earlier ones have arrived. */
static void freed_requests(MPI_Comm comm, int count)
{
    MPI_Request request;

    for (int i = 0; i < count; i++) {
        GETS(other, 4, MPI_Irecv(&in[i], 1, MPI_INT, MPI_ANY_SOURCE, 3, comm, &request));
        MPI_Request_free(&request);
        CHECK(request == MPI_REQUEST_NULL);
    }
    MPI_Barrier(comm);
    for (int i = 0; i < count; i++) {
        SENDS(other, 4, MPI_Isend(&out[i], 1, MPI_INT, other, 3, comm, &request));
        MPI_Request_free(&request);
    }
    SENDS(other, 0, MPI_Send(NULL, 0, MPI_INT, other, 3, comm));
    GETS(other, 0, MPI_Recv(NULL, 0, MPI_INT, other, 3, comm, MPI_STATUS_IGNORE));
    CHECK(!memcmp(in, out, count * sizeof *in));
}

/* MPI_Comm_disconnect may wait until no request refers to the communicator. */
static void freed_then_disconnected(void)
{
    MPI_Request request;
    MPI_Comm comm;

    MPI_Comm_dup(WORLD, &comm);
    GETS(other, 4, MPI_Irecv(in, 1, MPI_INT, other, 3, comm, &request));
    MPI_Request_free(&request);
    MPI_Barrier(comm);
    SENDS(other, 4, MPI_Ssend(out, 1, MPI_INT, other, 3, comm));
    MPI_Barrier(comm);
    MPI_Comm_disconnect(&comm);
}

static void freed_in_flight(void)
{
    MPI_Request requests[2];
    MPI_Datatype five, seven;
    MPI_Comm reversed, next;

    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    MPI_Type_vector(5, 1, 2, MPI_INT, &five);
    MPI_Type_commit(&five);
    GETS(other, 40, MPI_Irecv(in, 3, five, MPI_ANY_SOURCE, MPI_ANY_TAG, reversed, &requests[0]));
    MPI_Send_init(out, 2, five, rank, 4, reversed, &requests[1]);
    MPI_Type_free(&five);
    MPI_Type_contiguous(7, MPI_INT, &seven);
    MPI_Type_commit(&seven);
    SENDS(other, 40, MPI_Start(&requests[1]));
    MPI_Comm_free(&reversed);
    MPI_Comm_dup(WORLD, &next);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[1]);

    /* What arrives need not fill the last element. */
    GETS(other, 36, MPI_Irecv(in, 2, seven, other, 4, next, &requests[0]));
    SENDS(other, 36, MPI_Send(out, 9, MPI_INT, other, 4, next));
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Type_free(&seven);
    MPI_Comm_free(&next);
}

static void failed(void)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];

    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    CHECK(MOVES(0, 0, MPI_Send(out, 1, MPI_INT, 2, 0, WORLD)) != MPI_SUCCESS);
    CHECK(MOVES(0, 0, MPI_Send(out, 1, MPI_DATATYPE_NULL, other, 0, WORLD)) != MPI_SUCCESS);
    CHECK(MOVES(0, 0, MPI_Bcast(in, 1, MPI_INT, 2, WORLD)) != MPI_SUCCESS);

    /* The sender of a truncated message counts it, and the receiver does not. */
    GETS(other, 4, MPI_Irecv(in, 1, MPI_INT, other, 5, WORLD, &requests[0]));
    MOVES(0, 0, MPI_Irecv(in + 1, 1, MPI_INT, other, 5, WORLD, &requests[1]));
    SENDS(other, 4, MPI_Send(out, 1, MPI_INT, other, 5, WORLD));
    SENDS(other, 8, MPI_Send(out, 2, MPI_INT, other, 5, WORLD));
    CHECK(MPI_Waitall(2, requests, statuses) != MPI_SUCCESS);
    MPI_Waitall(2, requests, statuses);

    /* Open MPI tells of this one only if statuses are ignored. */
    MPI_Recv_init(in, 1, MPI_INT, other, 5, WORLD, &requests[0]);
    MOVES(0, 0, MPI_Start(&requests[0]));
    SENDS(other, 8, MPI_Send(out, 2, MPI_INT, other, 5, WORLD));
    MPI_Barrier(WORLD);
    CHECK(MPI_Waitall(1, requests, MPI_STATUSES_IGNORE) != MPI_SUCCESS);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

int main(void)
{
    start();
    other = 1 - rank;
    for (int i = 0; i < 256; i++)
        out[i] = i + 1;
    with_nobody();
    ready_and_empty();
    buffered_again_and_again();
    cancelled();
    freed_requests(WORLD, 40);
    freed_then_disconnected();
    freed_in_flight();
    failed();
    return MPI_Finalize();
}
