/* What the loader of a profile needs from the decoder of its trace. */
#ifndef RS_FORMAT_TRACE_H
#define RS_FORMAT_TRACE_H

#include "runtime/format/profile.h"

/* An envelope as the tables give it. */
struct rs_address {
    int32_t peer, tag;
    int64_t comm, bytes;
};

struct rs_address rs_envelope_open(const struct rs_profile *profile, struct rs_envelope envelope);

/*
 * Finds and counts the records of a thread whose sites and events are loaded, and adds its row of
 * the index. A `live` thread's trace ends without complaint at a site that is newer than the rest.
 */
void rs_trace_load(struct rs_profile *profile, struct rs_profile_thread *thread, bool live);

#endif
