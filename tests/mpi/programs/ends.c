/*
 * ends HOW [SECONDS]: after a barrier, the last rank comes to its end in some unusual way. Each
 * rank that gets through MPI_Finalize writes the wall and CPU seconds of that call to took.RANK.
 */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const char *how;
static int rank, last;

static int is(const char *word)
{
    return strcmp(how, word) == 0;
}

static double seconds(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int fail_on_last(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    return rank == last ? MPI_ERR_OTHER : MPI_SUCCESS;
}

static int never_copied(MPI_Comm comm, int key, void *extra, void *in, void *out, int *flag)
{
    (void)comm, (void)key, (void)extra, (void)in, (void)out, (void)flag;
    abort();
}

static void never_called(MPI_Comm *comm, int *error, ...)
{
    (void)comm, (void)error;
    abort();
}

#ifdef MPICH
/* The world's attributes are the last thing that MPI_Finalize shows to a program. */
static int check_handler(MPI_Comm comm, int key, void *value, void *extra)
{
    MPI_Errhandler handler;

    (void)key, (void)value, (void)extra;
    MPI_Comm_get_errhandler(comm, &handler);
    if (handler == MPI_ERRORS_RETURN)
        abort();
    return MPI_SUCCESS;
}
#endif

static void own_the_world(void)
{
    MPI_Errhandler handler;
    int key;

    MPI_Comm_create_errhandler(never_called, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
#ifdef MPICH
    MPI_Comm_create_keyval(never_copied, check_handler, &key, NULL);
#else
    MPI_Comm_create_keyval(never_copied, MPI_COMM_NULL_DELETE_FN, &key, NULL);
#endif
    MPI_Comm_set_attr(MPI_COMM_WORLD, key, NULL);
}

static char untouched[64];

static void leave_receive_open(int tag)
{
    MPI_Request request;

    MPI_Irecv(untouched, sizeof untouched, MPI_CHAR, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &request);
    if (is("freed-receive"))
        MPI_Request_free(&request);
}

static void last_calls(void)
{
    MPI_Request request;
    MPI_Comm copy;
    int key;

    if (is("callback")) {
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, fail_on_last, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    } else if (is("dup")) {
        MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    } else if (is("ibarrier")) {
        MPI_Ibarrier(MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (is("pause")) {
        usleep(500000);
    } else if (is("own-world")) {
        own_the_world();
    }
}

/* A child continues it, as a debugger's user would. */
static void stop_for(unsigned delay)
{
    pid_t self = getpid();

    if (fork() == 0) {
        sleep(delay);
        kill(self, SIGCONT);
        _exit(0);
    }
    raise(SIGSTOP);
}

static void finalize(void)
{
    double wall = seconds(CLOCK_MONOTONIC), cpu = seconds(CLOCK_THREAD_CPUTIME_ID);
    char name[32];

    MPI_Finalize();
    snprintf(name, sizeof name, "took.%d", rank);

    FILE *file = fopen(name, "w");
    fprintf(file, "%f %f\n", seconds(CLOCK_MONOTONIC) - wall,
            seconds(CLOCK_THREAD_CPUTIME_ID) - cpu);
    fclose(file);
}

int main(int argc, char **argv)
{
    how = argv[1];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &last);
    last--;
    MPI_Barrier(MPI_COMM_WORLD);
    last_calls();
    if (rank == last && strstr(how, "receive"))
        leave_receive_open(is("tagged-receive") ? 7 : MPI_ANY_TAG);
    if (rank == last && is("late"))
        sleep(atoi(argv[2]));
    if (rank == last && is("stop"))
        stop_for(atoi(argv[2]));
#ifdef OPEN_MPI
    /* Open MPI 4.1 hangs one bare job in five if a rank goes before the others are in its fence. */
    if (rank == last && (is("die") || is("exit")))
        usleep(1500000);
#endif
    if (rank == last && is("die"))
        raise(SIGKILL);
    if (rank == last && is("exit"))
        exit(0);
    finalize();
    return memcmp(untouched, (char[sizeof untouched]){0}, sizeof untouched) ? 3 : 0;
}
