/* Reads tables from HDF5, trusting no size that the file states. */
#include "analysis/read/dataset.h"

#include "analysis/read/watchdog.h"
#include "hdf5out/types.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_DEFLATE_RATIO = 1032,
    MAX_CHUNK_BYTES = 64 << 20,
    MAX_ROW_BYTES = 4096,
    REASON_SIZE = 200,
};

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *error, void *reason)
{
    if (!depth)
        snprintf(reason, REASON_SIZE, "%s", error->desc);
    return 0;
}

/* Returns `result`, unless it is HDF5's word for a failure. */
static int64_t must(int64_t result, const char *path)
{
    char reason[REASON_SIZE] = "";

    if (result >= 0)
        return result;
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, reason);
    if (strstr(reason, "truncated file"))
        rs_fail("%s is truncated; was it copied whole?", path);
    rs_fail("%s is corrupt: %s", path, reason);
}

static bool read_attribute(hid_t file, const char *name, hid_t type, void *value)
{
    hid_t attribute = H5Aopen(file, name, H5P_DEFAULT), space = H5Aget_space(attribute);
    bool found = H5Sget_simple_extent_npoints(space) == 1 && H5Aread(attribute, type, value) >= 0;

    H5Sclose(space);
    H5Aclose(attribute);
    return found;
}

int64_t rs_h5_number(hid_t file, const char *name)
{
    int64_t value;
    return read_attribute(file, name, H5T_NATIVE_INT64, &value) ? value : -1;
}

const char *rs_h5_text(hid_t file, const char *name, struct rs_strings *strings)
{
    hid_t type = rs_h5_column_type(RS_TEXT);
    char *text = NULL;
    const char *kept =
        rs_strings_keep(strings, read_attribute(file, name, type, &text) ? text : "");

    H5free_memory(text);
    H5Tclose(type);
    return kept;
}

static void check_format(hid_t file, const char *path)
{
    struct rs_strings strings = {0};
    bool ours = !strcmp(rs_h5_text(file, "format", &strings), RS_FORMAT_NAME);
    int64_t version = rs_h5_number(file, "schema_version");

    rs_strings_free(&strings);
    if (!ours || version < 1)
        rs_fail("%s is an HDF5 file, but not a Rankscope profile (or a corrupt one)", path);
    if (version > RS_SCHEMA_VERSION)
        rs_fail("%s has schema version %lld and needs a newer Rankscope; this one reads up to %d",
                path, (long long)version, RS_SCHEMA_VERSION);
}

hid_t rs_h5_open(const char *path)
{
    struct stat status;

    if (stat(path, &status) || access(path, R_OK))
        rs_fail("cannot read %s: %s", path, strerror(errno));
    if (S_ISDIR(status.st_mode))
        rs_fail("%s is a directory, not a profile; if it holds spools, `rankscope recover` makes "
                "a profile of them",
                path);
    if (!S_ISREG(status.st_mode) || !status.st_size)
        rs_fail("%s is %s", path, S_ISREG(status.st_mode) ? "empty" : "not a regular file");

    /* After rs_fail, HDF5 would trip over what is still open of a corrupt file. */
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    H5PLset_loading_state(0);

    rs_watchdog_start(path);
    if (H5Fis_hdf5(path) <= 0)
        rs_fail("%s is not a Rankscope profile: it is not an HDF5 file", path);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_file_locking(access, false, true);
    hid_t file = must(H5Fopen(path, H5F_ACC_RDONLY, access), path);
    H5Pclose(access);
    check_format(file, path);
    rs_watchdog_stop();
    return file;
}

static _Noreturn void refuse(const struct rs_dataset *dataset, const char *fault)
{
    rs_fail("%s is corrupt: table %s %s", dataset->path, rs_tables[dataset->table].path, fault);
}

