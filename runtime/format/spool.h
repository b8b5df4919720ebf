/*
 * The spool: one rank's profile while it is being recorded, as a mapped file.
 *
 * A header is followed by objects, which are only ever added. They name each other by offset. An
 * object is complete before a release store links it in, so the file is consistent at every instant
 * and may be read after SIGKILL or while it is written. Lists grow at the front: `next` is always a
 * lower offset, which bounds every walk. The recorder keeps private state after the end of an
 * object. Integers are little-endian; times are in ticks of the rank's clock unless named _ns.
 */
#ifndef RS_SPOOL_H
#define RS_SPOOL_H

#include <stdint.h>

#include "runtime/format/tables.h"

#define RS_SPOOL_MAGIC "RSSPOOL"
#define RS_SPOOL_VERSION 1

/* A job's spools are ROOT/job-ID/rank-N.spool. The default ROOT is private to the user. */
#define RS_SPOOL_DEFAULT_ROOT "/dev/shm/rankscope-%u" /* the effective user id */
#define RS_SPOOL_JOB_PREFIX "job-"
#define RS_SPOOL_FILE "rank-%d.spool" /* its process holds an exclusive flock on it */
#define RS_SPOOL_PATTERN "rank-*.spool"

enum {
    RS_MAX_SITES = 65535,           /* per thread, with the overflow site */
    RS_MAX_THREADS = (1 << 20) - 1, /* per rank */
    RS_MAX_REGIONS = 65535,         /* per thread */
    RS_MAX_REGION_DEPTH = 255,
    RS_MAX_NAME = 1023,   /* bytes in a region's name */
    RS_SIZE_BUCKETS = 46, /* bucket 0 is empty messages, n is from 2^(n-1) bytes */
};

/* The offset of an object, or of a NUL-terminated text; 0 for none. A multiple of 8. */
typedef uint64_t rs_ref;

/* One instant on the tick counter and on CLOCK_MONOTONIC_RAW. Two give the rate of the ticks. */
struct rs_clock_pair {
    uint64_t ticks;
    int64_t raw_ns;
};

/* One instant on CLOCK_MONOTONIC_RAW and on the job's clock, which counts from the Unix epoch. */
struct rs_clock_sync {
    int64_t raw_ns, job_ns;
    int64_t error_ns; /* -1: not measured, job_ns is this node's own CLOCK_REALTIME */
};

struct rs_spool_header {
    char magic[8]; /* written last: a file of zeros is a rank that died while starting */
    uint32_t version;
    uint32_t finalized;
    int32_t rank, ranks, pid;
    uint32_t event_count;
    char job[64];  /* its id: letters, digits, '-' and '.' */
    uint64_t used; /* every object lies below this offset */

    rs_ref host, program, command, mpi_library; /* texts */
    rs_ref topology;                            /* hwloc XML, in at least one spool of each node */
    rs_ref events;                              /* rs_spool_event[event_count] */
    rs_ref threads, packages, comms, requests, notes; /* lists */

    struct rs_clock_pair first_pair, later_pairs[2];
    uint32_t later_pair; /* which of the two is whole */
    uint32_t sync_count; /* 1 or 2; two give the drift */
    struct rs_clock_sync syncs[2];

    uint64_t init_entered;
    uint64_t started;      /* MPI_Init returned */
    uint64_t ended;        /* if finalized */
    uint64_t paused;       /* the sum of finished pauses */
    uint64_t paused_since; /* 0 unless paused */
    uint64_t trace_bytes;  /* in all blocks */
    int64_t max_rss_bytes;
};

struct rs_spool_event {
    rs_ref name, unit, reason;
    uint32_t counted, per_package;
};

/* Unscaled. Arrays of these have one element per event; running_ns is 0 where it did not count. */
struct rs_spool_counter {
    int64_t in_mpi, in_compute, mixed;
    uint64_t enabled_ns, running_ns;
};

/* Whom a call or message concerns. */
struct rs_envelope {
    uint64_t address; /* peer in the low half, tag in the high half, both signed */
    uint64_t payload; /* bytes in the low 44 bits, above them the communicator's number or 0 */
};

enum { RS_ENVELOPE_COMM_SHIFT = 44 };
#define RS_ENVELOPE_MAX_BYTES ((UINT64_C(1) << RS_ENVELOPE_COMM_SHIFT) - 1)
#define RS_NO_ENVELOPE ((struct rs_envelope){UINT64_MAX, 0})

/* As in struct rs_thread_row. */
struct rs_spool_place {
    int32_t pu, core, numa, package, cores, numas;
};

struct rs_spool_thread {
    rs_ref next;
    uint32_t inside;             /* the number of the site that it is inside, or 0 */
    uint32_t last;               /* that of the last call it finished, or 0 */
    uint64_t entered, exited;    /* its latest entry into MPI, and its latest exit */
    struct rs_envelope envelope; /* of the call that it is inside */
    uint64_t mpi_ticks;          /* in finished calls, less those of kind init */

