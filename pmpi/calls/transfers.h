/* The ends of calls that move bytes but no point-to-point message. */
#ifndef RS_TRANSFERS_H
#define RS_TRANSFERS_H

#include "pmpi/calls/requests.h"

void rs_after_collective(struct rs_mpi_call *call, struct rs_transfer transfer);
void rs_after_collective_init(struct rs_mpi_call *call, struct rs_transfer transfer,
                              const void *request);

/* The origin has sent its operands, unless `op` is MPI_NO_OP, and received the results. */
void rs_after_rma(struct rs_mpi_call *call, int target, MPI_Op op, MPI_Count operands,
                  MPI_Datatype operand_type, MPI_Count results, MPI_Datatype result_type);

/* Bytes written are sent, and bytes read received. Without `request` the call kept a status. */
void rs_after_file(struct rs_mpi_call *call, enum rs_request_type type, const void *request);

#endif
