/* What a profile leaves out, and what it keeps at the edges of that. On 1 rank. */
#include "expect.h"

static int number, copy;

static int ask_size(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)key, (void)value, (void)extra;
    return MPI_Comm_size(comm, &number);
}

/* MPI_Finalize calls this while MPI still works. */
static int reduce(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)key, (void)value, (void)extra;
    return MOVES(4, 4, MPI_Allreduce(&number, &copy, 1, MPI_INT, MPI_SUM, comm));
}

static void call_on_free(MPI_Comm comm, MPI_Comm_delete_attr_function *function)
{
    int key;

    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, function, &key, NULL);
    MPI_Comm_set_attr(comm, key, NULL);
}

int main(void)
{
    MPI_Request request;
    MPI_Comm comm;

    MPI_Initialized(&number);
    start();
    call_on_free(MPI_COMM_SELF, reduce);
    for (int i = 0; i < 66000; i++) {
        MPI_Comm_dup(MPI_COMM_SELF, &comm);
        MPI_Comm_free(&comm);
    }

    /* It is past the limit, and its totals are still whole. */
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    GETS(0, 4, MPI_Irecv(&copy, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &request));
    SENDS(0, 4, MPI_Send(&number, 1, MPI_INT, 0, 0, comm));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    call_on_free(comm, ask_size);
    MPI_Comm_free(&comm);

    MOVES(0, 0, MPI_Irecv(&copy, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request));
    MPI_Request_free(&request);
    MPI_Finalize();
    return MPI_Finalized(&number);
}
