/*
 * Requests that the application frees before they complete.
 *
 * Nobody would ever learn what such a receive got, or whether such a send was cancelled. So we keep
 * the request, give MPI_Request_free an idle one to free in its place, and free ours once it has
 * completed, as MPI itself would have.
 */
#include "pmpi/calls/completion.h"
#include "runtime/base/guard.h"
#include "runtime/record/notes.h"

/* The idle request needs MPI_COMM_SELF, which a program that uses only Sessions lacks. */
bool rs_orphans_allowed;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct orphan {
    MPI_Request handle;
    struct rs_request request;
} * orphans;
static size_t capacity, cursor;
static _Atomic size_t count;

static void note_lost(void)
{
    rs_note("freed-request", "a request was freed and not seen to complete; what it received is "
                             "not counted");
}

static bool adopt(struct rs_mpi_call *call, void *place, const struct rs_request *request)
{
    RS_GUARD;
    MPI_Request idle;

    pthread_mutex_lock(&lock);
    bool adopted =
        rs_orphans_allowed && rs_reserve(&orphans, &capacity, count + 1, sizeof *orphans) == 0 &&
        PMPI_Recv_init(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_SELF, &idle) == MPI_SUCCESS;
    if (adopted) {
        orphans[count++] = (struct orphan){rs_request_at(call, place, 0), *request};
        if (call->binding == RS_C)
            *(MPI_Request *)place = idle;
        else
            *(MPI_Fint *)place = PMPI_Request_c2f(idle);
    }
    pthread_mutex_unlock(&lock);
    return adopted;
}

void rs_before_request_free(struct rs_mpi_call *call, void *request)
{
    struct rs_request entry;

    if (!request ||
        !rs_request_take(&call->record, RS_KEY(rs_request_at(call, request, 0)), &entry))
        return;

    bool has_news = entry.active && entry.type != RS_REQUEST_COLLECTIVE &&
                    (entry.type != RS_REQUEST_SEND || entry.cancelled);
    /* A file's request must not outlive the file. */
    bool on_file = entry.type == RS_REQUEST_READ || entry.type == RS_REQUEST_WRITE;
    if (has_news && !on_file && adopt(call, request, &entry))
        return;
    if (has_news)
        note_lost();
    if (entry.comm)
        rs_comm_release(entry.comm);
}

/* Under the lock. Lets the orphan go if it has completed, or in any case if this is the `end`. */
static bool settle(struct rs_call *call, struct orphan *orphan, bool end)
{
    MPI_Status status;
    int done = 0;

    PMPI_Request_get_status(orphan->handle, &done, &status);
    if (!done && !end)
        return false;
    if (done)
        rs_credit_completed(call, &orphan->request, &status);
    else
        note_lost();
    PMPI_Request_free(&orphan->handle);
    if (orphan->request.comm)
        rs_comm_release(orphan->request.comm);
    *orphan = orphans[--count];
    return true;
}

/* Each call adds at most one orphan and looks at two, so completed ones never pile up. */
void rs_after_request_free(struct rs_mpi_call *call)
{
    rs_after(call);
    if (!count)
        return;

    RS_GUARD;
    pthread_mutex_lock(&lock);
    for (int i = 0; i < 2 && count; i++) {
        cursor %= count;
        cursor += !settle(&call->record, &orphans[cursor], false);
    }
    pthread_mutex_unlock(&lock);
}

/* MPI_Comm_disconnect may wait until no request refers to the communicator. */
void rs_before_disconnect(struct rs_mpi_call *call, const void *handle)
{
    RS_GUARD;
    const struct rs_comm *comm = rs_before_comm_free(call, handle);

    pthread_mutex_lock(&lock);
    for (size_t i = count; comm && i--;)
        if (rs_with_bytes(orphans[i].request.spool.envelope, 0).payload == comm->payload)
            settle(&call->record, &orphans[i], true);
    pthread_mutex_unlock(&lock);
}

void rs_orphans_settle(struct rs_call *call)
{
    pthread_mutex_lock(&lock);
    while (count)
        settle(call, orphans, true);
    pthread_mutex_unlock(&lock);
}
