/* Turns what a spool holds per rank into rows, and works out where the rank stood at its end. */
#include "runtime/format/profile.h"

#include <limits.h>
#include <unistd.h>

#include "runtime/format/thread.h"
#include "runtime/format/trace.h"

#define MAX_COMM_ID (INT64_C(1) << 53)

#define JOB_ID_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-."

int rs_spool_header_read(struct rs_spool_header *header, struct rs_timescale *scale,
                         const void *bytes, size_t size)
{
    static const char unwritten[sizeof header->magic];

    memset(header, 0, sizeof *header);
    if (size)
        memcpy(header, bytes, RS_MIN(size, sizeof *header));
    if (memcmp(header->magic, unwritten, sizeof unwritten) == 0)
        return -ENODATA;
    if (memcmp(header->magic, RS_SPOOL_MAGIC, sizeof header->magic) != 0)
        return -ENOEXEC;
    if (header->version > RS_SPOOL_VERSION)
        return -EPROTONOSUPPORT;
    if (size < sizeof *header)
        return -ENODATA;
    if (!header->version || header->rank < 0 || header->rank >= header->ranks ||
        !memchr(header->job, 0, sizeof header->job) ||
        header->job[strspn(header->job, JOB_ID_LETTERS)])
        return -EBADMSG;
    return rs_timescale_init(scale, header);
}

static void load_job_and_node(struct rs_profile *profile)
{
    const struct rs_spool_header *header = &profile->header;
    const char *xml = rs_cursor_text(&profile->cursor, header->topology, RS_MAX_LONG_TEXT);

    rs_rows_add(&profile->rows, RS_TABLE_JOB,
                &(struct rs_job_row){
                    .id = rs_rows_text(&profile->rows, "%s", header->job),
                    .program = rs_profile_text(profile, header->program),
                    .command = rs_cursor_text(&profile->cursor, header->command, RS_MAX_LONG_TEXT),
                    .mpi_library = rs_profile_text(profile, header->mpi_library),
                    .started_ns = profile->scale.base_ns,
                    .ranks = header->ranks,
                    .recorded = 1,
                    .finalized = !!header->finalized,
                    .complete = header->finalized && header->ranks == 1});
    if (*xml)
        rs_rows_add(&profile->rows, RS_TABLE_TOPOLOGIES, &(struct rs_topology_row){xml});
    rs_rows_add(&profile->rows, RS_TABLE_NODES,
                &(struct rs_node_row){.host = rs_profile_text(profile, header->host),
                                      .topology = *xml ? 0 : RS_NONE,
                                      .ranks = 1,
                                      .clock_error_ns = profile->scale.error_ns});
}

static void load_events(struct rs_profile *profile)
{
    struct rs_spool_header *header = &profile->header;
    const struct rs_spool_event *events =
        rs_cursor_at(&profile->cursor, header->events, header->event_count * sizeof *events);

    if (!events)
        header->event_count = 0;
    for (uint32_t i = 0; i < header->event_count; i++)
        rs_rows_add(&profile->rows, RS_TABLE_EVENTS,
                    &(struct rs_event_row){.name = rs_profile_text(profile, events[i].name),
                                           .unit = rs_profile_text(profile, events[i].unit),
                                           .counted = !!events[i].counted,
                                           .per_package = !!events[i].per_package,
                                           .reason = rs_profile_text(profile, events[i].reason)});
}

static void load_packages(struct rs_profile *profile)
{
    struct rs_spool_package package;

    for (rs_ref ref = profile->header.packages;
         rs_cursor_next(&profile->cursor, &ref, &package, sizeof package);)
        rs_counters_load(profile, package.counters, RS_NONE, (int32_t)package.package);
}

static void reverse(struct rs_profile *profile, enum rs_table_id table)
{
    const struct rs_row_array *array = &profile->rows.of[table];
    size_t size = rs_tables[table].row_size;
    char *rows = array->rows, spare[RS_MAX_ROW_SIZE];

    for (size_t i = 0; i < array->count / 2; i++) {
        char *early = rows + i * size, *late = rows + (array->count - 1 - i) * size;
        memcpy(spare, early, size);
        memcpy(early, late, size);
        memcpy(late, spare, size);
    }
}

/* Every communicator gets both rows for now; rs_profile_bind drops those that are another's. */
static void load_comms(struct rs_profile *profile)
{
    struct rs_spool_comm comm;

    for (rs_ref ref = profile->header.comms;
         rs_cursor_next(&profile->cursor, &ref, &comm, sizeof comm);) {
        if (comm.id < 0 || comm.id >= MAX_COMM_ID) {
            profile->cursor.damaged = true;
            continue;
        }
        if (rs_map_put(&profile->comm_ids, comm.number, comm.id + 1) ||
            (comm.deputy && rs_map_put(&profile->deputy_of, comm.id, 1)))
            profile->rows.error = -ENOMEM;
        rs_rows_add(&profile->rows, RS_TABLE_COMMUNICATORS,
                    &(struct rs_communicator_row){.id = comm.id,
                                                  .parent = comm.parent,
                                                  .name = rs_profile_text(profile, comm.name),
                                                  .size = comm.size,
                                                  .inter = !!comm.inter});
        rs_rows_add(&profile->rows, RS_TABLE_MEMBERS,
                    &(struct rs_member_row){.comm = comm.id,
                                            .rank = profile->header.rank,
                                            .local_rank = comm.local_rank,
                                            .side = !!comm.side});
    }
    reverse(profile, RS_TABLE_COMMUNICATORS);
    reverse(profile, RS_TABLE_MEMBERS);
}

