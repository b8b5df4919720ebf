/* Matches collectives: the n-th that each rank calls on a communicator is one instance. */
#include "analysis/measure/timeline.h"

struct instance {
    uint32_t awaited; /* the root's call if it is one-to-all, else the latest so far */
    uint32_t entered : 27;
    /* Copies from `awaited`, which lies in another rank's calls and so is seldom in the cache. */
    uint32_t kind : 5;
    int64_t entry_ns;
};

struct sequence {
    RS_LIST(struct instance) instances;
    int32_t rank;  /* the rank in hand, */
    uint32_t seen; /* and how many instances it has entered */
};

struct rs_collectives {
    struct rs_timeline *timeline;
    struct rs_map by_id;        /* to 1 + the row in communicators */
    struct sequence *sequences; /* of each row */
};

struct rs_collectives *rs_collectives_new(struct rs_timeline *timeline)
{
    const struct rs_file *profile = timeline->profile;
    struct rs_collectives *collectives = RS_NEW(struct rs_collectives, 1);

    collectives->timeline = timeline;
    collectives->sequences = RS_NEW(struct sequence, profile->communicators.count);
    RS_EACH(comm, profile->communicators)
        if (comm->size > 1 && !comm->inter)
            rs_put(&collectives->by_id, comm->id, comm - profile->communicators.items + 1);
    return collectives;
}

void rs_collectives_load(struct rs_collectives *collectives, struct rs_traced_call *call,
                         const struct rs_trace_call_row *row)
{
    call->comm = rs_map_get(&collectives->by_id, row->comm);
    call->is_root = row->peer == row->rank;
}

void rs_collectives_enter(struct rs_collectives *collectives, int32_t rank, uint32_t number)
{
    struct rs_traced_call *call = &collectives->timeline->calls[number];
    enum rs_kind kind = rs_timeline_kind(collectives->timeline, number);

    if (!call->comm)
        return;

    struct sequence *sequence = &collectives->sequences[call->comm - 1];
    if (sequence->rank != rank)
        sequence->seen = 0;
    sequence->rank = rank;
    if (sequence->seen == sequence->instances.count)
        (void)RS_APPEND(sequence->instances);

    struct instance *instance = &sequence->instances.items[sequence->seen];
    call->instance = ++sequence->seen;
    instance->entered++;
    if (kind == RS_KIND_ONE_TO_ALL ? call->is_root
                                   : !instance->awaited || call->entry_ns > instance->entry_ns)
        *instance = (struct instance){number, instance->entered, kind, call->entry_ns};
}

static uint32_t awaited_by(const struct rs_collectives *collectives, uint32_t number)
{
    const struct rs_timeline *timeline = collectives->timeline;
    const struct rs_traced_call *call = &timeline->calls[number];
    enum rs_kind kind = rs_timeline_kind(timeline, number);

    if (!call->instance || (kind == RS_KIND_ALL_TO_ONE && !call->is_root))
        return 0;

    const struct instance *instance =
        &collectives->sequences[call->comm - 1].instances.items[call->instance - 1];
    bool all_entered =
        (int64_t)instance->entered == timeline->profile->communicators.items[call->comm - 1].size;
    if (instance->kind != kind)
        return 0;
    return all_entered || kind == RS_KIND_ONE_TO_ALL ? instance->awaited : 0;
}

void rs_collectives_finish(struct rs_collectives *collectives)
{
    struct rs_timeline *timeline = collectives->timeline;
    const struct rs_file *profile = timeline->profile;

    for (uint32_t n = 1; n < timeline->first[profile->traces.count]; n++)
        if (rs_is_collective(rs_timeline_kind(timeline, n))) {
            timeline->calls[n].awaited = awaited_by(collectives, n);
            timeline->calls[n].receiver = 0;
        }
    for (size_t i = 0; i < profile->communicators.count; i++)
        free(collectives->sequences[i].instances.items);
    free(collectives->sequences);
    rs_map_clear(&collectives->by_id);
    free(collectives);
}
