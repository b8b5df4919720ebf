/* Checks each row before anything uses its numbers as indexes or adds its times. */
#include "analysis/read/reader.h"

#define MAX_ROWS (INT64_C(1) << 48)

#define LAST(list) ((list).count ? &(list).items[(list).count - 1] : NULL)

static bool within(int64_t value, int64_t low, int64_t end)
{
    return value >= low && value < end;
}

static bool is_time(int64_t ns)
{
    return within(ns, -RS_MAX_TIME, RS_MAX_TIME);
}

static bool is_duration(int64_t ns)
{
    return within(ns, 0, RS_MAX_TIME);
}

static bool is_peer(const struct rs_file *profile, int32_t peer)
{
    return within(peer, RS_OUTSIDE, profile->size);
}

static bool is_site(const struct rs_file *profile, int64_t site)
{
    return within(site, 0, profile->sites.count);
}

static bool is_event(const struct rs_file *profile, int64_t event)
{
    return within(event, 0, profile->events.count);
}

int rs_compare_owners(const void *left, const void *right)
{
    const int32_t *a = left, *b = right;
    return a[0] != b[0] ? RS_ORDER(a[0], b[0]) : RS_ORDER(a[1], b[1]);
}

static bool valid_node(const struct rs_file *profile, const struct rs_node_row *row)
{
    return !rs_file_has(profile, RS_TABLE_TOPOLOGIES) ||
           within(row->topology, -1, profile->topologies.count);
}

static bool valid_rank(const struct rs_file *profile, const struct rs_rank_row *row)
{
    const struct rs_rank_row *last = LAST(profile->ranks);

    return within(row->rank, last ? last->rank + 1 : 0, profile->size) &&
           within(row->node, 0, profile->nodes.count) &&
           within(row->last_site, -1, profile->sites.count) && is_time(row->start_ns) &&
           is_duration(row->wall_ns) && is_duration(row->mpi_ns) && is_time(row->paused_ns);
}

static bool valid_thread(const struct rs_file *profile, const struct rs_thread_row *row)
{
    const struct rs_thread_row *last = LAST(profile->threads);

    return rs_file_rank(profile, row->rank) && row->thread >= 0 &&
           (!last || rs_compare_owners(row, last) > 0) && is_time(row->start_ns) &&
           is_time(row->wall_ns) && is_time(row->cpu_ns) && is_time(row->runqueue_ns) &&
           is_time(row->mpi_ns);
}

static bool valid_call(const struct rs_file *profile, const struct rs_call_row *row)
{
    return rs_file_rank(profile, row->rank) && is_site(profile, row->site) && row->count >= 0 &&
           is_duration(row->total_ns);
}

static bool valid_pair(const struct rs_file *profile, const struct rs_pair_row *row)
{
    return is_peer(profile, row->src) && is_peer(profile, row->dst) && row->count >= 0;
}

static bool valid_size(const struct rs_file *profile, const struct rs_size_row *row)
{
    return rs_file_rank(profile, row->rank) && is_site(profile, row->site) && row->min_bytes >= 0 &&
           row->count >= 0;
}

static bool valid_counter(const struct rs_file *profile, const struct rs_counter_row *row)
{
    return rs_file_rank(profile, row->rank) && is_event(profile, row->event);
}

static bool valid_region(const struct rs_file *profile, const struct rs_region_row *row,
                         int64_t number)
{
    return rs_file_rank(profile, row->rank) && within(row->parent, -1, number) &&
           is_duration(row->total_ns);
}

static bool valid_region_counter(const struct rs_file *profile,
                                 const struct rs_region_counter_row *row)
{
    return within(row->region, 0, profile->reader->regions) && is_event(profile, row->event);
}

static bool valid_pending(const struct rs_file *profile, const struct rs_pending_row *row)
{
    return rs_file_rank(profile, row->rank) && within(row->site, -1, profile->sites.count) &&
           is_peer(profile, row->peer) && is_time(row->since_ns) &&
           within(row->kind, RS_PENDING_CALL, RS_PENDING_RECEIVE + 1);
}

static bool valid_shard(const struct rs_shard_row *row)
{
    return *row->file && !strchr(row->file, '/');
}

static bool valid_index(const struct rs_file *profile, const struct rs_trace_index_row *row)
{
    const struct rs_trace_index_row *last = LAST(profile->traces);

    return rs_file_rank(profile, row->rank) && within(row->shard, -1, profile->shards.count) &&
           (!last || rs_compare_owners(row, last) > 0) &&
           within(row->first_row | row->rows | row->first_message | row->messages |
                      row->first_counter | row->counters,
                  0, MAX_ROWS) &&
           is_time(row->cut_ns);
}

static bool valid_trace_call(const struct rs_file *profile, const struct rs_trace_call_row *row)
{
    return is_site(profile, row->site) && is_peer(profile, row->peer) && is_time(row->start_ns) &&
           is_duration(row->duration_ns);
}

static bool valid_trace_message(const struct rs_file *profile,
                                const struct rs_trace_message_row *row)
{
    return within(row->event, RS_MESSAGE_SENT, RS_MESSAGE_CANCELLED + 1) &&
           is_peer(profile, row->peer) && row->call >= 0;
}

static bool valid_trace_counter(const struct rs_file *profile,
                                const struct rs_trace_counter_row *row)
{
    return is_event(profile, row->event) && is_time(row->time_ns);
}

bool rs_row_is_valid(const struct rs_file *profile, enum rs_table_id table, const void *row,
                     int64_t number)
{
    switch (table) {
    case RS_TABLE_NODES:
        return valid_node(profile, row);
    case RS_TABLE_RANKS:
        return valid_rank(profile, row);
    case RS_TABLE_THREADS:
        return valid_thread(profile, row);
    case RS_TABLE_CALLS:
        return valid_call(profile, row);
    case RS_TABLE_MESSAGES:
    case RS_TABLE_RECEIPTS:
        return valid_pair(profile, row);
    case RS_TABLE_MESSAGE_SIZES:
        return valid_size(profile, row);
    case RS_TABLE_COUNTERS:
        return valid_counter(profile, row);
    case RS_TABLE_REGION_COUNTERS:
        return valid_region_counter(profile, row);
    case RS_TABLE_PENDING:
        return valid_pending(profile, row);
    case RS_TABLE_TRACE_INDEX:
        return valid_index(profile, row);
    case RS_TABLE_TRACE_CALLS:
        return valid_trace_call(profile, row);
    case RS_TABLE_TRACE_MESSAGES:
        return valid_trace_message(profile, row);
    case RS_TABLE_TRACE_COUNTERS:
        return valid_trace_counter(profile, row);
    case RS_TABLE_REGIONS:
        return valid_region(profile, row, number);
    case RS_TABLE_TRACE_SHARDS:
        return valid_shard(row);
    case RS_TABLE_MEMBERS:
        return within(((const struct rs_member_row *)row)->rank, 0, profile->size);
    case RS_TABLE_SUMMARY_CALLS:
        return is_site(profile, ((const struct rs_call_summary_row *)row)->site);
    case RS_TABLE_SUMMARY_COUNTERS:
        return is_event(profile, ((const struct rs_counter_summary_row *)row)->event);
    default:
        return true;
    }
}
