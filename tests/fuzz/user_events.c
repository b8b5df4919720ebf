/* Any bytes as a file of user events: complaints name a line, and what is defined can be found. */
#include "runtime/papi/events/events.h"

static void check_complaint(void *size, int line, const char *why)
{
    if (line < 1 || (size_t)line > *(size_t *)size + 1 || !*why)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const struct rs_user_event *event;

    rs_papi_init();
    rs_papi_lock();
    rs_user_events_parse((const char *)bytes, size, check_complaint, &size);
    for (int code = PAPI_UE_MASK; (event = rs_user_event_at(code)); code++)
        if (rs_user_event_named(event->name) != event)
            abort();
    rs_user_events_forget();
    rs_presets_forget();
    rs_papi_unlock();
    return 0;
}
