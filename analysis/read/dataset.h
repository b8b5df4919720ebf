/* The reader's use of HDF5: opens a file, and reads attributes and blocks of rows. */
#ifndef RS_DATASET_H
#define RS_DATASET_H

#include "analysis/read/strings.h"
#include "runtime/format/codec.h"

#include <hdf5.h>

/* Opens a profile or a shard of a version that we read, or fails. The caller closes it. */
hid_t rs_h5_open(const char *path);

/* Attributes of the root. One that is missing or of another type reads as -1, or as "". */
int64_t rs_h5_number(hid_t file, const char *name);
const char *rs_h5_text(hid_t file, const char *name, struct rs_strings *strings);

/* A bit for each of our columns that the table has; 0 if rs_schema_accept does without it. */
uint32_t rs_dataset_columns(hid_t file, const char *path, enum rs_table_id table);

/* One open table, and the block of it that was read last. A zeroed dataset is closed. */
struct rs_dataset {
    const char *path; /* of its file */
    enum rs_table_id table;
    int64_t rows;

    char *block;
    int64_t block_first, block_rows;
    size_t stride; /* from one of its rows to the next */

    hid_t id, row_type;
    uint32_t columns;
    size_t characters[32]; /* where in a row those of a text of fixed length are, by column */
    bool ours;             /* its type is the one that Rankscope writes */
    bool direct;           /* its chunks are what rs_decode reads */
    int64_t chunk_rows;
    size_t file_size;
    struct rs_codec codec;
    RS_LIST(char) buffer;
};

/* The dataset keeps `path`, and keeps `file` open. */
void rs_dataset_open(struct rs_dataset *dataset, hid_t file, const char *path,
                     enum rs_table_id table);

/* Reads the block that holds `row`, which must be below `rows`. */
void rs_dataset_load(struct rs_dataset *dataset, int64_t row, struct rs_strings *strings);

/* Makes the whole table the block, in another order. */
void rs_dataset_sort(struct rs_dataset *dataset, struct rs_strings *strings,
                     int (*compare)(const void *, const void *));

void rs_dataset_close(struct rs_dataset *dataset);

#endif
