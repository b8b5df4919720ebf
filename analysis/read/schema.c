/*
 * What a file must have. Rankscope writes every table and column, but another program may write
 * only those that the format fixes; docs/report.md says what follows.
 */
#include "analysis/read/reader.h"

#include <fnmatch.h>

/* A table that is not named here counts as absent unless it has our columns. */
static const enum {
    EXTRA,
    OPTIONAL,
    ESSENTIAL
} standing[RS_TABLE_COUNT] = {
    [RS_TABLE_NODES] = ESSENTIAL,         [RS_TABLE_RANKS] = ESSENTIAL,
    [RS_TABLE_SITES] = ESSENTIAL,         [RS_TABLE_CALLS] = ESSENTIAL,
    [RS_TABLE_THREADS] = OPTIONAL,        [RS_TABLE_MESSAGES] = OPTIONAL,
    [RS_TABLE_EVENTS] = OPTIONAL,         [RS_TABLE_COUNTERS] = OPTIONAL,
    [RS_TABLE_REGIONS] = OPTIONAL,        [RS_TABLE_DIAGNOSTICS] = OPTIONAL,
    [RS_TABLE_TRACE_INDEX] = OPTIONAL,    [RS_TABLE_TRACE_CALLS] = OPTIONAL,
    [RS_TABLE_TRACE_COUNTERS] = OPTIONAL,
};

/* The columns that may be left out, and what a number then reads as. */
static const struct spare {
    enum rs_table_id table;
    int value;
    const char *columns[7];
} spares[] = {
    {RS_TABLE_NODES, -1, {"ranks"}},
    {RS_TABLE_SITES, -1, {"kind", "build_id"}},
    {RS_TABLE_EVENTS, 0, {"per_package"}},
    {RS_TABLE_RANKS, -1, {"in_mpi"}},
    {RS_TABLE_RANKS, 0, {"start_ns", "paused_ns"}},
    {RS_TABLE_THREADS, RS_ROLE_APPLICATION, {"role"}},
    {RS_TABLE_THREADS, -1, {"cores", "numas", "start_ns", "wall_ns", "runqueue_ns", "mpi_ns"}},
    {RS_TABLE_CALLS, -1, {"compute_ns", "fruitless"}},
    {RS_TABLE_COUNTERS, -1, {"package"}},
    {RS_TABLE_TRACE_INDEX, -1, {"shard", "cut_ns"}},
    {RS_TABLE_TRACE_INDEX, 0, {"first_message", "messages", "first_counter", "counters"}},
    {RS_TABLE_SUMMARY_COUNTERS, -1, {"ranks"}},
    {RS_TABLE_SUMMARY_CALLS, -1, {"ranks", "bytes_sent", "bytes_received"}},
};

static const struct spare *find_spare(enum rs_table_id table, size_t column)
{
    for (const struct spare *spare = spares; spare < spares + RS_COUNT(spares); spare++)
        for (const char *const *name = spare->columns; spare->table == table && *name; name++)
            if (!strcmp(*name, rs_tables[table].columns[column].name))
                return spare;
    return NULL;
}

int rs_schema_default(enum rs_table_id table, size_t column)
{
    return find_spare(table, column)->value;
}

uint32_t rs_schema_accept(const char *path, enum rs_table_id id, bool present, uint32_t columns)
{
    const struct rs_table *table = &rs_tables[id];

    if (!present && standing[id] == ESSENTIAL)
        rs_fail("%s is corrupt: table %s is missing", path, table->path);
    for (size_t i = 0; present && i < table->column_count; i++) {
        if (columns & 1U << i || find_spare(id, i))
            continue;
        if (standing[id] == EXTRA)
            return 0;
        rs_fail("%s is corrupt: table %s has no column %s of %s", path, table->path,
                table->columns[i].name, table->columns[i].type == RS_TEXT ? "texts" : "numbers");
    }
    return columns;
}

/* The functions are a pattern of fnmatch(3), for the name after MPI_ and before any _c. */
static const struct {
    const char *name, *functions;
} kinds[] = {
    [RS_KIND_OTHER] = {"other", ""},
    [RS_KIND_INIT] = {"init", "Init|Init_thread|Finalize|Abort|Session_@(init|finalize)"},
    [RS_KIND_SEND] = {"send", "Send|[BSR]send"},
    [RS_KIND_RECEIVE] = {"receive", "Recv|Mrecv"},
    [RS_KIND_SENDRECV] = {"sendrecv", "Sendrecv?(_replace)"},
    [RS_KIND_POST] = {"post", "I?([bsr])send|I?(m)recv|Isendrecv?(_replace)|Start?(all)"},
    [RS_KIND_WAIT] = {"wait", "Wait?(all|any|some)"},
    [RS_KIND_TEST] = {"test",
                      "Test?(all|any|some)|I?(m)probe|Parrived|Request_get_status|Win_test"},
    [RS_KIND_PROBE] = {"probe", "Probe|Mprobe"},
    [RS_KIND_BARRIER] = {"barrier", "Barrier"},
    [RS_KIND_ALL_TO_ALL] = {"all-to-all",
                            "All@(reduce|gather?(v)|toall?([vw]))|Reduce_scatter?(_block)"},
    [RS_KIND_ONE_TO_ALL] = {"one-to-all", "Bcast|Scatter?(v)"},
    [RS_KIND_ALL_TO_ONE] = {"all-to-one", "Reduce|Gather?(v)"},
    [RS_KIND_SCAN] = {"scan", "Scan|Exscan"},
    [RS_KIND_NEIGHBOR] = {"neighbor", "Neighbor_all@(gather?(v)|toall?([vw]))"},
    [RS_KIND_COMMUNICATOR] = {"communicator", ""},
};

enum rs_kind rs_schema_kind(struct rs_site_row *site)
{
    for (size_t kind = 0; kind < RS_COUNT(kinds); kind++) {
        if (!*site->kind) {
            char *pattern = rs_format("MPI_@(%s)?(_c)", kinds[kind].functions);
            if (!fnmatch(pattern, site->function, FNM_EXTMATCH))
                site->kind = kinds[kind].name;
            free(pattern);
        }
        if (!strcmp(site->kind, kinds[kind].name))
            return kind;
    }
    return RS_KIND_OTHER;
}
