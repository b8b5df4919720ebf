/* Fits one rank's rows into the job: their numbers, time origin and place in the tables. */
#include "runtime/format/profile.h"

/* Visits the rows of a table of the profile as `row`. */
#define FOR_ROWS(type, table)                                                 \
    for (struct type *row = profile->rows.of[table].rows,                     \
                     *end = row ? row + profile->rows.of[table].count : NULL; \
         row != end; row++)

static int find_numbers(const struct rs_profile *profile, const struct rs_catalog *catalog,
                        enum rs_table_id table, int32_t **numbers)
{
    const struct rs_row_array *array = &profile->rows.of[table];

    *numbers = calloc(array->count + 1, sizeof **numbers);
    if (!*numbers)
        return -ENOMEM;
    for (size_t i = 0; i < array->count; i++) {
        (*numbers)[i] =
            rs_catalog_find(catalog, table, (char *)array->rows + i * rs_tables[table].row_size);
        if ((*numbers)[i] < 0)
            return -ENOENT;
    }
    return 0;
}

static int32_t site_number(const struct rs_profile *profile, int64_t site)
{
    return site < 0 ? RS_NONE : profile->site_numbers[site];
}

static void renumber(struct rs_profile *profile, int32_t node)
{
    FOR_ROWS(rs_rank_row, RS_TABLE_RANKS) {
        row->node = node;
        row->last_site = site_number(profile, row->last_site);
    }
    FOR_ROWS(rs_call_row, RS_TABLE_CALLS)
        row->site = site_number(profile, row->site);
    FOR_ROWS(rs_size_row, RS_TABLE_MESSAGE_SIZES)
        row->site = site_number(profile, row->site);
    FOR_ROWS(rs_pending_row, RS_TABLE_PENDING)
        row->site = site_number(profile, row->site);
    FOR_ROWS(rs_counter_row, RS_TABLE_COUNTERS)
        row->event = profile->event_numbers[row->event];
    FOR_ROWS(rs_region_counter_row, RS_TABLE_REGION_COUNTERS)
        row->event = profile->event_numbers[row->event];
}

static void move_origin(struct rs_profile *profile, int64_t origin_ns)
{
    origin_ns = RS_MIN(origin_ns, profile->scale.base_ns);
    profile->scale.base_ns -= origin_ns;
    FOR_ROWS(rs_rank_row, RS_TABLE_RANKS)
        row->start_ns -= origin_ns;
    FOR_ROWS(rs_thread_row, RS_TABLE_THREADS)
        row->start_ns -= origin_ns;
    FOR_ROWS(rs_pending_row, RS_TABLE_PENDING)
        row->since_ns -= origin_ns;
    FOR_ROWS(rs_trace_index_row, RS_TABLE_TRACE_INDEX)
        if (row->cut_ns != RS_NONE)
            row->cut_ns -= origin_ns;
}

static int order_calls(const void *a, const void *b)
{
    const struct rs_call_row *x = a, *y = b;
    return x->thread != y->thread ? RS_ORDER(x->thread, y->thread) : RS_ORDER(x->site, y->site);
}

/* One site can be two in a spool: a module that was loaded twice has two addresses. */
static void absorb_calls(void *into, const void *row)
{
    struct rs_call_row *sum = into;
    const struct rs_call_row *more = row;

    sum->count = rs_sum(sum->count, more->count);
    sum->total_ns = rs_sum(sum->total_ns, more->total_ns);
    sum->min_ns = RS_MIN(sum->min_ns, more->min_ns);
    sum->max_ns = RS_MAX(sum->max_ns, more->max_ns);
    sum->bytes_sent = rs_sum(sum->bytes_sent, more->bytes_sent);
    sum->bytes_received = rs_sum(sum->bytes_received, more->bytes_received);
    sum->compute_ns = rs_sum(sum->compute_ns, more->compute_ns);
    sum->fruitless = rs_sum(sum->fruitless, more->fruitless);
}

static int order_sizes(const void *a, const void *b)
{
    const struct rs_size_row *x = a, *y = b;
    return x->site != y->site ? RS_ORDER(x->site, y->site) : RS_ORDER(x->min_bytes, y->min_bytes);
}

static void absorb_sizes(void *into, const void *row)
{
    struct rs_size_row *sum = into;
    sum->count = rs_sum(sum->count, ((const struct rs_size_row *)row)->count);
}

static int order_pairs(const void *a, const void *b)
{
    const struct rs_pair_row *x = a, *y = b;
    return x->src != y->src ? RS_ORDER(x->src, y->src) : RS_ORDER(x->dst, y->dst);
}

