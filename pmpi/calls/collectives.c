/* Applies the rule of collectives.h to each pattern. */
#include "pmpi/calls/collectives.h"

#include "pmpi/calls/neighbors.h"

static uint64_t block(const struct rs_mpi_call *call, const struct rs_blocks *blocks, int index)
{
    MPI_Count count = blocks->counted == RS_SAME_COUNT ? blocks->count
                      : blocks->counted == RS_INT_COUNTS
                          ? ((const int *)blocks->counts)[index]
                          : ((const MPI_Count *)blocks->counts)[index];

    if (!count || !blocks->typed)
        return rs_bytes(call, count, blocks->type);
    return rs_bytes(call, count,
                    call->binding == RS_C
                        ? ((const MPI_Datatype *)blocks->types)[index]
                        : PMPI_Type_f2c(((const MPI_Fint *)blocks->types)[index]));
}

/* The first `count` blocks. */
static uint64_t total(const struct rs_mpi_call *call, const struct rs_blocks *blocks, int count)
{
    uint64_t bytes = 0;

    if (blocks->counted == RS_SAME_COUNT)
        return count ? count * block(call, blocks, 0) : 0;
    for (int i = 0; i < count; i++)
        bytes += block(call, blocks, i);
    return bytes;
}

static bool is_root(const struct rs_mpi_call *call, int root)
{
    return call->comm->inter ? root == MPI_ROOT : root == call->comm->rank;
}

/* Whether it has a block to give to the root or take from it. The root's own group has none. */
static bool takes_part(const struct rs_mpi_call *call, int root)
{
    return !call->comm->inter || (root != MPI_ROOT && root != MPI_PROC_NULL);
}

struct rs_transfer rs_exscan_bytes(const struct rs_mpi_call *call, MPI_Count count,
                                   MPI_Datatype type)
{
    uint64_t bytes = rs_bytes(call, count, type);

    return (struct rs_transfer){bytes, call->comm->rank ? bytes : 0};
}

struct rs_transfer rs_broadcast_bytes(const struct rs_mpi_call *call,
                                      const struct rs_blocks *buffer, int root)
{
    if (is_root(call, root))
        return (struct rs_transfer){.sent = block(call, buffer, 0)};
    return (struct rs_transfer){.received = takes_part(call, root) ? block(call, buffer, 0) : 0};
}

struct rs_transfer rs_reduce_bytes(const struct rs_mpi_call *call, const struct rs_blocks *buffer,
                                   int root)
{
    return (struct rs_transfer){takes_part(call, root) ? block(call, buffer, 0) : 0,
                                is_root(call, root) ? block(call, buffer, 0) : 0};
}

struct rs_transfer rs_reduce_scatter_bytes(const struct rs_mpi_call *call,
                                           const struct rs_blocks *results)
{
    return (struct rs_transfer){total(call, results, call->comm->size),
                                block(call, results, call->comm->rank)};
}

static uint64_t own_block(const struct rs_mpi_call *call, bool in_place,
                          const struct rs_blocks *own, const struct rs_blocks *all)
{
    return in_place ? block(call, all, call->comm->rank) : block(call, own, 0);
}

struct rs_transfer rs_gather_bytes(const struct rs_mpi_call *call, bool in_place,
                                   const struct rs_blocks *send, const struct rs_blocks *receive,
                                   int root)
{
    bool gathers = is_root(call, root);

    return (struct rs_transfer){
        takes_part(call, root) ? own_block(call, in_place && gathers, send, receive) : 0,
        gathers ? total(call, receive, call->comm->peers) : 0};
}

struct rs_transfer rs_scatter_bytes(const struct rs_mpi_call *call, const struct rs_blocks *send,
                                    bool in_place, const struct rs_blocks *receive, int root)
{
    /* A scatter is a gather backwards. */
    struct rs_transfer backwards = rs_gather_bytes(call, in_place, receive, send, root);

    return (struct rs_transfer){backwards.received, backwards.sent};
}

struct rs_transfer rs_allgather_bytes(const struct rs_mpi_call *call, bool in_place,
                                      const struct rs_blocks *send, const struct rs_blocks *receive)
{
    return (struct rs_transfer){own_block(call, in_place, send, receive),
                                total(call, receive, call->comm->peers)};
}

struct rs_transfer rs_alltoall_bytes(const struct rs_mpi_call *call, bool in_place,
                                     const struct rs_blocks *send, const struct rs_blocks *receive)
{
    uint64_t received = total(call, receive, call->comm->peers);

    return (struct rs_transfer){in_place ? received : total(call, send, call->comm->peers),
                                received};
}

/* The blocks of a neighbour that is MPI_PROC_NULL are left alone. */
static uint64_t total_for(const struct rs_mpi_call *call, const struct rs_blocks *blocks,
                          const int *neighbors, int count)
{
    uint64_t bytes = 0;

    for (int i = 0; i < count; i++)
        if (neighbors[i] != MPI_PROC_NULL)
            bytes += block(call, blocks, i);
    return bytes;
}

struct rs_transfer rs_neighbor_alltoall_bytes(const struct rs_mpi_call *call,
                                              const struct rs_blocks *send,
                                              const struct rs_blocks *receive)
{
    const struct rs_neighbors *neighbors = rs_neighbors_of(call->comm);

    return (struct rs_transfer){
        total_for(call, send, neighbors->destinations, neighbors->destination_count),
        total_for(call, receive, neighbors->sources, neighbors->source_count)};
}

/* The send buffer is one block, however many neighbours get it. */
struct rs_transfer rs_neighbor_allgather_bytes(const struct rs_mpi_call *call,
                                               const struct rs_blocks *send,
                                               const struct rs_blocks *receive)
{
    struct rs_transfer transfer = rs_neighbor_alltoall_bytes(call, send, receive);

    transfer.sent = transfer.sent ? block(call, send, 0) : 0;
    return transfer;
}
