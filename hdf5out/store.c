/*
 * Every table is a dataset of fixed size. Those without texts are compressed here, or arrive
 * compressed, and bypass HDF5's filters, which are several times slower.
 */
#include "hdf5out/store.h"

#include <time.h>

#include "hdf5out/types.h"
#include "runtime/base/command.h"

enum { CHUNK_CACHE_BYTES = 4 << 20, CHUNK_CACHE_SLOTS = 101 };

struct rs_store {
    const char *name;
    hid_t file, text_type;
    struct rs_codec codec;

    /* The table that is being written. */
    enum rs_table_id id;
    hid_t dataset, type, space;
    hsize_t chunk_rows, written;
    char *chunk; /* the rows after those written; it owns their texts */
    size_t gathered;
};

/* HDF5 returns no reason, but leaves that of a failed write in errno. */
static hid_t check(const struct rs_store *store, hid_t result)
{
    if (result >= 0)
        return result;

    bool known = errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == EIO ||
                 errno == ENOMEM || errno == EMFILE;
    rs_fail("cannot write %s: %s", store->name, known ? strerror(errno) : "HDF5 failed");
}

/* A valid copy. Paths can be in any encoding, and the kernel cuts a thread's name anywhere. */
static char *as_utf8(const char *text)
{
    return rs_mend_utf8(rs_need(strdup(text)));
}

static void put_attribute(struct rs_store *store, const char *name, hid_t type, const void *value)
{
    hid_t space = check(store, H5Screate(H5S_SCALAR));
    hid_t attribute = H5Acreate2(store->file, name, type, space, H5P_DEFAULT, H5P_DEFAULT);

    check(store, H5Awrite(check(store, attribute), type, value));
    check(store, H5Aclose(attribute));
    H5Sclose(space);
}

static void put_text(struct rs_store *store, const char *name, const char *text)
{
    char *valid = as_utf8(text);

    put_attribute(store, name, store->text_type, &valid);
    free(valid);
}

static void put_number(struct rs_store *store, const char *name, int64_t number)
{
    put_attribute(store, name, H5T_NATIVE_INT64, &number);
}

static void put_attributes(struct rs_store *store, const struct rs_job_row *job)
{
    time_t seconds = job->started_ns / 1000000000;
    char started[32];

    strftime(started, sizeof started, "%Y-%m-%dT%H:%M:%SZ", gmtime(&seconds));
    put_text(store, "format", RS_FORMAT_NAME);
    put_number(store, "schema_version", RS_SCHEMA_VERSION);
    put_text(store, "rankscope_version", RS_VERSION);
    put_text(store, "job", job->id);
    put_text(store, "program", job->program);
    put_text(store, "command", job->command);
    put_text(store, "mpi_library", job->mpi_library);
    put_text(store, "started", started);
    put_number(store, "started_ns", job->started_ns);
    put_number(store, "ranks", job->ranks);
    put_number(store, "recorded", job->recorded);
    put_number(store, "finalized", job->finalized);
    put_number(store, "complete", job->complete);
    put_number(store, "shard", job->shard);
}

static void start_library(void)
{
    /* The job's environment is meant for the application's HDF5, and would override our choices. */
    unsetenv("HDF5_USE_FILE_LOCKING");
    unsetenv("HDF5_DRIVER");
    unsetenv("HDF5_VOL_CONNECTOR");
    /* After a failed write, HDF5 1.10 crashes when it tries again to close the file at exit. */
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

struct rs_store *rs_store_create(const char *path, const char *name, const struct rs_job_row *job)
{
    struct rs_store *store = RS_NEW(struct rs_store, 1);

    start_library();
    store->name = name;
    store->text_type = check(store, rs_h5_column_type(RS_TEXT));

    hid_t access = check(store, H5Pcreate(H5P_FILE_ACCESS));
    check(store, H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110));
    check(store, H5Pset_file_locking(access, false, true));
    check(store, H5Pset_cache(access, 0, CHUNK_CACHE_SLOTS, CHUNK_CACHE_BYTES, 1));
    store->file = check(store, H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access));
    H5Pclose(access);

    put_attributes(store, job);
    return store;
}

