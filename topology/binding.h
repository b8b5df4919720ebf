/* RANKSCOPE_BIND: a seat for each application thread, among the CPUs that the launcher gave. */
#ifndef RS_BINDING_H
#define RS_BINDING_H

#include "runtime/base/options.h"
#include "topology/topology.h"

/*
 * Lays out this rank's seats: the cores, PUs or NUMA nodes of `cpuset`, or its part of them if it
 * is number `index` of `sharers` ranks that were given the same cpuset. Returns how many, or a
 * negative errno.
 */
int rs_binding_plan(enum rs_bind bind, hwloc_const_cpuset_t cpuset, int index, int sharers);

/* Takes the first of the least used seats. Thread-safe, as are those below. */
int rs_binding_take(hwloc_const_cpuset_t *cpuset);

/* Takes a seat and pins the thread to it. Returns the seat or a negative errno. */
int rs_binding_pin(pid_t tid);

void rs_binding_release(int seat);

#endif
