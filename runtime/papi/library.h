/* The state of the library as a whole, and how an entry point of the PAPI API reports failure. */
#ifndef RS_PAPI_LIBRARY_H
#define RS_PAPI_LIBRARY_H

#include <stdbool.h>

#include "runtime/base/base.h"
#include "runtime/papi/include/papi.h"

/* Keeps an error for PAPI_perror and passes it to the debug handler. Returns `code`. */
int rs_papi_fail(int code);

/* What every entry point returns its result through. */
static inline int rs_papi_result(int code)
{
    return rs_likely(code >= 0) ? code : rs_papi_fail(code);
}

/* The PAPI code for a negative errno, or 0 for 0. Sets errno when that code is PAPI_ESYS. */
int rs_papi_code(int error);

/* The option PAPI_DEBUG. A NULL handler only silences. Setting returns a PAPI code. */
PAPI_debug_option_t rs_papi_debug(void);
int rs_papi_set_debug(PAPI_debug_option_t debug);

/* Initialises the library unless it is, keeping any version asked for. Returns a PAPI code. */
int rs_papi_init(void);

/* Adds PAPI_*_INITED bits to what PAPI_is_initialized returns, until the next shutdown. */
void rs_papi_set_level(int level);

/* Changes with every PAPI_shutdown, which voids the eventsets that were made before it. */
unsigned rs_papi_generation(void);

#endif
