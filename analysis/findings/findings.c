/* Runs the checks, ranks what they find and gives the verdict. */
#include "analysis/findings/findings.h"

#define SMALLEST_SHARE 0.05
#define SMALLEST_NS 1e6

/* A check comes after those whose findings it may explain. */
static const struct rs_check checks[] = {
    {"late_sender", "late senders", rs_find_late_senders},
    {"late_receiver", "late receivers", rs_find_late_receivers},
    {"collective_wait", "waiting at collectives", rs_find_collective_waits},
    {"load_imbalance", "load imbalance between ranks", rs_find_rank_imbalance},
    {"thread_imbalance", "load imbalance between threads", rs_find_thread_imbalance},
    {"tiny_messages", "a flood of tiny messages", rs_find_tiny_messages},
    {"busy_polling", "busy polling", rs_find_busy_polling},
    {"slow_node", "a slow node", rs_find_slow_node},
    {"descheduled", "descheduled time", rs_find_descheduled},
    {"shared_core", "sharing of cores", rs_find_shared_cores},
    {"unbound", "unbound ranks", rs_find_unbound},
    {"numa_straddling", "ranks across NUMA nodes", rs_find_straddling},
};

bool rs_matters(const struct rs_analysis *analysis, double stake_ns)
{
    return stake_ns >= SMALLEST_SHARE * analysis->run_ns && stake_ns >= SMALLEST_NS;
}

struct rs_finding *rs_finding_add(struct rs_analysis *analysis, struct rs_finding finding)
{
    struct rs_finding *added = RS_APPEND(analysis->findings);

    *added = finding;
    added->weight = isnan(finding.stake_ns) ? 0 : finding.stake_ns;
    return added;
}

struct rs_finding *rs_finding_of(struct rs_analysis *analysis, rs_check_function *check)
{
    RS_EACH(finding, analysis->findings)
        if (finding->check->run == check)
            return finding;
    return NULL;
}

void rs_finding_explains(struct rs_finding *cause, struct rs_finding *effect)
{
    if (!effect || 2 * cause->stake_ns < effect->stake_ns)
        return;
    effect->follows = cause->check;
    cause->weight = fmax(cause->weight, nextafter(effect->weight, INFINITY));
}

void rs_finding_explains_delay(struct rs_analysis *analysis, struct rs_finding *cause, int32_t rank)
{
    rs_check_function *const delays[] = {rs_find_late_senders, rs_find_late_receivers,
                                         rs_find_collective_waits, rs_find_rank_imbalance};

    for (size_t i = 0; i < RS_COUNT(delays); i++) {
        struct rs_finding *effect = rs_finding_of(analysis, delays[i]);
        if (effect && effect != cause && effect->rank == rank)
            rs_finding_explains(cause, effect);
    }
}

double *rs_by_rank(const struct rs_analysis *analysis, const struct rs_call_site *site,
                   size_t offset)
{
    struct rs_feed *rows = rs_feed_open(analysis->profile, RS_TABLE_CALLS);
    double *sums = RS_NEW(double, analysis->profile->ranks.count);

    for (const struct rs_call_row *row; (row = rs_feed_next(rows));) {
        int64_t value;
        memcpy(&value, (const char *)row + offset, sizeof value);
        if (analysis->site_of[row->site] == site)
            sums[rs_analysis_rank(analysis, row->rank) - analysis->ranks] += RS_MAX(value, 0);
    }
    rs_feed_close(rows);
    return sums;
}

const struct rs_thread_row *rs_end_of_rank(const struct rs_file *profile,
                                           const struct rs_thread_row *first)
{
    const struct rs_thread_row *end = first;

    while (end < profile->threads.items + profile->threads.count && end->rank == first->rank)
        end++;
    return end;
}

static int compare_findings(const void *left, const void *right)
{
    const struct rs_finding *a = left, *b = right;
    return a->weight != b->weight ? RS_ORDER(b->weight, a->weight) : RS_ORDER(a->check, b->check);
}

static char *judge_efficiency(const struct rs_analysis *analysis)
{
    const struct rs_finding *first = analysis->findings.count ? analysis->findings.items : NULL;

    if (isnan(analysis->parallel))
        return rs_format("No time passed between MPI_Init and the end of the profile.");
    if (first && !isnan(first->stake_ns))
        return rs_format(
            "Parallel efficiency is %s. Look first at %s, with %s%s of the run at stake.",
            rs_percent(analysis->parallel).text, first->check->title,
            first->estimate ? "about " : "", rs_percent(first->stake_ns / analysis->run_ns).text);

    const struct rs_call_site *top = analysis->sites.items;
    if (analysis->sites.count && top->kind != RS_KIND_INIT &&
        analysis->mpi.mean >= SMALLEST_SHARE * analysis->run_ns)
        return rs_format(
            "Parallel efficiency is %s. No single fault stands out; the costliest call "
            "is %s at %s, with %s of the run.",
            rs_percent(analysis->parallel).text, top->function, top->place,
            rs_percent(rs_share_of_run(analysis, top->time.sum)).text);
    return rs_format("Parallel efficiency is %s. No measurable loss stands out.",
                     rs_percent(analysis->parallel).text);
}

static char *judge_holder(const struct rs_analysis *analysis)
{
    const struct rs_file *profile = analysis->profile;
    int32_t rank = analysis->stalls.holder;
    const struct rs_stall *stall = rs_stall_of(&analysis->stalls, rank);

    if (!stall)
        return rs_format("Others wait for rank %d, which %s.", rank,
                         rs_file_rank(profile, rank) ? "has called MPI_Finalize" : "left no data");
    if (stall->site < 0)
        return rs_format("Others wait for rank %d, which has made no MPI call.", rank);
    return rs_format("Others wait for rank %d, which is %s %s at %s.", rank,
                     stall->in_mpi > 0 ? "in" : "outside MPI since",
                     profile->sites.items[stall->site].function,
                     rs_file_place(profile, stall->site));
}

static char *judge_stalls(const struct rs_analysis *analysis)
{
    const struct rs_stalls *stalls = &analysis->stalls;

    if (stalls->holder >= 0)
        return judge_holder(analysis);
    if (!stalls->cycle.count)
        return judge_efficiency(analysis);

    char *ranks = rs_name_ranks(stalls->cycle.items, stalls->cycle.count, stalls->cycle.count);
    char *text = rs_format("There is a circle of waiting among %s: a deadlock, unless the job was "
                           "still making progress.",
                           ranks);
    free(ranks);
    return text;
}

void rs_find(struct rs_analysis *analysis)
{
    for (size_t i = 0; i < RS_COUNT(checks); i++)
        checks[i].run(analysis, &checks[i]);
    if (analysis->findings.count)
        qsort(analysis->findings.items, analysis->findings.count, sizeof(struct rs_finding),
              compare_findings);

    char *judgement = judge_stalls(analysis);
    analysis->verdict = rs_format(
        "%s%s", analysis->profile->complete ? "" : "The profile is incomplete. ", judgement);
    free(judgement);
}
