/*
 * MPI_THREAD_MULTIPLE on 2 ranks. Every thread posts requests at the same sites, and completes
 * those of the next thread while that one is already posting more.
 */
#include <mpi.h>
#include <pthread.h>
#include <stddef.h>

enum { THREADS = 4, ROUNDS = 100, BATCH = 10 };

static MPI_Request requests[2][THREADS][2 * BATCH];
static int out[THREADS], in[2][THREADS][BATCH][THREADS];
static pthread_barrier_t posted;
static int other;

static void *work(void *argument)
{
    int self = *(int *)argument;

    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request *own = requests[round % 2][self];

        for (int i = 0; i < BATCH; i++) {
            MPI_Irecv(in[round % 2][self][i], THREADS, MPI_INT, MPI_ANY_SOURCE, self,
                      MPI_COMM_WORLD, own++);
            MPI_Isend(out, self + 1, MPI_INT, other, self, MPI_COMM_WORLD, own++);
        }
        pthread_barrier_wait(&posted);
        MPI_Waitall(2 * BATCH, requests[round % 2][(self + 1) % THREADS], MPI_STATUSES_IGNORE);
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    int numbers[THREADS], level;

    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &other);
    other = 1 - other;
    pthread_barrier_init(&posted, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        pthread_create(&threads[i], NULL, work, &numbers[i]);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    MPI_Finalize();
    return level != MPI_THREAD_MULTIPLE;
}
