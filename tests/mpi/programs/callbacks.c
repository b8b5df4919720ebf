/* Delete callbacks that free and complete requests, on 1 rank. */
#include "expect.h"

#define WORLD MPI_COMM_WORLD

static int out[4], in[4], deleted;
static MPI_Request kept;

static int free_kept(MPI_Datatype type, int key, void *value, void *extra)
{
    (void)type, (void)key, (void)value, (void)extra;
    deleted++;
    return MPI_Request_free(&kept);
}

static int free_kept_with_comm(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm;
    return free_kept(MPI_DATATYPE_NULL, key, value, extra);
}

static int complete_kept(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    return MPI_Wait(&kept, MPI_STATUS_IGNORE);
}

static MPI_Comm comm_with(MPI_Comm_delete_attr_function *callback)
{
    MPI_Comm comm;
    int key;

    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, callback, &key, NULL);
    MPI_Comm_set_attr(comm, key, NULL);
    return comm;
}

static void receive_unwatched(MPI_Datatype type, MPI_Comm comm)
{
    MPI_Request request;

    MPI_Recv_init(in, 1, MPI_INT, 0, 9, WORLD, &kept);
    MPI_Recv_init(in, 1, type, 0, 0, comm, &request);
    GETS(0, 8, MPI_Start(&request));
    MPI_Request_free(&request);
    SENDS(0, 8, MPI_Ssend(out, 2, MPI_INT, 0, 0, comm));
}

/* A freed request that has completed does not put off the end of what it used. */
static void run_on_time(void)
{
    MPI_Comm comm = comm_with(free_kept_with_comm);
    MPI_Datatype type;
    int key;

    MPI_Type_vector(2, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, free_kept, &key, NULL);
    MPI_Type_set_attr(type, key, NULL);
    receive_unwatched(type, comm);
    MPI_Comm_free(&comm);
    printf("deleted %d\n", deleted);
    receive_unwatched(type, WORLD);
    MPI_Type_free(&type);
    printf("deleted %d\n", deleted);
}

static int query(void *state, MPI_Status *status)
{
    (void)state;
    MPI_Status_set_cancelled(status, 0);
    return MPI_Status_set_elements(status, MPI_BYTE, 999);
}

static int release(void *state)
{
    return state != NULL;
}

static int cancel(void *state, int complete)
{
    (void)complete;
    return release(state);
}

/* The request that next has its handle is not taken for that receive. */
static void completes_unseen(void)
{
    MPI_Comm comm = comm_with(complete_kept);
    MPI_Request later[8];

    MOVES(0, 0, MPI_Irecv(in, 1, MPI_INT, 0, 0, WORLD, &kept));
    SENDS(0, 4, MPI_Send(out, 1, MPI_INT, 0, 0, WORLD));
    MPI_Comm_free(&comm);
    for (int i = 0; i < 8; i++)
        MPI_Grequest_start(query, release, cancel, NULL, &later[i]);
    for (int i = 0; i < 8; i++)
        MPI_Grequest_complete(later[i]);
    MPI_Waitall(8, later, MPI_STATUSES_IGNORE);
}

int main(void)
{
    start();
    run_on_time();
    completes_unseen();
    return MPI_Finalize();
}
