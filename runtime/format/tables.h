/*
 * The rows of a profile, as the pack carries them and the HDF5 file stores them.
 *
 * A row has no padding, so its bytes are those of the HDF5 compound type. Times are nanoseconds;
 * points in time count from the job's first entry into MPI_Init. Ranks and peers are ranks of
 * MPI_COMM_WORLD. In a signed column -1 means none or unknown.
 */
#ifndef RS_TABLES_H
#define RS_TABLES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a peer or tag holds when it is not a rank or a tag. */
enum {
    RS_NONE = -1,
    RS_ANY = -2,       /* MPI_ANY_SOURCE or MPI_ANY_TAG, not resolved by this call */
    RS_PROC_NULL = -3, /* a call, but no message */
    RS_OUTSIDE = -4,   /* a process of another world: spawned or connected */
};

/* The job: one row, which the HDF5 file keeps as attributes of its root. */
struct rs_job_row {
    const char *id, *program, *command, *mpi_library;
    int64_t started_ns; /* the origin of all points in time, counted from the Unix epoch */
    int32_t ranks;      /* the size of MPI_COMM_WORLD */
    int32_t recorded;   /* how many of them have rows */
    int32_t finalized;  /* how many of those finalized and left a sound spool */
    int32_t complete;   /* 1 if all of them did */
    int64_t shard;      /* 1 if this is a trace shard, with no other tables than its three */
};

/* nodes */
struct rs_node_row {
    const char *host;
    int32_t topology;
    int32_t ranks;
    int64_t clock_error_ns; /* bound on the error of its times against the job's clock, or -1 */
};

/* topologies */
struct rs_topology_row {
    const char *xml;
};

/* ranks, in rank order. A rank that left no spool has no row. */
struct rs_rank_row {
    int32_t rank, node, pid;
    int32_t finalized;
    int32_t last_site; /* the call that it was inside, else the last that it finished */
    int32_t in_mpi;    /* 1 if it was inside last_site when the profile ended */
    int64_t start_ns;  /* when MPI_Init returned */
    int64_t wall_ns;   /* from start_ns to MPI_Finalize or its last sign of life, less paused_ns */
    int64_t mpi_ns;    /* of its thread that was longest in MPI; never Init or Finalize */
    int64_t paused_ns; /* under MPI_Pcontrol(0) */
    int64_t max_rss_bytes;
};

enum rs_role { RS_ROLE_APPLICATION, RS_ROLE_MPI /* started by the MPI library */ };

/* threads */
struct rs_thread_row {
    int32_t rank, thread, tid;
    int32_t role; /* enum rs_role */
    const char *name;
    const char *cpuset;          /* OS indexes of the PUs that it may run on, like "0-3,8" */
    int32_t pu;                  /* OS index of the PU where it was last seen */
    int32_t core, numa, package; /* hwloc's logical indexes for that PU */
    int32_t cores, numas;        /* how many of each the cpuset touches */
    int64_t start_ns, wall_ns;   /* the stretch for which it was measured */
    int64_t cpu_ns, runqueue_ns; /* in that stretch: on a CPU, and ready but kept off one */
    int64_t mpi_ns;
};

/*
 * sites. `kind` says what the function does:
 *   init       MPI_Init, MPI_Finalize, MPI_Abort and the Session calls; outside wall_ns and mpi_ns
 *   send, receive, sendrecv       blocking point-to-point
 *   post       starts point-to-point traffic and returns: MPI_Isend, MPI_Irecv, MPI_Start
 *   wait, test, probe             MPI_Wait*; MPI_Test* and the nonblocking probes; blocking probes
 *   barrier, all-to-all, one-to-all, all-to-one, scan, neighbor        blocking collectives
 *   icollective, rma, io, communicator, other
 *   overflow   the calls of all sites past a limit; its function is "(overflow)"
 */
struct rs_site_row {
    const char *function, *kind;
    const char *module, *build_id;
    uint64_t offset;           /* of the return address from the module's load bias */
    const char *symbol, *file; /* empty, and line 0, in a pack or without debug information */
    int64_t line;
};

