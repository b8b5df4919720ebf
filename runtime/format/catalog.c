/* Interns rows by the columns that identify them, and combines the other columns. */
#include "runtime/format/catalog.h"

#include "runtime/format/frame.h"

/* How many leading columns identify a row. There is one job, whatever it holds. */
static const size_t key_columns[RS_CATALOG_TABLES] = {
    [RS_TABLE_NODES] = 1, [RS_TABLE_TOPOLOGIES] = 1, [RS_TABLE_SITES] = 5, [RS_TABLE_EVENTS] = 1};

static const char **text_in(const void *row, const struct rs_column *column)
{
    return (const char **)((char *)row + column->offset);
}

/* Key columns are texts, but for a site's offset. */
static uint64_t number_in(const void *row, const struct rs_column *column)
{
    return *(const uint64_t *)((const char *)row + column->offset);
}

static uint64_t hash_of(enum rs_table_id table, const void *row)
{
    const struct rs_column *column = rs_tables[table].columns;
    uint64_t hash = 0;

    for (size_t i = 0; i < key_columns[table]; i++, column++)
        hash = column->type == RS_TEXT ? rs_hash_text(hash, *text_in(row, column))
                                       : rs_hash(hash, number_in(row, column));
    return hash;
}

static bool same_key(enum rs_table_id table, const void *a, const void *b)
{
    const struct rs_column *column = rs_tables[table].columns;

    for (size_t i = 0; i < key_columns[table]; i++, column++)
        if (column->type == RS_TEXT ? strcmp(*text_in(a, column), *text_in(b, column)) != 0
                                    : number_in(a, column) != number_in(b, column))
            return false;
    return true;
}

static void *row_at(const struct rs_catalog *catalog, enum rs_table_id table, size_t number)
{
    return (char *)catalog->rows.of[table].rows + number * rs_tables[table].row_size;
}

/* The row's number, or -1 with `*key` free for it. Rows whose hashes collide take the next key. */
static int32_t look_up(const struct rs_catalog *catalog, enum rs_table_id table, const void *row,
                       uint64_t *key)
{
    for (*key = hash_of(table, row);; ++*key) {
        int32_t number = (int32_t)rs_map_get(&catalog->index[table], *key) - 1;
        if (number < 0 || same_key(table, row, row_at(catalog, table, number)))
            return number;
    }
}

int32_t rs_catalog_find(const struct rs_catalog *catalog, enum rs_table_id table, const void *row)
{
    uint64_t key;
    return look_up(catalog, table, row, &key);
}

static void combine_jobs(struct rs_job_row *into, const struct rs_job_row *job)
{
    into->started_ns = RS_MIN(into->started_ns, job->started_ns);
    into->recorded = (int32_t)rs_sum(into->recorded, job->recorded);
    into->finalized = (int32_t)rs_sum(into->finalized, job->finalized);
    into->complete = into->finalized == into->ranks;
}

static void combine_nodes(struct rs_node_row *into, const struct rs_node_row *node)
{
    into->ranks = (int32_t)rs_sum(into->ranks, node->ranks);
    if (into->topology < 0)
        into->topology = node->topology;
    if (into->clock_error_ns < 0 || node->clock_error_ns < 0)
        into->clock_error_ns = -1;
    else
        into->clock_error_ns = RS_MAX(into->clock_error_ns, node->clock_error_ns);
}

static void combine_events(struct rs_catalog *catalog, struct rs_event_row *into,
                           const struct rs_event_row *event)
{
    if (into->counted || !event->counted)
        return;
    into->counted = 1;
    into->per_package = event->per_package;
    into->unit = rs_rows_text(&catalog->rows, "%s", event->unit);
    into->reason = rs_rows_text(&catalog->rows, "%s", event->reason);
}

static int32_t insert(struct rs_catalog *catalog, enum rs_table_id id, const void *row,
                      uint64_t key)
{
    const struct rs_table *table = &rs_tables[id];
    void *copy = rs_rows_add(&catalog->rows, id, row);

    if (!copy || rs_map_put(&catalog->index[id], key, catalog->rows.of[id].count)) {
        catalog->rows.error = -ENOMEM;
        return -1;
    }
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].type == RS_TEXT) {
            const char **text = text_in(copy, &table->columns[i]);
            *text = rs_rows_text(&catalog->rows, "%s", *text);
        }
    return (int32_t)catalog->rows.of[id].count - 1;
}

