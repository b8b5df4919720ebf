/* Any bytes come back from our encoder. */
#include "tests/format/round_trip.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (size)
        round_trip(bytes, size, RS_MAX_PLANE >> bytes[0] % 14);
    return 0;
}
