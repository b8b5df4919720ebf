/* What the files of the reader share. */
#ifndef RS_READER_H
#define RS_READER_H

#include "analysis/read/dataset.h"
#include "analysis/read/file.h"

struct rs_reader {
    hid_t file;
    struct rs_strings strings;
    const char **places; /* of each site */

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

#endif
