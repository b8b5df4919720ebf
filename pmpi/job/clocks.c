/*
 * Ties each node's clock to rank 0's.
 *
 * The first ranks of the nodes form a tree. A child asks its parent for the time several times and
 * keeps the quickest answer, which was given within half its round trip of the middle. That bound
 * adds up down the tree.
 */
#include "pmpi/job/job.h"
#include "runtime/record/arena.h"
#include "runtime/record/clock.h"

enum { FAN_OUT = 8, ROUNDS = 16, TAG = 1 };

struct offset {
    int64_t ns; /* from this node's raw clock to the job's */
    int64_t error_ns;
};

static int64_t raw_ns(void)
{
    return rs_clock_ns(CLOCK_MONOTONIC_RAW);
}

/* Taken once: the job's clock must not follow adjustments of the time of day. */
static int64_t own_offset(void)
{
    static int64_t offset;

    for (int64_t tightest = offset ? 0 : INT64_MAX, i = 0; i < 4; i++) {
        int64_t before = raw_ns(), real = rs_clock_ns(CLOCK_REALTIME), width = raw_ns() - before;
        if (width < tightest) {
            tightest = width;
            offset = real - before - width / 2;
        }
    }
    return offset;
}

static struct offset ask(MPI_Comm leaders, int parent)
{
    struct offset best = {0, INT64_MAX};

    for (int i = 0; i < ROUNDS; i++) {
        int64_t answer[2], asked = raw_ns();

        PMPI_Sendrecv(NULL, 0, MPI_BYTE, parent, TAG, answer, 2, MPI_INT64_T, parent, TAG, leaders,
                      MPI_STATUS_IGNORE);

        int64_t half_trip = (raw_ns() - asked + 1) / 2;
        if (answer[1] + half_trip < best.error_ns)
            best = (struct offset){answer[0] - asked - half_trip, answer[1] + half_trip};
    }
    return best;
}

static void answer(MPI_Comm leaders, int child, struct offset own)
{
    for (int i = 0; i < ROUNDS; i++) {
        PMPI_Recv(NULL, 0, MPI_BYTE, child, TAG, leaders, MPI_STATUS_IGNORE);
        PMPI_Send((int64_t[]){raw_ns() + own.ns, own.error_ns}, 2, MPI_INT64_T, child, TAG,
                  leaders);
    }
}

static struct offset measure(MPI_Comm leaders)
{
    int node, nodes;

    PMPI_Comm_rank(leaders, &node);
    PMPI_Comm_size(leaders, &nodes);

    struct offset own =
        node ? ask(leaders, (node - 1) / FAN_OUT) : (struct offset){own_offset(), 0};
    for (int child = node * FAN_OUT + 1; child <= (node + 1) * FAN_OUT && child < nodes; child++)
        answer(leaders, child, own);
    return own;
}

void rs_clocks_synchronize(const struct rs_job *job)
{
    struct offset offset = {own_offset(), -1};

    if (job->together && job->leaders != MPI_COMM_NULL)
        offset = measure(job->leaders);

    int64_t now = raw_ns();
    struct rs_clock_sync sync = {now, now + offset.ns, offset.error_ns};
    if (job->together)
        PMPI_Bcast(&sync, sizeof sync, MPI_BYTE, 0, job->node);
    if (!rs_spool)
        return;
    rs_spool->syncs[rs_spool->sync_count] = sync;
    rs_publish(&rs_spool->sync_count, rs_spool->sync_count + 1);
}
