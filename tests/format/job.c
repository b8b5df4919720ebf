/* Shared by the unit tests and the fuzz targets. */
#include "tests/format/job.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/format/merge.h"
#include "runtime/format/profile.h"

#define HOLDS(condition) holds(condition, #condition)

static void holds(bool condition, const char *text)
{
    if (!condition) {
        fprintf(stderr, "does not hold: %s\n", text);
        abort();
    }
}

int file_of(const void *bytes, size_t size)
{
    int fd = memfd_create("test", 0);

    HOLDS(fd >= 0 && write(fd, bytes, size) == (ssize_t)size);
    return fd;
}

static void keep(struct rs_rows *rows, const struct rs_block *block, char *decoded)
{
    const struct rs_table *table = &rs_tables[block->table];

    for (size_t i = 0; i < block->count; i++, decoded += table->row_size) {
        for (size_t column = 0; column < table->column_count; column++) {
            const char **text = (void *)(decoded + (table->columns[column].offset & ~(size_t)7));
            if (table->columns[column].type == RS_TEXT)
                *text = rs_rows_text(rows, "%s", *text);
        }
        rs_rows_add(rows, block->table, decoded);
    }
}

int rows_of_pack(int fd, struct rs_rows *rows)
{
    struct rs_codec codec = {0};
    struct rs_block block;
    struct rs_pack *pack;
    void *decoded;

    *rows = (struct rs_rows){0};
    int result = rs_pack_open(&pack, fd);
    for (size_t table = 0; !result && table < RS_TABLE_COUNT; table++) {
        while ((result = rs_pack_next(pack, table, &block)) > 0) {
            result = rs_decode(&codec, &block, &decoded);
            if (result)
                break;
            keep(rows, &block, decoded);
        }
        HOLDS(result || rs_pack_rows(pack, table) == (int64_t)rows->of[table].count);
    }
    rs_codec_free(&codec);
    rs_pack_close(pack);
    return result;
}

static int read_back(struct rs_pack_file *file, int result, struct rs_rows *rows)
{
    *rows = (struct rs_rows){0};
    if (result >= 0) {
        HOLDS(rs_pack_end(file) == 0);
        result = rows_of_pack(file->fd, rows);
        HOLDS(result == 0);
    }
    close(file->fd);
    return result;
}

int rows_of_files(const char *const paths[], size_t count, struct rs_rows *rows)
{
    struct rs_pack_file file;

    HOLDS(rs_pack_begin(&file, file_of("", 0)) == 0);
    return read_back(&file, rs_merge_spools(paths, count, &file.sink), rows);
}

int rows_of_spool(const void *bytes, size_t size, bool live, struct rs_rows *rows)
{
    struct rs_pack_file file;
    struct rs_emitter emitter = {.sink = &file.sink};
    struct rs_catalog catalog = {0};
    struct rs_profile profile;

    HOLDS(rs_pack_begin(&file, file_of("", 0)) == 0);
    int error = rs_profile_load(&profile, bytes, size, live);
    if (!error) {
        int64_t counts[RS_TABLE_COUNT];
        HOLDS(rs_catalog_add(&catalog, &profile.rows) == 0);
        HOLDS(rs_profile_bind(&profile, &catalog, profile.scale.base_ns, NULL) == 0);
        rs_profile_count(&profile, counts);
        rs_profile_emit_trace(&profile, &emitter);
        HOLDS(rs_profile_emit(&profile, &emitter) == 0);
        HOLDS(memcmp(counts, emitter.next_row, sizeof counts) == 0);
        HOLDS(rs_catalog_emit(&catalog, &emitter, true) == 0);
    }
    rs_profile_free(&profile);
    rs_catalog_free(&catalog);
    rs_emitter_free(&emitter);
    return read_back(&file, error, rows);
}

static int64_t value_of(const void *row, const struct rs_column *column)
{
    const void *value = (const char *)row + column->offset;
    return column->type == RS_INT32 ? *(const int32_t *)value : *(const int64_t *)value;
}

static void check_column(const struct rs_rows *rows, size_t table, const struct rs_column *column)
{
    static const struct {
        const char *name;
        enum rs_table_id target;
    } links[] = {{"site", RS_TABLE_SITES},   {"last_site", RS_TABLE_SITES},
                 {"node", RS_TABLE_NODES},   {"topology", RS_TABLE_TOPOLOGIES},
                 {"event", RS_TABLE_EVENTS}, {"region", RS_TABLE_REGIONS}};
    const char *row = rows->of[table].rows;

    for (size_t link = 0; link < RS_COUNT(links); link++) {
        if (strcmp(column->name, links[link].name) != 0 ||
            (table == RS_TABLE_TRACE_MESSAGES && links[link].target == RS_TABLE_EVENTS))
            continue;
        for (size_t i = 0; i < rows->of[table].count; i++) {
            int64_t value = value_of(row + i * rs_tables[table].row_size, column);
            HOLDS(value >= RS_NONE && value < (int64_t)rows->of[links[link].target].count);
        }
    }
}

static void check_trace(const struct rs_rows *rows, const struct rs_trace_index_row *index)
{
    const struct rs_trace_call_row *calls = ROWS(*rows, rs_trace_call_row, TRACE_CALLS);
    const struct rs_trace_message_row *messages = ROWS(*rows, rs_trace_message_row, TRACE_MESSAGES);
    int64_t end_ns = 0;

    HOLDS(index->first_row + index->rows <= (int64_t)COUNT(*rows, TRACE_CALLS));
    HOLDS(index->first_message + index->messages <= (int64_t)COUNT(*rows, TRACE_MESSAGES));
    for (int64_t i = index->first_row; i < index->first_row + index->rows; i++) {
        HOLDS(calls[i].rank == index->rank && calls[i].thread == index->thread);
        HOLDS(calls[i].start_ns >= end_ns && calls[i].duration_ns >= 0);
        end_ns = calls[i].start_ns + calls[i].duration_ns;
    }
    for (int64_t i = index->first_message; i < index->first_message + index->messages; i++)
        HOLDS(messages[i].rank == index->rank && messages[i].call >= 0 &&
              messages[i].call < index->rows);
}

void check_references(const struct rs_rows *rows)
{
    for (size_t table = 0; table < RS_TABLE_COUNT; table++)
        for (size_t column = 0; column < rs_tables[table].column_count; column++)
            check_column(rows, table, &rs_tables[table].columns[column]);
    for (size_t i = 0; i < COUNT(*rows, REGIONS); i++)
        HOLDS(ROWS(*rows, rs_region_row, REGIONS)[i].parent < (int64_t)i);
    for (size_t i = 0; i < COUNT(*rows, TRACE_INDEX); i++)
        check_trace(rows, &ROWS(*rows, rs_trace_index_row, TRACE_INDEX)[i]);
}

const char *diagnostic(const struct rs_rows *rows, const char *code)
{
    const struct rs_diagnostic_row *notes = ROWS(*rows, rs_diagnostic_row, DIAGNOSTICS);

    for (size_t i = 0; i < COUNT(*rows, DIAGNOSTICS); i++)
        if (strcmp(notes[i].code, code) == 0)
            return notes[i].message;
    return "";
}
