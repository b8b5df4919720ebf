/* dlopen must not be called from within dl_iterate_phdr, so the names are listed first. */
#include "runtime/base/libraries.h"

#include <dlfcn.h>
#include <link.h>

#include "runtime/base/base.h"

struct names {
    char **all;
    size_t count, capacity;
};

static int add_name(struct dl_phdr_info *library, size_t size, void *context)
{
    struct names *names = context;

    (void)size;
    if (rs_reserve(&names->all, &names->capacity, names->count + 1, sizeof *names->all) < 0)
        return 1;
    names->all[names->count++] = strdup(library->dlpi_name);
    return 0;
}

void *rs_search_libraries(void *(*visit)(void *library, const void *context), const void *context)
{
    struct names names = {0};
    void *found = NULL;

    dl_iterate_phdr(add_name, &names);
    for (size_t i = 0; i < names.count; i++) {
        void *library = found ? NULL : dlopen(names.all[i], RTLD_LAZY | RTLD_NOLOAD);

        if (library) {
            found = visit(library, context);
            dlclose(library);
        }
        free(names.all[i]);
    }
    free(names.all);
    return found;
}
