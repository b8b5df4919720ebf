/* Loads the backend that was built for the application's MPI. */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

#include "pmpi/shim/shim.h"
#include "runtime/base/guard.h"
#include "runtime/base/launch.h"
#include "runtime/base/say.h"

const struct rs_backend *_Atomic rs_shim_backend;

/* The PMPI_Init of the MPI that it serves. A process may hold another, which is left alone. */
static void *_Atomic served;

/* Found at load time: the application may change directory, and we may have a relative name. */
static char *own_directory;

static void find_own_directory(void)
{
    Dl_info self;

    if (!own_directory && dladdr(&own_directory, &self) &&
        (own_directory = realpath(self.dli_fname, NULL)))
        *strrchr(own_directory, '/') = '\0';
}

__attribute__((constructor)) static void on_load(void)
{
    RS_GUARD;

    find_own_directory();
    rs_shim_count_modules();
    rs_shim_clear_weak_references();
    dlerror();
}

/* The soname stands for the ABI, whatever name the library was loaded by. */
static const char *soname_of(void *address)
{
    struct link_map *library;
    Dl_info info;

    if (!dladdr1(address, &info, (void **)&library, RTLD_DL_LINKMAP))
        return "unknown";

    uintptr_t offset = rs_shim_dynamic(library->l_ld, DT_SONAME);
    return offset ? (const char *)rs_shim_dynamic(library->l_ld, DT_STRTAB) + offset
                  : basename(info.dli_fname);
}

/* Threads may race to be here: dlopen gives them all the same backend. */
static void load_backend(void *pmpi_init)
{
    static _Atomic unsigned failed;
    const char *soname = soname_of(pmpi_init);
    char *path;

    find_own_directory(); /* if another library's constructor has called MPI before ours ran */
    if (failed || asprintf(&path, "%s/rankscope/backend-%s", own_directory, soname) < 0)
        return;

    rs_shim_clear_weak_references(); /* of a module that was loaded later, as Python's are */

    void *backend = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (backend) {
        served = pmpi_init;
        rs_shim_backend = dlsym(backend, RS_BACKEND_SYMBOL);
    }
    if (!rs_shim_backend && !failed++ && rs_launch_read().rank <= 0)
        rs_say("this job is not profiled: there is no usable backend for its MPI, %s (%s)", soname,
               dlerror());
    free(path);
}

void *rs_shim_wrap(const char *symbol, void *real)
{
    void *pmpi_init = rs_shim_mpi_behind(symbol, real), *wrapper = NULL;

    if (pmpi_init && !rs_shim_backend)
        load_backend(pmpi_init);
    if (rs_shim_backend && pmpi_init == served)
        wrapper = rs_shim_backend->wrap(symbol, real);
    return wrapper ? wrapper : real;
}