static int32_t intern(struct rs_catalog *catalog, enum rs_table_id table, const void *row)
{
    uint64_t key;
    int32_t number = look_up(catalog, table, row, &key);

    if (number < 0)
        return insert(catalog, table, row, key);
    void *known = row_at(catalog, table, number);
    if (table == RS_TABLE_JOB)
        combine_jobs(known, row);
    else if (table == RS_TABLE_NODES)
        combine_nodes(known, row);
    else if (table == RS_TABLE_EVENTS)
        combine_events(catalog, known, row);
    return number;
}

/* `topologies` maps the numbers that the rows' source gave its topologies to ours, plus 1. */
static int add_rows(struct rs_catalog *catalog, enum rs_table_id table, const char *rows,
                    size_t count, struct rs_map *topologies)
{
    for (size_t i = 0; i < count && !catalog->rows.error; i++, rows += rs_tables[table].row_size) {
        if (table == RS_TABLE_NODES) {
            struct rs_node_row node = *(const struct rs_node_row *)rows;
            node.topology = (int32_t)rs_map_get(topologies, node.topology) - 1;
            intern(catalog, table, &node);
            continue;
        }
        int32_t number = intern(catalog, table, rows);
        if (table == RS_TABLE_TOPOLOGIES && number >= 0 &&
            rs_map_put(topologies, topologies->count, number + 1))
            catalog->rows.error = -ENOMEM;
    }
    return catalog->rows.error;
}

/* Topologies go before the nodes that name them. */
static const enum rs_table_id order[RS_CATALOG_TABLES] = {
    RS_TABLE_JOB, RS_TABLE_TOPOLOGIES, RS_TABLE_NODES, RS_TABLE_SITES, RS_TABLE_EVENTS};

int rs_catalog_add(struct rs_catalog *catalog, const struct rs_rows *rows)
{
    struct rs_map topologies = {0};

    for (size_t i = 0; i < RS_COUNT(order); i++)
        add_rows(catalog, order[i], rows->of[order[i]].rows, rows->of[order[i]].count, &topologies);
    rs_map_clear(&topologies);
    return catalog->rows.error;
}

static int take_block(const char **at, const char *end, struct rs_block *block)
{
    struct rs_frame frame;

    if ((size_t)(end - *at) < sizeof frame)
        return -EBADMSG;
    memcpy(&frame, *at, sizeof frame);
    const char *bytes = *at + sizeof frame;
    if (rs_frame_parse(&frame, block) || frame.table >= RS_CATALOG_TABLES ||
        block->size > (size_t)(end - bytes))
        return -EBADMSG;
    *at = bytes + block->size;
    return rs_frame_attach(&frame, block, bytes);
}

int rs_catalog_absorb(struct rs_catalog *catalog, const void *frames, size_t size)
{
    struct rs_codec codec = {0};
    struct rs_map topologies = {0};
    int error = 0;

    if (!size)
        return 0;
    for (const char *at = frames, *end = at + size; !error && at < end;) {
        struct rs_block block;
        void *rows;
        error = take_block(&at, end, &block);
        if (!error)
            error = rs_decode(&codec, &block, &rows);
        if (!error)
            error = add_rows(catalog, block.table, rows, block.count, &topologies);
    }
    rs_map_clear(&topologies);
    rs_codec_free(&codec);
    return error;
}

int rs_catalog_emit(const struct rs_catalog *catalog, struct rs_emitter *emitter,
                    bool with_topologies)
{
    for (size_t i = 0; i < RS_COUNT(order); i++) {
        const struct rs_row_array *array = &catalog->rows.of[order[i]];
        emitter->next_row[order[i]] = 0;
        if (with_topologies || order[i] != RS_TABLE_TOPOLOGIES)
            rs_emit(emitter, order[i], array->rows, array->count);
    }
    return emitter->error;
}

struct rs_job_row *rs_catalog_job(const struct rs_catalog *catalog)
{
    return catalog->rows.of[RS_TABLE_JOB].rows;
}

void rs_catalog_free(struct rs_catalog *catalog)
{
    rs_rows_free(&catalog->rows);
    for (size_t table = 0; table < RS_CATALOG_TABLES; table++)
        rs_map_clear(&catalog->index[table]);
}
