/*
 * MPICH on UCX hangs in MPI_Finalize if one rank closes its connections while another is still in
 * a call, as it would be at a gate that the first never comes to. So there the gate needs proof
 * that all ranks will come.
 *
 * Hydra's name service carries that proof without involving any other rank. Other launchers do not
 * answer it, and so give none. A rank knows its node's ranks from their spools. The first of each
 * series of consecutive ones leaves a name that says where the series ends, and rank 0 follows
 * those from one to the next.
 */
#include "pmpi/deliver/presence.h"

#include <stdio.h>

#include "pmpi/calls/abi.h"
#include "runtime/base/map.h"
#include "runtime/format/node.h"
#include "runtime/record/arena.h"

enum { NAME_SIZE = 96 };

/* A name's key is the first rank of a series, the job's size plus a rank that waits, or one of: */
enum { DECISION = -1, WITHDRAWAL = -2 };

/* Returns the handler that the communicator had, for restore_handler. */
static MPI_Errhandler let_errors_return(MPI_Comm comm)
{
    MPI_Errhandler handler;

    PMPI_Comm_get_errhandler(comm, &handler);
    PMPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    return handler;
}

static void restore_handler(MPI_Comm comm, MPI_Errhandler handler)
{
    PMPI_Comm_set_errhandler(comm, handler);
    PMPI_Errhandler_free(&handler);
}

static bool ask_hydra(int key, bool publishes, char port[MPI_MAX_PORT_NAME])
{
    MPI_Errhandler handler = let_errors_return(MPI_COMM_WORLD);
    char name[NAME_SIZE];

    snprintf(name, sizeof name, "rankscope-%s-%d", rs_spool->job, key);

    int error = publishes ? PMPI_Publish_name(name, MPI_INFO_NULL, port)
                          : PMPI_Lookup_name(name, MPI_INFO_NULL, port);
    restore_handler(MPI_COMM_WORLD, handler);
    return !error;
}

/* Hydra keeps the first value of a name. */
static void publish(int key, int value)
{
    char port[MPI_MAX_PORT_NAME];

    snprintf(port, sizeof port, "%d", value);
    ask_hydra(key, true, port);
}

/* Returns -1 if there is no such name. */
static int look_up(int key)
{
    char port[MPI_MAX_PORT_NAME];

    return ask_hydra(key, false, port) ? (int)strtol(port, NULL, 10) : -1;
}

/* One process answers all ranks, so the pauses double, and start the longer the more of them ask.
 */
static int await_name(int key, int askers, int64_t until_ns)
{
    int64_t pause_ns = RS_MILLISECOND / 4 + 20 * RS_MICROSECOND * askers, left_ns;
    int value;

    while ((value = look_up(key)) < 0 && (left_ns = until_ns - rs_clock_ns(CLOCK_MONOTONIC)) > 0) {
        struct timespec pause = rs_timespec_of(RS_MIN(pause_ns, left_ns));

        nanosleep(&pause, NULL);
        pause_ns *= 2;
    }
    return value;
}

/* A spool has its rank by the time that it has a place. */
static bool add_neighbour(const struct rs_spool_header *header, bool live, void *neighbours)
{
    (void)live;
    if (header->cpuset_hash)
        rs_map_put(neighbours, header->rank, 1);
    return true;
}

/* If some rank of the node will not use MPI, the series is empty. */
static void vouch(struct rs_ending *ending, int64_t until_ns)
{
    struct rs_node *node = &ending->node;
    struct rs_wait wait = rs_wait_for(until_ns - rs_clock_ns(CLOCK_MONOTONIC), RS_MILLISECOND);
    struct rs_map neighbours = {0};
    int end = ending->rank + 1;

    while (rs_node_flag(node, RS_FLAG_PLACING) && rs_wait_nap(&wait))
        continue;
    rs_node_each_spool(node->directory, add_neighbour, &neighbours);
    while (rs_map_get(&neighbours, end))
        end++;
    if (!rs_map_get(&neighbours, ending->rank - 1))
        publish(ending->rank, rs_node_stamp(node, RS_NODE_NO_MPI) ? ending->rank : end);
    rs_map_clear(&neighbours);
}

/* How many ranks, from 0 on, have been vouched for. */
static int count_present(int ranks, int64_t until_ns)
{
    int count = 0, end;

    while (count < ranks && rs_clock_ns(CLOCK_MONOTONIC) < until_ns &&
           (end = await_name(count, 1, until_ns)) > count)
        count = end;
    return count;
}

/*
 * A rank that loses patience decides for all, so that none waits for it at the gate.
 *
 * Some versions give an error without a communicator to MPI_COMM_SELF's handler. At the end that
 * communicator is gone, and they take the world's.
 */
static bool all_are_present(struct rs_ending *ending)
{
    MPI_Errhandler handler = let_errors_return(MPI_COMM_SELF);
    int64_t until_ns = rs_clock_ns(CLOCK_MONOTONIC) + ending->deadline_ns / 8;

    vouch(ending, until_ns);
    if (!ending->rank)
        publish(DECISION, count_present(ending->ranks, until_ns));

    int decision = await_name(DECISION, ending->ranks, until_ns);
    if (decision < 0) {
        publish(DECISION, 0);
        decision = look_up(DECISION);
    }
    restore_handler(MPI_COMM_SELF, handler);
    return decision == ending->ranks;
}

/* At the end, even the time that this takes could set off the hang. */
void rs_presence_check(struct rs_ending *ending, bool has_hydra, bool is_promised)
{
    ending->must_not_linger =
        !ending->on_one_node && ending->ends_together && rs_library_mentions("ch4:ucx");
    if (!ending->must_not_linger || !ending->may_use_mpi)
        return;
    if (has_hydra)
        ending->presence = all_are_present(ending) ? RS_ALL_PRESENT : RS_SOME_ABSENT;
    ending->may_use_mpi = has_hydra ? ending->presence == RS_ALL_PRESENT : is_promised;
}

/* If all ranks wait, MPI has lost a message. Rank 0 then gives up, and the others follow. */
static bool all_are_waiting(const struct rs_ending *ending)
{
    int count = 0;

    publish(ending->ranks + ending->rank, 1);
    while (!ending->rank && count < ending->ranks && look_up(ending->ranks + count) > 0)
        count++;
    return count == ending->ranks;
}

bool rs_presence_is_awaited(const struct rs_ending *ending, bool is_past_gate)
{
    return ending->presence == RS_ALL_PRESENT && look_up(WITHDRAWAL) < 0 &&
           !(is_past_gate && all_are_waiting(ending));
}

void rs_presence_withdraw(const struct rs_ending *ending)
{
    if (ending->presence == RS_ALL_PRESENT)
        publish(WITHDRAWAL, 1);
}