static void check_columns(const struct rs_dataset *dataset, hid_t stored)
{
    const struct rs_table *table = &rs_tables[dataset->table];

    if (H5Tget_class(stored) != H5T_COMPOUND || H5Tget_size(stored) > MAX_ROW_BYTES)
        refuse(dataset, "is not made of rows");
    for (size_t i = 0; i < table->column_count; i++)
        if (H5Tget_member_index(stored, table->columns[i].name) < 0)
            rs_fail("%s is corrupt: table %s has no column %s", dataset->path, table->path,
                    table->columns[i].name);
}

static bool has_our_filters(hid_t layout)
{
    return H5Pget_nfilters(layout) == 2 &&
           H5Pget_filter2(layout, 0, NULL, NULL, NULL, 0, NULL, NULL) == H5Z_FILTER_SHUFFLE &&
           H5Pget_filter2(layout, 1, NULL, NULL, NULL, 0, NULL, NULL) == H5Z_FILTER_DEFLATE;
}

static void read_layout(struct rs_dataset *dataset, hid_t stored)
{
    hid_t layout = must(H5Dget_create_plist(dataset->id), dataset->path);
    hsize_t chunk_rows = RS_CHUNK_ROWS;

    if (H5Pget_layout(layout) == H5D_VIRTUAL || H5Pget_external_count(layout))
        refuse(dataset, "is stored in other files");
    if (H5Pget_layout(layout) == H5D_CHUNKED)
        H5Pget_chunk(layout, 1, &chunk_rows);
    if (!chunk_rows || chunk_rows > MAX_CHUNK_BYTES / H5Tget_size(stored))
        refuse(dataset, "has chunks of more than 64 MiB");
    dataset->chunk_rows = chunk_rows;
    dataset->direct = chunk_rows <= RS_CHUNK_ROWS && has_our_filters(layout) &&
                      !rs_table_has_text(&rs_tables[dataset->table]) &&
                      H5Tequal(stored, dataset->row_type) > 0;
    H5Pclose(layout);
}

/* HDF5 reads rows that were never written as zeros, however many a table claims. */
static void read_extent(struct rs_dataset *dataset, hid_t stored)
{
    hid_t space = must(H5Dget_space(dataset->id), dataset->path);
    hsize_t rows, stored_bytes = RS_MIN(H5Dget_storage_size(dataset->id), dataset->file_size);

    if (H5Sget_simple_extent_ndims(space) != 1)
        refuse(dataset, "is not one-dimensional");
    H5Sget_simple_extent_dims(space, &rows, NULL);
    H5Sclose(space);
    if (rows > stored_bytes * MAX_DEFLATE_RATIO / H5Tget_size(stored))
        refuse(dataset, "claims more rows than it stores");
    dataset->rows = rows;
}

void rs_dataset_open(struct rs_dataset *dataset, hid_t file, const char *path,
                     enum rs_table_id table)
{
    hsize_t file_size;

    rs_watchdog_start(path);
    must(H5Fget_filesize(file, &file_size), path);
    *dataset = (struct rs_dataset){.path = path, .table = table, .file_size = file_size};
    H5L_info_t link;
    if (H5Lget_info(file, rs_tables[table].path, &link, H5P_DEFAULT) < 0 ||
        link.type != H5L_TYPE_HARD)
        refuse(dataset, "is missing");
    dataset->id = must(H5Dopen2(file, rs_tables[table].path, H5P_DEFAULT), path);
    dataset->row_type = rs_h5_row_type(&rs_tables[table]);

    hid_t stored = must(H5Dget_type(dataset->id), path);
    check_columns(dataset, stored);
    read_layout(dataset, stored);
    read_extent(dataset, stored);
    H5Tclose(stored);
    rs_watchdog_stop();
}

