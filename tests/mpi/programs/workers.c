/*
 * Threads of every sort, each of which takes a name and touches its own number of fresh pages.
 * None but the main thread calls MPI.
 */
#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <threads.h>
#include <unistd.h>

static sem_t may_start, has_finished;

static void touch(const char *name, long pages)
{
    long page = sysconf(_SC_PAGESIZE);
    char *memory =
        mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        abort();
    prctl(PR_SET_NAME, name);
    madvise(memory, pages * page, MADV_NOHUGEPAGE);
    for (long i = 0; i < pages; i++)
        ((volatile char *)memory)[i * page] = 1;
    munmap(memory, pages * page);
}

static void *older_than_mpi(void *unused)
{
    sem_wait(&may_start);
    touch("early", 1000);
    return unused;
}

static void *returns(void *unused)
{
    touch("returns", 2000);
    return unused;
}

static void *exits(void *unused)
{
    touch("exits", 3000);
    pthread_exit(unused);
}

static void *outlives_mpi(void *unused)
{
    touch("lingers", 4000);
    sem_post(&has_finished);
    pause();
    return unused;
}

static int c11(void *unused)
{
    (void)unused;
    touch("c11", 5000);
    return 42;
}

int main(int argc, char **argv)
{
    void *(*routines[])(void *) = {returns, exits};
    pthread_t main_thread = pthread_self(), early, thread;
    thrd_t c11_thread;
    int provided, result;

    sem_init(&may_start, 0, 0);
    sem_init(&has_finished, 0, 0);
    pthread_create(&early, NULL, older_than_mpi, NULL);
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    sem_post(&may_start);
    pthread_join(early, NULL);
    for (int i = 0; i < 2; i++) {
        pthread_create(&thread, NULL, routines[i], NULL);
        pthread_join(thread, NULL);
    }
    pthread_create(&thread, NULL, outlives_mpi, NULL);
    sem_wait(&has_finished);
    thrd_create(&c11_thread, c11, NULL);
    thrd_join(c11_thread, &result);
#pragma omp parallel num_threads(2)
    if (!pthread_equal(pthread_self(), main_thread))
        touch("openmp", 6000);

    MPI_Barrier(MPI_COMM_WORLD);
    touch("main", 7000);
    MPI_Finalize();
    printf("%d\n", result);
    return 0;
}
