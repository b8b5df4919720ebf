/* The finding about threads of one rank that have unequal work. */
#include "analysis/findings/findings.h"

/* A thread with less than this share of the busiest one's work is not meant to share it. */
#define IDLE 0.05

/* A thread spins while it waits in MPI, so that part of its processor time is not work. */
static double work_of(const struct rs_thread_row *thread)
{
    if (thread->role != RS_ROLE_APPLICATION || thread->cpu_ns <= 0 || thread->wall_ns <= 0)
        return 0;

    double in_mpi = fmin((double)RS_MAX(thread->mpi_ns, 0) / thread->wall_ns, 1);
    double spinning_ns = in_mpi * (thread->wall_ns - RS_MAX(thread->runqueue_ns, 0));
    return fmax(thread->cpu_ns - spinning_ns, 0);
}

struct team {
    const struct rs_thread_row *busiest;
    int size;
    double excess_ns; /* of the busiest over the mean; 0 unless they all ran side by side */
};

static struct team measure_team(const struct rs_thread_row *first, const struct rs_thread_row *end)
{
    struct team team = {.busiest = first};
    int64_t last_start_ns = INT64_MIN, first_end_ns = INT64_MAX;
    double sum_ns = 0;

    for (const struct rs_thread_row *thread = first; thread < end; thread++)
        if (work_of(thread) > work_of(team.busiest))
            team.busiest = thread;
    for (const struct rs_thread_row *thread = first; thread < end; thread++)
        if (work_of(thread) > IDLE * work_of(team.busiest)) {
            team.size++;
            sum_ns += work_of(thread);
            last_start_ns = RS_MAX(last_start_ns, thread->start_ns);
            first_end_ns = RS_MIN(first_end_ns, thread->start_ns + thread->wall_ns);
        }
    if (team.size > 1 && last_start_ns < first_end_ns)
        team.excess_ns = work_of(team.busiest) - sum_ns / team.size;
    return team;
}

/* The site before which a rank computes longest. */
static const struct rs_call_site *busiest_site(const struct rs_analysis *analysis, int32_t rank)
{
    struct rs_feed *rows = rs_feed_open(analysis->profile, RS_TABLE_CALLS);
    const struct rs_call_site *site = NULL;
    int64_t longest_ns = 0;

    for (const struct rs_call_row *row; (row = rs_feed_next(rows));)
        if (row->rank == rank && row->compute_ns > longest_ns) {
            longest_ns = row->compute_ns;
            site = analysis->site_of[row->site];
        }
    rs_feed_close(rows);
    return site;
}

void rs_find_thread_imbalance(struct rs_analysis *analysis, const struct rs_check *check)
{
    const struct rs_file *profile = analysis->profile;
    const struct rs_thread_row *first = profile->threads.items, *end;
    struct team worst = {0};
    double sum_ns = 0;

    for (; first < profile->threads.items + profile->threads.count; first = end) {
        end = rs_end_of_rank(profile, first);
        struct team team = measure_team(first, end);
        sum_ns += team.excess_ns;
        if (team.excess_ns > worst.excess_ns)
            worst = team;
    }
    if (!worst.busiest || !rs_matters(analysis, sum_ns / profile->ranks.count))
        return;

    int32_t rank = worst.busiest->rank;
    struct rs_finding *finding = rs_finding_add(
        analysis,
        (struct rs_finding){
            check, .rank = rank, .site = busiest_site(analysis, rank),
            .stake_ns = sum_ns / profile->ranks.count, .estimate = true,
            .advice =
                worst.busiest->thread
                    ? "Share the work more evenly among the threads, for example with a "
                      "dynamic OpenMP schedule."
                    : "Look for serial work on the main thread, then for an uneven schedule."});
    double work_ns = work_of(worst.busiest);
    double others_ns = work_ns - worst.excess_ns * worst.size / (worst.size - 1);
    rs_finding_append(finding,
                      "Thread %d of rank %d works %.1f times as long as the rank's other thread%s "
                      "(%s against %s)",
                      worst.busiest->thread, rank, work_ns / others_ns, rs_plural(worst.size - 1),
                      rs_time(work_ns).text, rs_time(others_ns).text);
    if (finding->site)
        rs_finding_append(finding, "; the rank computes longest before %s at %s",
                          finding->site->function, finding->site->place);
    rs_finding_append(finding, ".");
    rs_finding_explains_delay(analysis, finding, rank);
}
