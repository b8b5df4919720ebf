/* Stands in for the preloaded profiler: prints the regions that libpapi passes on to it. */
#include <stdio.h>
#include <unistd.h>

__attribute__((visibility("default"))) void rankscope_region_begin(const char *name)
{
    dprintf(STDOUT_FILENO, "<%s>\n", name);
}

__attribute__((visibility("default"))) void rankscope_region_end(const char *name)
{
    dprintf(STDOUT_FILENO, "</%s>\n", name);
}