static void load_notes(struct rs_profile *profile)
{
    struct rs_spool_note note;

    for (rs_ref ref = profile->header.notes;
         rs_cursor_next(&profile->cursor, &ref, &note, sizeof note);)
        rs_rows_note(&profile->rows, profile->header.rank, rs_profile_text(profile, note.code),
                     rs_profile_text(profile, note.message));
    reverse(profile, RS_TABLE_DIAGNOSTICS);
}

static int by_number(const void *a, const void *b)
{
    return RS_ORDER(((const struct rs_profile_thread *)a)->spool.number,
                    ((const struct rs_profile_thread *)b)->spool.number);
}

static void load_threads(struct rs_profile *profile, bool live)
{
    struct rs_spool_thread thread;
    size_t found = 0;

    for (rs_ref ref = profile->header.threads;
         rs_cursor_next(&profile->cursor, &ref, &thread, sizeof thread);) {
        if (rs_reserve(&profile->threads, &profile->thread_capacity, found + 1,
                       sizeof *profile->threads)) {
            profile->rows.error = -ENOMEM;
            return;
        }
        profile->threads[found++].spool = thread;
    }
    if (found)
        qsort(profile->threads, found, sizeof *profile->threads, by_number);

    int32_t previous = -1;
    for (size_t i = 0; i < found && !profile->rows.error; i++) {
        if (profile->threads[i].spool.number <= previous) {
            profile->cursor.damaged = true;
            continue;
        }
        struct rs_profile_thread *kept = &profile->threads[profile->thread_count++];
        *kept = profile->threads[i];
        previous = kept->spool.number;
        rs_thread_load(profile, kept, live);
    }
}

static bool is_this_node(const struct rs_profile *profile)
{
    const struct rs_node_row *node = profile->rows.of[RS_TABLE_NODES].rows;
    char host[HOST_NAME_MAX + 1];

    return gethostname(host, sizeof host) == 0 && strcmp(host, node->host) == 0;
}

uint64_t rs_spool_last_sign(const struct rs_spool_header *header, const struct rs_cursor *cursor)
{
    uint64_t last = RS_MAX(header->started, header->paused_since);
    struct rs_spool_thread thread;
    struct rs_cursor fresh;

    if (header->finalized)
        return header->ended;
    rs_cursor_init(&fresh, cursor->bytes, cursor->size);
    for (rs_ref ref = header->threads; rs_cursor_next(&fresh, &ref, &thread, sizeof thread);)
        last = RS_MAX(last, RS_MAX(thread.seen, RS_MAX(thread.entered, thread.exited)));
    return last;
}

static uint64_t end_of(const struct rs_profile *profile, bool live)
{
    const struct rs_spool_header *header = &profile->header;
    uint64_t last = rs_spool_last_sign(header, &profile->cursor);

    if (!live || header->finalized)
        return last;
    uint64_t now = rs_timescale_now(&profile->scale, header, is_this_node(profile));
    return RS_MAX(last, now);
}

/* The site of the call that a thread of an unfinished rank is in, or -1. */
static int32_t open_call(const struct rs_profile *profile, const struct rs_profile_thread *thread)
{
    return profile->header.finalized ? RS_NONE : rs_thread_site(thread, thread->spool.inside);
}

static int64_t mpi_ns(const struct rs_profile *profile, const struct rs_profile_thread *thread,
                      uint64_t end)
{
    const struct rs_site_row *sites = profile->rows.of[RS_TABLE_SITES].rows;
    const struct rs_spool_thread *spool = &thread->spool;
    int64_t ns = rs_span_ns(&profile->scale, spool->mpi_ticks);
    int32_t site = open_call(profile, thread);

    /* A thread that was caught on its way out has already added this call. */
    if (site >= 0 && spool->entered >= spool->exited && strcmp(sites[site].kind, "init") != 0)
        ns += rs_between_ns(&profile->scale, spool->entered, end);
    return ns;
}

