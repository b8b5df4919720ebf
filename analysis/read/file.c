/* Opens a profile, holds its small tables and looks things up in them. */
#include "analysis/read/reader.h"
#include "analysis/read/watchdog.h"

/* Reads a table into an RS_LIST, given the addresses of its members. */
static void hold(struct rs_file *profile, enum rs_table_id table, void *items, size_t *count,
                 size_t *capacity)
{
    struct rs_feed *rows = rs_feed_open(profile, table);
    size_t row_size = rs_tables[table].row_size;
    int64_t total = profile->reader->datasets[table].rows;
    char *array;

    if (total > RS_MAX_HELD_ROWS)
        rs_fail("%s has more than %d rows in table %s, which is the limit", profile->path,
                RS_MAX_HELD_ROWS, rs_tables[table].path);
    array = rs_need(calloc(total + 1, row_size));
    memcpy(items, &array, sizeof array);
    *capacity = total;
    for (const void *row; (row = rs_feed_next(rows)); ++*count)
        memcpy(array + *count * row_size, row, row_size);
    rs_feed_close(rows);
    rs_dataset_close(&profile->reader->datasets[table]);
}

#define HOLD(table, list) hold(profile, table, &(list).items, &(list).count, &(list).capacity)

/* Returns whether they include the size of the job. Until rs_infer, it is otherwise the largest. */
static bool read_attributes(struct rs_file *profile)
{
    hid_t file = profile->reader->file;
    struct rs_strings *strings = &profile->reader->strings;

    rs_watchdog_start(profile->path);
    profile->program = rs_h5_text(file, "program", strings);
    profile->command = rs_h5_text(file, "command", strings);
    profile->job = rs_h5_text(file, "job", strings);
    profile->mpi_library = rs_h5_text(file, "mpi_library", strings);
    profile->started = rs_h5_text(file, "started", strings);
    profile->complete = rs_h5_number(file, "complete") == 1;

    bool size_is_stated = H5Aexists(file, "ranks");
    int64_t size = size_is_stated ? rs_h5_number(file, "ranks") : INT32_MAX;
    if (rs_h5_number(file, "shard") == 1)
        rs_fail("%s is a trace shard; give the profile that lies beside it", profile->path);
    if (size < 1 || size > INT32_MAX)
        rs_fail("%s is corrupt: it does not say how many ranks the job had", profile->path);
    profile->size = size;
    rs_watchdog_stop();

    if (!*profile->program) {
        char *word = rs_need(strndup(profile->command, strcspn(profile->command, " ")));
        profile->program = rs_strings_keep(strings, basename(word));
        free(word);
    }
    return size_is_stated;
}

static void find_tables(struct rs_file *profile)
{
    struct rs_reader *reader = profile->reader;

    for (int table = RS_TABLE_NODES; table < RS_TABLE_COUNT; table++)
        reader->columns[table] = rs_dataset_columns(reader->file, profile->path, table);
    if (rs_file_has(profile, RS_TABLE_TRACE_CALLS) != rs_file_has(profile, RS_TABLE_TRACE_INDEX))
        rs_fail("%s is corrupt: it has only one of the tables trace/calls and trace/index",
                profile->path);
    if (!rs_file_has_column(profile, RS_TABLE_TRACE_INDEX, "first_message"))
        reader->columns[RS_TABLE_TRACE_MESSAGES] = 0;
}

/* "Class::method" of "void space::Class<int>::method(int) const"; malloc'd. */
static char *short_symbol(const char *symbol)
{
    char *name = rs_need(strdup(symbol)), *end = name, *start = name, *last_scope = name;
    int depth = 0;

    for (const char *at = symbol; *at; at++) {
        if (*at == '<' || *at == '(' || *at == '[' || *at == '{') {
            depth++;
        } else if (*at == '>' || *at == ')' || *at == ']' || *at == '}') {
            depth -= depth > 0;
            /* What follows the parameters is a qualifier, or a lambda inside the function. */
            if (!depth && *at == ')' && end > last_scope)
                break;
        } else if (!depth && *at == ' ') {
            start = last_scope = end;
        } else if (!depth && at[0] == ':' && at[1] == ':') {
            start = last_scope;
            last_scope = end = end > start ? stpcpy(end, "::") : end;
            at++;
        } else if (!depth) {
            *end++ = *at;
        }
    }
    *end = '\0';
    return memmove(name, start, end - start + 1);
}

static char *describe_place(const struct rs_site_row *site)
{
    if (*site->file && site->line > 0)
        return rs_format("%s:%lld", basename(site->file), (long long)site->line);
    if (*site->symbol)
        return short_symbol(site->symbol);
    if (!*site->module)
        return rs_format("an unknown place");

    const char *module = basename(site->module), *version = strstr(module, ".so.");
    int length = version ? version - module + strlen(".so") : strlen(module);
    return rs_format("%.*s+%#llx", length, module, (unsigned long long)site->offset);
}

static void describe_sites(struct rs_file *profile)
{
    profile->kinds = RS_NEW(enum rs_kind, profile->sites.count);
    profile->reader->places = RS_NEW(const char *, profile->sites.count);
    for (size_t site = 0; site < profile->sites.count; site++) {
        char *place = describe_place(&profile->sites.items[site]);
        profile->reader->places[site] = rs_strings_keep(&profile->reader->strings, place);
        free(place);
        profile->kinds[site] = rs_schema_kind(&profile->sites.items[site]);
    }
}

