/*
 * own_libraries papi|hdf5 LIBRARY: uses its own copy of a library that Rankscope has too. The few
 * functions are looked up by name, so that one program suits every version.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Looks where the loader would for a linked program, which is in a preload first. */
#define CALL(result, name, ...) ((result(*)())dlsym(RTLD_DEFAULT, #name))(__VA_ARGS__)

static void name_holder(const char *symbol)
{
    Dl_info holder;

    dladdr(dlsym(RTLD_DEFAULT, symbol), &holder);
    printf("%s is in %s\n", symbol, holder.dli_fname);
}

static void use_papi(int rank)
{
    int before = CALL(int, PAPI_is_initialized), version = 0;

    for (int release = 0x60; version <= 0 && release < 0x80; release++)
        version = CALL(int, PAPI_library_init, release / 16 << 24 | release % 16 << 16);
    if (rank == 0) {
        name_holder("PAPI_library_init");
        printf("initialised before: %d; version %x\n", before, version);
    }
    CALL(void, PAPI_shutdown);
}

/* Parallel HDF5 shuts itself down from a callback within MPI_Finalize. */
static void use_hdf5(int rank)
{
    enum { TRUNCATE = 2 };
    int parallel = dlsym(RTLD_DEFAULT, "H5Pset_fapl_mpio") != NULL;
    int64_t plain = 0, access = plain;
    unsigned version[3];

    CALL(int, H5open);
    CALL(int, H5get_libversion, &version[0], &version[1], &version[2]);
    if (parallel) {
        access =
            CALL(int64_t, H5Pcreate, *(int64_t *)dlsym(RTLD_DEFAULT, "H5P_CLS_FILE_ACCESS_ID_g"));
        CALL(int, H5Pset_fapl_mpio, access, MPI_COMM_WORLD, MPI_INFO_NULL);
    }
    if (!parallel && rank != 0)
        return;

    int64_t file = CALL(int64_t, H5Fcreate, "own.hdf", TRUNCATE, plain, access);
    int64_t group = CALL(int64_t, H5Gcreate2, file, "results", plain, plain, plain);
    if (rank == 0) {
        name_holder("H5Fcreate");
        printf("%u.%u.%u, parallel %d, written %d\n", version[0], version[1], version[2], parallel,
               group > 0);
    }
    CALL(int, H5Gclose, group);
    CALL(int, H5Fclose, file);
}

int main(int argc, char **argv)
{
    int rank;

    if (argc != 3 || !dlopen(argv[2], RTLD_NOW | RTLD_GLOBAL))
        return 2;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    (strcmp(argv[1], "papi") ? use_hdf5 : use_papi)(rank);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
