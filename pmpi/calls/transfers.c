/* Collectives, one-sided calls and file accesses. */
#include "pmpi/calls/transfers.h"

void rs_after_collective(struct rs_mpi_call *call, struct rs_transfer transfer)
{
    struct rs_envelope *envelope = &call->record.thread->spool.envelope;

    *envelope = rs_with_bytes(*envelope, rs_credit_transfer(call->record.site, transfer));
    rs_call_record(&call->record, RS_TRACE_CALL);
}

static struct rs_request *track_transfer(struct rs_mpi_call *call, const void *request,
                                         enum rs_request_type type)
{
    rs_after(call);
    if (call->error)
        return NULL;
    return rs_track(call, request, type, RS_NO_ENVELOPE, type == RS_REQUEST_COLLECTIVE);
}

void rs_after_collective_init(struct rs_mpi_call *call, struct rs_transfer transfer,
                              const void *request)
{
    struct rs_request *entry = track_transfer(call, request, RS_REQUEST_COLLECTIVE);

    if (entry)
        entry->transfer = transfer;
}

void rs_after_rma(struct rs_mpi_call *call, int target, MPI_Op op, MPI_Count operands,
                  MPI_Datatype operand_type, MPI_Count results, MPI_Datatype result_type)
{
    struct rs_transfer transfer = RS_NO_BYTES;

    if (!call->error && target != MPI_PROC_NULL)
        transfer =
            (struct rs_transfer){op == MPI_NO_OP ? 0 : rs_bytes(call, operands, operand_type),
                                 rs_bytes(call, results, result_type)};
    rs_after_collective(call, transfer);
}

void rs_after_file(struct rs_mpi_call *call, enum rs_request_type type, const void *request)
{
    MPI_Status copy;

    if (request) {
        track_transfer(call, request, type);
        return;
    }

    uint64_t bytes = call->error ? 0 : rs_status_bytes(rs_status_at(call, 0, &copy));
    rs_after_collective(call, type == RS_REQUEST_READ ? (struct rs_transfer){.received = bytes}
                                                      : (struct rs_transfer){.sent = bytes});
}
