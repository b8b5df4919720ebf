/*
 * Every collective in every form, on 3 ranks. Each argument that MPI ignores is poisoned. With
 * -DLARGE the calls are the large-count ones.
 */
#include "expect.h"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#ifdef LARGE
typedef MPI_Count count_t;
typedef MPI_Aint place_t;
#define FORM(name) name##_c
#else
typedef int count_t;
typedef int place_t;
#define FORM(name) name
#endif

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define PERSISTENT(name) FORM(MPI_##name##_init)
#else
#define PERSISTENT(name) FORM(MPIX_##name##_init)
#endif

/* The extra step puts the function's full name into the text that MOVES makes. */
#define EXPANDED(...) MOVES(__VA_ARGS__)
#define EACH_FORM(sent, received, name, nonblocking, ...)                               \
    (EXPANDED(sent, received, FORM(MPI_##name)(__VA_ARGS__)),                           \
     EXPANDED(sent, received, FORM(MPI_##nonblocking)(__VA_ARGS__, &request)),          \
     MPI_Wait(&request, MPI_STATUS_IGNORE),                                             \
     EXPANDED(0, 0, PERSISTENT(name)(__VA_ARGS__, MPI_INFO_NULL, &request)),            \
     MOVES(sent, received, MPI_Start(&request)), MPI_Wait(&request, MPI_STATUS_IGNORE), \
     MPI_Request_free(&request))

#define NO_TYPE MPI_DATATYPE_NULL
#define NO_COUNT 1000003
#define NO_LIST ((void *)8)

static MPI_Request request;
static double out[64], in[64];
static const count_t rising[] = {1, 2, 3, 4};
static const place_t places[] = {0, 8, 16, 24};

static void to_and_from_a_root(MPI_Comm comm)
{
    int own = 4 * (rank + 1);

    EACH_FORM(rank == 1 ? 20 : 0, rank == 1 ? 0 : 20, Bcast, Ibcast, in, 5, MPI_INT, 1, comm);
    if (rank != 1) {
        for (int pass = 0; pass < 2; pass++) {
            EACH_FORM(12, 0, Reduce, Ireduce, out, NULL, 3, MPI_INT, MPI_SUM, 1, comm);
            EACH_FORM(8, 0, Gather, Igather, out, 2, MPI_INT, NULL, NO_COUNT, NO_TYPE, 1, comm);
            EACH_FORM(0, 8, Scatter, Iscatter, NULL, NO_COUNT, NO_TYPE, in, 2, MPI_INT, 1, comm);
            EACH_FORM(own, 0, Gatherv, Igatherv, out, rank + 1, MPI_INT, NULL, NO_LIST, NO_LIST,
                      NO_TYPE, 1, comm);
            EACH_FORM(0, own, Scatterv, Iscatterv, NULL, NO_LIST, NO_LIST, NO_TYPE, in, rank + 1,
                      MPI_INT, 1, comm);
        }
        return;
    }
    EACH_FORM(12, 12, Reduce, Ireduce, out, in, 3, MPI_INT, MPI_SUM, 1, comm);
    EACH_FORM(8, 24, Gather, Igather, out, 2, MPI_INT, in, 2, MPI_INT, 1, comm);
    EACH_FORM(24, 8, Scatter, Iscatter, out, 2, MPI_INT, in, 2, MPI_INT, 1, comm);
    EACH_FORM(8, 24, Gatherv, Igatherv, out, 2, MPI_INT, in, rising, places, MPI_INT, 1, comm);
    EACH_FORM(24, 8, Scatterv, Iscatterv, out, rising, places, MPI_INT, in, 2, MPI_INT, 1, comm);

    EACH_FORM(12, 12, Reduce, Ireduce, MPI_IN_PLACE, in, 3, MPI_INT, MPI_SUM, 1, comm);
    EACH_FORM(8, 24, Gather, Igather, MPI_IN_PLACE, NO_COUNT, NO_TYPE, in, 2, MPI_INT, 1, comm);
    EACH_FORM(24, 8, Scatter, Iscatter, out, 2, MPI_INT, MPI_IN_PLACE, NO_COUNT, NO_TYPE, 1, comm);
    EACH_FORM(8, 24, Gatherv, Igatherv, MPI_IN_PLACE, NO_COUNT, NO_TYPE, in, rising, places,
              MPI_INT, 1, comm);
    EACH_FORM(24, 8, Scatterv, Iscatterv, out, rising, places, MPI_INT, MPI_IN_PLACE, NO_COUNT,
              NO_TYPE, 1, comm);
}

static void reductions(MPI_Comm comm, const void *from)
{
    EACH_FORM(16, 16, Allreduce, Iallreduce, from, in, 2, MPI_DOUBLE, MPI_SUM, comm);
    EACH_FORM(12, 12, Scan, Iscan, from, in, 3, MPI_INT, MPI_SUM, comm);
    EACH_FORM(12, rank ? 12 : 0, Exscan, Iexscan, from, in, 3, MPI_INT, MPI_SUM, comm);
    EACH_FORM(24, 4 * (rank + 1), Reduce_scatter, Ireduce_scatter, from, in, rising, MPI_INT,
              MPI_SUM, comm);
    EACH_FORM(24, 8, Reduce_scatter_block, Ireduce_scatter_block, from, in, 2, MPI_INT, MPI_SUM,
              comm);
}

static void among_all(MPI_Comm comm)
{
    const MPI_Datatype types[] = {MPI_CHAR, MPI_SHORT, MPI_INT};
    const MPI_Datatype own_types[] = {types[rank], types[rank], types[rank]};
    const MPI_Datatype ints[] = {MPI_INT, MPI_INT, MPI_INT};
    const count_t own_counts[] = {rank + 1, rank + 1, rank + 1}, twos[] = {2, 2, 2};
    int own = 4 * (rank + 1);

    EACH_FORM(8, 24, Allgather, Iallgather, out, 2, MPI_INT, in, 2, MPI_INT, comm);
    EACH_FORM(own, 24, Allgatherv, Iallgatherv, out, rank + 1, MPI_INT, in, rising, places, MPI_INT,
              comm);
    EACH_FORM(24, 24, Alltoall, Ialltoall, out, 2, MPI_INT, in, 2, MPI_INT, comm);
    EACH_FORM(24, 3 * own, Alltoallv, Ialltoallv, out, rising, places, MPI_INT, in, own_counts,
              places, MPI_INT, comm);
    EACH_FORM(14, 6 << rank, Alltoallw, Ialltoallw, out, twos, places, types, in, twos, places,
              own_types, comm);

    EACH_FORM(8, 24, Allgather, Iallgather, MPI_IN_PLACE, NO_COUNT, NO_TYPE, in, 2, MPI_INT, comm);
    EACH_FORM(own, 24, Allgatherv, Iallgatherv, MPI_IN_PLACE, NO_COUNT, NO_TYPE, in, rising, places,
              MPI_INT, comm);
    EACH_FORM(24, 24, Alltoall, Ialltoall, MPI_IN_PLACE, NO_COUNT, NO_TYPE, in, 2, MPI_INT, comm);
    EACH_FORM(24, 24, Alltoallv, Ialltoallv, MPI_IN_PLACE, NO_LIST, NO_LIST, NO_TYPE, in, twos,
              places, MPI_INT, comm);
    EACH_FORM(24, 24, Alltoallw, Ialltoallw, MPI_IN_PLACE, NULL, NULL, NULL, in, twos, places, ints,
              comm);
}

/* Takes over `comm`, where this rank has that many real neighbours each way. */
static void among_neighbors(MPI_Comm comm, int sources, int destinations)
{
    const MPI_Datatype ints[] = {MPI_INT, MPI_INT};
    const MPI_Aint offsets[] = {0, 32};
    const count_t twos[] = {2, 2};
    int one = destinations ? 8 : 0, all = 8 * destinations, got = 8 * sources;

    EACH_FORM(one, got, Neighbor_allgather, Ineighbor_allgather, out, 2, MPI_INT, in, 2, MPI_INT,
              comm);
    EACH_FORM(one, got, Neighbor_allgatherv, Ineighbor_allgatherv, out, 2, MPI_INT, in, twos,
              places, MPI_INT, comm);
    EACH_FORM(all, got, Neighbor_alltoall, Ineighbor_alltoall, out, 2, MPI_INT, in, 2, MPI_INT,
              comm);
    EACH_FORM(all, got, Neighbor_alltoallv, Ineighbor_alltoallv, out, twos, places, MPI_INT, in,
              twos, places, MPI_INT, comm);
    EACH_FORM(all, got, Neighbor_alltoallw, Ineighbor_alltoallw, out, twos, offsets, ints, in, twos,
              offsets, ints, comm);
    MPI_Comm_free(&comm);
}

static void on_topologies(MPI_Comm world)
{
    const int ones[] = {1, 1}, in_a_row = rank == 1 ? 2 : 1;
    MPI_Comm comm;

    MPI_Cart_create(world, 1, (int[]){3}, (int[]){0}, 0, &comm);
    among_neighbors(comm, in_a_row, in_a_row);
    MPI_Graph_create(world, 3, (int[]){1, 3, 4}, (int[]){1, 0, 2, 1}, 0, &comm);
    among_neighbors(comm, in_a_row, in_a_row);

    /* From rank 0 to the others. */
    MPI_Dist_graph_create_adjacent(world, rank ? 1 : 0, (int[]){0}, ones, rank ? 0 : 2,
                                   (int[]){1, 2}, ones, MPI_INFO_NULL, 0, &comm);
    among_neighbors(comm, rank ? 1 : 0, rank ? 0 : 2);

#ifndef OPEN_MPI /* which crashes on MPI_PROC_NULL here */
    int before = rank > 0 ? rank - 1 : MPI_PROC_NULL, after = rank < 2 ? rank + 1 : MPI_PROC_NULL;
    MPI_Dist_graph_create_adjacent(world, 1, &before, ones, 1, &after, ones, MPI_INFO_NULL, 0,
                                   &comm);
    among_neighbors(comm, rank > 0, rank < 2);
#endif
}

/* Ranks 0 and 1 face rank 2. The root is rank 0, so rank 1 takes no part. */
static void rooted_between_groups(MPI_Comm comm)
{
    const int none = MPI_PROC_NULL;

    if (rank == 0) {
        EACH_FORM(20, 0, Bcast, Ibcast, in, 5, MPI_INT, MPI_ROOT, comm);
        EACH_FORM(0, 12, Reduce, Ireduce, out, in, 3, MPI_INT, MPI_SUM, MPI_ROOT, comm);
        EACH_FORM(0, 8, Gather, Igather, NULL, NO_COUNT, NO_TYPE, in, 2, MPI_INT, MPI_ROOT, comm);
        EACH_FORM(4, 0, Scatterv, Iscatterv, out, rising, places, MPI_INT, NULL, NO_COUNT, NO_TYPE,
                  MPI_ROOT, comm);
    } else if (rank == 1) {
        EACH_FORM(0, 0, Bcast, Ibcast, in, 5, MPI_INT, none, comm);
        EACH_FORM(0, 0, Reduce, Ireduce, out, in, 3, MPI_INT, MPI_SUM, none, comm);
        EACH_FORM(0, 0, Gather, Igather, NULL, NO_COUNT, NO_TYPE, NULL, NO_COUNT, NO_TYPE, none,
                  comm);
        EACH_FORM(0, 0, Scatterv, Iscatterv, NULL, NO_LIST, NO_LIST, NO_TYPE, NULL, NO_COUNT,
                  NO_TYPE, none, comm);
    } else {
        EACH_FORM(0, 20, Bcast, Ibcast, in, 5, MPI_INT, 0, comm);
        EACH_FORM(12, 0, Reduce, Ireduce, out, NULL, 3, MPI_INT, MPI_SUM, 0, comm);
        EACH_FORM(8, 0, Gather, Igather, out, 2, MPI_INT, NULL, NO_COUNT, NO_TYPE, 0, comm);
        EACH_FORM(0, 4, Scatterv, Iscatterv, NULL, NO_LIST, NO_LIST, NO_TYPE, in, 1, MPI_INT, 0,
                  comm);
    }
}

static void between_groups(MPI_Comm world)
{
    int alone = rank == 2, remote = alone ? 2 : 1;
    MPI_Comm group, comm;

    MPI_Comm_split(world, alone, rank, &group);
    MPI_Intercomm_create(group, 0, world, alone ? 0 : 2, 0, &comm);
    rooted_between_groups(comm);
    EACH_FORM(16, 16, Allreduce, Iallreduce, out, in, 2, MPI_DOUBLE, MPI_SUM, comm);
    EACH_FORM(8, 8 * remote, Allgather, Iallgather, out, 2, MPI_INT, in, 2, MPI_INT, comm);
    EACH_FORM(8 * remote, 8 * remote, Alltoall, Ialltoall, out, 2, MPI_INT, in, 2, MPI_INT, comm);
    MOVES(8, 4 * remote, MPI_Reduce_scatter_block(out, in, remote, MPI_INT, MPI_SUM, comm));
    MPI_Comm_free(&comm);
    MPI_Comm_free(&group);
}

int main(void)
{
    start();
    MOVES(0, 0, MPI_Barrier(MPI_COMM_WORLD));
    to_and_from_a_root(MPI_COMM_WORLD);
    reductions(MPI_COMM_WORLD, out);
    reductions(MPI_COMM_WORLD, MPI_IN_PLACE);
    among_all(MPI_COMM_WORLD);
    on_topologies(MPI_COMM_WORLD);
    between_groups(MPI_COMM_WORLD);
    return MPI_Finalize();
}