static void absorb_pairs(void *into, const void *row)
{
    struct rs_pair_row *sum = into;
    const struct rs_pair_row *more = row;

    sum->count = rs_sum(sum->count, more->count);
    sum->bytes = rs_sum(sum->bytes, more->bytes);
}

/* Sums the threads' traffic, and keeps the pairs that talked. */
static void sum_pairs(struct rs_profile *profile, enum rs_table_id table)
{
    struct rs_pair_row *kept = profile->rows.of[table].rows;
    size_t count = 0;

    rs_rows_sort(&profile->rows, table, order_pairs, absorb_pairs);
    FOR_ROWS(rs_pair_row, table)
        if (row->count > 0)
            kept[count++] = *row;
    profile->rows.of[table].count = count;
}

/* The two tables still have one row each per communicator of this rank. */
static int keep_own_comms(struct rs_profile *profile, struct rs_map *known)
{
    struct rs_row_array *comms = &profile->rows.of[RS_TABLE_COMMUNICATORS];
    struct rs_row_array *members = &profile->rows.of[RS_TABLE_MEMBERS];
    struct rs_communicator_row *comm = comms->rows;
    struct rs_member_row *member = members->rows;
    size_t count = comms->count;

    comms->count = members->count = 0;
    for (size_t i = 0; i < count; i++) {
        bool first = !member[i].local_rank || rs_map_get(&profile->deputy_of, comm[i].id);

        if (known ? !rs_map_get(known, comm[i].id) : first && !member[i].side) {
            if (known && rs_map_put(known, comm[i].id, 1))
                return -ENOMEM;
            comm[comms->count++] = comm[i];
        }
        if (member[i].comm != 0)
            member[members->count++] = member[i];
    }
    return 0;
}

int rs_profile_bind(struct rs_profile *profile, const struct rs_catalog *catalog, int64_t origin_ns,
                    struct rs_map *known_comms)
{
    if (!profile->rows.of[RS_TABLE_RANKS].count)
        return 0;

    int32_t node = rs_catalog_find(catalog, RS_TABLE_NODES, profile->rows.of[RS_TABLE_NODES].rows);
    int error = node < 0 ? -ENOENT : 0;
    if (!error)
        error = find_numbers(profile, catalog, RS_TABLE_SITES, &profile->site_numbers);
    if (!error)
        error = find_numbers(profile, catalog, RS_TABLE_EVENTS, &profile->event_numbers);
    if (error)
        return error;

    renumber(profile, node);
    move_origin(profile, origin_ns);
    rs_rows_sort(&profile->rows, RS_TABLE_CALLS, order_calls, absorb_calls);
    rs_rows_sort(&profile->rows, RS_TABLE_MESSAGE_SIZES, order_sizes, absorb_sizes);
    sum_pairs(profile, RS_TABLE_MESSAGES);
    sum_pairs(profile, RS_TABLE_RECEIPTS);
    return keep_own_comms(profile, known_comms);
}

void rs_profile_count(const struct rs_profile *profile, int64_t counts[RS_TABLE_COUNT])
{
    for (size_t table = 0; table < RS_TABLE_COUNT; table++)
        counts[table] = table < RS_CATALOG_TABLES ? 0 : (int64_t)profile->rows.of[table].count;
    FOR_ROWS(rs_trace_index_row, RS_TABLE_TRACE_INDEX) {
        counts[RS_TABLE_TRACE_CALLS] += row->rows;
        counts[RS_TABLE_TRACE_MESSAGES] += row->messages;
        counts[RS_TABLE_TRACE_COUNTERS] += row->counters;
    }
}

static void move_regions(struct rs_profile *profile, int64_t by)
{
    FOR_ROWS(rs_region_row, RS_TABLE_REGIONS)
        if (row->parent != RS_NONE)
            row->parent += by;
    FOR_ROWS(rs_region_counter_row, RS_TABLE_REGION_COUNTERS)
        row->region = (int32_t)(row->region + by);
}

int rs_profile_emit(struct rs_profile *profile, struct rs_emitter *emitter)
{
    int64_t first_region = emitter->next_row[RS_TABLE_REGIONS];

    move_regions(profile, first_region);
    for (size_t table = RS_CATALOG_TABLES; table < RS_TABLE_COUNT; table++)
        rs_emit(emitter, table, profile->rows.of[table].rows, profile->rows.of[table].count);
    move_regions(profile, -first_region);
    return emitter->error;
}
