/* In each of argv[1] rounds, every rank sends five messages around a ring, in three ways. */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int rank, size, out = 0, in[2];
    MPI_Comm ring;
    MPI_Request persistent[4], requests[2];

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &ring); /* so that its ranks are not the world's */
    MPI_Comm_rank(ring, &rank);
    MPI_Comm_size(ring, &size);
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    for (int i = 0; i < 2; i++) {
        MPI_Recv_init(&in[i], 1, MPI_INT, previous, 1, ring, &persistent[i]);
        MPI_Send_init(&out, 1, MPI_INT, next, 1, ring, &persistent[2 + i]);
    }

    for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
        MPI_Startall(4, persistent);
        MPI_Waitall(4, persistent, MPI_STATUSES_IGNORE);

        MPI_Irecv(in, 1, MPI_INT, MPI_ANY_SOURCE, 2, ring, &requests[0]);
        MPI_Isend(&out, 1, MPI_INT, next, 2, ring, &requests[1]);
        for (int done = 0; !done;)
            MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);

        MPI_Sendrecv(&out, 1, MPI_INT, next, 3, in, 1, MPI_INT, previous, MPI_ANY_TAG, ring,
                     MPI_STATUS_IGNORE);
        MPI_Sendrecv_replace(in, 1, MPI_INT, previous, 4, next, 4, ring, MPI_STATUS_IGNORE);
        MPI_Send(&out, 1, MPI_INT, MPI_PROC_NULL, 5, ring);
        MPI_Bcast(in, 1, MPI_INT, 0, ring);
    }
    for (int i = 0; i < 4; i++)
        MPI_Request_free(&persistent[i]);
    MPI_Finalize();
    return 0;
}
