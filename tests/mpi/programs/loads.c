/* loads MODULE: makes first calls of MPI functions in the midst of dlopen. -DMODULE builds that. */
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>

static int number;

#ifdef MODULE
static void *ask_size(void *unused)
{
    MPI_Comm_size(MPI_COMM_WORLD, &number);
    return unused;
}

/* The loader's lock is held meanwhile. */
__attribute__((constructor)) static void wait_for_a_thread(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, ask_size, NULL);
    pthread_join(thread, NULL);
}
#else
int main(int argc, char **argv)
{
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &number);
    if (!dlopen("./absent.so", RTLD_NOW)) {
        MPI_Comm_rank(MPI_COMM_WORLD, &number);
        printf("%s\n", dlerror());
    }
    printf("loaded %d\n", dlopen(argv[1], RTLD_NOW) != NULL);
    return MPI_Finalize();
}
#endif