    int32_t number, tid, role;
    struct rs_spool_place place;
    char name[20];
    rs_ref cpuset;
    uint64_t started, seen;       /* `seen` is when cpu_ns and the counters were last read */
    int64_t cpu_ns, runqueue_ns;  /* -1 if unknown */
    uint64_t trace_cut;           /* when the trace budget ran out, or 0 */
    rs_ref counters;              /* rs_spool_counter[event_count], or 0 */
    rs_ref sites, peers, regions; /* lists */
    rs_ref trace, samples;        /* lists of blocks, newest first */
};

/* The counters of a whole package, in the spool of the rank that owns them. */
struct rs_spool_package {
    rs_ref next;
    int64_t package;
    rs_ref counters; /* rs_spool_counter[event_count] */
};

/* A site that was entered but has finished no call has count 0. */
struct rs_spool_site {
    rs_ref next;
    rs_ref function, kind, module, build_id; /* texts */
    uint64_t offset;
    rs_ref sizes;    /* uint64_t[RS_SIZE_BUCKETS], or 0 */
    uint64_t number; /* from 1 within its thread */
    uint64_t count, ticks, min_ticks, max_ticks, compute_ticks;
    uint64_t bytes_sent, bytes_received, fruitless;
};

/*
 * One thread's point-to-point traffic with one peer, which may be RS_OUTSIDE. A cancelled send is
 * taken back by the thread that learns of it, so only the sum over threads cannot be negative.
 */
struct rs_spool_peer {
    rs_ref next;
    int64_t peer;
    int64_t sent, bytes_sent, received, bytes_received;
};

/* As in struct rs_communicator_row and rs_member_row. */
struct rs_spool_comm {
    rs_ref next;
    int64_t id, parent;
    rs_ref name;
    uint32_t number; /* from 1 */
    int32_t size, inter, local_rank, side;
    int32_t deputy; /* 1 in the first member of this world, if its group begins in another */
};

/* The pool of point-to-point requests. */
struct rs_spool_request {
    rs_ref next;
    uint32_t pending; /* RS_PENDING_SEND or RS_PENDING_RECEIVE; 0 when it is not in flight */
    int32_t thread;
    uint64_t site; /* number in that thread */
    uint64_t posted;
    struct rs_envelope envelope;
};

/* Holds finished passes only. */
struct rs_spool_region {
    rs_ref next;
    rs_ref name;
    rs_ref parent; /* an earlier region of the same thread, or 0 */
    uint64_t count, ticks, mpi_ticks;
    rs_ref counters; /* int64_t[event_count], unscaled; or 0 */
};

/* A row of diagnostics. */
struct rs_spool_note {
    rs_ref next;
    rs_ref code, message;
};

/*
 * Records, none of which spans two blocks. The first word of a record is not 0 and is written
 * last, so a zero word or the capacity ends the block.
 *
 * In `samples` a record is a time followed by the unscaled total of each of event_count events;
 * those that the thread does not count are to be ignored.
 */
struct rs_spool_block {
    rs_ref next;
    uint64_t capacity; /* in words */
    uint64_t words[];
};

/*
 * In `trace` the low two bits of the first word give the type of a record.
 *
 * A call:     bit 2 RS_TRACE_ENVELOPE, bit 3 RS_TRACE_LONG, 16 bits of site number, then in the
 *             short form 22 bits of start and 22 of duration. The start counts from the start of
 *             the thread's previous call record; the first record is long.
 *   If long:  three more words: start, duration and repeats. The last two grow in place while
 *             fruitless polls are folded in, also after other sites' polls have added records. A
 *             reader moves a row's start up to the end of the row before it.
 *   Then, with RS_TRACE_ENVELOPE, two words of envelope. Without it the envelope is that of the
 *             site's previous record, at first RS_NO_ENVELOPE.
 * A message:  belongs to the call record before it, and leaves that site's envelope as it is. 2
 * bits of enum rs_message_event, then one of two forms. If long:  20 bits of post_thread, 39 of
 * post_call, RS_TRACE_LONG_MESSAGE, and two words of envelope. Else:     12 bits of how many call
 * records earlier this thread posted it, 44 of bytes, and RS_TRACE_SHORT_MESSAGE. Its peer, tag and
 * communicator are those of that record.
 */
enum {
    RS_TRACE_MESSAGE,
    RS_TRACE_CALL,
    RS_TRACE_CALL_SENT,     /* a call whose envelope is also a message that it sent */
    RS_TRACE_CALL_RECEIVED, /* or one that it posted and received */
    RS_TRACE_TYPE_MASK = 3,
    RS_TRACE_ENVELOPE = 1 << 2,
    RS_TRACE_LONG = 1 << 3,
    RS_TRACE_SITE_SHIFT = 4,
    RS_TRACE_START_SHIFT = 20,
    RS_TRACE_DURATION_SHIFT = 42,
    RS_TRACE_TIME_BITS = 22,
    RS_TRACE_EVENT_SHIFT = 2,
    RS_TRACE_POST_THREAD_SHIFT = 4,
    RS_TRACE_POST_CALL_SHIFT = 24,
    RS_TRACE_DISTANCE_SHIFT = 4,
    RS_TRACE_DISTANCE_BITS = 12,
    RS_TRACE_BYTES_SHIFT = 16,
};

/* The second only keeps the word from being 0. */
#define RS_TRACE_LONG_MESSAGE (UINT64_C(1) << 63)
#define RS_TRACE_SHORT_MESSAGE (UINT64_C(1) << 62)

#endif
