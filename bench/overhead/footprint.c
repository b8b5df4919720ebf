/*
 * An almost empty job: footprint [THREADS]. Each of that many threads makes one MPI call. Rank 0
 * prints, in KiB, the memory that the process does not share with others while they are all alive.
 */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_THREADS = 1000 };

static pthread_barrier_t meeting;

static void *call_and_wait(void *unused)
{
    int rank;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    return unused;
}

/* Anonymous and shared memory, which takes in the spool; not the pages of libraries. */
static void print_memory(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    long total = 0, part;
    char line[256];

    while (status && fgets(line, sizeof line, status))
        if (sscanf(line, "RssAnon: %ld", &part) == 1 || sscanf(line, "RssShmem: %ld", &part) == 1)
            total += part;
    if (status)
        fclose(status);
    printf("%ld\n", total);
}

int main(int argc, char **argv)
{
    static pthread_t threads[MOST_THREADS];
    int count = argc > 1 ? atoi(argv[1]) % MOST_THREADS : 0, provided, rank;

    MPI_Init_thread(&argc, &argv, count ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    pthread_barrier_init(&meeting, NULL, count + 1);
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, call_and_wait, NULL);
    pthread_barrier_wait(&meeting);
    if (rank == 0)
        print_memory();
    pthread_barrier_wait(&meeting);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return MPI_Finalize();
}
