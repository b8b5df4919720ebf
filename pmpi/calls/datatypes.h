/* The bytes in a buffer. */
#ifndef RS_DATATYPES_H
#define RS_DATATYPES_H

#include "pmpi/calls/call.h"

/* The sizes of the predefined types, which are never freed. Constant once recording starts. */
extern struct rs_map rs_predefined_sizes __attribute__((visibility("hidden")));

void rs_datatypes_start(void);
uint64_t rs_derived_bytes(MPI_Count count, MPI_Datatype type, uint64_t entered);

/* Before a type is freed that another thread's call may be using. */
void rs_datatypes_keep_size(MPI_Datatype type);

/* For the arguments of a call that has succeeded. */
RS_HOT uint64_t rs_bytes(const struct rs_mpi_call *call, MPI_Count count, MPI_Datatype type)
{
    struct rs_memo *memo = &call->record.site->memo;

    count = RS_MAX(count, 0); /* MPICH 5 reports success once an error handler has run */
    if (rs_likely(memo->type == RS_KEY(type)))
        return count * memo->type_size;

    uint64_t size = rs_map_get(&rs_predefined_sizes, RS_KEY(type));
    if (!size)
        return rs_derived_bytes(count, type, call->record.thread->spool.entered);
    memo->type = RS_KEY(type);
    memo->type_size = size;
    return count * size;
}

#endif
