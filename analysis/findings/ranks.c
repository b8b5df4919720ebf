/* Findings about ranks and nodes that compute for longer than the others. */
#include "analysis/findings/findings.h"

/* How much longer than its peers a node must compute to be singled out. */
#define SLOWER 1.1
/* The share of an imbalance that must arise before one site for that site to be named. */
#define TELLING 0.2

/* The median of all values but one. Reorders them. */
static double median_of_others(double *values, size_t count, size_t except)
{
    values[except] = values[count - 1];
    return rs_median(values, count - 1);
}

/* The site before which the slowest rank gains the most on the average rank, or NULL. */
static const struct rs_call_site *heaviest_site(const struct rs_analysis *analysis)
{
    const struct rs_call_site *heaviest = NULL;
    double most_ns = TELLING * (analysis->useful.max - analysis->useful.mean);

    RS_EACH(site, analysis->sites) {
        double excess_ns = site->slowest_compute_ns - site->compute_ns / analysis->useful.ranks;
        if (excess_ns > most_ns) {
            most_ns = excess_ns;
            heaviest = site;
        }
    }
    return heaviest;
}

static void describe_excess(const struct rs_analysis *analysis, struct rs_finding *finding)
{
    size_t count = analysis->useful.ranks;
    size_t slowest = rs_analysis_rank(analysis, finding->rank) - analysis->ranks;
    double *values =
        finding->site ? RS_BY_RANK(analysis, finding->site, compute_ns) : RS_NEW(double, count);

    for (size_t i = 0; !finding->site && i < count; i++)
        values[i] = analysis->ranks[i].useful_ns;

    double own_ns = values[slowest], median_ns = median_of_others(values, count, slowest);
    if (own_ns < 100 * median_ns)
        rs_finding_append(
            finding, "Rank %d computes %.1f times as long as the median (%s against %s)",
            finding->rank, own_ns / median_ns, rs_time(own_ns).text, rs_time(median_ns).text);
    else
        rs_finding_append(finding, "Rank %d computes for %s, and most others hardly at all,",
                          finding->rank, rs_time(own_ns).text);
    if (finding->site)
        rs_finding_append(finding, " before %s at %s", finding->site->function,
                          finding->site->place);
    else
        rs_finding_append(finding, " over the run");
    free(values);
}

/* Whether the other ranks spend at least half of `lost_ns` longer in the site than the slowest. */
static bool others_wait_there(const struct rs_analysis *analysis, const struct rs_finding *finding,
                              double lost_ns)
{
    if (!finding->site)
        return false;

    double *times = RS_BY_RANK(analysis, finding->site, total_ns);
    double own_ns = times[rs_analysis_rank(analysis, finding->rank) - analysis->ranks];
    free(times);
    return (finding->site->time.sum - own_ns) / (analysis->useful.ranks - 1) - own_ns >=
           lost_ns / 2;
}

/* Work that only a few ranks do, before a send or receive, is their lateness more than imbalance.
 */
static bool is_lateness(const struct rs_analysis *analysis, const struct rs_finding *imbalance,
                        const struct rs_finding *late)
{
    return late && late->rank == imbalance->rank && late->site->cause == imbalance->site &&
           2 * imbalance->site->time.ranks <= analysis->useful.ranks;
}

void rs_find_rank_imbalance(struct rs_analysis *analysis, const struct rs_check *check)
{
    const struct rs_spread *useful = &analysis->useful;
    double stake_ns = useful->max - useful->mean;

    if (!rs_matters(analysis, stake_ns))
        return;

    struct rs_finding *finding = rs_finding_add(
        analysis,
        (struct rs_finding){
            check, .rank = useful->max_rank, .site = heaviest_site(analysis), .stake_ns = stake_ns,
            .advice = "Spread that work more evenly over the ranks; `--show ranks` lists "
                      "who has how much of it."});
    double lost_ns = stake_ns * useful->ranks / (useful->ranks - 1);
    describe_excess(analysis, finding);
    rs_finding_append(finding, "; the others wait %s of the run for it%s.",
                      rs_percent(lost_ns / analysis->run_ns).text,
                      others_wait_there(analysis, finding, lost_ns) ? " there" : "");

    int alike = -1;
    for (int i = 0; i < useful->ranks; i++)
        alike += analysis->ranks[i].useful_ns > useful->max - stake_ns / 4;
    if (alike)
        rs_finding_append(finding, " Nearly as slow: %d more rank%s.", alike, rs_plural(alike));

    struct rs_finding *sender = rs_finding_of(analysis, rs_find_late_senders);
    struct rs_finding *receiver = rs_finding_of(analysis, rs_find_late_receivers);
    if (is_lateness(analysis, finding, sender))
        rs_finding_explains(sender, finding);
    else if (is_lateness(analysis, finding, receiver))
        rs_finding_explains(receiver, finding);
    else
        rs_finding_explains_delay(analysis, finding, finding->rank);
}

