/* Finds the application's MPI among the loaded libraries, wherever it was loaded. */
#include <dlfcn.h>
#include <link.h>

#include "pmpi/shim/shim.h"
#include "runtime/base/base.h"
#include "runtime/base/libraries.h"

uintptr_t rs_shim_dynamic(const ElfW(Dyn) * dynamic, ElfW(Sxword) tag)
{
    while (dynamic->d_tag != DT_NULL && dynamic->d_tag != tag)
        dynamic++;
    return dynamic->d_tag == tag ? dynamic->d_un.d_val : 0;
}

/* Looks in a loaded library and in those that it needs. */
static void *find_in(const char *library, const char *symbol)
{
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    void *address = handle ? dlsym(handle, symbol) : NULL;

    if (handle)
        dlclose(handle);
    return address;
}

/* The shim's own definitions do not count, nor those of a second copy of it. */
static void *find_past_shims(void *library, const void *symbol)
{
    return dlsym(library, "rankscope_region_begin") ? NULL : dlsym(library, symbol);
}

/* Python and others load MPI with RTLD_LOCAL, where RTLD_NEXT does not look. */
void *rs_shim_next(const char *symbol)
{
    void *address = dlsym(RTLD_NEXT, symbol);

    return address ? address : rs_search_libraries(find_past_shims, symbol);
}

/* mpi_init and MPI_INIT are Fortran to some compilers, and anybody's functions in C. */
static bool is_plain_name(const char *symbol)
{
    bool lower = strpbrk(symbol, "abcdefghijklmnopqrstuvwxyz"), upper = symbol[0] == 'M';

    return lower != upper && symbol[strlen(symbol) - 1] != '_';
}

static bool has_profiling_twin(const Dl_info *library, const char *symbol)
{
    char twin[96] = {symbol[0] == 'M' ? 'P' : 'p'};
    Dl_info holder;

    memccpy(twin + 1, symbol, 0, sizeof twin - 2);
    return dladdr(find_in(library->dli_fname, twin), &holder) &&
           holder.dli_fbase == library->dli_fbase;
}

void *rs_shim_mpi_behind(const char *symbol, void *address)
{
    Dl_info library;

    if (!dladdr(address, &library) ||
        (is_plain_name(symbol) && !has_profiling_twin(&library, symbol)))
        return NULL;
    return find_in(library.dli_fname, "PMPI_Init");
}
