/* What the launcher's environment says of this process, before MPI can. */
#ifndef RS_LAUNCH_H
#define RS_LAUNCH_H

#include <stdbool.h>
#include <stdint.h>

/* Each number is -1 where the launcher does not say. */
struct rs_launch {
    int rank;
    int local_rank, local_ranks; /* on this node */
    int programs;                /* more than 1 in a multi-program launch */
    int hydra_fd;                /* the socket to MPICH's launcher, in a job on several nodes */
    uint64_t key;      /* the same for all ranks of one MPI_COMM_WORLD, and for no other process */
    bool ragged_start; /* MPI_Init may return while other nodes are still in it */
};

struct rs_launch rs_launch_read(void);

#endif
