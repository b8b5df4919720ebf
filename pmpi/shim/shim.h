/* The preloaded library. It needs libc alone, and does nothing until an MPI function is called. */
#ifndef RS_SHIM_H
#define RS_SHIM_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

#include "pmpi/backend.h"

/* NULL until the first MPI call, and for ever under an MPI that has no backend. */
extern const struct rs_backend *_Atomic rs_shim_backend;

/* The definition that `symbol` would have had without the shim, or NULL. */
void *rs_shim_next(const char *symbol);

/* The PMPI_Init of the MPI library that the function at `address` belongs to or uses, or NULL. */
void *rs_shim_mpi_behind(const char *symbol, void *address);

/* The value of an entry of a loaded file's dynamic section, or 0. */
uintptr_t rs_shim_dynamic(const ElfW(Dyn) * dynamic, ElfW(Sxword) tag);

/* Makes the loaded files' weak references null again where only the shim has the symbol. */
void rs_shim_clear_weak_references(void);

/* Called by a trampoline whose slot is empty. Returns where the call goes. */
void *rs_shim_resolve(const char *symbol, void *_Atomic *slot);

#endif
