/* What the loader of a profile needs from the loader of its threads. */
#ifndef RS_FORMAT_THREAD_H
#define RS_FORMAT_THREAD_H

#include "runtime/format/profile.h"

/* Adds all rows of one thread, given that the profile's events and communicators are loaded. */
void rs_thread_load(struct rs_profile *profile, struct rs_profile_thread *thread, bool live);

/* The row in the profile's sites of a thread's site `number`, or -1. */
static inline int32_t rs_thread_site(const struct rs_profile_thread *thread, uint64_t number)
{
    return number && number <= thread->sites ? (int32_t)(thread->first_site + number - 1) : RS_NONE;
}

/* Adds the rows of an array of counters, and returns the array or NULL. */
const struct rs_spool_counter *rs_counters_load(struct rs_profile *profile, rs_ref ref,
                                                int32_t thread, int32_t package);

static inline const char *rs_profile_text(struct rs_profile *profile, rs_ref ref)
{
    return rs_cursor_text(&profile->cursor, ref, RS_MAX_SPOOL_TEXT);
}

#endif
