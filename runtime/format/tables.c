/* Describes the rows of tables.h, for those who store or convert them column by column. */
#include "runtime/format/tables.h"

#include "runtime/base/base.h"

// clang-format off
#define TYPE_OF(value) _Generic((value), int32_t: RS_INT32, int64_t: RS_INT64, \
                                uint64_t: RS_UINT64, double: RS_DOUBLE, const char *: RS_TEXT)
#define COLUMN(row, name) \
    {#name, TYPE_OF(((struct rs_##row##_row *)0)->name), offsetof(struct rs_##row##_row, name)}
#define TABLE(path, row) \
    {path, sizeof(struct rs_##row##_row), row##_columns, RS_COUNT(row##_columns)}
// clang-format on

static const struct rs_column job_columns[] = {
    COLUMN(job, id),         COLUMN(job, program), COLUMN(job, command),  COLUMN(job, mpi_library),
    COLUMN(job, started_ns), COLUMN(job, ranks),   COLUMN(job, recorded), COLUMN(job, finalized),
    COLUMN(job, complete),   COLUMN(job, shard),
};

static const struct rs_column node_columns[] = {
    COLUMN(node, host),
    COLUMN(node, topology),
    COLUMN(node, ranks),
    COLUMN(node, clock_error_ns),
};

static const struct rs_column topology_columns[] = {
    COLUMN(topology, xml),
};

static const struct rs_column site_columns[] = {
    COLUMN(site, function), COLUMN(site, kind),   COLUMN(site, module), COLUMN(site, build_id),
    COLUMN(site, offset),   COLUMN(site, symbol), COLUMN(site, file),   COLUMN(site, line),
};

static const struct rs_column event_columns[] = {
    COLUMN(event, name),        COLUMN(event, unit),   COLUMN(event, counted),
    COLUMN(event, per_package), COLUMN(event, reason),
};

static const struct rs_column rank_columns[] = {
    COLUMN(rank, rank),      COLUMN(rank, node),          COLUMN(rank, pid),
    COLUMN(rank, finalized), COLUMN(rank, last_site),     COLUMN(rank, in_mpi),
    COLUMN(rank, start_ns),  COLUMN(rank, wall_ns),       COLUMN(rank, mpi_ns),
    COLUMN(rank, paused_ns), COLUMN(rank, max_rss_bytes),
};

static const struct rs_column thread_columns[] = {
    COLUMN(thread, rank),        COLUMN(thread, thread),  COLUMN(thread, tid),
    COLUMN(thread, role),        COLUMN(thread, name),    COLUMN(thread, cpuset),
    COLUMN(thread, pu),          COLUMN(thread, core),    COLUMN(thread, numa),
    COLUMN(thread, package),     COLUMN(thread, cores),   COLUMN(thread, numas),
    COLUMN(thread, start_ns),    COLUMN(thread, wall_ns), COLUMN(thread, cpu_ns),
    COLUMN(thread, runqueue_ns), COLUMN(thread, mpi_ns),
};

static const struct rs_column call_columns[] = {
    COLUMN(call, rank),       COLUMN(call, thread),     COLUMN(call, site),
    COLUMN(call, count),      COLUMN(call, total_ns),   COLUMN(call, min_ns),
    COLUMN(call, max_ns),     COLUMN(call, bytes_sent), COLUMN(call, bytes_received),
    COLUMN(call, compute_ns), COLUMN(call, fruitless),
};

static const struct rs_column pair_columns[] = {
    COLUMN(pair, src),
    COLUMN(pair, dst),
    COLUMN(pair, count),
    COLUMN(pair, bytes),
};

static const struct rs_column size_columns[] = {
    COLUMN(size, rank),
    COLUMN(size, site),
    COLUMN(size, min_bytes),
    COLUMN(size, count),
};

static const struct rs_column communicator_columns[] = {
    COLUMN(communicator, id),   COLUMN(communicator, parent), COLUMN(communicator, name),
    COLUMN(communicator, size), COLUMN(communicator, inter),
};

static const struct rs_column member_columns[] = {
    COLUMN(member, comm),
    COLUMN(member, rank),
    COLUMN(member, local_rank),
    COLUMN(member, side),
};

static const struct rs_column counter_columns[] = {
    COLUMN(counter, rank),       COLUMN(counter, thread), COLUMN(counter, event),
    COLUMN(counter, package),    COLUMN(counter, total),  COLUMN(counter, in_mpi),
    COLUMN(counter, in_compute), COLUMN(counter, mixed),  COLUMN(counter, enabled_ns),
    COLUMN(counter, running_ns),
};

static const struct rs_column region_columns[] = {
    COLUMN(region, rank),  COLUMN(region, thread),   COLUMN(region, name),   COLUMN(region, parent),
    COLUMN(region, count), COLUMN(region, total_ns), COLUMN(region, mpi_ns),
};

static const struct rs_column region_counter_columns[] = {
    COLUMN(region_counter, rank),  COLUMN(region_counter, thread), COLUMN(region_counter, region),
    COLUMN(region_counter, event), COLUMN(region_counter, total),
};

static const struct rs_column pending_columns[] = {
    COLUMN(pending, rank), COLUMN(pending, thread),   COLUMN(pending, kind),
    COLUMN(pending, site), COLUMN(pending, peer),     COLUMN(pending, tag),
    COLUMN(pending, comm), COLUMN(pending, since_ns),
};

static const struct rs_column diagnostic_columns[] = {
    COLUMN(diagnostic, rank),
    COLUMN(diagnostic, code),
    COLUMN(diagnostic, message),
};

static const struct rs_column shard_columns[] = {
    COLUMN(shard, file),
};

static const struct rs_column trace_index_columns[] = {
    COLUMN(trace_index, rank),     COLUMN(trace_index, thread),
    COLUMN(trace_index, shard),    COLUMN(trace_index, first_row),
    COLUMN(trace_index, rows),     COLUMN(trace_index, first_message),
    COLUMN(trace_index, messages), COLUMN(trace_index, first_counter),
    COLUMN(trace_index, counters), COLUMN(trace_index, cut_ns),
};

static const struct rs_column trace_call_columns[] = {
    COLUMN(trace_call, rank),     COLUMN(trace_call, thread),      COLUMN(trace_call, site),
    COLUMN(trace_call, peer),     COLUMN(trace_call, tag),         COLUMN(trace_call, repeats),
    COLUMN(trace_call, start_ns), COLUMN(trace_call, duration_ns), COLUMN(trace_call, comm),
    COLUMN(trace_call, bytes),
};

static const struct rs_column trace_message_columns[] = {
    COLUMN(trace_message, rank),      COLUMN(trace_message, thread),
    COLUMN(trace_message, event),     COLUMN(trace_message, peer),
    COLUMN(trace_message, tag),       COLUMN(trace_message, post_thread),
    COLUMN(trace_message, post_call), COLUMN(trace_message, call),
    COLUMN(trace_message, comm),      COLUMN(trace_message, bytes),
};

static const struct rs_column trace_counter_columns[] = {
    COLUMN(trace_counter, rank),    COLUMN(trace_counter, thread), COLUMN(trace_counter, event),
    COLUMN(trace_counter, time_ns), COLUMN(trace_counter, value),
};

static const struct rs_column counter_summary_columns[] = {
    COLUMN(counter_summary, event),    COLUMN(counter_summary, ranks),
    COLUMN(counter_summary, sum),      COLUMN(counter_summary, min),
    COLUMN(counter_summary, max),      COLUMN(counter_summary, mean),
    COLUMN(counter_summary, stddev),   COLUMN(counter_summary, min_rank),
    COLUMN(counter_summary, max_rank),
};

static const struct rs_column call_summary_columns[] = {
    COLUMN(call_summary, site),       COLUMN(call_summary, ranks),
    COLUMN(call_summary, count),      COLUMN(call_summary, total_ns),
    COLUMN(call_summary, bytes_sent), COLUMN(call_summary, bytes_received),
    COLUMN(call_summary, min),        COLUMN(call_summary, max),
    COLUMN(call_summary, mean),       COLUMN(call_summary, stddev),
    COLUMN(call_summary, min_rank),   COLUMN(call_summary, max_rank),
};

const struct rs_table rs_tables[RS_TABLE_COUNT] = {
    [RS_TABLE_JOB] = TABLE(NULL, job),
    [RS_TABLE_NODES] = TABLE("nodes", node),
    [RS_TABLE_TOPOLOGIES] = TABLE("topologies", topology),
    [RS_TABLE_SITES] = TABLE("sites", site),
    [RS_TABLE_EVENTS] = TABLE("events", event),
    [RS_TABLE_RANKS] = TABLE("ranks", rank),
    [RS_TABLE_THREADS] = TABLE("threads", thread),
    [RS_TABLE_CALLS] = TABLE("calls", call),
    [RS_TABLE_MESSAGES] = TABLE("messages", pair),
    [RS_TABLE_RECEIPTS] = TABLE("receipts", pair),
    [RS_TABLE_MESSAGE_SIZES] = TABLE("message_sizes", size),
    [RS_TABLE_COMMUNICATORS] = TABLE("communicators", communicator),
    [RS_TABLE_MEMBERS] = TABLE("members", member),
    [RS_TABLE_COUNTERS] = TABLE("counters", counter),
    [RS_TABLE_REGIONS] = TABLE("regions", region),
    [RS_TABLE_REGION_COUNTERS] = TABLE("region_counters", region_counter),
    [RS_TABLE_PENDING] = TABLE("pending", pending),
    [RS_TABLE_DIAGNOSTICS] = TABLE("diagnostics", diagnostic),
    [RS_TABLE_TRACE_SHARDS] = TABLE("trace/shards", shard),
    [RS_TABLE_TRACE_INDEX] = TABLE("trace/index", trace_index),
    [RS_TABLE_TRACE_CALLS] = TABLE("trace/calls", trace_call),
    [RS_TABLE_TRACE_MESSAGES] = TABLE("trace/messages", trace_message),
    [RS_TABLE_TRACE_COUNTERS] = TABLE("trace/counters", trace_counter),
    [RS_TABLE_SUMMARY_COUNTERS] = TABLE("summary/counters", counter_summary),
    [RS_TABLE_SUMMARY_CALLS] = TABLE("summary/calls", call_summary),
};

bool rs_table_has_text(const struct rs_table *table)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].type == RS_TEXT)
            return true;
    return false;
}
