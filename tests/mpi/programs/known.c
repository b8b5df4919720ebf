/* The same calls as known.F90, on 2 ranks. Prints a checksum of all that it got. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

static int out[16], in[64], rank, other, total;
static MPI_Comm comm;
static MPI_Request requests[2];
static MPI_Status status;

static void add(int number)
{
    for (int i = 0; i < 64; i++)
        number += in[i];
    total = (3 * total + number) % 1000003;
}

static void make_communicator(void)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length;

    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comm);
    MPI_Comm_set_name(comm, "the other way");
    MPI_Comm_get_name(comm, name, &length);
    add(length + (int)strlen(name));
}

static void blocking(void)
{
    int count;

    MPI_Send(out, 3, MPI_INT, other, 1, comm);
    MPI_Recv(in, 16, MPI_INT, MPI_ANY_SOURCE, 1, comm, MPI_STATUS_IGNORE);
    MPI_Sendrecv(out, 2 + rank, MPI_INT, other, 2, in, 16, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG,
                 comm, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    add(count + status.MPI_SOURCE);
}

/* The receive is in the given place, and the other request is null. */
static void post(int place, int count)
{
    requests[!place] = MPI_REQUEST_NULL;
    MPI_Irecv(in, 16, MPI_INT, MPI_ANY_SOURCE, 3, comm, &requests[place]);
    MPI_Ssend(out, count, MPI_INT, other, 3, comm);
}

static void completions(void)
{
    MPI_Status statuses[2];
    int which, done, indices[2], flag;

    for (int place = 0; place < 2; place++) {
        post(place, 1);
        MPI_Waitany(2, requests, &which, MPI_STATUS_IGNORE);
        post(place, 2);
        MPI_Waitsome(2, requests, &done, indices, MPI_STATUSES_IGNORE);
        post(place, 3);
        for (flag = 0; !flag;)
            MPI_Testany(2, requests, &which, &flag, &status);
        post(place, 4);
        for (done = 0; !done;)
            MPI_Testsome(2, requests, &done, indices, statuses);
        post(place, 5);
        for (flag = 0; !flag;)
            MPI_Testall(2, requests, &flag, MPI_STATUSES_IGNORE);
        post(place, 6);
        for (flag = 0; !flag;)
            MPI_Test(&requests[place], &flag, MPI_STATUS_IGNORE);
        add(done);
    }
    post(0, 7);
    MPI_Request_free(&requests[0]);
    MPI_Barrier(comm);
}

static void persistent_and_matched(void)
{
    MPI_Datatype pair;
    MPI_Message message;

    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_commit(&pair);
    MPI_Recv_init(in, 8, pair, other, 4, comm, &requests[0]);
    MPI_Send_init(out, 3, pair, other, 4, comm, &requests[1]);
    MPI_Type_free(&pair);
    for (int i = 0; i < 2; i++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    for (int i = 0; i < 2; i++)
        MPI_Request_free(&requests[i]);
    MPI_Isend(out, 9, MPI_INT, other, 5, comm, &requests[0]);
    MPI_Mprobe(MPI_ANY_SOURCE, 5, comm, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, 16, MPI_INT, &message, MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    add(0);
}

static void collectives(void)
{
    const MPI_Datatype types[] = {MPI_INT, MPI_INT};
    const int counts[] = {2, 2}, places[] = {0, 8};

    MPI_Bcast(in, 5, MPI_INT, 0, comm);
    MPI_Allreduce(MPI_IN_PLACE, in, 4, MPI_INT, MPI_SUM, comm);
    MPI_Allgather(MPI_IN_PLACE, 999, MPI_DATATYPE_NULL, in, 3, MPI_INT, comm);
    MPI_Gatherv(out, 2 - rank, MPI_INT, in, (int[]){1, 2}, (int[]){0, 1}, MPI_INT, 1, comm);
    MPI_Alltoallw(out, counts, places, types, in, counts, places, types, comm);
    add(0);
}

static void window_and_file(void)
{
    MPI_Win window;
    MPI_File file;

    MPI_Win_create(in, sizeof in, sizeof *in, MPI_INFO_NULL, comm, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, 6, MPI_INT, other, 20, 6, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    MPI_File_open(comm, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, 28 * rank, out, 7, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_read_at(file, 28 * rank, in, 2, MPI_INT, &status);
    MPI_File_close(&file);
    add(0);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    other = rank; /* in the reversed communicator */
    for (int i = 0; i < 16; i++)
        out[i] = 100 * rank + i + 1;
    make_communicator();
    blocking();
    completions();
    persistent_and_matched();
    collectives();
    window_and_file();
    MPI_Comm_free(&comm);
    if (rank == 0)
        printf("checksum %d\n", total);
    return MPI_Finalize();
}