void rs_store_begin(struct rs_store *store, enum rs_table_id table, uint64_t rows)
{
    hid_t links = check(store, H5Pcreate(H5P_LINK_CREATE));
    hid_t layout = check(store, H5Pcreate(H5P_DATASET_CREATE));

    store->id = table;
    store->written = 0;
    store->chunk_rows = RS_MIN(rows, RS_CHUNK_ROWS);
    store->chunk = rs_need(calloc(store->chunk_rows + 1, rs_tables[table].row_size));
    store->type = check(store, rs_h5_row_type(&rs_tables[table]));
    store->space = check(store, H5Screate_simple(1, &(hsize_t){rows}, NULL));

    check(store, H5Pset_create_intermediate_group(links, true));
    check(store, H5Pset_obj_track_times(layout, false));
    if (rows) {
        check(store, H5Pset_chunk(layout, 1, &store->chunk_rows));
        check(store, H5Pset_shuffle(layout));
        check(store, H5Pset_deflate(layout, 1));
    }
    store->dataset = check(store, H5Dcreate2(store->file, rs_tables[table].path, store->type,
                                             store->space, links, layout, H5P_DEFAULT));
    H5Pclose(layout);
    H5Pclose(links);
}

bool rs_store_add_chunk(struct rs_store *store, const struct rs_block *block)
{
    if (store->gathered || block->count != store->chunk_rows ||
        rs_table_has_text(&rs_tables[store->id]))
        return false;
    check(store, H5Dwrite_chunk(store->dataset, H5P_DEFAULT, 0, &store->written, block->size,
                                block->bytes));
    store->written += block->count;
    return true;
}

/* Applies `change` to every text in some rows of the gathered chunk. */
static void map_texts(struct rs_store *store, size_t first, size_t count,
                      char *(*change)(const char *text))
{
    const struct rs_table *table = &rs_tables[store->id];

    for (size_t i = 0; i < table->column_count; i++)
        for (size_t row = first; table->columns[i].type == RS_TEXT && row < first + count; row++) {
            char **text =
                (char **)(store->chunk + row * table->row_size + table->columns[i].offset);
            *text = change(*text);
        }
}

static char *release(const char *text)
{
    free((char *)text);
    return NULL;
}

static void write_through_filters(struct rs_store *store, hsize_t count)
{
    hid_t memory = check(store, H5Screate_simple(1, &count, NULL));
    hid_t transfer = check(store, H5Pcreate(H5P_DATASET_XFER));

    /* HDF5 would clear 1 MiB, however few the rows. A text takes 16 bytes in the file. */
    check(store, H5Pset_buffer(transfer, count * 2 * rs_tables[store->id].row_size, NULL, NULL));
    check(store,
          H5Sselect_hyperslab(store->space, H5S_SELECT_SET, &store->written, NULL, &count, NULL));
    check(store,
          H5Dwrite(store->dataset, store->type, memory, store->space, transfer, store->chunk));
    H5Pclose(transfer);
    H5Sclose(memory);
    store->written += count;
    map_texts(store, 0, count, release);
}

/* HDF5 keeps a table's last chunk at full size too. */
static void write_compressed(struct rs_store *store, size_t count)
{
    struct rs_block block = {.table = store->id, .count = store->chunk_rows};
    size_t row_size = rs_tables[store->id].row_size;

    memset(store->chunk + count * row_size, 0, (block.count - count) * row_size);
    if (rs_encode(&store->codec, &block, store->chunk) < 0)
        rs_fail("out of memory");
    rs_store_add_chunk(store, &block);
}

static void flush(struct rs_store *store)
{
    size_t count = store->gathered;

    store->gathered = 0;
    if (rs_table_has_text(&rs_tables[store->id]))
        write_through_filters(store, count);
    else
        write_compressed(store, count);
}

void rs_store_add(struct rs_store *store, const void *rows, size_t count)
{
    size_t row_size = rs_tables[store->id].row_size;

    for (size_t done = 0, step; done < count; done += step) {
        step = RS_MIN(count - done, store->chunk_rows - store->gathered);
        memcpy(store->chunk + store->gathered * row_size, (const char *)rows + done * row_size,
               step * row_size);
        map_texts(store, store->gathered, step, as_utf8);
        store->gathered += step;
        if (store->gathered == store->chunk_rows)
            flush(store);
    }
}

void rs_store_end(struct rs_store *store)
{
    if (store->gathered)
        flush(store);
    check(store, H5Dclose(store->dataset));
    H5Sclose(store->space);
    H5Tclose(store->type);
    free(store->chunk);
}

void rs_store_table(struct rs_store *store, enum rs_table_id table, const void *rows, size_t count)
{
    rs_store_begin(store, table, count);
    rs_store_add(store, rows, count);
    rs_store_end(store);
}

void rs_store_close(struct rs_store *store)
{
    H5Tclose(store->text_type);
    check(store, H5Fclose(store->file));
    rs_codec_free(&store->codec);
    free(store);
}