/* Shards lie beside the file itself, not beside a link to it. */
static void locate_shards(struct rs_file *profile)
{
    char *real = realpath(profile->path, NULL);
    const char *path = real ? real : profile->path;

    profile->reader->shards = RS_NEW(struct rs_shard_file, profile->shards.count);
    for (size_t i = 0; i < profile->shards.count; i++)
        profile->reader->shards[i].path =
            rs_format("%.*s%s", (int)(basename(path) - path), path, profile->shards.items[i].file);
    free(real);
}

const char *rs_file_named(const char *command, int count, char *const paths[])
{
    const char *path = paths[0];

    if (!count)
        rs_fail_usage(command, "no profile is named");
    for (int i = 1; i < count; i++)
        if (strstr(basename(path), ".shard-"))
            path = paths[i];
        else if (!strstr(basename(paths[i]), ".shard-"))
            rs_fail_usage(command,
                          "one profile at a time, but both %s and %s are named (`rankscope diff` "
                          "compares two)",
                          path, paths[i]);
    return path;
}

struct rs_file *rs_file_open(const char *path)
{
    hid_t file = rs_h5_open(path);
    struct rs_file *profile = RS_NEW(struct rs_file, 1);

    profile->path = path;
    profile->reader = RS_NEW(struct rs_reader, 1);
    profile->reader->file = file;
    bool size_is_stated = read_attributes(profile);
    find_tables(profile);

    /* Each comes after those that it refers to. */
    HOLD(RS_TABLE_TOPOLOGIES, profile->topologies);
    HOLD(RS_TABLE_NODES, profile->nodes);
    HOLD(RS_TABLE_SITES, profile->sites);
    HOLD(RS_TABLE_EVENTS, profile->events);
    HOLD(RS_TABLE_RANKS, profile->ranks);
    HOLD(RS_TABLE_THREADS, profile->threads);
    HOLD(RS_TABLE_COMMUNICATORS, profile->communicators);
    HOLD(RS_TABLE_TRACE_SHARDS, profile->shards);
    HOLD(RS_TABLE_TRACE_INDEX, profile->traces);
    struct rs_feed *regions = rs_feed_open(profile, RS_TABLE_REGIONS);
    profile->reader->regions = profile->reader->datasets[RS_TABLE_REGIONS].rows;
    rs_feed_close(regions);
    if (!profile->ranks.count)
        rs_fail("%s holds no rank", path);
    describe_sites(profile);
    locate_shards(profile);
    if (!rs_file_has(profile, RS_TABLE_TOPOLOGIES))
        RS_EACH(node, profile->nodes)
            node->topology = -1;
    rs_infer(profile, size_is_stated);
    return profile;
}

void rs_file_close(struct rs_file *profile)
{
    struct rs_reader *reader = profile->reader;

    for (int table = 0; table < RS_TABLE_COUNT; table++)
        rs_dataset_close(&reader->datasets[table]);
    H5Fclose(reader->file);
    for (size_t i = 0; i < profile->shards.count; i++)
        free(reader->shards[i].path);
    free(reader->shards);
    free(reader->places);
    free(reader->members.items);
    rs_strings_free(&reader->strings);
    free(reader);

    free(profile->topologies.items);
    free(profile->nodes.items);
    free(profile->sites.items);
    free(profile->events.items);
    free(profile->ranks.items);
    free(profile->threads.items);
    free(profile->communicators.items);
    free(profile->shards.items);
    free(profile->traces.items);
    free(profile->kinds);
    free(profile);
}

static int compare_ranks(const void *rank, const void *row)
{
    return RS_ORDER(*(const int64_t *)rank, ((const struct rs_rank_row *)row)->rank);
}

const struct rs_rank_row *rs_file_rank(const struct rs_file *profile, int64_t rank)
{
    const struct rs_rank_row *rows = profile->ranks.items;

    if ((uint64_t)rank < profile->ranks.count && rows[rank].rank == rank)
        return &rows[rank];
    return bsearch(&rank, rows, profile->ranks.count, sizeof *rows, compare_ranks);
}

const struct rs_thread_row *rs_file_thread(const struct rs_file *profile, int32_t rank,
                                           int32_t thread)
{
    struct rs_thread_row key = {.rank = rank, .thread = thread};
    return bsearch(&key, profile->threads.items, profile->threads.count, sizeof key,
                   rs_compare_owners);
}

struct rs_trace_index_row *rs_file_trace(const struct rs_file *profile, int32_t rank,
                                         int32_t thread)
{
    struct rs_trace_index_row key = {.rank = rank, .thread = thread};
    return bsearch(&key, profile->traces.items, profile->traces.count, sizeof key,
                   rs_compare_owners);
}

bool rs_file_has(const struct rs_file *profile, enum rs_table_id table)
{
    return profile->reader->columns[table];
}

bool rs_file_has_column(const struct rs_file *profile, enum rs_table_id table, const char *name)
{
    for (size_t i = 0; i < rs_tables[table].column_count; i++)
        if (!strcmp(rs_tables[table].columns[i].name, name))
            return profile->reader->columns[table] & 1U << i;
    return false;
}

bool rs_file_guessed(const struct rs_file *profile)
{
    return profile->reader->guessed;
}

const char *rs_file_place(const struct rs_file *profile, int64_t site)
{
    return profile->reader->places[site];
}

const char *rs_file_host(const struct rs_file *profile, int32_t rank)
{
    return profile->nodes.items[rs_file_rank(profile, rank)->node].host;
}
