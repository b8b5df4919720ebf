/*
 * An MPI program whose rank r executes (r + 1) * 50 million instructions between its MPI calls, or
 * with the argument "crowded" does so while no counter is free.
 */
#include <mpi.h>
#include <stdio.h>

#include "tests/guest/workload.h"

int main(int argc, char **argv)
{
    int rank, occupants[GUEST_COUNTERS];
    if (argc > 1)
        occupy_counters(occupants);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    execute((rank + 1) * 50000000LL);

    /* Twelve arguments, of which four are on the stack, and a floating-point result. */
    int size, sent = 40 + rank, received = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Status status;
    MPI_Sendrecv(&sent, 1, MPI_INT, (rank + 1) % size, 7, &received, 1, MPI_INT, MPI_ANY_SOURCE, 7,
                 MPI_COMM_WORLD, &status);
    double tick = MPI_Wtick();
    MPI_Finalize();
    printf("rank %d got %d from %d, tick %d\n", rank, received, status.MPI_SOURCE,
           tick > 0 && tick < 1);
    return 0;
}
