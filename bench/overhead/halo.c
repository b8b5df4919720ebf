/*
 * A halo exchange on a periodic grid of any size, for runs with many real ranks. Rank 0 prints how
 * many messages the job sent, and how long its MPI_Finalize took.
 */
#include <mpi.h>
#include <stdio.h>
#include <time.h>

enum { STEPS = 20, DIMENSIONS = 3, FACE = 64 };

static double seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    int rank, size, extents[DIMENSIONS] = {0}, periodic[DIMENSIONS] = {1, 1, 1}, from, to;
    double out[FACE] = {0}, in[FACE];
    MPI_Comm grid;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Dims_create(size, DIMENSIONS, extents);
    MPI_Cart_create(MPI_COMM_WORLD, DIMENSIONS, extents, periodic, 0, &grid);
    for (int i = 0; i < STEPS * 2 * DIMENSIONS; i++) {
        MPI_Cart_shift(grid, i % DIMENSIONS, i % 2 ? 1 : -1, &from, &to);
        MPI_Sendrecv(out, FACE, MPI_DOUBLE, to, 0, in, FACE, MPI_DOUBLE, from, 0, grid,
                     MPI_STATUS_IGNORE);
    }
    MPI_Barrier(grid);

    double start = seconds();
    MPI_Finalize();
    if (rank == 0)
        printf("%d %.3f\n", size * STEPS * 2 * DIMENSIONS, seconds() - start);
    return 0;
}
