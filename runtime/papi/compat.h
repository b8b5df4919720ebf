/* Serving binaries that were built for PAPI 6.0, 7.0 or 7.2. The rest of the library speaks 7.1. */
#ifndef RS_PAPI_COMPAT_H
#define RS_PAPI_COMPAT_H

#include "runtime/papi/library.h"

/* From now on speaks as `version`, which PAPI_library_init was given. False if it cannot. */
bool rs_compat_serve(int version);

int rs_compat_version(void);

/* The 7.1 enumeration modifier for the caller's. */
int rs_compat_modifier(int modifier);

/* Turns the 7.1 structure at the start of the caller's into the caller's. */
void rs_compat_event_info(PAPI_event_info_t *info);

/* `info`, or a copy in the caller's layout that lasts as long. Needs the library's lock. */
const PAPI_component_info_t *rs_compat_component_info(const PAPI_component_info_t *info);

#endif
