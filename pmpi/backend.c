/* The backend's one export. */
#include "pmpi/backend.h"

#include "pmpi/calls/wrappers.h"
#include "runtime/record/notes.h"

static int by_symbol(const void *symbol, const void *wrapper)
{
    return strcmp(symbol, ((const struct rs_wrapper *)wrapper)->symbol);
}

static const struct rs_wrapper *find(const struct rs_wrappers *wrappers, const char *symbol)
{
    return bsearch(symbol, wrappers->all, wrappers->count, sizeof *wrappers->all, by_symbol);
}

static void *wrap(const char *symbol, void *real)
{
    const struct rs_wrapper *wrapper = find(&rs_c_wrappers, symbol);

    if (!wrapper && (wrapper = find(&rs_fortran_wrappers, symbol)))
        rs_fortran_learn(real);
    if (!wrapper)
        return NULL;

    /* A wrapper has one real function, and must not take one module's calls to another's. */
    void *earlier;
    memcpy(&earlier, wrapper->real, sizeof earlier);
    if (earlier && earlier != real) {
        if (rs_recorder.state != RS_IDLE)
            rs_note("second-definition", "a module has its own %s, whose calls are not counted",
                    symbol);
        return NULL;
    }
    memcpy(wrapper->real, &real, sizeof real);
    return wrapper->code;
}

static int child_role(void)
{
    return rs_recorder_child_role();
}

static void thread_begin(int role)
{
    rs_recorder_thread_begin(role);
}

RS_EXPORT const struct rs_backend rankscope_backend_1 = {
    .wrap = wrap,
    .child_role = child_role,
    .pins_threads = rs_recorder_pins_threads,
    .thread_begin = thread_begin,
    .thread_end = rs_recorder_thread_end,
    .region_begin = rs_region_begin,
    .region_end = rs_region_end,
};
