/* What MPI 4 adds to point-to-point, on 2 ranks. With an argument it starts from a Session. */
#include "expect.h"

#if MPI_VERSION >= 4
static int out[64], in[64];

static void partitioned(MPI_Comm comm)
{
    MPI_Request request;

    if (rank == 0)
        MPI_Psend_init(out, 4, 3, MPI_INT, 1, 0, comm, MPI_INFO_NULL, &request);
    else
        MPI_Precv_init(in, 2, 6, MPI_INT, 0, 0, comm, MPI_INFO_NULL, &request);
    for (int pass = 0; pass < 3; pass++) {
        if (rank == 0) {
            SENDS(1, 48, MPI_Start(&request));
            MOVES(0, 0, MPI_Pready_range(0, 3, request));
        } else {
            GETS(0, 48, MPI_Start(&request));
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
}

static void exchanges(MPI_Comm comm, int other)
{
    MPI_Request requests[2];

    for (int i = 0; i < 2; i++) {
        expect_message("sent", other, 20);
        expect_message("received", other, 20);
    }
    MOVES(20, 20,
          MPI_Isendrecv(out, 5, MPI_INT, other, 1, in, 5, MPI_INT, other, 1, comm, requests));
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    MOVES(20, 20, MPI_Isendrecv_replace_c(in, 5, MPI_INT, other, 1, other, 1, comm, requests));
    MPI_Wait(requests, MPI_STATUS_IGNORE);

    GETS(other, 28, MPI_Irecv_c(in, 64, MPI_INT, MPI_ANY_SOURCE, 2, comm, &requests[0]));
    SENDS(other, 28, MPI_Isend_c(out, 7, MPI_INT, other, 2, comm, &requests[1]));
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void communicate(MPI_Comm comm)
{
    partitioned(comm);
    exchanges(comm, 1 - rank);
    MOVES(8, 8, MPI_Allreduce(out, in, 2, MPI_INT, MPI_SUM, comm));
}

static int from_a_session(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_rank(group, &rank);
    expect_as(rank);
    communicate(comm);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    return MPI_Session_finalize(&session);
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1)
        return from_a_session();
    start();
    communicate(MPI_COMM_WORLD);
    return MPI_Finalize();
}
#endif
