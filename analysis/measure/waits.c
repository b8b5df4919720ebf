/* Tells waiting from transfer, by Scalasca's definitions, and finds who was waited for. */
#include "analysis/measure/analysis.h"
#include "analysis/measure/timeline.h"

/* The calls that others wait for are scattered, so they are fetched this many calls ahead. */
enum { LOOKAHEAD = 48 };

/* Nanoseconds of waiting. The upper half of a key is the site that waited. */
struct blame {
    struct rs_map by_rank, by_site;
};

static void add(struct rs_map *map, uint64_t key, uint64_t ns)
{
    rs_put(map, key, RS_MIN(rs_map_get(map, key) + ns, UINT64_MAX / 2));
}

/* How long `call` lasted before `cause` was entered. */
static int64_t time_until(const struct rs_timeline *timeline, const struct rs_traced_call *call,
                          uint32_t cause)
{
    return cause
               ? RS_MAX(RS_MIN(timeline->calls[cause].entry_ns, call->exit_ns) - call->entry_ns, 0)
               : 0;
}

static void charge(struct rs_analysis *analysis, const struct rs_timeline *timeline,
                   struct blame *blame, struct rs_call_site *site, enum rs_wait kind,
                   uint32_t cause, int64_t ns)
{
    if (ns <= 0)
        return;

    uint64_t waiter = (uint64_t)(site - analysis->sites.items) << 32;
    site->wait_ns[kind] += ns;
    add(&blame->by_rank, waiter | rs_timeline_owner(timeline, cause)->rank, ns);
    add(&blame->by_site,
        waiter | (analysis->site_of[timeline->calls[cause].site] - analysis->sites.items), ns);
}

static void measure_thread(struct rs_analysis *analysis, const struct rs_timeline *timeline,
                           struct blame *blame, size_t thread)
{
    struct rs_rank *rank = rs_analysis_rank(analysis, analysis->profile->traces.items[thread].rank);

    for (uint32_t n = timeline->first[thread]; n < timeline->first[thread + 1]; n++) {
        const struct rs_traced_call *call = &timeline->calls[n];
        struct rs_call_site *site = analysis->site_of[call->site];
        int64_t for_awaited = time_until(timeline, call, call->awaited);
        int64_t for_receiver = time_until(timeline, call, call->receiver);

        if (n + LOOKAHEAD < timeline->first[thread + 1]) {
            __builtin_prefetch(&timeline->calls[call[LOOKAHEAD].awaited]);
            __builtin_prefetch(&timeline->calls[call[LOOKAHEAD].receiver]);
        }
        site->traced_ns += call->exit_ns - call->entry_ns;
        rank->wait_ns += RS_MAX(for_awaited, for_receiver);
        charge(analysis, timeline, blame, site,
               rs_is_collective(site->kind) ? RS_WAIT_COLLECTIVE : RS_WAIT_LATE_SENDER,
               call->awaited, for_awaited);
        charge(analysis, timeline, blame, site, RS_WAIT_LATE_RECEIVER, call->receiver,
               for_receiver - for_awaited);
    }
}

static void name_culprits(struct rs_analysis *analysis, const struct blame *blame)
{
    for (size_t i = 0; i < blame->by_rank.capacity; i++) {
        const struct rs_map_entry *entry = &blame->by_rank.entries[i];
        struct rs_call_site *site = &analysis->sites.items[entry->key >> 32];
        int32_t rank = (uint32_t)entry->key;
        double ns = entry->value;
        if (!ns)
            continue;
        rs_analysis_rank(analysis, rank)->caused_ns += ns;
        if (ns > site->culprit_ns || (ns == site->culprit_ns && rank < site->culprit)) {
            site->culprit = rank;
            site->culprit_ns = ns;
        }
    }

    uint64_t *longest = RS_NEW(uint64_t, analysis->sites.count);
    for (size_t i = 0; i < blame->by_site.capacity; i++) {
        const struct rs_map_entry *entry = &blame->by_site.entries[i];
        size_t waiter = entry->key >> 32;
        if (entry->value > longest[waiter]) {
            longest[waiter] = entry->value;
            analysis->sites.items[waiter].cause = &analysis->sites.items[(uint32_t)entry->key];
        }
    }
    free(longest);
}

static void add_up(struct rs_analysis *analysis)
{
    struct rs_wait_states *waits = &analysis->waits;
    double traced_ns = 0;

    RS_EACH(site, analysis->sites) {
        for (int kind = 0; kind < RS_WAIT_KINDS; kind++)
            waits->ns[kind] += site->wait_ns[kind];
        if (site->kind == RS_KIND_ONE_TO_ALL)
            waits->late_broadcast_ns += site->wait_ns[RS_WAIT_COLLECTIVE];
        if (site->kind == RS_KIND_ALL_TO_ONE)
            waits->early_reduce_ns += site->wait_ns[RS_WAIT_COLLECTIVE];
        if (site->kind == RS_KIND_INIT)
            continue;
        traced_ns += site->traced_ns;
        if (!rs_is_examined(site))
            waits->unexamined_ns += site->time.sum;
    }
    /* Each traced duration is rounded by itself, so even a whole trace falls a little short. */
    bool whole = !waits->cut && !waits->limited && !waits->shard_missing;
    waits->coverage =
        traced_ns < (whole ? 0.99 : 1) * analysis->call_ns ? traced_ns / analysis->call_ns : 1;
}

void rs_measure_waits(struct rs_analysis *analysis, int64_t trace_calls)
{
    const struct rs_file *profile = analysis->profile;
    struct rs_timeline timeline = {.profile = profile, .scope = {0, INT32_MAX, trace_calls}};
    struct rs_wait_states *waits = &analysis->waits;
    struct blame blame = {0};

    if (!trace_calls)
        return;
    rs_timeline_build(&timeline);
    RS_EACH(trace, profile->traces) {
        measure_thread(analysis, &timeline, &blame, trace - profile->traces.items);
        waits->cut |= trace->cut_ns >= 0;
        waits->shard_missing |= !rs_file_has_trace(profile, trace);
    }
    waits->traced = timeline.first[profile->traces.count] > 1;
    waits->limited = timeline.limited;
    waits->matched = timeline.matched;
    waits->unmatched = timeline.unmatched;
    waits->reversed = timeline.reversed;
    rs_timeline_free(&timeline);

    name_culprits(analysis, &blame);
    add_up(analysis);
    waits->estimate = rs_file_guessed(profile) ||
                      (waits->unmatched && !rs_file_has(profile, RS_TABLE_TRACE_MESSAGES));
    if (waits->estimate && !waits->matched)
        waits->ns[RS_WAIT_LATE_SENDER] = waits->ns[RS_WAIT_LATE_RECEIVER] = NAN;
    rs_map_clear(&blame.by_rank);
    rs_map_clear(&blame.by_site);
}
