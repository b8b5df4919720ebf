/* A ring exchange with known counts and bytes. Prints a checksum of what it received. */
#include <mpi.h>
#include <stdio.h>

enum { STEPS = 100, DOUBLES = 50 };

int main(int argc, char **argv)
{
    double out[DOUBLES] = {0}, in[2 * DOUBLES], sum = 0, total;
    MPI_Request requests[2];
    int rank, size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    int next = (rank + 1) % size;
    for (int step = 0; step < STEPS; step++) {
        out[0] = rank + step;
        MPI_Irecv(in, 2 * DOUBLES, MPI_DOUBLE, MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(out, DOUBLES, MPI_DOUBLE, next, 7, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        sum += in[0];
    }
    if (rank == 0)
        MPI_Send(out, 3, MPI_DOUBLE, size - 1, 8, MPI_COMM_WORLD);
    if (rank == size - 1)
        MPI_Recv(in, DOUBLES, MPI_DOUBLE, 0, 8, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Bcast(out, 10, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    MPI_Allreduce(&sum, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("checksum %.0f\n", total);
    MPI_Finalize();
    return 0;
}
