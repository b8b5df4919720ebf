/* Turns what a spool holds per thread into rows: sites, calls, peers, counters and regions. */
#include "runtime/format/thread.h"

#include "runtime/format/trace.h"

static int64_t as_count(uint64_t value)
{
    return (int64_t)RS_MIN(value, INT64_MAX);
}

static void load_sizes(struct rs_profile *profile, rs_ref ref, int32_t site)
{
    const uint64_t *counts = rs_cursor_at(&profile->cursor, ref, RS_SIZE_BUCKETS * sizeof *counts);

    for (int bucket = 0; counts && bucket < RS_SIZE_BUCKETS; bucket++)
        if (counts[bucket])
            rs_rows_add(&profile->rows, RS_TABLE_MESSAGE_SIZES,
                        &(struct rs_size_row){.rank = profile->header.rank,
                                              .site = site,
                                              .min_bytes = (INT64_C(1) << bucket) / 2,
                                              .count = as_count(counts[bucket])});
}

static void load_calls(struct rs_profile *profile, const struct rs_profile_thread *thread,
                       const struct rs_spool_site *site)
{
    const struct rs_timescale *scale = &profile->scale;
    int32_t number = rs_thread_site(thread, site->number);

    load_sizes(profile, site->sizes, number);
    if (!site->count)
        return;
    /* A kill can come between the count of a first call and its minimum. */
    uint64_t min_ticks = RS_MIN(site->min_ticks, site->max_ticks);
    rs_rows_add(&profile->rows, RS_TABLE_CALLS,
                &(struct rs_call_row){.rank = profile->header.rank,
                                      .thread = thread->spool.number,
                                      .site = number,
                                      .count = as_count(site->count),
                                      .total_ns = rs_span_ns(scale, site->ticks),
                                      .min_ns = rs_span_ns(scale, min_ticks),
                                      .max_ns = rs_span_ns(scale, site->max_ticks),
                                      .bytes_sent = as_count(site->bytes_sent),
                                      .bytes_received = as_count(site->bytes_received),
                                      .compute_ns = rs_span_ns(scale, site->compute_ticks),
                                      .fruitless = as_count(site->fruitless)});
}

static struct rs_site_row site_row(struct rs_profile *profile, const struct rs_spool_site *site)
{
    return (struct rs_site_row){.function = rs_profile_text(profile, site->function),
                                .kind = rs_profile_text(profile, site->kind),
                                .module = rs_profile_text(profile, site->module),
                                .build_id = rs_profile_text(profile, site->build_id),
                                .offset = site->offset,
                                .symbol = "",
                                .file = ""};
}

/* The list runs from the highest number down to 1. Sites that a break in it lost stay unknown. */
static void load_sites(struct rs_profile *profile, struct rs_profile_thread *thread)
{
    static const struct rs_site_row unknown = {"(unknown)", "other", "", "", 0, "", "", 0};
    struct rs_row_array *sites = &profile->rows.of[RS_TABLE_SITES];
    struct rs_spool_site site;
    uint64_t below = RS_MAX_SITES + 1;

    thread->first_site = sites->count;
    for (rs_ref ref = thread->spool.sites;
         rs_cursor_next(&profile->cursor, &ref, &site, sizeof site); below = site.number) {
        /* The first number is believed only if the spool has room for that many sites. */
        if (!site.number || site.number >= below ||
            (!thread->sites && (sites->count + site.number) * sizeof site > profile->cursor.size)) {
            profile->cursor.damaged = true;
            return;
        }
        for (; thread->sites < site.number; thread->sites++)
            if (!rs_rows_add(&profile->rows, RS_TABLE_SITES, &unknown))
                return;
        ((struct rs_site_row *)sites->rows)[rs_thread_site(thread, site.number)] =
            site_row(profile, &site);
        load_calls(profile, thread, &site);
    }
}

static void load_peers(struct rs_profile *profile, const struct rs_profile_thread *thread)
{
    int32_t rank = profile->header.rank;
    struct rs_spool_peer peer;

    for (rs_ref ref = thread->spool.peers;
         rs_cursor_next(&profile->cursor, &ref, &peer, sizeof peer);) {
        if (peer.peer != RS_OUTSIDE && (peer.peer < 0 || peer.peer >= profile->header.ranks)) {
            profile->cursor.damaged = true;
            continue;
        }
        int32_t other = (int32_t)peer.peer;
        rs_rows_add(&profile->rows, RS_TABLE_MESSAGES,
                    &(struct rs_pair_row){rank, other, peer.sent, peer.bytes_sent});
        rs_rows_add(&profile->rows, RS_TABLE_RECEIPTS,
                    &(struct rs_pair_row){other, rank, peer.received, peer.bytes_received});
    }
}

/* What a counter would have read had it run whenever it was enabled. */
static int64_t scaled(int64_t value, const struct rs_spool_counter *counter)
{
    uint64_t enabled_ns = (uint64_t)as_count(counter->enabled_ns), running_ns = counter->running_ns;

    if (!running_ns || running_ns >= enabled_ns)
        return value;
    __int128 estimate = (__int128)value * enabled_ns / running_ns;
    return (int64_t)RS_MAX(RS_MIN(estimate, INT64_MAX), -INT64_MAX);
}

