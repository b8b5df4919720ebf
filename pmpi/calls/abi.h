/* The installed MPI's header, with all that its library exports, and the facts of its ABI. */
#ifndef RS_ABI_H
#define RS_ABI_H

#define OMPI_OMIT_MPI1_COMPAT_DECLS 0 /* old binaries still call what MPI 3 removed */
#include <mpi.h>
#if defined(OPEN_MPI) && __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/*
 * The standard ABI of MPI 5 is C's alone. A Fortran library on top of it is counted where it calls
 * C, so no handle is ever converted, but the code for that is shared with the other ABIs.
 */
#ifdef MPI_ABI_VERSION
#define RS_STANDARD_ABI 1
typedef int MPI_Fint;
#define PMPI_Comm_f2c PMPI_Comm_fromint
#define PMPI_File_f2c PMPI_File_fromint
#define PMPI_Message_f2c PMPI_Message_fromint
#define PMPI_Request_f2c PMPI_Request_fromint
#define PMPI_Request_c2f PMPI_Request_toint
#define PMPI_Session_f2c PMPI_Session_fromint
#define PMPI_Type_f2c PMPI_Type_fromint
#define PMPI_Win_f2c PMPI_Win_fromint
#endif

/* An older release under the same soname lacks these, and then has no Session to call them for. */
#ifdef MPI_SESSION_NULL
#pragma weak PMPI_Group_from_session_pset
#ifdef OPEN_MPI
#pragma weak PMPI_Session_f2c
#endif
#endif

_Static_assert(sizeof(MPI_Fint) == sizeof(int), "Fortran's INTEGER must be C's int");

/* A handle is a pointer in one MPI and an int in another. */
#define RS_KEY(handle) ((uint64_t)(uintptr_t)(handle))

/* MPICH completes MPI_Isendrecv with whatever status its request object last had. */
#if defined(MPICH) || defined(RS_STANDARD_ABI)
enum { RS_EXCHANGE_HAS_STATUS = false };
#else
enum { RS_EXCHANGE_HAS_STATUS = true };
#endif

/* Open MPI's Fortran routines copy statuses back only after success. */
#ifdef OPEN_MPI
enum { RS_FORTRAN_HAS_STATUS_OF_ERRORS = false };
#else
enum { RS_FORTRAN_HAS_STATUS_OF_ERRORS = true };
#endif

/* The two common ABIs fix these members of a status, and a call to read them costs ten times more.
 */
static inline uint64_t rs_status_bytes(const MPI_Status *status)
{
#if defined(OPEN_MPI)
    return status->_ucount;
#elif defined(MPICH)
    return (uint64_t)((unsigned)status->count_hi_and_cancelled >> 1) << 32 |
           (unsigned)status->count_lo;
#else
    MPI_Count bytes = 0;
    PMPI_Get_elements_x(status, MPI_BYTE, &bytes);
    return bytes;
#endif
}

/* All lay it out alike in Fortran. Intel's conversion would assume the program's integers. */
static inline void rs_status_from_fortran(const void *in_fortran, MPI_Status *status)
{
#if defined(OPEN_MPI) || defined(MPICH) || defined(RS_STANDARD_ABI)
    memcpy(status, in_fortran, sizeof *status);
#else
    PMPI_Status_f2c(in_fortran, status);
#endif
}

static inline bool rs_status_cancelled(const MPI_Status *status)
{
#if defined(OPEN_MPI)
    return status->_cancelled;
#elif defined(MPICH)
    return status->count_hi_and_cancelled & 1;
#else
    int cancelled = 0;
    PMPI_Test_cancelled(status, &cancelled);
    return cancelled;
#endif
}

/* Returns the handler that the communicator had, which rs_restore_handler takes over. */
static inline MPI_Errhandler rs_let_errors_return(MPI_Comm comm)
{
    MPI_Errhandler handler;

    PMPI_Comm_get_errhandler(comm, &handler);
    PMPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    return handler;
}

static inline void rs_restore_handler(MPI_Comm comm, MPI_Errhandler handler)
{
    PMPI_Comm_set_errhandler(comm, handler);
    PMPI_Errhandler_free(&handler);
}

/* Whether the library's description of itself has this text. */
static inline bool rs_library_mentions(const char *text)
{
    char *version = calloc(1, MPI_MAX_LIBRARY_VERSION_STRING);
    int length;
    bool found = version && !PMPI_Get_library_version(version, &length) && strstr(version, text);

    free(version);
    return found;
}

/* Or one of the many that are derived from it. The standard ABI's header does not tell. */
static inline bool rs_library_is_mpich(void)
{
#if defined(MPICH)
    return true;
#elif defined(RS_STANDARD_ABI)
    return !rs_library_mentions("Open MPI");
#else
    return false;
#endif
}

#endif
