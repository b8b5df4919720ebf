/* Stands in for the preloaded profiler: prints the regions that libpapi passes on to it. */
#include <stdio.h>

__attribute__((visibility("default"))) void rankscope_region_begin(const char *name)
{
    printf("<%s>\n", name);
}

__attribute__((visibility("default"))) void rankscope_region_end(const char *name)
{
    printf("</%s>\n", name);
}