/* Instructions outside MPI per rank, on a node over those on the median other node; or NAN. */
static double relative_instructions(const struct rs_analysis *analysis, int32_t node)
{
    struct rs_rollup nodes = rs_roll_up(analysis->profile, RS_LEVEL_NODE);
    double *others = RS_NEW(double, nodes.units.count), own = NAN;
    size_t count = 0;

    RS_EACH(unit, nodes.units) {
        const struct rs_count *counted = rs_count_named(analysis->profile, *unit, "PAPI_TOT_INS");
        if (counted)
            *((*unit)->owner == node ? &own : &others[count++]) =
                counted->parts[RS_PART_COMPUTE] / (*unit)->ranks;
    }

    double ratio = count ? own / rs_median(others, count) : NAN;
    free(others);
    rs_rollup_free(&nodes);
    return ratio;
}

/* The useful time of the node whose fastest rank is slowest, and the median of the other nodes. */
static int32_t slowest_node(const struct rs_analysis *analysis, struct rs_spread *slowest,
                            double *median_ns)
{
    const struct rs_file *profile = analysis->profile;
    struct rs_spread *nodes = RS_NEW(struct rs_spread, profile->nodes.count);
    double *means = RS_NEW(double, profile->nodes.count);
    size_t count = 0, place = 0;
    int32_t found = -1;

    RS_EACH(rank, profile->ranks)
        *rs_spread_value(&nodes[rank->node], rank->rank) =
            rs_analysis_rank(analysis, rank->rank)->useful_ns;
    for (size_t node = 0; node < profile->nodes.count; node++) {
        rs_spread_close(&nodes[node]);
        if (nodes[node].ranks && (found < 0 || nodes[node].min > slowest->min)) {
            *slowest = nodes[node];
            found = node;
            place = count;
        }
        if (nodes[node].ranks)
            means[count++] = nodes[node].mean;
    }
    *median_ns = count > 1 ? median_of_others(means, count, place) : INFINITY;
    free(nodes);
    free(means);
    return found;
}

void rs_find_slow_node(struct rs_analysis *analysis, const struct rs_check *check)
{
    struct rs_spread node = {0};
    double median_ns;
    int32_t number = slowest_node(analysis, &node, &median_ns);
    double slowdown = node.mean / median_ns;

    if (!(node.min > SLOWER * median_ns && isfinite(slowdown)) ||
        !rs_matters(analysis, node.mean - median_ns))
        return;
    /* More work looks the same as a slow node, unless instructions or several ranks say otherwise.
     */
    double instructions = relative_instructions(analysis, number);
    if (isfinite(instructions) ? slowdown < SLOWER * instructions : node.ranks < 2)
        return;

    struct rs_finding *finding = rs_finding_add(
        analysis,
        (struct rs_finding){
            check, .rank = node.max_rank, .stake_ns = node.mean - median_ns,
            .advice = "Run again without that node. If the job is then faster, have the "
                      "node's clock speed, temperature, memory and other processes checked."});
    rs_finding_append(finding,
                      "Every rank on %s is slow: they compute %.2f times as long as those of the "
                      "median node (%s against %s)",
                      rs_file_host(analysis->profile, node.max_rank), slowdown,
                      rs_time(node.mean).text, rs_time(median_ns).text);
    if (isfinite(instructions))
        rs_finding_append(finding, ", for %.2f times the instructions.", instructions);
    else
        rs_finding_append(finding,
                          ". Instructions were not counted, so they may just have more work.");
    RS_EACH(rank, analysis->profile->ranks)
        if (rank->node == number)
            rs_finding_explains_delay(analysis, finding, rank->rank);
}
