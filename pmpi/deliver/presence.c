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

#include <stdarg.h>
#include <stdio.h>

#include "pmpi/calls/abi.h"
#include "runtime/base/map.h"
#include "runtime/format/node.h"
#include "runtime/record/arena.h"

enum { NAME_SIZE = 128 };

/* The names, each of which has a number for its value. */
#define SERIES "series-%d"  /* where the one ends that starts at this rank */
#define DECISION "decision" /* an enum rs_presence */
#define WITHDRAWAL "withdrawal"
#define QUESTION "question-%d" /* rank 0 asks, for this time, who is waiting */
#define ANSWER "answer-%d-%d"  /* and this rank is */

/*
 * Some versions give an error without a communicator to MPI_COMM_SELF's handler, which the callers
 * at the start set aside. At the end that communicator is gone, and they too take the world's.
 */
static bool ask_hydra(bool publishes, char port[MPI_MAX_PORT_NAME], const char *key,
                      va_list numbers)
{
    MPI_Errhandler handler = rs_let_errors_return(MPI_COMM_WORLD);
    char name[NAME_SIZE];
    int length = snprintf(name, sizeof name, "rankscope-%s-", rs_spool->job);

    vsnprintf(name + length, sizeof name - length, key, numbers);

    int error = publishes ? PMPI_Publish_name(name, MPI_INFO_NULL, port)
                          : PMPI_Lookup_name(name, MPI_INFO_NULL, port);
    rs_restore_handler(MPI_COMM_WORLD, handler);
    return !error;
}

/* Hydra keeps the first value of a name. */
static RS_PRINTF(2) void publish(int value, const char *key, ...)
{
    char port[MPI_MAX_PORT_NAME];
    va_list numbers;

    snprintf(port, sizeof port, "%d", value);
    va_start(numbers, key);
    ask_hydra(true, port, key, numbers);
    va_end(numbers);
}

/* Returns -1 if there is no such name. */
static RS_PRINTF(1) int look_up(const char *key, ...)
{
    char port[MPI_MAX_PORT_NAME] = "";
    va_list numbers;

    va_start(numbers, key);

    bool is_found = ask_hydra(false, port, key, numbers);
    va_end(numbers);
    return is_found ? (int)strtol(port, NULL, 10) : -1;
}

/* One process answers all ranks, so pauses double, and start the longer the more of them ask. */
static bool pause_before_asking_again(int tries, int askers, int64_t until_ns)
{
    int64_t first_ns = RS_MILLISECOND / 4 + 20 * RS_MICROSECOND * askers;
    int64_t left_ns = until_ns - rs_clock_ns(CLOCK_MONOTONIC);
    struct timespec pause = rs_timespec_of(RS_MIN(first_ns << RS_MIN(tries, 12), left_ns));

    if (left_ns > 0)
        nanosleep(&pause, NULL);
    return left_ns > 0;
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
        publish(rs_node_stamp(node, RS_NODE_NO_MPI) ? ending->rank : end, SERIES, ending->rank);
    rs_map_clear(&neighbours);
}

/* Where the series ends that starts at this rank; or -1. */
static int await_series(int rank, int64_t until_ns)
{
    int end, tries = 0;

    while ((end = look_up(SERIES, rank)) < 0 && pause_before_asking_again(tries++, 1, until_ns))
        continue;
    return end;
}

static enum rs_presence follow_series(int ranks, int64_t until_ns)
{
    int count = 0, end;

    while (count < ranks && rs_clock_ns(CLOCK_MONOTONIC) < until_ns &&
           (end = await_series(count, until_ns)) > count)
        count = end;
    return count == ranks ? RS_ALL_PRESENT : RS_SOME_ABSENT;
}

/* A rank that loses patience decides for all, so that none waits for it at the gate. */
static enum rs_presence decide(struct rs_ending *ending)
{
    int64_t until_ns = rs_clock_ns(CLOCK_MONOTONIC) + ending->deadline_ns / 8;
    int decision, tries = 0;

    vouch(ending, until_ns);
    if (!ending->rank)
        publish(follow_series(ending->ranks, until_ns), DECISION);
    while ((decision = look_up(DECISION)) < 0 &&
           pause_before_asking_again(tries++, ending->ranks, until_ns))
        continue;
    if (decision < 0) {
        publish(RS_SOME_ABSENT, DECISION);
        decision = look_up(DECISION);
    }
    return decision == RS_ALL_PRESENT ? RS_ALL_PRESENT : RS_SOME_ABSENT;
}

/*
 * Nobody has vouched for this rank yet, so all that can have been decided is that it came too late.
 * Any other answer is from the server of `mpiexec -nameserver`, which keeps the names of earlier
 * jobs, and in some versions answers for those that it lacks.
 */
void rs_presence_prepare(struct rs_ending *ending, bool has_hydra)
{
    ending->must_not_linger =
        !ending->on_one_node && ending->ends_together && rs_library_mentions("ch4:ucx");
    if (!ending->must_not_linger || !ending->may_use_mpi || !has_hydra)
        return;

    MPI_Errhandler handler = rs_let_errors_return(MPI_COMM_SELF);
    int decision = look_up(DECISION);

    rs_restore_handler(MPI_COMM_SELF, handler);
    if (decision < 0 || decision == RS_SOME_ABSENT)
        ending->presence = RS_TO_BE_ASKED;
}

/* At the end, even the time that this takes could set off the hang. */
void rs_presence_check(struct rs_ending *ending, bool is_promised)
{
    if (ending->presence == RS_TO_BE_ASKED) {
        MPI_Errhandler handler = rs_let_errors_return(MPI_COMM_SELF);

        ending->presence = decide(ending);
        rs_restore_handler(MPI_COMM_SELF, handler);
        ending->may_use_mpi = ending->presence == RS_ALL_PRESENT;
    } else if (ending->must_not_linger) {
        ending->may_use_mpi &= is_promised;
    }
}

/*
 * If all ranks wait at once, MPI has lost a message. Rank 0 then gives up, and the others follow.
 * It asks anew in each of its waits, since an answer to an earlier question proves nothing.
 */
static bool all_are_waiting(struct rs_ending *ending, const struct rs_wait *wait)
{
    int count = 1;

    if (ending->rank) {
        while (look_up(QUESTION, ending->questions + 1) > 0)
            ending->questions++;
        publish(1, ANSWER, ending->questions, ending->rank);
        return false;
    }
    if (ending->asked_in_ns != wait->began_ns)
        publish(1, QUESTION, ++ending->questions);
    ending->asked_in_ns = wait->began_ns;
    while (count < ending->ranks && look_up(ANSWER, ending->questions, count) > 0)
        count++;
    return count == ending->ranks;
}

bool rs_presence_is_awaited(struct rs_ending *ending, const struct rs_wait *wait, bool is_past_gate)
{
    return ending->presence == RS_ALL_PRESENT && look_up(WITHDRAWAL) < 0 &&
           !(is_past_gate && all_are_waiting(ending, wait));
}

void rs_presence_withdraw(const struct rs_ending *ending)
{
    if (ending->presence == RS_ALL_PRESENT)
        publish(1, WITHDRAWAL);
}
