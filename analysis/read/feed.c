/* Streams checked rows from the profile or its shards. */
#include "analysis/read/reader.h"
#include "runtime/base/say.h"

#include <unistd.h>

struct rs_feed {
    const struct rs_file *profile;
    const struct rs_trace_index_row *trace; /* or NULL for a whole table */
    const char *path;
    enum rs_table_id table;
    int64_t next, end;
    bool by_rank;
    int32_t rank;         /* of the row before */
    const char *inferred; /* the rows, if they are not the file's */
    void *owned;
};

bool rs_file_has_trace(const struct rs_file *profile, const struct rs_trace_index_row *trace)
{
    if (trace->shard < 0)
        return true;

    struct rs_shard_file *shard = &profile->reader->shards[trace->shard];
    if (shard->state == RS_SHARD_UNSEEN) {
        shard->state = access(shard->path, R_OK) ? RS_SHARD_MISSING : RS_SHARD_PRESENT;
        if (shard->state == RS_SHARD_MISSING)
            rs_say("cannot read the trace shard %s (%s); going on without that part of the trace",
                   shard->path, strerror(errno));
    }
    return shard->state == RS_SHARD_PRESENT;
}

/* The tables whose rows are handed out in the order of their ranks. Each begins with the rank. */
static bool is_by_rank(const struct rs_file *profile, enum rs_table_id table)
{
    return table == RS_TABLE_RANKS || table == RS_TABLE_THREADS || table == RS_TABLE_CALLS ||
           table == RS_TABLE_COUNTERS || table == RS_TABLE_TRACE_INDEX ||
           (table == RS_TABLE_TRACE_COUNTERS &&
            !rs_file_has_column(profile, RS_TABLE_TRACE_INDEX, "first_counter"));
}

static int compare_samples(const void *left, const void *right)
{
    const struct rs_trace_counter_row *a = left, *b = right;
    int order = rs_compare_owners(a, b);

    return order ? order : RS_ORDER(a->time_ns, b->time_ns);
}

static struct rs_dataset *dataset_of(const struct rs_feed *rows)
{
    struct rs_reader *reader = rows->profile->reader;
    struct rs_dataset *dataset = &reader->datasets[rows->table];

    if (rs_likely(dataset->path == rows->path))
        return dataset;

    rs_dataset_close(dataset);
    hid_t file = rows->path == rows->profile->path ? reader->file : rs_h5_open(rows->path);
    if (file != reader->file &&
        strcmp(rs_h5_text(file, "job", &reader->strings), rows->profile->job) != 0)
        rs_fail("the trace shard %s belongs to another job", rows->path);
    rs_dataset_open(dataset, file, rows->path, rows->table);
    if (file != reader->file)
        H5Fclose(file);

    /* Rankscope writes rows in order, but another program need not. */
    if (!dataset->ours && dataset->rows <= RS_MAX_HELD_ROWS &&
        is_by_rank(rows->profile, rows->table))
        rs_dataset_sort(dataset, &reader->strings,
                        rows->table == RS_TABLE_TRACE_COUNTERS ? compare_samples
                                                               : rs_compare_owners);
    return dataset;
}

struct rs_feed *rs_feed_open(const struct rs_file *profile, enum rs_table_id table)
{
    struct rs_feed *rows = RS_NEW(struct rs_feed, 1);

    *rows = (struct rs_feed){.profile = profile, .path = profile->path, .table = table};
    if (table == RS_TABLE_MEMBERS && !rs_file_has(profile, RS_TABLE_COMMUNICATORS)) {
        rows->inferred = (const char *)profile->reader->members.items;
        rows->end = profile->reader->members.count;
    } else if (rs_file_has(profile, table)) {
        rows->end = dataset_of(rows)->rows;
        rows->by_rank = is_by_rank(profile, table);
    }
    return rows;
}

struct rs_feed *rs_feed_open_trace(const struct rs_file *profile, enum rs_table_id table,
                                   const struct rs_trace_index_row *trace)
{
    struct rs_feed *rows = RS_NEW(struct rs_feed, 1);
    bool calls = table == RS_TABLE_TRACE_CALLS, messages = table == RS_TABLE_TRACE_MESSAGES;

    *rows = (struct rs_feed){.profile = profile, .trace = trace, .table = table};
    if (!rs_file_has_trace(profile, trace))
        return rows;
    if (messages && !rs_file_has(profile, table)) {
        rows->inferred = rows->owned = rs_infer_messages(profile, trace, &rows->end);
        return rows;
    }
    rows->path = trace->shard < 0 ? profile->path : profile->reader->shards[trace->shard].path;
    rows->next = calls ? trace->first_row : messages ? trace->first_message : trace->first_counter;
    rows->end = rows->next + (calls ? trace->rows : messages ? trace->messages : trace->counters);
    return rows;
}

static bool is_in_place(struct rs_feed *rows, const void *row)
{
    int32_t before = rows->rank;

    if (rows->trace)
        return !rs_compare_owners(rows->trace, row);
    if (rows->by_rank)
        rows->rank = *(const int32_t *)row;
    return rows->rank >= before;
}

const void *rs_feed_next(struct rs_feed *rows)
{
    if (rows->next == rows->end)
        return NULL;
    if (rows->inferred)
        return rows->inferred + rows->next++ * rs_tables[rows->table].row_size;

    struct rs_dataset *dataset = dataset_of(rows);
    if (rs_unlikely((uint64_t)(rows->next - dataset->block_first) >=
                    (uint64_t)dataset->block_rows)) {
        if (rows->end > dataset->rows)
            rs_fail("%s is corrupt: table %s is shorter than trace/index says", rows->path,
                    rs_tables[rows->table].path);
        rs_dataset_load(dataset, rows->next, &rows->profile->reader->strings);
    }

    const void *row = dataset->block + (rows->next - dataset->block_first) * dataset->stride;
    if (!rs_row_is_valid(rows->profile, rows->table, row, rows->next) || !is_in_place(rows, row))
        rs_fail("%s is corrupt: row %lld of table %s has a value out of range or out of order",
                rows->path, (long long)rows->next, rs_tables[rows->table].path);
    rows->next++;
    return row;
}

void rs_feed_close(struct rs_feed *rows)
{
    free(rows->owned);
    free(rows);
}
