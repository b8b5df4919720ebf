/* The one table of options: each is a RANKSCOPE_* variable and a flag of `rankscope run`. */
#ifndef RS_OPTIONS_H
#define RS_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum rs_bind { RS_BIND_NONE, RS_BIND_CORE, RS_BIND_PU, RS_BIND_NUMA };
enum rs_merge { RS_MERGE_AUTO, RS_MERGE_MPI, RS_MERGE_OFFLINE };

/* Stands for a trace budget that the user did not give. */
#define RS_SIZE_UNSET UINT64_MAX

struct rs_sampling {
    int rate; /* a second and thread; 0 is off, and -1 the default, which falls as a run grows */
    bool by_signal; /* in place of perf_event; the rate is then above 0 */
};

struct rs_options {
    char *output; /* the three texts are NULL when unset */
    char *events;
    char *spool;
    uint64_t trace; /* bytes; 0 is off */
    uint64_t trace_total;
    uint64_t shard_size;
    int64_t deadline_ns;
    int64_t checkpoint_ns; /* 0 is off, and -1 the default schedule */
    int64_t min_time_ns;
    struct rs_sampling sample;
    int bind;  /* enum rs_bind */
    int merge; /* enum rs_merge */
    int io;
    int quiet;
    int disable;
};

struct rs_option {
    const char *variable;
    const char *flag;     /* without its dashes */
    const char *argument; /* as help shows it; NULL for a switch */
    const char *help;
    enum {
        RS_OPTION_PATH,
        RS_OPTION_TEXT,
        RS_OPTION_SIZE,
        RS_OPTION_TIME,
        RS_OPTION_RATE,
        RS_OPTION_WORD
    } type;
    const struct rs_word *words;
    size_t offset; /* in struct rs_options */
};

/* Ends with an entry whose variable is NULL. */
extern const struct rs_option rs_option_table[];

/*
 * Reads the options from `environment`. A malformed value keeps its default; it and any unknown
 * RANKSCOPE_ variable go to `complain` as one sentence with a near spelling or the valid ones.
 * That may be NULL.
 */
void rs_options_read(struct rs_options *options, char *const environment[],
                     void (*complain)(const char *message));

void rs_options_free(struct rs_options *options);

/* RANKSCOPE_DEADLINE, for a helper that has no spool at hand. */
int64_t rs_options_deadline_ns(void);

/* The trace budget of each rank in a job of `ranks`. */
uint64_t rs_options_trace_budget(const struct rs_options *options, int ranks);

#endif
