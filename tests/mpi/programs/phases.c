/* Regions, pauses and stretches of work, on 2 ranks. The argument picks which. */
#include <papi.h>
#include <pthread.h>
#include <time.h>

#include "../../papi/faults.h"
#include "expect.h"

#define WORLD MPI_COMM_WORLD
#define IN(name, statement) (PAPI_hl_region_begin(name), statement, PAPI_hl_region_end(name))

static void rest(long milliseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
}

static void *work(void *unused)
{
    IN("worker", cause_faults(300));
    return unused;
}

static void nested(void)
{
    pthread_t thread;

    PAPI_hl_region_begin("step");
    for (int i = 0; i < 3; i++) {
        IN("touch", cause_faults(1000));
        IN("exchange", (rest(rank ? 0 : 20), MPI_Barrier(WORLD)));
    }
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
    PAPI_hl_region_end("step");
    IN("touch", cause_faults(500));

    for (int i = 0; i < 2; i++) {
        PAPI_hl_region_begin("early");
        PAPI_hl_region_begin("late");
        PAPI_hl_region_end("early");
        cause_faults(200);
        PAPI_hl_region_end("late");
    }
    PAPI_hl_region_begin("left open");
}

static void past_the_limits(void)
{
    char name[2000] = "";

    PAPI_hl_region_end("never begun");
    memset(name, 'x', sizeof name - 1);
    IN(name, (void)0);
    for (int i = 0; i < 300; i++)
        PAPI_hl_region_begin("deep");
    for (int i = 0; i < 300; i++)
        PAPI_hl_region_end("deep");
    for (int i = 0; i < 33000; i++) {
        snprintf(name, sizeof name, "region %d", i);
        IN(name, (void)0);
    }
}

/* A message counts if its call was made while recording, whenever it completes. */
static void paused(void)
{
    int other = 1 - rank, out[4] = {0}, in[8];
    MPI_Request early[2], late[2];
    MPI_Comm comm;

    PAPI_hl_region_begin("around");
    GETS(other, 4, MPI_Irecv(in, 4, MPI_INT, other, 1, WORLD, &early[0]));
    SENDS(other, 4, MPI_Isend(out, 1, MPI_INT, other, 1, WORLD, &early[1]));
    MPI_Pcontrol(0);
    MPI_Waitall(2, early, MPI_STATUSES_IGNORE);
    MPI_Comm_split(WORLD, 0, -rank, &comm);
    MPI_Allreduce(out, in, 4, MPI_INT, MPI_SUM, WORLD);
    cause_faults(5000);
    rest(200);
    MPI_Pcontrol(2);
    MPI_Irecv(in, 4, MPI_INT, other, 2, WORLD, &late[0]);
    MPI_Isend(out, 2, MPI_INT, other, 2, WORLD, &late[1]);
    MPI_Pcontrol(1);
    MOVES(0, 0, MPI_Waitall(2, late, MPI_STATUSES_IGNORE));
    SENDS(other, 12, MPI_Send(out, 3, MPI_INT, rank, 3, comm));
    GETS(other, 12, MPI_Recv(in, 4, MPI_INT, rank, 3, comm, MPI_STATUS_IGNORE));
    cause_faults(1000);
    PAPI_hl_region_end("around");
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    start();
    IN("warm", cause_faults(1));
    if (!strcmp(argv[1], "nested"))
        nested();
    else if (!strcmp(argv[1], "limits"))
        past_the_limits();
    else
        paused();
    return MPI_Finalize();
}
