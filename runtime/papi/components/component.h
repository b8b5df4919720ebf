/*
 * Components: each knows one family of native events by name, and says which counters make them up.
 * Everything here needs the library's lock and returns 0 or a negative errno, unless it says not.
 */
#ifndef RS_PAPI_COMPONENT_H
#define RS_PAPI_COMPONENT_H

#include <linux/perf_event.h>

#include "runtime/papi/library.h"

/* One counter of the kernel. */
struct rs_source {
    const struct rs_driver *driver;
    uint32_t type; /* these three as in struct perf_event_attr */
    uint64_t config[3];
    uint32_t breakpoint_access;
    uint32_t pmu;               /* sources with the same number may be in one group */
    bool on_core;               /* takes one of a core's hardware counters */
    const struct rs_pmu *cores; /* on a hybrid CPU, the kind of core that has it; else NULL */
    int domain;                 /* PAPI_DOM_*, or 0 to follow the eventset */
    int cpu;                    /* where a package-wide counter is opened, or -1 */
    int package;                /* which package that counts, or -1 */
    double scale;               /* units of the event per count */
    char file[96];              /* for a counter that is a file: its path, */
    uint64_t range;             /* the value at which it wraps, */
    uint64_t wrap_ns;           /* and the least time that a whole turn can take */
};

/* Whether the kernel translates events of this type into those of whatever CPU it runs on. */
static inline bool rs_is_generic(uint32_t type)
{
    return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE;
}

/* A native event: the sum of its sources. Once in the catalogue it lasts as long as the process. */
struct rs_native {
    char name[PAPI_2MAX_STR_LEN]; /* canonical */
    char *description;
    const char *unit;
    struct rs_source *sources; /* none if the name is valid but this machine lacks the hardware */
    size_t source_count;
    int component;
    int code;
    bool resolved; /* unit and sources are known; listing an event does not look at them */
    bool listed;
    int next;       /* the code of the next event that its component lists, or 0 */
    int next_umask; /* the code of its next listed variant, or 0 */
};

static inline bool rs_native_on_core(const struct rs_native *native)
{
    return native->source_count && native->sources[0].on_core;
}

/* Takes the events of a component in order, each followed by its variants. */
typedef void rs_event_visitor(void *context, const char *name, const char *description,
                              bool variant);

struct rs_component {
    const char *name;
    const char *short_name;
    const char *description;
    bool per_package;
    /* Whether the component can count anything here. */
    int (*probe)(void);
    /* Fills in name, description, unit and sources. -ENOENT: not ours; -EDOM: bad attributes. */
    int (*resolve)(const char *typed, struct rs_native *native);
    void (*list)(rs_event_visitor *visit, void *context);
    /* The cause and the remedy of an error of `probe`, or of opening `native` if not NULL. */
    void (*explain)(int error, const struct rs_native *native, char *text, size_t size);
    /* Optional: adds what the component can do to its info. */
    void (*describe)(PAPI_component_info_t *info);
};

enum { RS_CPU, RS_UNCORE, RS_POWERCAP, RS_SYSDETECT, RS_COMPONENT_COUNT };

extern const struct rs_component rs_cpu_component, rs_uncore_component, rs_powercap_component;
extern const struct rs_component *const rs_components[RS_COMPONENT_COUNT];

/* What a program may change about a component, until the next shutdown. */
struct rs_component_settings {
    bool disabled;
    int domain; /* the defaults of new eventsets */
    int granularity;
};

struct rs_component_settings *rs_component_settings(int component);

/* Found out at the first call, which takes milliseconds. In the layout of PAPI 7.1. */
const PAPI_component_info_t *rs_component_info(int component);

void rs_components_shut_down(void);

/* For components: sets the name, from a printf format. -ENOENT if it is too long. */
int rs_native_set_name(struct rs_native *native, const char *format, ...) RS_PRINTF(2);

/* For components: a perf_event source that counts a thread. */
struct rs_source rs_perf_source(uint32_t type, uint64_t config);

int rs_native_add_source(struct rs_native *native, const struct rs_source *source);

/* For components: explains an error of perf_event_open, for an event that needs this paranoia. */
void rs_explain_perf_error(int error, int most_paranoid, char *text, size_t size);

/* Whether two names are the same but for letter case, and for '-' against '_'. Needs no lock. */
bool rs_same_name(const char *a, const char *b);

/* What follows "`prefix`::" in `name`, in any letter case, or else all of `name`. Needs no lock. */
const char *rs_without_prefix(const char *name, const char *prefix);

#endif
