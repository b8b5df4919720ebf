/* A program whose malloc asks whether MPI has started, as one that tags blocks by rank would. */
#include <mpi.h>
#include <stdlib.h>

void *__libc_malloc(size_t size); // NOLINT(bugprone-reserved-identifier)

void *malloc(size_t size)
{
    int started;

    MPI_Initialized(&started);
    return __libc_malloc(size);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
