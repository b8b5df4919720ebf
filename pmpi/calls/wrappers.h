/* All that the generated wrappers use, and the tables that they make. */
#ifndef RS_WRAPPERS_H
#define RS_WRAPPERS_H

#include "pmpi/calls/collectives.h"
#include "pmpi/calls/completion.h"
#include "pmpi/calls/messages.h"
#include "pmpi/calls/neighbors.h"
#include "pmpi/calls/transfers.h"
#include "pmpi/job/lifecycle.h"

/* The shim jumps to a wrapper, so this is an address in the application. */
#define RS_CALLER __builtin_return_address(0)

/*
 * For the C wrappers that programs call in their inner loops. They are compiled in one unit with
 * the functions that they call, and have all of those inlined and specialised.
 */
#define RS_FLATTEN __attribute__((flatten))

/* The body that a function's Fortran wrappers share. */
#define RS_SHARED __attribute__((noinline))

RS_HOT void rs_check_return(const bool *returned)
{
    if (!*returned)
        rs_call_unwind();
}

/* Makes the real call, from which an error handler may throw. */
#define RS_REAL(statement)                                               \
    do {                                                                 \
        __attribute__((cleanup(rs_check_return))) bool returned = false; \
        statement;                                                       \
        returned = true;                                                 \
    } while (0)

struct rs_wrapper {
    const char *symbol;
    void *code;
    void *real; /* where it keeps the address of the real function */
};

extern const struct rs_wrappers {
    const struct rs_wrapper *all; /* sorted by symbol */
    size_t count;
} rs_c_wrappers, rs_fortran_wrappers;

#endif