/* calls: one row per rank, thread and site. */
struct rs_call_row {
    int32_t rank, thread;
    int64_t site;
    int64_t count, total_ns, min_ns, max_ns;
    int64_t bytes_sent, bytes_received;
    int64_t compute_ns; /* from the end of the thread's previous call to each of these */
    int64_t fruitless;  /* how many were polls that found nothing */
};

/* messages, as the senders counted them, and receipts, as the receivers did. */
struct rs_pair_row {
    int32_t src, dst;
    int64_t count, bytes;
};

/* message_sizes: messages or transfers of min_bytes up to twice that, per rank and site. */
struct rs_size_row {
    int32_t rank, site;
    int64_t min_bytes; /* 0 or a power of two */
    int64_t count;
};

/* communicators: one row per id. MPI_COMM_WORLD is 0; ids are below 2^53. */
struct rs_communicator_row {
    int64_t id;
    int64_t parent; /* the id that it was derived from */
    const char *name;
    int32_t size;  /* of both groups of an intercommunicator */
    int32_t inter; /* 0 or 1 */
};

/* members: who is in each communicator but MPI_COMM_WORLD. */
struct rs_member_row {
    int64_t comm;
    int32_t rank;
    int32_t local_rank;
    int64_t side; /* the group of an intercommunicator, 0 or 1 */
};

/* events */
struct rs_event_row {
    const char *name, *unit;
    int32_t counted;     /* by at least one rank */
    int32_t per_package; /* its counters are of packages, not threads */
    const char *reason;
};

/*
 * counters. An event that was not counted, or never ran, has no row. Where running_ns is below
 * enabled_ns the values are estimates, already scaled.
 */
struct rs_counter_row {
    int32_t rank;
    int32_t thread; /* -1 for a package's counter, which its one owning rank reports */
    int32_t event;
    int32_t package; /* -1 for a thread's counter */
    int64_t total, in_mpi, in_compute, mixed;
    int64_t enabled_ns, running_ns;
};

/* regions. Times include those of nested regions. */
struct rs_region_row {
    int32_t rank, thread;
    const char *name;
    int64_t parent; /* row in this table */
    int64_t count, total_ns, mpi_ns;
};

/* region_counters */
struct rs_region_counter_row {
    int32_t rank, thread;
    int32_t region; /* row in regions */
    int32_t event;
    int64_t total;
};

/* summary/counters, over the per-rank totals of the `ranks` ranks that counted the event. */
struct rs_counter_summary_row {
    int32_t event, ranks;
    int64_t sum, min, max;
    double mean, stddev;
    int32_t min_rank, max_rank;
};

/* summary/calls, with the spread of total_ns over the `ranks` ranks that called the site. */
struct rs_call_summary_row {
    int32_t site, ranks;
    int64_t count, total_ns, bytes_sent, bytes_received;
    int64_t min, max;
    double mean, stddev;
    int32_t min_rank, max_rank;
};

/*
 * trace/calls, by rank, thread and time. `peer` is the root of a rooted collective. `bytes` is the
 * size of a message (for MPI_Sendrecv, the one sent), or the larger of what a collective sent and
 * received. A row of folded polls starts with the first, and its duration is the sum of theirs.
 */
struct rs_trace_call_row {
    int32_t rank, thread, site;
    int32_t peer, tag;
    int32_t repeats;
    int64_t start_ns, duration_ns;
    int64_t comm; /* id */
    int64_t bytes;
};

enum rs_message_event {
    RS_MESSAGE_SENT,      /* `call` posted a send */
    RS_MESSAGE_RECEIVED,  /* `call` completed a receive; peer, tag and bytes are what arrived */
    RS_MESSAGE_SEND_DONE, /* `call` completed a nonblocking send */
    RS_MESSAGE_CANCELLED, /* `call` found that a send was cancelled: it matches no receive */
};

