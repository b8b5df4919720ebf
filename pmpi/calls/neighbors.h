/* Whom a rank's neighbourhood collectives talk to. */
#ifndef RS_NEIGHBORS_H
#define RS_NEIGHBORS_H

#include "pmpi/calls/comms.h"

/* In the order of the blocks of a buffer. Any of them may be MPI_PROC_NULL. */
struct rs_neighbors {
    int source_count, destination_count;
    int *destinations;
    int sources[];
};

/*
 * Never NULL. It is first asked before the call, during which another thread may free the
 * communicator. Needs no lock, since one thread at a time calls collectives on a communicator.
 */
const struct rs_neighbors *rs_neighbors_of(struct rs_comm *comm);

#endif
