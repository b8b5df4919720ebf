/*
 * Touches known numbers of fresh pages while computing, and within MPI: the receive is the first to
 * write its buffer. A flurry of short calls comes before each, as in a real time step.
 */
#include <mpi.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { STEPS = 10, COMPUTED = 20000, RECEIVED = 10000, FLURRY = 2000, SWAPS = 6 };

static char *fresh(long size)
{
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        abort();
    madvise(memory, size, MADV_NOHUGEPAGE);
    return memory;
}

static void flurry(void)
{
    for (int i = 0, rank; i < FLURRY; i++)
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
}

int main(int argc, char **argv)
{
    long page = sysconf(_SC_PAGESIZE), size = RECEIVED * page;
    char *source = fresh(size);

    for (long i = 0; i < size; i += page)
        source[i] = 1;
    MPI_Init(&argc, &argv);
    for (int step = 0; step < STEPS; step++) {
        char *computed = fresh(COMPUTED * page), *received = fresh(size);

        flurry();
        for (int i = 0; i < SWAPS; i++) /* only the last of these begins the computing */
            MPI_Barrier(MPI_COMM_SELF);
        for (long i = 0; i < COMPUTED; i++)
            computed[i * page] = 1;
        flurry();
        MPI_Allgather(source, (int)size, MPI_BYTE, received, (int)size, MPI_BYTE, MPI_COMM_SELF);
        munmap(computed, COMPUTED * page);
        munmap(received, size);
    }
    MPI_Finalize();
    return 0;
}
