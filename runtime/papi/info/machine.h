/* What is known about this machine. All of it is thread-safe and found on first use. */
#ifndef RS_PAPI_MACHINE_H
#define RS_PAPI_MACHINE_H

#include <hwloc.h>

/* The whole node, also what a cgroup withholds, or NULL if hwloc cannot load it. Read-only. */
hwloc_topology_t rs_machine_topology(void);

struct rs_frequency {
    int min_mhz;
    int max_mhz;
};

/* Never 0, since programs divide by it: 1000 MHz where the kernel states no frequency. */
struct rs_frequency rs_machine_frequency(void);

/* Calls `take` for each "key: integer" line of a /proc file. Returns 0 or a negative errno. */
int rs_machine_scan(const char *path, void (*take)(void *context, const char *key, long long value),
                    void *context);

#endif