static void load_rank(struct rs_profile *profile, bool live)
{
    const struct rs_spool_header *header = &profile->header;
    const struct rs_timescale *scale = &profile->scale;
    uint64_t end = end_of(profile, live), latest_exit = 0;
    uint64_t started = header->started ? header->started : end; /* it never left MPI_Init */
    struct rs_rank_row row = {.rank = header->rank,
                              .pid = header->pid,
                              .finalized = !!header->finalized,
                              .last_site = RS_NONE,
                              .start_ns = rs_instant_ns(scale, started),
                              .paused_ns = rs_span_ns(scale, header->paused),
                              .max_rss_bytes = header->max_rss_bytes};

    if (header->paused_since)
        row.paused_ns += rs_between_ns(scale, header->paused_since, end);
    row.wall_ns = RS_MAX(rs_between_ns(scale, started, end) - row.paused_ns, 0);
    for (size_t i = 0; i < profile->thread_count; i++) {
        const struct rs_profile_thread *thread = &profile->threads[i];
        row.mpi_ns = RS_MAX(row.mpi_ns, mpi_ns(profile, thread, end));
        if (row.in_mpi)
            continue;
        if (open_call(profile, thread) >= 0) {
            row.in_mpi = 1;
            row.last_site = open_call(profile, thread);
        } else if (thread->spool.last && thread->spool.exited >= latest_exit) {
            latest_exit = thread->spool.exited;
            row.last_site = rs_thread_site(thread, thread->spool.last);
        }
    }
    rs_rows_add(&profile->rows, RS_TABLE_RANKS, &row);
}

static void add_pending(struct rs_profile *profile, const struct rs_profile_thread *thread,
                        enum rs_pending_kind kind, uint64_t site, struct rs_envelope envelope,
                        uint64_t since)
{
    struct rs_address address = rs_envelope_open(profile, envelope);

    rs_rows_add(&profile->rows, RS_TABLE_PENDING,
                &(struct rs_pending_row){.rank = profile->header.rank,
                                         .thread = thread->spool.number,
                                         .kind = kind,
                                         .site = rs_thread_site(thread, site),
                                         .peer = address.peer,
                                         .tag = address.tag,
                                         .comm = address.comm,
                                         .since_ns = rs_instant_ns(&profile->scale, since)});
}

static void load_pending(struct rs_profile *profile)
{
    struct rs_spool_request request;

    if (profile->header.finalized || !profile->thread_count)
        return;
    for (size_t i = 0; i < profile->thread_count; i++) {
        const struct rs_profile_thread *thread = &profile->threads[i];
        if (open_call(profile, thread) >= 0)
            add_pending(profile, thread, RS_PENDING_CALL, thread->spool.inside,
                        thread->spool.envelope, thread->spool.entered);
    }
    for (rs_ref ref = profile->header.requests;
         rs_cursor_next(&profile->cursor, &ref, &request, sizeof request);) {
        if (request.pending != RS_PENDING_SEND && request.pending != RS_PENDING_RECEIVE)
            continue;
        const struct rs_profile_thread *thread =
            bsearch(&(struct rs_profile_thread){.spool.number = request.thread}, profile->threads,
                    profile->thread_count, sizeof *thread, by_number);
        if (thread)
            add_pending(profile, thread, request.pending, request.site, request.envelope,
                        request.posted);
    }
}

/* A rank whose numbers may be short does not make a complete profile. */
static void note_damage(struct rs_profile *profile, bool truncated)
{
    struct rs_job_row *job = profile->rows.of[RS_TABLE_JOB].rows;

    job->finalized = job->complete = 0;
    rs_rows_note(&profile->rows, profile->header.rank, "spool-damaged",
                 truncated ? "its spool is truncated; what was left of it is salvaged"
                           : "its spool is corrupt; what could be read of it is salvaged");
}

int rs_profile_load(struct rs_profile *profile, const void *bytes, size_t size, bool live)
{
    *profile = (struct rs_profile){0};
    int error = rs_spool_header_read(&profile->header, &profile->scale, bytes, size);
    if (error) {
        rs_profile_free(profile);
        return error;
    }
    rs_cursor_init(&profile->cursor, bytes, size);

    load_job_and_node(profile);
    load_events(profile);
    load_notes(profile);
    load_comms(profile);
    load_threads(profile, live);
    load_packages(profile);
    if (!profile->rows.error) {
        load_rank(profile, live);
        load_pending(profile);
        profile->cursor.damaged |= profile->header.used > size;
        if (profile->cursor.damaged)
            note_damage(profile, profile->header.used > size);
    }
    error = profile->rows.error;
    if (error)
        rs_profile_free(profile);
    return error;
}

void rs_profile_free(struct rs_profile *profile)
{
    for (size_t i = 0; i < profile->thread_count; i++) {
        free(profile->threads[i].events);
        free(profile->threads[i].trace.blocks);
        free(profile->threads[i].samples.blocks);
    }
    free(profile->threads);
    free(profile->site_numbers);
    free(profile->event_numbers);
    rs_map_clear(&profile->comm_ids);
    rs_map_clear(&profile->deputy_of);
    rs_rows_free(&profile->rows);
    *profile = (struct rs_profile){0};
}
