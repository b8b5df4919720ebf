/* The ways into a call, and the plainest ways out. */
#include "pmpi/calls/traffic.h"

bool rs_threaded;

bool rs_enter(struct rs_mpi_call *call, const struct rs_function *function, const void *caller)
{
    if (!rs_call_find(&call->record, function, caller))
        return false;
    call->record.thread->spool.envelope = RS_NO_ENVELOPE;
    rs_call_enter(&call->record);
    return true;
}

RS_HOT bool find_with_comm(struct rs_mpi_call *call, const struct rs_function *function,
                           const void *caller, MPI_Comm comm)
{
    if (!rs_call_find(&call->record, function, caller))
        return false;
    call->comm = rs_comm_find(call->record.site, comm);
    return true;
}

/* The envelope is in the spool before the call begins, to show whom a hung job is waiting for. */
RS_HOT bool enter_addressed(struct rs_mpi_call *call, int peer, int tag)
{
    call->record.thread->spool.envelope = rs_envelope(peer, tag, call->comm);
    rs_call_enter(&call->record);
    return true;
}

bool rs_enter_comm(struct rs_mpi_call *call, const struct rs_function *function, const void *caller,
                   MPI_Comm comm)
{
    return find_with_comm(call, function, caller, comm) && enter_addressed(call, RS_NONE, RS_NONE);
}

bool rs_enter_root(struct rs_mpi_call *call, const struct rs_function *function, const void *caller,
                   MPI_Comm comm, int root)
{
    return find_with_comm(call, function, caller, comm) &&
           enter_addressed(call, root == MPI_ROOT ? rs_spool->rank : rs_comm_peer(call->comm, root),
                           RS_NONE);
}

bool rs_enter_peer(struct rs_mpi_call *call, const struct rs_function *function, const void *caller,
                   MPI_Comm comm, int rank, int tag)
{
    return find_with_comm(call, function, caller, comm) &&
           enter_addressed(call, rs_comm_peer(call->comm, rank), tag == MPI_ANY_TAG ? RS_ANY : tag);
}

void rs_after(struct rs_mpi_call *call)
{
    rs_call_record(&call->record, RS_TRACE_CALL);
}

void rs_after_poll(struct rs_mpi_call *call, const int *flag)
{
    if (call->error || *flag)
        rs_after(call);
    else
        rs_call_record_poll(&call->record);
}
