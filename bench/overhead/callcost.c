/* Nanoseconds that a preloaded PMPI tool adds to one MPI call.
 *
 * Each pattern runs through MPI_* (intercepted) and PMPI_* (not intercepted) in alternating
 * batches of one process, so a drifting machine affects both alike. The figure is the median
 * difference between paired batches. Run on 2 ranks: callcost [ITERATIONS_PER_BATCH].
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCHES = 21 };

static int rank;
static double in, out;

#define PATTERNS(P)                                                                  \
    static void P##null_send(void)                                                   \
    {                                                                                \
        P##Send(&out, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);              \
    }                                                                                \
    static void P##allreduce(void)                                                   \
    {                                                                                \
        P##Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_SELF);              \
    }                                                                                \
    static void P##poll(void)                                                        \
    {                                                                                \
        int flag;                                                                    \
        P##Iprobe(MPI_ANY_SOURCE, 99, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);     \
    }                                                                                \
    static void P##nonblocking(void)                                                 \
    {                                                                                \
        MPI_Request requests[2];                                                     \
        P##Irecv(&in, 1, MPI_DOUBLE, rank, 1, MPI_COMM_WORLD, &requests[0]);         \
        P##Isend(&out, 1, MPI_DOUBLE, rank, 1, MPI_COMM_WORLD, &requests[1]);        \
        P##Waitall(2, requests, MPI_STATUSES_IGNORE);                                \
    }                                                                                \
    static void P##pingpong(void)                                                    \
    {                                                                                \
        if (rank == 0)                                                               \
            P##Send(&out, 1, MPI_DOUBLE, 1, 2, MPI_COMM_WORLD);                      \
        P##Recv(&in, 1, MPI_DOUBLE, 1 - rank, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE); \
        if (rank == 1)                                                               \
            P##Send(&out, 1, MPI_DOUBLE, 0, 2, MPI_COMM_WORLD);                      \
    }

PATTERNS(MPI_)
PATTERNS(PMPI_)

static const struct {
    const char *name;
    int calls; /* MPI calls per iteration on one rank */
    void (*intercepted)(void), (*direct)(void);
} patterns[] = {
    {"null_send", 1, MPI_null_send, PMPI_null_send},
    {"allreduce", 1, MPI_allreduce, PMPI_allreduce},
    {"poll", 1, MPI_poll, PMPI_poll},
    {"nonblocking", 3, MPI_nonblocking, PMPI_nonblocking},
    {"pingpong", 2, MPI_pingpong, PMPI_pingpong},
};

static double batch_ns(void (*iteration)(void), int iterations)
{
    PMPI_Barrier(MPI_COMM_WORLD);
    double start = PMPI_Wtime();
    for (int i = 0; i < iterations; i++)
        iteration();
    return (PMPI_Wtime() - start) * 1e9 / iterations;
}

static int ascending(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static double median(double *values)
{
    qsort(values, BATCHES, sizeof *values, ascending);
    return values[BATCHES / 2];
}

int main(int argc, char **argv)
{
    int size, iterations = argc > 1 ? atoi(argv[1]) : 5000;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size != 2 || iterations < 1) {
        fprintf(stderr, "usage: mpirun -np 2 callcost [ITERATIONS_PER_BATCH]\n");
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    for (size_t p = 0; p < sizeof patterns / sizeof *patterns; p++) {
        double bare[BATCHES], added[BATCHES];
        for (int b = 0; b < BATCHES; b++) {
            bare[b] = batch_ns(patterns[p].direct, iterations) / patterns[p].calls;
            added[b] = batch_ns(patterns[p].intercepted, iterations) / patterns[p].calls - bare[b];
        }
        if (rank == 0)
            printf("callcost %-12s bare_ns %8.1f added_ns %8.1f\n", patterns[p].name, median(bare),
                   median(added));
    }
    MPI_Finalize();
    return 0;
}
