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

/* The loader lists files in the order of loading. Until they are counted, all are the first. */
static size_t first_modules = SIZE_MAX;

struct search {
    uintptr_t address;
    size_t passed;
    struct rs_module found;
};

static int match_module(struct dl_phdr_info *file, size_t size, void *context)
{
    struct search *search = context;
    struct rs_module module = {.start = UINTPTR_MAX,
                               .name = file->dlpi_name,
                               .from_start = search->passed++ < first_modules};

    (void)size;
    for (const ElfW(Phdr) *at = file->dlpi_phdr; at < file->dlpi_phdr + file->dlpi_phnum; at++) {
        if (at->p_type == PT_DYNAMIC && at->p_flags & PF_W) /* else it is not relocated */
            module.dynamic = (const void *)(file->dlpi_addr + at->p_vaddr);
        if (at->p_type != PT_LOAD)
            continue;
        module.start = RS_MIN(module.start, file->dlpi_addr + at->p_vaddr);
        module.end = RS_MAX(module.end, file->dlpi_addr + at->p_vaddr + at->p_memsz);
    }
    if (!rs_module_holds(&module, (void *)search->address))
        return 0;
    search->found = module;
    return 1;
}

void rs_shim_count_modules(void)
{
    struct search for_nothing = {.address = UINTPTR_MAX};

    dl_iterate_phdr(match_module, &for_nothing);
    first_modules = for_nothing.passed;
}

struct rs_module rs_shim_module_of(const void *address)
{
    uintptr_t at = (uintptr_t)address;
    struct search search = {.address = at, .found = {.start = at, .end = at + 1}};

    dl_iterate_phdr(match_module, &search);
    return search.found;
}

/* The shim's own definitions do not count, nor those of a second copy of it. */
static void *find_past_shims(void *library, const void *symbol)
{
    return dlsym(library, "rankscope_region_begin") ? NULL : dlsym(library, symbol);
}

static void *find_in_mpi(void *library, const void *symbol)
{
    return dlsym(library, "PMPI_Init") ? find_past_shims(library, symbol) : NULL;
}

void *rs_shim_find_in(const char *library, const char *symbol)
{
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    void *address = handle ? find_past_shims(handle, symbol) : NULL;

    if (handle)
        dlclose(handle);
    return address;
}

/* Python and others load MPI with RTLD_LOCAL, where RTLD_NEXT does not look. */
void *rs_shim_next(const char *symbol)
{
    void *address = dlsym(RTLD_NEXT, symbol);

    if (!address)
        address = rs_search_libraries(find_in_mpi, symbol);
    return address ? address : rs_search_libraries(find_past_shims, symbol);
}

/* mpi_init and MPI_INIT are Fortran to some compilers, and anybody's functions in C. */
static bool is_plain_name(const char *symbol)
{
    bool lower = strpbrk(symbol, "abcdefghijklmnopqrstuvwxyz"), upper = symbol[0] == 'M';

    return lower != upper && symbol[strlen(symbol) - 1] != '_';
}

static bool has_profiling_twin(const struct rs_module *library, const char *symbol)
{
    char twin[96] = {symbol[0] == 'M' ? 'P' : 'p'};

    memccpy(twin + 1, symbol, 0, sizeof twin - 2);
    return rs_module_holds(library, rs_shim_find_in(library->name, twin));
}

/* Another tool may call MPI by its profiling names without being linked to it. So does a shim. */
static bool is_tool(const struct rs_module *library, const char *symbol)
{
    const char *names =
        library->dynamic ? (char *)rs_shim_dynamic(library->dynamic, DT_STRTAB) : NULL;

    return names && rs_shim_find_in(library->name, symbol) &&
           memmem(names, rs_shim_dynamic(library->dynamic, DT_STRSZ), "PMPI_", strlen("PMPI_"));
}

void *rs_shim_mpi_behind(const char *symbol, void *address)
{
    struct rs_module library = rs_shim_module_of(address);

    if (!library.name || (is_plain_name(symbol) && !has_profiling_twin(&library, symbol)))
        return NULL;

    void *pmpi_init = rs_shim_find_in(library.name, "PMPI_Init");
    return !pmpi_init && is_tool(&library, symbol) ? dlsym(RTLD_NEXT, "PMPI_Init") : pmpi_init;
}