const struct rs_spool_counter *rs_counters_load(struct rs_profile *profile, rs_ref ref,
                                                int32_t thread, int32_t package)
{
    uint32_t count = profile->header.event_count;
    const struct rs_spool_counter *counters =
        rs_cursor_at(&profile->cursor, ref, count * sizeof *counters);

    for (uint32_t event = 0; counters && event < count; event++) {
        const struct rs_spool_counter counter = counters[event];
        if (!counter.running_ns)
            continue;
        struct rs_counter_row row = {.rank = profile->header.rank,
                                     .thread = thread,
                                     .event = (int32_t)event,
                                     .package = package,
                                     .in_mpi = scaled(counter.in_mpi, &counter),
                                     .in_compute = scaled(counter.in_compute, &counter),
                                     .mixed = scaled(counter.mixed, &counter),
                                     .enabled_ns = as_count(counter.enabled_ns),
                                     .running_ns = as_count(counter.running_ns)};
        row.total = rs_sum(rs_sum(row.in_mpi, row.in_compute), row.mixed);
        rs_rows_add(&profile->rows, RS_TABLE_COUNTERS, &row);
    }
    return counters;
}

static void load_counters(struct rs_profile *profile, struct rs_profile_thread *thread)
{
    const struct rs_row_array *array = &profile->rows.of[RS_TABLE_COUNTERS];
    size_t first = array->count;

    thread->counters =
        rs_counters_load(profile, thread->spool.counters, thread->spool.number, RS_NONE);
    if (array->count == first)
        return;
    thread->events = calloc(array->count - first, sizeof *thread->events);
    if (!thread->events) {
        profile->rows.error = -ENOMEM;
        return;
    }
    for (size_t i = first; i < array->count; i++)
        thread->events[thread->event_count++] = ((struct rs_counter_row *)array->rows)[i].event;
}

/* Returns its row. */
static size_t load_region(struct rs_profile *profile, const struct rs_profile_thread *thread,
                          const struct rs_spool_region *region, int64_t parent)
{
    size_t row = profile->rows.of[RS_TABLE_REGIONS].count;
    const int64_t *totals = rs_cursor_at(&profile->cursor, region->counters,
                                         profile->header.event_count * sizeof *totals);

    rs_rows_add(&profile->rows, RS_TABLE_REGIONS,
                &(struct rs_region_row){.rank = profile->header.rank,
                                        .thread = thread->spool.number,
                                        .name = rs_profile_text(profile, region->name),
                                        .parent = parent,
                                        .count = as_count(region->count),
                                        .total_ns = rs_span_ns(&profile->scale, region->ticks),
                                        .mpi_ns = rs_span_ns(&profile->scale, region->mpi_ticks)});
    for (size_t i = 0; totals && i < thread->event_count; i++) {
        uint32_t event = thread->events[i];
        rs_rows_add(&profile->rows, RS_TABLE_REGION_COUNTERS,
                    &(struct rs_region_counter_row){
                        .rank = profile->header.rank,
                        .thread = thread->spool.number,
                        .region = (int32_t)row,
                        .event = (int32_t)event,
                        .total = scaled(totals[event], &thread->counters[event])});
    }
    return row;
}

/* Oldest first, so that a parent's row comes before its children's. */
static void load_regions(struct rs_profile *profile, const struct rs_profile_thread *thread)
{
    struct found {
        rs_ref at;
        struct rs_spool_region region;
    } one, *all = NULL;
    size_t count = 0, capacity = 0;
    struct rs_map rows = {0}; /* from a region's reference to its row plus 1 */
    rs_ref ref = thread->spool.regions;
    int error = 0;

    for (one.at = ref;
         !error && rs_cursor_next(&profile->cursor, &ref, &one.region, sizeof one.region);
         one.at = ref) {
        error = rs_reserve(&all, &capacity, count + 1, sizeof one);
        if (!error)
            all[count++] = one;
    }
    while (!error && count--) {
        int64_t parent = (int64_t)rs_map_get(&rows, all[count].region.parent) - 1;
        profile->cursor.damaged |= all[count].region.parent && parent < 0;
        size_t row = load_region(profile, thread, &all[count].region, parent);
        error = rs_map_put(&rows, all[count].at, row + 1);
    }
    if (error)
        profile->rows.error = error;
    rs_map_clear(&rows);
    free(all);
}

static void load_row(struct rs_profile *profile, const struct rs_spool_thread *thread)
{
    const struct rs_timescale *scale = &profile->scale;

    rs_rows_add(
        &profile->rows, RS_TABLE_THREADS,
        &(struct rs_thread_row){
            .rank = profile->header.rank,
            .thread = thread->number,
            .tid = thread->tid,
            .role = thread->role,
            .name = rs_rows_text(&profile->rows, "%.*s", (int)sizeof thread->name, thread->name),
            .cpuset = rs_profile_text(profile, thread->cpuset),
            .pu = thread->place.pu,
            .core = thread->place.core,
            .numa = thread->place.numa,
            .package = thread->place.package,
            .cores = thread->place.cores,
            .numas = thread->place.numas,
            .start_ns = rs_instant_ns(scale, thread->started),
            .wall_ns = rs_between_ns(scale, thread->started, RS_MAX(thread->seen, thread->exited)),
            .cpu_ns = thread->cpu_ns,
            .runqueue_ns = thread->runqueue_ns,
            .mpi_ns = rs_span_ns(scale, thread->mpi_ticks)});
}

void rs_thread_load(struct rs_profile *profile, struct rs_profile_thread *thread, bool live)
{
    load_row(profile, &thread->spool);
    load_sites(profile, thread);
    load_peers(profile, thread);
    load_counters(profile, thread);
    load_regions(profile, thread);
    rs_trace_load(profile, thread, live);
}
