/*
 * chatter CALLS: makes that many cheap calls, with a reduction now and then. Each rank keeps its
 * process id, its finished calls and its stage in the file progress-RANK, where a kill leaves them.
 */
#include <fcntl.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CALLS_PER_REDUCTION = 20000 };

struct progress {
    int64_t pid, calls, reductions, finalizing;
};

static volatile struct progress *open_progress(int rank)
{
    char name[32];

    snprintf(name, sizeof name, "progress-%d", rank);

    int fd = open(name, O_RDWR | O_CREAT, 0600);
    if (ftruncate(fd, sizeof(struct progress)) != 0)
        abort();
    return mmap(NULL, sizeof(struct progress), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

int main(int argc, char **argv)
{
    long calls = atol(argv[1]), total = 0;
    int rank, size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    volatile struct progress *progress = open_progress(rank);
    progress->pid = getpid();
    for (long call = 1; call <= calls; call++) {
        MPI_Comm_size(MPI_COMM_WORLD, &size);
        progress->calls = call;
        if (call % CALLS_PER_REDUCTION == 0) {
            MPI_Allreduce(&call, &total, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
            progress->reductions = call / CALLS_PER_REDUCTION;
        }
    }
    if (rank == 0)
        printf("total %ld\n", total);
    progress->finalizing = 1;
    MPI_Finalize();
    return 0;
}
