/* The finding about ranks that are asleep outside MPI, OpenMP and file I/O. */
#include "analysis/findings/findings.h"

/* A program that sleeps ten times as long as it computes only acts the part of one that works. */
#define HARDLY 0.1

/* A thread that sleeps while the rank's other threads run is waiting for their work. */
static double needless_sleep(const struct rs_rank_account *rank)
{
    return fmax(rank->ns[RS_STATE_BLOCKED] - rank->team.others_ns, 0);
}

/* The root if most of the sleep has no path. */
static int32_t sleeping_place(const struct rs_analysis *analysis)
{
    const struct rs_calltree *tree = analysis->tree;
    double *ns = RS_NEW(double, tree->nodes.count);

    RS_EACH_SAMPLED_RANK(rank, analysis->profile)
        if (needless_sleep(rs_account_of(analysis->account, rank->rank)) > 0)
            RS_EACH(sample, rank->samples)
                if (!sample->thread && sample->state == RS_STATE_BLOCKED)
                    ns[rs_node_of(tree, sample->path)] += sample->time_ns;

    double pathless_ns = ns[RS_ROOT];
    int32_t place = rs_node_focus(tree, ns);
    if (ns[RS_ROOT] < pathless_ns)
        place = RS_ROOT;
    free(ns);
    return place;
}

/* The node through which the program's own code calls the system, on the way to `node`. */
static int32_t system_call(const struct rs_calltree *tree, int32_t node)
{
    int32_t own = rs_node_own(tree, node);

    while (node != own && tree->nodes.items[node].parent != own)
        node = tree->nodes.items[node].parent;
    return node;
}

static const char *advise(int32_t place, bool timed)
{
    if (timed)
        return "Remove or shorten that sleep. If it polls for something, wait for that thing "
               "itself.";
    if (!place)
        return "Most of that has no call path, as when a job is suspended. If this one was not, "
               "see what it waits for: a lock, a child process, a pipe, the network or swapped "
               "memory.";
    return "See what it waits for there: a lock, a child process, a pipe, the network or swapped "
           "memory. Do that less often, or beside the work.";
}

void rs_find_blocked(struct rs_analysis *analysis, const struct rs_check *check)
{
    const struct rs_account *account = analysis->account;
    const struct rs_spread *asleep = &account->times[RS_STATE_BLOCKED];

    if (!asleep->ranks)
        *RS_APPEND(analysis->unchecked) = check;
    if (!rs_matters(analysis, asleep->max))
        return;

    double *saved_ns = RS_NEW(double, analysis->profile->ranks.count);
    for (size_t i = 0; i < analysis->profile->ranks.count; i++)
        saved_ns[i] = needless_sleep(&account->ranks[i]);

    int32_t place = sleeping_place(analysis);
    bool timed = analysis->tree->nodes.items[place].traits & RS_SLEEPS;
    bool acted = (timed || !place) && account->times[RS_STATE_COMPUTE].sum < HARDLY * asleep->sum;
    struct rs_finding *finding = rs_add_priced(
        analysis,
        (struct rs_finding){check, .frames = system_call(analysis->tree, place), .estimate = true,
                            .yields = acted, .advice = advise(place, timed)},
        saved_ns, 0);
    if (finding) {
        rs_name_spenders(analysis, finding, saved_ns);
        rs_finding_append(finding, " asleep outside MPI%s",
                          account->io_watched ? " and file I/O" : "");
        rs_name_frames(analysis, finding, ", most of all in ");
        rs_finding_append(finding, ".");
    }
    free(saved_ns);
}