/*
 * trace/messages, by rank, thread and call. Between two ranks, on one communicator and tag, the
 * n-th send posted matches the n-th receive posted. `call` and `post_call` count from the first
 * row of that thread in trace/calls; post_call can lie past the end of a trace that was cut.
 */
struct rs_trace_message_row {
    int32_t rank, thread;
    int32_t event; /* enum rs_message_event */
    int32_t peer, tag;
    int32_t post_thread;
    int64_t post_call; /* the call that posted it; for a blocking one, the same as `call` */
    int64_t call;
    int64_t comm;
    int64_t bytes;
};

/* trace/counters, by rank, thread and time: the unscaled count since the thread's start. */
struct rs_trace_counter_row {
    int32_t rank, thread;
    int64_t event;
    int64_t time_ns;
    int64_t value;
};

/* trace/index: where each thread's rows are. A thread without any has no row here. */
struct rs_trace_index_row {
    int32_t rank, thread;
    int64_t shard; /* row in trace/shards, or -1 for this file */
    int64_t first_row, rows;
    int64_t first_message, messages;
    int64_t first_counter, counters;
    int64_t cut_ns; /* when the budget ran out, or -1 if the trace is whole */
};

/* trace/shards: HDF5 files beside this one that hold trace/calls, messages and counters. */
struct rs_shard_row {
    const char *file; /* a name without a directory */
};

enum rs_pending_kind { RS_PENDING_CALL, RS_PENDING_SEND, RS_PENDING_RECEIVE };

/* pending: for ranks that did not finalize, the calls they were inside and their open requests. */
struct rs_pending_row {
    int32_t rank, thread;
    int32_t kind; /* enum rs_pending_kind */
    int32_t site; /* of the call, or of the one that posted the request */
    int32_t peer, tag;
    int64_t comm;
    int64_t since_ns;
};

/* diagnostics */
struct rs_diagnostic_row {
    int64_t rank; /* -1 for the job */
    const char *code, *message;
};

/* Packs store these numbers and the layouts above: changing either takes a new RS_PACK_VERSION. */
enum rs_table_id {
    RS_TABLE_JOB,
    RS_TABLE_NODES,
    RS_TABLE_TOPOLOGIES,
    RS_TABLE_SITES,
    RS_TABLE_EVENTS,
    RS_TABLE_RANKS,
    RS_TABLE_THREADS,
    RS_TABLE_CALLS,
    RS_TABLE_MESSAGES,
    RS_TABLE_RECEIPTS,
    RS_TABLE_MESSAGE_SIZES,
    RS_TABLE_COMMUNICATORS,
    RS_TABLE_MEMBERS,
    RS_TABLE_COUNTERS,
    RS_TABLE_REGIONS,
    RS_TABLE_REGION_COUNTERS,
    RS_TABLE_PENDING,
    RS_TABLE_DIAGNOSTICS,
    RS_TABLE_TRACE_SHARDS,
    RS_TABLE_TRACE_INDEX,
    RS_TABLE_TRACE_CALLS,
    RS_TABLE_TRACE_MESSAGES,
    RS_TABLE_TRACE_COUNTERS,
    RS_TABLE_SUMMARY_COUNTERS,
    RS_TABLE_SUMMARY_CALLS,
    RS_TABLE_COUNT
};

enum rs_column_type { RS_INT32, RS_INT64, RS_UINT64, RS_DOUBLE, RS_TEXT /* never NULL */ };

struct rs_column {
    const char *name;
    enum rs_column_type type;
    size_t offset;
};

enum { RS_MAX_ROW_SIZE = 128 };

struct rs_table {
    const char *path;                /* of its HDF5 dataset; NULL for the job */
    size_t row_size;                 /* a multiple of 8 */
    const struct rs_column *columns; /* in the order of their offsets */
    size_t column_count;
};

extern const struct rs_table rs_tables[RS_TABLE_COUNT];

bool rs_table_has_text(const struct rs_table *table);

#endif
