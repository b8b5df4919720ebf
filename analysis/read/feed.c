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
    return dataset;
}

struct rs_feed *rs_feed_open(const struct rs_file *profile, enum rs_table_id table)
{
    struct rs_feed *rows = RS_NEW(struct rs_feed, 1);

    if (table == RS_TABLE_REGION_COUNTERS) /* its rows are checked against the regions' number */
        dataset_of(&(struct rs_feed){profile, .path = profile->path, .table = RS_TABLE_REGIONS});
    *rows = (struct rs_feed){.profile = profile, .path = profile->path, .table = table};
    rows->end = dataset_of(rows)->rows;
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
    rows->path = trace->shard < 0 ? profile->path : profile->reader->shards[trace->shard].path;
    rows->next = calls ? trace->first_row : messages ? trace->first_message : trace->first_counter;
    rows->end = rows->next + (calls ? trace->rows : messages ? trace->messages : trace->counters);
    return rows;
}

/* The three tables of the trace all begin with the rank and the thread. */
static bool belongs(const struct rs_trace_index_row *trace, const void *row)
{
    const int32_t *owner = row;
    return owner[0] == trace->rank && owner[1] == trace->thread;
}

const void *rs_feed_next(struct rs_feed *rows)
{
    if (rows->next == rows->end)
        return NULL;

    struct rs_dataset *dataset = dataset_of(rows);
    if (rs_unlikely((uint64_t)(rows->next - dataset->block_first) >=
                    (uint64_t)dataset->block_rows)) {
        if (rows->end > dataset->rows)
            rs_fail("%s is corrupt: table %s is shorter than trace/index says", rows->path,
                    rs_tables[rows->table].path);
        rs_dataset_load(dataset, rows->next, &rows->profile->reader->strings);
    }

    const void *row =
        dataset->block + (rows->next - dataset->block_first) * rs_tables[rows->table].row_size;
    if (!rs_row_is_valid(rows->profile, rows->table, row, rows->next) ||
        (rows->trace && !belongs(rows->trace, row)))
        rs_fail("%s is corrupt: row %lld of table %s has a value out of range or out of order",
                rows->path, (long long)rows->next, rs_tables[rows->table].path);
    rows->next++;
    return row;
}

void rs_feed_close(struct rs_feed *rows)
{
    free(rows);
}
