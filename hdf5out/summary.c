/* The spread over ranks of each site's time and each event's count. */
#include "hdf5out/summary.h"

#include <math.h>

#include "runtime/base/command.h"

struct spread {
    bool open; /* `rank` has rows, which add up to `total` so far */
    int32_t rank;
    int64_t total;

    int32_t ranks, min_rank, max_rank;
    int64_t sum, min, max;
    double mean, squares; /* Welford's method: a sum of squares would cancel for large counts */
};

struct site {
    struct spread time;
    int64_t count, bytes_sent, bytes_received;
};

struct rs_summary {
    struct site *sites;
    struct spread *events;
    size_t site_count, event_count;
};

/* Saturates: the instructions of a million cores over a day do not fit in 63 bits. */
static void add(int64_t *sum, int64_t value)
{
    if (*sum != INT64_MAX && __builtin_add_overflow(*sum, value, sum))
        *sum = INT64_MAX;
}

static void close_rank(struct spread *spread)
{
    if (!spread->open)
        return;
    if (!spread->ranks || spread->total < spread->min) {
        spread->min = spread->total;
        spread->min_rank = spread->rank;
    }
    if (!spread->ranks || spread->total > spread->max) {
        spread->max = spread->total;
        spread->max_rank = spread->rank;
    }

    double value = (double)spread->total, distance = value - spread->mean;
    spread->mean += distance / ++spread->ranks;
    spread->squares += distance * (value - spread->mean);
    add(&spread->sum, spread->total);
    spread->total = 0;
}

static void add_to_rank(struct spread *spread, int32_t rank, int64_t value)
{
    if (rank != spread->rank)
        close_rank(spread);
    spread->open = true;
    spread->rank = rank;
    add(&spread->total, value);
}

struct rs_summary *rs_summary_create(size_t sites, size_t events)
{
    struct rs_summary *summary = RS_NEW(struct rs_summary, 1);

    *summary = (struct rs_summary){RS_NEW(struct site, sites), RS_NEW(struct spread, events), sites,
                                   events};
    return summary;
}

int rs_summary_add_calls(struct rs_summary *summary, const struct rs_call_row *rows, size_t count)
{
    for (const struct rs_call_row *row = rows; row < rows + count; row++) {
        if ((uint64_t)row->site >= summary->site_count)
            return -EBADMSG;

        struct site *site = &summary->sites[row->site];
        add_to_rank(&site->time, row->rank, row->total_ns);
        add(&site->count, row->count);
        add(&site->bytes_sent, row->bytes_sent);
        add(&site->bytes_received, row->bytes_received);
    }
    return 0;
}

int rs_summary_add_counters(struct rs_summary *summary, const struct rs_counter_row *rows,
                            size_t count)
{
    for (const struct rs_counter_row *row = rows; row < rows + count; row++) {
        if ((size_t)row->event >= summary->event_count)
            return -EBADMSG;
        add_to_rank(&summary->events[row->event], row->rank, row->total);
    }
    return 0;
}

/* The columns that the two tables have in common. */
#define SPREAD_COLUMNS(of)                                                        \
    .ranks = (of)->ranks, .min = (of)->min, .max = (of)->max, .mean = (of)->mean, \
    .stddev = sqrt((of)->squares / (of)->ranks), .min_rank = (of)->min_rank,      \
    .max_rank = (of)->max_rank

static void store_calls(struct rs_summary *summary, struct rs_store *store)
{
    RS_LIST(struct rs_call_summary_row) rows = {0};

    for (size_t i = 0; i < summary->site_count; i++) {
        struct site *site = &summary->sites[i];
        close_rank(&site->time);
        if (site->time.ranks)
            *RS_APPEND(rows) = (struct rs_call_summary_row){
                .site = i,
                .count = site->count,
                .total_ns = site->time.sum,
                .bytes_sent = site->bytes_sent,
                .bytes_received = site->bytes_received,
                SPREAD_COLUMNS(&site->time),
            };
    }
    rs_store_table(store, RS_TABLE_SUMMARY_CALLS, rows.items, rows.count);
    free(rows.items);
}

static void store_counters(struct rs_summary *summary, struct rs_store *store)
{
    RS_LIST(struct rs_counter_summary_row) rows = {0};

    for (size_t i = 0; i < summary->event_count; i++) {
        struct spread *event = &summary->events[i];
        close_rank(event);
        if (event->ranks)
            *RS_APPEND(rows) = (struct rs_counter_summary_row){
                .event = i, .sum = event->sum, SPREAD_COLUMNS(event)};
    }
    rs_store_table(store, RS_TABLE_SUMMARY_COUNTERS, rows.items, rows.count);
    free(rows.items);
}

void rs_summary_finish(struct rs_summary *summary, struct rs_store *store)
{
    store_calls(summary, store);
    store_counters(summary, store);
    free(summary->sites);
    free(summary->events);
    free(summary);
}
