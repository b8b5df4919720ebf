/* For about a second, every rank exchanges messages with every other. */
#include <mpi.h>
#include <time.h>

enum { ROUNDS = 20 };

int main(void)
{
    int rank, size, number;

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int round = 0; round < ROUNDS; round++) {
        for (int step = 1; step < size; step++) {
            MPI_Send(&rank, 1, MPI_INT, (rank + step) % size, round, MPI_COMM_WORLD);
            MPI_Recv(&number, 1, MPI_INT, (rank + size - step) % size, round, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        }
        nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    }
    return MPI_Finalize();
}
