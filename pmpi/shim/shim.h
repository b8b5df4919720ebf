/* The preloaded library. It needs libc alone, and does nothing until an MPI function is called. */
#ifndef RS_SHIM_H
#define RS_SHIM_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

#include "pmpi/backend.h"

/* NULL until the first MPI call, and for ever under an MPI that has no backend. */
extern const struct rs_backend *_Atomic rs_shim_backend;

/* A loaded file. Code made at run time has no name, and spans one address. */
struct rs_module {
    uintptr_t start, end;
    const char *name;
    const ElfW(Dyn) * dynamic; /* or NULL */
    bool from_start; /* loaded with the program, so it stays and every file sees its symbols */
};

/* Called once, before the program runs. */
void rs_shim_count_modules(void);

struct rs_module rs_shim_module_of(const void *address);

static inline bool rs_module_holds(const struct rs_module *module, const void *address)
{
    return (uintptr_t)address >= module->start && (uintptr_t)address < module->end;
}

/* The definition of `symbol` in a loaded library or those that it needs, bar shims; or NULL. */
void *rs_shim_find_in(const char *library, const char *symbol);

/* A definition that `symbol` could have had without the shim, or NULL. */
void *rs_shim_next(const char *symbol);

/* The PMPI_Init of the MPI library that the function at `address` belongs to or uses, or NULL. */
void *rs_shim_mpi_behind(const char *symbol, void *address);

/* The value of an entry of a loaded file's dynamic section, or 0. */
uintptr_t rs_shim_dynamic(const ElfW(Dyn) * dynamic, ElfW(Sxword) tag);

/* Makes the loaded files' weak references null again where only the shim has the symbol. */
void rs_shim_clear_weak_references(void);

/* The wrapper of the function at `real`, or else that function. Loads the backend if need be. */
void *rs_shim_wrap(const char *symbol, void *real);

/* One for each trampoline. */
struct rs_slot {
    void *_Atomic target;                  /* for every caller */
    const struct rs_route *_Atomic routes; /* or for each calling module; see resolve.c */
};

/* Called by a trampoline whose slot has no target. Returns where the call goes. */
void *rs_shim_resolve(const char *symbol, struct rs_slot *slot, const void *caller);

#endif