/* Several times faster than HDF5's own filters. False if this chunk skipped one of them. */
static bool decode_chunk(struct rs_dataset *dataset)
{
    hsize_t offset = dataset->block_first, size;
    uint32_t skipped_filters;
    void *rows;

    if (H5Dget_chunk_storage_size(dataset->id, &offset, &size) < 0 || !size ||
        size > RS_MIN(dataset->file_size, MAX_CHUNK_BYTES))
        refuse(dataset, "lacks some of its rows");
    rs_grow(&dataset->buffer.items, &dataset->buffer.capacity, size, 1);
    must(H5Dread_chunk(dataset->id, H5P_DEFAULT, &offset, &skipped_filters, dataset->buffer.items),
         dataset->path);
    if (skipped_filters)
        return false;

    struct rs_block block = {.table = dataset->table,
                             .count = dataset->chunk_rows,
                             .bytes = dataset->buffer.items,
                             .size = size};
    int error = rs_decode(&dataset->codec, &block, &rows);
    if (error == -EBADMSG)
        refuse(dataset, "has a damaged chunk");
    dataset->block = rs_need(error ? NULL : rows);
    return true;
}

/* The texts of one block. Rows may all point at one huge text, so together they have a budget. */
struct texts {
    RS_LIST(char *) all;
    size_t budget;
};

static void *allocate_text(size_t size, void *context)
{
    struct texts *texts = context;

    if (size > texts->budget)
        return NULL;
    texts->budget -= size;
    return *RS_APPEND(texts->all) = malloc(size);
}

static void keep_texts(struct rs_dataset *dataset, struct rs_strings *strings)
{
    const struct rs_table *table = &rs_tables[dataset->table];

    for (size_t i = 0; i < table->column_count; i++)
        for (int64_t row = 0; table->columns[i].type == RS_TEXT && row < dataset->block_rows;
             row++) {
            void *cell = dataset->block + row * table->row_size + table->columns[i].offset;
            const char **text = cell;
            *text = rs_strings_keep(strings, *text);
        }
}

static void read_block(struct rs_dataset *dataset, struct rs_strings *strings)
{
    hsize_t first = dataset->block_first, count = dataset->block_rows;
    size_t size = count * rs_tables[dataset->table].row_size;
    struct texts texts = {.budget = dataset->file_size + size};
    hid_t stored = H5Dget_space(dataset->id), wanted = H5Screate_simple(1, &count, NULL);
    hid_t transfer = H5Pcreate(H5P_DATASET_XFER);

    rs_grow(&dataset->buffer.items, &dataset->buffer.capacity, size, 1);
    dataset->block = memset(dataset->buffer.items, 0, size);
    H5Pset_vlen_mem_manager(transfer, allocate_text, &texts, NULL, NULL);
    H5Sselect_hyperslab(stored, H5S_SELECT_SET, &first, NULL, &count, NULL);
    must(H5Dread(dataset->id, dataset->row_type, wanted, stored, transfer, dataset->block),
         dataset->path);
    keep_texts(dataset, strings);

    RS_EACH(text, texts.all)
        free(*text);
    free(texts.all.items);
    H5Pclose(transfer);
    H5Sclose(wanted);
    H5Sclose(stored);
}

void rs_dataset_load(struct rs_dataset *dataset, int64_t row, struct rs_strings *strings)
{
    /* Whole chunks, so that none is inflated twice; for HDF5's filters, enough to be worth a call.
     */
    int64_t step = dataset->chunk_rows;
    if (!dataset->direct && step < RS_CHUNK_ROWS)
        step *= RS_CHUNK_ROWS / step;

    dataset->block_first = row - row % step;
    dataset->block_rows = RS_MIN(step, dataset->rows - dataset->block_first);
    rs_watchdog_start(dataset->path);
    if (!dataset->direct || !decode_chunk(dataset))
        read_block(dataset, strings);
    rs_watchdog_stop();
}

void rs_dataset_close(struct rs_dataset *dataset)
{
    if (!dataset->path)
        return;
    H5Tclose(dataset->row_type);
    H5Dclose(dataset->id);
    rs_codec_free(&dataset->codec);
    free(dataset->buffer.items);
    *dataset = (struct rs_dataset){0};
}
