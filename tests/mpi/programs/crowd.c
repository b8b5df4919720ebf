/*
 * crowd WAVES THREADS STACK FILES: runs waves of threads that are all alive at once, on stacks of
 * that many bytes or the least there can be. Each thread makes one MPI call and touches fresh
 * pages. While a wave is alive, the main thread opens FILES files.
 */
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST = 1000, PAGES = 4 };

static pthread_barrier_t barrier;
static atomic_int worked;

static void *work(void *unused)
{
    size_t page = getpagesize();
    char *fresh = mmap(NULL, PAGES * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int size;

    for (int i = 0; i < PAGES; i++)
        fresh[i * page] = 1;
    munmap(fresh, PAGES * page);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    worked++;
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

static int open_files(int count)
{
    int fds[MOST], opened = 0;

    while (opened < count && (fds[opened] = open("/dev/null", O_RDONLY)) >= 0)
        opened++;
    for (int i = 0; i < opened; i++)
        close(fds[i]);
    return opened;
}

int main(int argc, char **argv)
{
    int waves = atoi(argv[1]), count = atoi(argv[2]), files = atoi(argv[4]), opened = 0, level;
    long stack = atol(argv[3]), least = sysconf(_SC_THREAD_STACK_MIN);
    pthread_attr_t attributes;
    pthread_t threads[MOST];

    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack > least ? stack : least);
    pthread_barrier_init(&barrier, NULL, count + 1);
    while (waves--) {
        for (int i = 0; i < count; i++)
            if (pthread_create(&threads[i], &attributes, work, NULL) != 0)
                return 1;
        pthread_barrier_wait(&barrier);
        opened += open_files(files);
        pthread_barrier_wait(&barrier);
        for (int i = 0; i < count; i++)
            pthread_join(threads[i], NULL);
    }
    printf("%d threads, %d files\n", worked, opened);
    MPI_Finalize();
    return 0;
}
