/*
 * Point-to-point calls. A send counts when it is posted. A receive counts when it completes, with
 * what arrived, for the site that posted it. `request` and `message` point to handles.
 */
#ifndef RS_MESSAGES_H
#define RS_MESSAGES_H

#include "pmpi/calls/requests.h"

/* Ends every call that makes a request. */
void rs_track_if_untracked(struct rs_mpi_call *call, const void *request);

void rs_after_send(struct rs_mpi_call *call, MPI_Count count, MPI_Datatype type);
void rs_after_receive(struct rs_mpi_call *call);
void rs_after_isend(struct rs_mpi_call *call, MPI_Count count, MPI_Datatype type,
                    const void *request);
void rs_after_ireceive(struct rs_mpi_call *call, const void *request);

/* These were entered with the envelope of their receiving half. */
void rs_after_sendrecv(struct rs_mpi_call *call, MPI_Count count, MPI_Datatype type, int dest,
                       int tag);
void rs_after_isendrecv(struct rs_mpi_call *call, MPI_Count count, MPI_Datatype type, int dest,
                        int tag, MPI_Count room, MPI_Datatype room_type, const void *request);

/* A persistent request counts at each MPI_Start, for the site of that call. */
void rs_after_persistent(struct rs_mpi_call *call, enum rs_request_type request_type,
                         MPI_Count count, MPI_Datatype type, const void *request);
void rs_after_start(struct rs_mpi_call *call); /* after rs_watch_handles */

/* `flag` is NULL for a probe that blocks, and `message` for one that does not match. */
void rs_after_probe(struct rs_mpi_call *call, const int *flag, const void *message);

/* `request` is NULL for MPI_Mrecv. */
void rs_watch_message(struct rs_mpi_call *call, const void *message);
void rs_after_matched_receive(struct rs_mpi_call *call, const void *request);

#endif
