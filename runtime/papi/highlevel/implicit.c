/* A thread's eventsets for regions and rates: one list of events spread over the components. */
#include "runtime/papi/highlevel/implicit.h"

#include <pthread.h>

#include "runtime/papi/library.h"
#include "runtime/papi/monitor.h"

enum { MAX_COMPONENTS = 8, NO_COMPONENT = MAX_COMPONENTS };

static _Thread_local struct counters {
    enum rs_implicit_user user;
    unsigned generation;
    int eventsets[MAX_COMPONENTS];
    int count;
    unsigned char components[RS_MAX_EVENTS]; /* per event; NO_COMPONENT if it is not counted */
} counters;

static pthread_key_t thread_end;

enum rs_implicit_user rs_implicit_user(void)
{
    return counters.generation == rs_papi_generation() ? counters.user : RS_FOR_NOBODY;
}

static void discard(int *eventset)
{
    PAPI_cleanup_eventset(*eventset);
    PAPI_destroy_eventset(eventset);
    *eventset = PAPI_NULL;
}

static void close_eventsets(void *unused)
{
    (void)unused;
    if (rs_implicit_user() == RS_FOR_NOBODY)
        return;
    for (int component = 0; component < MAX_COMPONENTS; component++) {
        if (counters.eventsets[component] != PAPI_NULL) {
            PAPI_stop(counters.eventsets[component], NULL);
            discard(&counters.eventsets[component]);
        }
    }
    counters.user = RS_FOR_NOBODY;
}

/* Stopping them in the child would stop the parent's, whose descriptors these are. */
static void forget_eventsets(void)
{
    counters.user = RS_FOR_NOBODY;
}

static void watch_threads(void)
{
    pthread_key_create(&thread_end, close_eventsets);
    pthread_atfork(NULL, NULL, forget_eventsets);
}

static int create(int *eventset, int component, bool multiplex)
{
    int result = PAPI_create_eventset(eventset);
    if (result != PAPI_OK)
        return result;
    result = PAPI_assign_eventset_component(*eventset, component);
    /* The other components have a counter for every event, or refuse to multiplex. */
    if (result == PAPI_OK && multiplex && component == 0 && PAPI_multiplex_init() == PAPI_OK)
        result = PAPI_set_multiplex(*eventset);
    if (result != PAPI_OK)
        discard(eventset);
    return result;
}

static int add(int position, int code, bool multiplex)
{
    counters.components[position] = NO_COMPONENT;
    int component = PAPI_get_event_component(code);
    if (component < 0 || component >= MAX_COMPONENTS)
        return PAPI_ENOEVNT;

    int *eventset = &counters.eventsets[component];
    int result = *eventset == PAPI_NULL ? create(eventset, component, multiplex) : PAPI_OK;
    if (result == PAPI_OK)
        result = PAPI_add_event(*eventset, code);
    if (result == PAPI_OK)
        counters.components[position] = component;
    return result;
}

static void start(int component, int *results)
{
    int *eventset = &counters.eventsets[component];
    int result = PAPI_num_events(*eventset) > 0 ? PAPI_start(*eventset) : PAPI_ENOEVNT;
    if (result == PAPI_OK)
        return;

    discard(eventset);
    for (int i = 0; i < counters.count; i++) {
        if (counters.components[i] == component) {
            counters.components[i] = NO_COMPONENT;
            results[i] = result;
        }
    }
}

void rs_implicit_start(enum rs_implicit_user user, const int *codes, int count, bool multiplex,
                       int *results)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_threads);
    pthread_setspecific(thread_end, &counters);
    close_eventsets(NULL);

    counters = (struct counters){.user = user, .generation = rs_papi_generation(), .count = count};
    for (int component = 0; component < MAX_COMPONENTS; component++)
        counters.eventsets[component] = PAPI_NULL;
    for (int i = 0; i < count; i++)
        results[i] = add(i, codes[i], multiplex);
    for (int component = 0; component < MAX_COMPONENTS; component++)
        if (counters.eventsets[component] != PAPI_NULL)
            start(component, results);
}

int rs_implicit_read(long long *values)
{
    const struct counters *mine = &counters;
    int result = PAPI_OK;
    for (int i = 0; i < mine->count; i++)
        values[i] = RS_NOT_COUNTED;

    for (int component = 0; component < MAX_COMPONENTS; component++) {
        if (mine->eventsets[component] == PAPI_NULL)
            continue;
        long long counts[RS_MAX_EVENTS];
        int read = PAPI_read(mine->eventsets[component], counts);
        if (read != PAPI_OK) {
            result = read;
            continue;
        }
        for (int i = 0, next = 0; i < mine->count; i++)
            if (mine->components[i] == component)
                values[i] = counts[next++];
    }
    return result;
}

int rs_implicit_stop(enum rs_implicit_user user)
{
    if (rs_implicit_user() != user)
        return PAPI_ENOEVNT;
    close_eventsets(NULL);
    return PAPI_OK;
}
