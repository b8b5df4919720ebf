/* The machines of a profile, as hwloc's topologies. */
#ifndef RS_READ_TOPOLOGY_H
#define RS_READ_TOPOLOGY_H

#include "analysis/read/file.h"

#include <hwloc.h>

/* Loads a row of `topologies` for the caller to destroy. NULL if hwloc refuses its XML. */
hwloc_topology_t rs_file_topology(const struct rs_file *profile, int32_t row);

#endif
