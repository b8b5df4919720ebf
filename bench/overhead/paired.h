/*
 * Times the same work through MPI_* (intercepted) and PMPI_* (not intercepted) in alternating
 * batches of one process, so that a drifting machine affects both alike.
 */
#ifndef RS_BENCH_PAIRED_H
#define RS_BENCH_PAIRED_H

#include <mpi.h>
#include <stdlib.h>

enum { BATCHES = 21 };

/*
 * Per iteration: the median batch, and the median and mean difference between paired batches. The
 * mean is noisier, but also has the work that a tool does in few batches, such as growing a buffer.
 */
struct cost {
    double bare_ns, added_ns, mean_added_ns;
};

static double batch_ns(void (*iteration)(void), int iterations, MPI_Comm in_step)
{
    if (in_step != MPI_COMM_NULL)
        PMPI_Barrier(in_step);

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

static struct cost measure_pair(void (*direct)(void), void (*intercepted)(void), int iterations,
                                MPI_Comm in_step)
{
    double bare[BATCHES], added[BATCHES], sum = 0;

    for (int b = 0; b < BATCHES; b++) {
        bare[b] = batch_ns(direct, iterations, in_step);
        added[b] = batch_ns(intercepted, iterations, in_step) - bare[b];
        sum += added[b];
    }
    return (struct cost){median(bare), median(added), sum / BATCHES};
}

#endif
