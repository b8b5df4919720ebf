/*
 * The bytes of collectives, by one rule: a rank has sent what the call takes from its send buffer,
 * and received what the call puts into its receive buffer, whatever the library does on the wire.
 * MPI_IN_PLACE counts as if there were two buffers. Only significant arguments are read.
 */
#ifndef RS_COLLECTIVES_H
#define RS_COLLECTIVES_H

#include "pmpi/calls/traffic.h"

/* A buffer of one block for each peer, as the arguments describe it. Nothing is read from them yet.
 */
struct rs_blocks {
    enum { RS_SAME_COUNT, RS_INT_COUNTS, RS_LARGE_COUNTS } counted;
    MPI_Count count;
    const void *counts;
    MPI_Datatype type;
    bool typed; /* each block has its own type, from `types` */
    const void *types;
};

#define RS_WIDTH(counts) (sizeof *(counts) == sizeof(int) ? RS_INT_COUNTS : RS_LARGE_COUNTS)
#define RS_SAME(n, of) (&(struct rs_blocks){RS_SAME_COUNT, .count = (n), .type = (of)})
#define RS_COUNTS(ns, of) (&(struct rs_blocks){RS_WIDTH(ns), .counts = (ns), .type = (of)})
#define RS_TYPES(ns, ofs) \
    (&(struct rs_blocks){RS_WIDTH(ns), .counts = (ns), .typed = true, .types = (ofs)})

static inline struct rs_transfer rs_barrier_bytes(const struct rs_mpi_call *call)
{
    (void)call;
    return RS_NO_BYTES;
}

static inline struct rs_transfer rs_allreduce_bytes(const struct rs_mpi_call *call, MPI_Count count,
                                                    MPI_Datatype type)
{
    uint64_t bytes = rs_bytes(call, count, type);

    return (struct rs_transfer){bytes, bytes};
}

struct rs_transfer rs_exscan_bytes(const struct rs_mpi_call *call, MPI_Count count,
                                   MPI_Datatype type);
struct rs_transfer rs_broadcast_bytes(const struct rs_mpi_call *call,
                                      const struct rs_blocks *buffer, int root);
struct rs_transfer rs_reduce_bytes(const struct rs_mpi_call *call, const struct rs_blocks *buffer,
                                   int root);
struct rs_transfer rs_reduce_scatter_bytes(const struct rs_mpi_call *call,
                                           const struct rs_blocks *results);
struct rs_transfer rs_gather_bytes(const struct rs_mpi_call *call, bool in_place,
                                   const struct rs_blocks *send, const struct rs_blocks *receive,
                                   int root);
struct rs_transfer rs_scatter_bytes(const struct rs_mpi_call *call, const struct rs_blocks *send,
                                    bool in_place, const struct rs_blocks *receive, int root);
struct rs_transfer rs_allgather_bytes(const struct rs_mpi_call *call, bool in_place,
                                      const struct rs_blocks *send,
                                      const struct rs_blocks *receive);
struct rs_transfer rs_alltoall_bytes(const struct rs_mpi_call *call, bool in_place,
                                     const struct rs_blocks *send, const struct rs_blocks *receive);
struct rs_transfer rs_neighbor_allgather_bytes(const struct rs_mpi_call *call,
                                               const struct rs_blocks *send,
                                               const struct rs_blocks *receive);
struct rs_transfer rs_neighbor_alltoall_bytes(const struct rs_mpi_call *call,
                                              const struct rs_blocks *send,
                                              const struct rs_blocks *receive);

#endif
