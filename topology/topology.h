/* The node as hwloc sees it, and each thread's place in it. One topology per process. */
#ifndef RS_TOPOLOGY_H
#define RS_TOPOLOGY_H

#include <hwloc.h>

#include "runtime/format/spool.h"

/* NULL until loaded, then constant. */
extern hwloc_topology_t rs_topology;

/*
 * Discovers the node, or takes the `xml` that another rank on it has exported. Returns 0 or a
 * negative errno: -ENOTSUP if the process holds an hwloc of another ABI.
 */
int rs_topology_load(const char *xml);

/* XML, malloc'd, without what tells two nodes of the same build apart. NULL on failure. */
char *rs_topology_export(void);

/* Fills `place` for a thread that may run on `cpuset` and was last on `cpu`. */
void rs_topology_place(hwloc_const_cpuset_t cpuset, int cpu, struct rs_spool_place *place);

/* The same for a thread of this process. Returns its cpuset as malloc'd text, or NULL. */
char *rs_topology_locate(pid_t tid, int cpu, struct rs_spool_place *place);

/* The CPUs that a thread may run on, to be freed with hwloc_bitmap_free; or NULL. */
hwloc_cpuset_t rs_topology_cpuset(pid_t tid);

int rs_topology_packages(void);

/* The first CPU of a package. */
int rs_topology_package_cpu(int package);

/* Whether the calling thread may run in a package. */
int rs_topology_runs_in_package(int package);

#endif
