/*
 * Fortran's MPI_IN_PLACE and MPI_STATUS_IGNORE. They are the addresses of variables, which differ
 * between libraries and between bindings, and may live in the program itself.
 */
#include <dlfcn.h>

#include "pmpi/calls/call.h"

struct sentinel {
    const char *symbol;
    bool indirect; /* the symbol is a pointer to it */
    void *_Atomic address;
};

static struct sentinel in_place[] = {
    {"mpi_fortran_in_place_", false, NULL}, /* Open MPI */
    {"MPIR_F_MPI_IN_PLACE", true, NULL},    /* MPICH */
    {"MPIR_F08_MPI_IN_PLACE", false, NULL},
    {0},
};

static struct sentinel ignored[] = {
    {"MPI_F_STATUS_IGNORE", true, NULL},
    {"MPI_F_STATUSES_IGNORE", true, NULL},
    {"MPI_F08_STATUS_IGNORE", true, NULL},
    {"MPI_F08_STATUSES_IGNORE", true, NULL},
    {0},
};

/* As the library itself would: the program's copy comes first. */
static void *look_up(void *library, const char *symbol)
{
    void *address = dlsym(RTLD_DEFAULT, symbol);

    return address ? address : dlsym(library, symbol);
}

static void learn(void *library, struct sentinel *sentinel)
{
    for (; sentinel->symbol; sentinel++)
        if (!sentinel->address)
            sentinel->address = look_up(library, sentinel->symbol);
}

/* Before the first call of `routine`, which says where the Fortran library is. */
void rs_fortran_learn(void *routine)
{
    Dl_info holder;
    void *library =
        dladdr(routine, &holder) ? dlopen(holder.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;

    if (!library)
        return;
    learn(library, in_place);
    learn(library, ignored);

    /* MPICH sets its pointers within the first Fortran call; we need them before it. */
    void (*set_pointers)(void) = look_up(library, "mpirinitf_");
    if (set_pointers)
        set_pointers();
    dlclose(library);
}

static bool is_among(const struct sentinel *sentinel, const void *argument)
{
    for (; sentinel->symbol; sentinel++) {
        void *address = sentinel->address;
        if (address && argument && argument == (sentinel->indirect ? *(void **)address : address))
            return true;
    }
    return false;
}

bool rs_fortran_is_in_place(const void *buffer)
{
    return is_among(in_place, buffer);
}

bool rs_fortran_is_ignored(const void *status)
{
    return is_among(ignored, status);
}
