/* What the files of the reader share. */
#ifndef RS_READER_H
#define RS_READER_H

#include "analysis/read/dataset.h"
#include "analysis/read/file.h"

/* 73 years. Sums and differences of three such times cannot overflow. */
#define RS_MAX_TIME (INT64_C(1) << 61)

enum { RS_MAX_HELD_ROWS = 1 << 24 };

struct rs_reader {
    hid_t file;
    struct rs_strings strings;
    const char **places;                   /* of each site */
    uint32_t columns[RS_TABLE_COUNT];      /* as rs_dataset_columns gives them */
    RS_LIST(struct rs_member_row) members; /* of the communicators that were inferred */
    bool guessed;
    int64_t regions; /* rows of that table */

    struct rs_shard_file {
        char *path;
        enum { RS_SHARD_UNSEEN, RS_SHARD_PRESENT, RS_SHARD_MISSING } state;
    } * shards;

    /* Each table is open in one file at a time, which bounds descriptors and buffers. */
    struct rs_dataset datasets[RS_TABLE_COUNT];
};

/*
 * Whether a row may be used; `number` is its row number. The tables that it refers to must have
 * been read, and for a table that is held whole, exactly the rows before it.
 */
bool rs_row_is_valid(const struct rs_file *profile, enum rs_table_id table, const void *row,
                     int64_t number);

/* Orders two rows of any table that begins with the rank and the thread. */
int rs_compare_owners(const void *left, const void *right);

/*
 * Given a bit for each of our columns that a table has, returns those to read: none if the table is
 * to count as absent. Fails if it or one of its columns cannot be done without.
 */
uint32_t rs_schema_accept(const char *path, enum rs_table_id id, bool present, uint32_t columns);

/* What a column of numbers reads as where rs_schema_accept does without it. */
int rs_schema_default(enum rs_table_id table, size_t column);

/* Where the site names no kind, it gets that of its function, if that has a bearing on waiting. */
enum rs_kind rs_schema_kind(struct rs_site_row *site);

/* Fills in the job's size, its communicators, the ranks' starts and the index of the samples. */
void rs_infer(struct rs_file *profile, bool size_is_stated);

/* The malloc'd rows that trace/messages would have for a thread. */
struct rs_trace_message_row *rs_infer_messages(const struct rs_file *profile,
                                               const struct rs_trace_index_row *trace,
                                               int64_t *count);

#endif
