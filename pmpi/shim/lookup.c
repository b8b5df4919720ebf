/* Finds the application's MPI among the loaded libraries, wherever it was loaded. */
#include <dlfcn.h>
#include <link.h>

#include "pmpi/shim/shim.h"
#include "runtime/base/base.h"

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

struct nth_library {
    int skip;
    char *name;
};

static int copy_name(struct dl_phdr_info *library, size_t size, void *context)
{
    struct nth_library *nth = context;

    (void)size;
    if (nth->skip--)
        return 0;
    nth->name = strdup(library->dlpi_name);
    return 1;
}

/*
 * Python and others load MPI with RTLD_LOCAL, where RTLD_NEXT does not look. dlopen must not be
 * called from within dl_iterate_phdr, hence one walk for each library.
 */
static void *find_in_any(const char *symbol)
{
    void *address = NULL;

    for (int i = 1; !address; i++) {
        struct nth_library nth = {.skip = i};

        dl_iterate_phdr(copy_name, &nth);
        if (!nth.name)
            break;
        if (!find_in(nth.name, "rankscope_region_begin")) /* ourselves, or a second copy */
            address = find_in(nth.name, symbol);
        free(nth.name);
    }
    return address;
}

void *rs_shim_next(const char *symbol)
{
    void *address = dlsym(RTLD_NEXT, symbol);

    return address ? address : find_in_any(symbol);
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
