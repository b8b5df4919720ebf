/* What is kept of one rank, and what the sampler's files offer each other. */
#ifndef RS_SAMPLE_RANK_H
#define RS_SAMPLE_RANK_H

#include <pthread.h>
#include <sched.h>

#include "runtime/base/clock.h"
#include "runtime/format/snapshots.h"
#include "watcher/sample/anchors.h"
#include "watcher/sample/ledger.h"
#include "watcher/sample/paths.h"
#include "watcher/sample/ring.h"
#include "watcher/sample/sampler.h"
#include "watcher/sample/script.h"

#define RS_LONGEST_SPAN_NS 2e9 /* between two looks, if all is well */

/* What the scheduler has counted for a thread. */
struct rs_schedule {
    int64_t ran_ns, queued_ns, slices;
};

/* When a thread's samples are taken. */
struct rs_timer {
    struct rs_ring ring;
    int64_t period_ns;
    int64_t timed_ns, epoch_ns;  /* on the ring's clock: the last reading, and the period's start */
    double duty;                 /* the chance with which it was to run since the last look */
    double switch_rate;          /* the thread's, a second */
    int64_t sampled_ns;          /* on that clock too, the last sample */
    enum rs_activity activity;   /* of that sample */
    size_t wanted_copy, deepest; /* bytes of stack */
    int64_t retry_ns;
};

/* A thread that is being watched. */
struct rs_sampled {
    pid_t tid;
    int32_t owner;
    const struct rs_spool_thread *record; /* NULL if the recorder does not know it */
    struct rs_time_ledger ledger;
    struct rs_timer timer;
    uint64_t snapshots_read;
    struct rs_anchors anchors;

    int schedstat, syscall; /* its files in /proc; -1 if they cannot be read */
    struct rs_schedule schedule;
    int64_t user_ticks, all_ticks; /* from its file `stat`, while it has no ring */
    int64_t found_ns, looked_ns;
    int64_t stirred_ns;                  /* the last look before which it had run */
    int64_t paused_before_ns, paused_ns; /* the rank's pauses, up to its start and the last look */
    int64_t timed_ns;                    /* on its ring's clock, since the look before */
    double taken, kept;  /* the weight of this look's samples, and of those outside pauses */
    double recent_sleep; /* the share of its time asleep or in file I/O, of late */
    uint64_t io_ticks;   /* its record's, at the look before */
    double open_io_ns;   /* for which looks have found it in a call that `io_ticks` still lacks */
    struct rs_spot sleeping; /* where the last look found it asleep; else the node is RS_NONE */
    bool is_suspended, has_ended;
};

struct rs_sampler {
    /*
     * The rank's thread holds the lock except while it sleeps or unwinds. Unwinding may hang on a
     * file system, and uses `space`, `stack` and `script` alone, which no other thread touches.
     */
    pthread_mutex_t lock;
    pthread_cond_t looked; /* the main thread waits on this for a look that it wants */
    int alarm;             /* a timerfd that wakes the rank's thread; set under the lock */
    uint64_t looks_wanted, looks_made;
    bool is_stopped;
    bool is_stuck; /* the main thread has waited for the lock in vain; this is for it alone */

    struct rs_live_spool spool;
    struct rs_space space;
    struct rs_unwound stack;
    struct rs_paths paths;
    struct rs_script *script; /* NULL unless `python -m rankscope` started the rank */
    uint64_t unloads;
    int64_t mappings_due_ns; /* before this they are not read again for an unknown address */

    RS_LIST(struct rs_sampled *) threads; /* thread 0 first */
    struct rs_books closed;               /* of those that have ended */
    RS_LIST(const struct rs_spool_thread *) unwatched;
    struct rs_map tids; /* of all that have been considered, and may still be there */
    int32_t threads_seen, owners;
    int64_t listing_due_ns, arrival_ns;
    double rings_opened;

    int64_t started_ns, now; /* the latter is that of the last look */
    int64_t period_ns;
    int64_t paused_ns;
    uint64_t random;
    int64_t totals[RS_STATES];

    /* What went wrong. */
    int ring_error, peek_error;
    int64_t samples, lost;
    double ringless_ns, ringed_ns; /* CPU time of watched threads */
};

void rs_sampler_free(struct rs_sampler *sampler);

/* On the clock of the spools and the rings. */
int64_t rs_sampler_now(void);

/* Whether the last look was made long before now, or before the end of the run. */
bool rs_sampler_is_behind(const struct rs_sampler *sampler);

/* From 0 to 1. */
static inline double rs_sampler_random(struct rs_sampler *sampler)
{
    return (double)(rs_hash(0, sampler->random++) >> 11) / (double)(UINT64_C(1) << 53);
}

/* threads.c: finds threads, and lets go of them. */
void rs_sampler_find_threads(struct rs_sampler *sampler);
void rs_sampler_release_threads(struct rs_sampler *sampler, bool all);
int rs_thread_open(const struct rs_sampler *sampler, pid_t tid, const char *file);

/* The ledger of a thread, as of the last look. */
struct rs_time_ledger rs_thread_ledger(struct rs_sampler *sampler, const struct rs_sampled *thread);
struct rs_time_ledger rs_record_ledger(struct rs_sampler *sampler,
                                       const struct rs_spool_thread *record);

/* timer.c: keeps a thread's ring open, and at the right rate. Returns its CPU time since. */
int64_t rs_timer_read(struct rs_sampled *thread);
void rs_timer_count_switches(struct rs_timer *timer, const struct rs_schedule *since, double span);
void rs_timer_adjust(struct rs_sampler *sampler, struct rs_sampled *thread, int64_t ran_ns);

/* signalled.c: gives the next stack, in `slot`, and how many periods it stands for; or 0. */
int64_t rs_signalled_next(struct rs_sampler *sampler, struct rs_sampled *thread,
                          struct rs_snapshot_slot *slot, struct rs_snapshot *snapshot);

/* look.c: takes in what has happened since the last look. */
void rs_look(struct rs_sampler *sampler);

/* rows.c and notes.c */
void rs_sampler_add_notes(const struct rs_sampler *sampler, rs_add_row *add,
                          struct rs_annex *annex);
void rs_sampler_add_rows(struct rs_sampler *sampler, rs_add_row *add, struct rs_annex *annex);

#endif
