/*
 * A nonblocking collective is the gate. The program has posted its last one, so ours can meet none
 * of its own, and once it completes every rank is in our code.
 *
 * Through MPI a rank that is late looks like one that will never come. So until the data flows, a
 * wait also looks at the node's directory, where the other ranks and the watcher leave evidence.
 */
#include "pmpi/deliver/meeting.h"

#include "pmpi/deliver/presence.h"
#include "runtime/format/node.h"

enum { FIRST_EIGHTHS = 6, LONG_NAP_NS = 5 * RS_MILLISECOND, SHORT_NAP_NS = 200 * RS_MICROSECOND };

enum evidence { NONE, WORTH_WAITING, HOPELESS };

static enum evidence look_at_node(struct rs_meeting *meeting)
{
    struct rs_node *node = &meeting->ending->node;

    meeting->looked_ns = rs_clock_ns(CLOCK_MONOTONIC);
    if (!node->directory)
        return NONE;

    /* A rank without a spool here is taken not to be preloaded, unless the launcher knows better.
     */
    int expected = meeting->ending->presence == RS_ALL_PRESENT ? 1 : RS_MAX(node->ranks, 1);
    struct rs_census census = rs_node_census(node);
    if (census.dead || census.spools < expected || rs_node_stamp(node, RS_NODE_NO_MPI))
        return HOPELESS;

    int64_t before = meeting->progress_stamp;
    meeting->progress_stamp = rs_node_stamp(node, RS_NODE_PROGRESS);
    return census.running || meeting->progress_stamp != before ? WORTH_WAITING : NONE;
}

static void tell_children(struct rs_meeting *meeting, enum rs_verdict verdict)
{
    static const unsigned char words[] = {RS_WORKING, RS_AGAIN, RS_DONE, RS_NO_WRITER,
                                          RS_UNDELIVERED};
    MPI_Request request;

    for (int i = 0; i < meeting->child_count; i++)
        if (PMPI_Isend(&words[verdict], 1, MPI_BYTE, meeting->children[i], RS_TAG_VERDICT,
                       MPI_COMM_WORLD, &request) == MPI_SUCCESS)
            PMPI_Request_free(&request);
}

void rs_meeting_tell(struct rs_meeting *meeting, enum rs_verdict verdict)
{
    int64_t now = rs_clock_ns(CLOCK_MONOTONIC);
    int flag;

    /* Some transports move a message only within a later call. */
    PMPI_Iprobe(MPI_ANY_SOURCE, RS_TAG_VERDICT, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
    if (verdict == RS_WORKING && now - meeting->told_ns < meeting->ending->deadline_ns / 16)
        return;
    meeting->told_ns = now;
    tell_children(meeting, verdict);
}

static void listen_to_parent(struct rs_meeting *meeting)
{
    if (meeting->parent >= 0)
        PMPI_Irecv(&meeting->heard, 1, MPI_BYTE, meeting->parent, RS_TAG_VERDICT, MPI_COMM_WORLD,
                   &meeting->listening);
}

/* Passes on what the parent has said, if anything. */
static bool hears_parent(struct rs_meeting *meeting)
{
    int done = 0;

    if (meeting->listening == MPI_REQUEST_NULL ||
        PMPI_Test(&meeting->listening, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS || !done)
        return false;

    enum rs_verdict word = RS_MIN(meeting->heard, RS_UNDELIVERED);
    tell_children(meeting, word);
    if (word != RS_WORKING)
        meeting->verdict = word;
    if (word < RS_DONE)
        listen_to_parent(meeting);
    return true;
}

/* Returns whether to go on waiting. */
static bool nap(struct rs_meeting *meeting, struct rs_wait *wait)
{
    int64_t interval = RS_MIN(meeting->ending->deadline_ns / 32, RS_SECOND);
    bool looks = meeting->heeds_node && wait->woke_ns - meeting->looked_ns > interval;
    enum evidence evidence = looks ? look_at_node(meeting) : NONE;

    if (hears_parent(meeting) || evidence == WORTH_WAITING)
        wait->idle_ns = 0;
    if (evidence == HOPELESS)
        return false;
    if (rs_wait_nap(wait))
        return true;
    if (rs_presence_is_awaited(meeting->ending, wait, meeting->is_past_gate)) {
        wait->idle_ns -= wait->patience_ns / 16;
        return true;
    }
    meeting->ending->waits_lost++;
    return false;
}

static struct rs_wait begin_wait(const struct rs_meeting *meeting, int64_t longest_nap_ns)
{
    return rs_wait_for(rs_patience(meeting->ending, FIRST_EIGHTHS), longest_nap_ns);
}

/* `error` is that of posting the request. */
static bool await(struct rs_meeting *meeting, int error, MPI_Request *request, MPI_Status *status,
                  struct rs_wait wait)
{
    int done = 0;

    while (!error && !(error = PMPI_Test(request, &done, status)) && !done &&
           meeting->verdict != RS_UNDELIVERED && nap(meeting, &wait))
        continue;
    meeting->gave_up |= error || !done;
    return !error && done;
}

bool rs_meeting_send(struct rs_meeting *meeting, const void *bytes, size_t size, int to,
                     enum rs_tag tag)
{
    MPI_Request request;
    int error = (tag == RS_TAG_PIECE ? PMPI_Issend : PMPI_Isend)(bytes, (int)size, MPI_BYTE, to,
                                                                 tag, MPI_COMM_WORLD, &request);

    return await(meeting, error, &request, MPI_STATUS_IGNORE, begin_wait(meeting, SHORT_NAP_NS));
}

static void cancel(MPI_Request *request)
{
    if (*request != MPI_REQUEST_NULL && PMPI_Cancel(request) == MPI_SUCCESS)
        PMPI_Request_free(request);
}

bool rs_meeting_receive(struct rs_meeting *meeting, void *bytes, size_t *size, int from,
                        enum rs_tag tag)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status;
    int length = 0;
    int error = PMPI_Irecv(bytes, (int)*size, MPI_BYTE, from, tag, MPI_COMM_WORLD, &request);

    if (!await(meeting, error, &request, &status, begin_wait(meeting, SHORT_NAP_NS))) {
        cancel(&request);
        return false;
    }
    PMPI_Get_count(&status, MPI_BYTE, &length);
    *size = length;
    return true;
}

enum rs_verdict rs_meeting_await_verdict(struct rs_meeting *meeting)
{
    struct rs_wait wait = begin_wait(meeting, LONG_NAP_NS);

    while (meeting->verdict == RS_WORKING && !meeting->gave_up)
        meeting->gave_up = !nap(meeting, &wait);

    enum rs_verdict verdict = meeting->verdict == RS_WORKING ? RS_UNDELIVERED : meeting->verdict;
    if (verdict == RS_AGAIN)
        meeting->verdict = RS_WORKING;
    return verdict;
}

static void find_place(struct rs_meeting *meeting, int rank, int size)
{
    meeting->parent = rs_tree_parent(rank, &size);
    for (int child = 1; child < size; child += rs_tree_share(size))
        meeting->children[meeting->child_count++] = rank + child;
}

bool rs_meeting_open(struct rs_meeting *meeting, struct rs_ending *ending, bool vote)
{
    MPI_Request gate;

    meeting->ending = ending;
    meeting->listening = MPI_REQUEST_NULL;
    meeting->heeds_node = true;
    meeting->vote = vote;
    meeting->programs_handler = rs_let_errors_return(MPI_COMM_WORLD);
    meeting->gave_up = look_at_node(meeting) == HOPELESS;
    if (meeting->gave_up)
        return false;

    int error = PMPI_Iallreduce(&meeting->vote, &meeting->votes, 1, MPI_INT, MPI_MIN,
                                MPI_COMM_WORLD, &gate);
    if (!await(meeting, error, &gate, MPI_STATUS_IGNORE, begin_wait(meeting, LONG_NAP_NS)) ||
        !meeting->votes)
        return false;
    meeting->is_past_gate = true;
    find_place(meeting, ending->rank, ending->ranks);
    listen_to_parent(meeting);
    return true;
}

/* An empty message each way, with the ranks at that distance on both sides. */
static bool exchange(struct rs_meeting *meeting, int64_t distance)
{
    int rank = meeting->ending->rank, ranks = meeting->ending->ranks;
    int above = (int)((rank + distance) % ranks), below = (int)((rank - distance + ranks) % ranks);

    return rs_meeting_send(meeting, "", 0, above, RS_TAG_LEAVE) &&
           rs_meeting_send(meeting, "", 0, below, RS_TAG_LEAVE) &&
           rs_meeting_receive(meeting, meeting->piece, &(size_t){0}, below, RS_TAG_LEAVE) &&
           rs_meeting_receive(meeting, meeting->piece, &(size_t){0}, above, RS_TAG_LEAVE);
}

/*
 * A barrier, which also sees the last verdict to its receivers.
 *
 * In MPI_Finalize, MPICH on UCX's TCP has each rank wait for an answer from those that it has sent
 * to, and then answers nobody. That ends only if each of those has sent something back, and has not
 * given its answer within an earlier call. MPI_Ibarrier sends one way. So this barrier sends both
 * ways, which also mends the program's own barriers and trees.
 */
static void leave_together(struct rs_meeting *meeting)
{
    meeting->heeds_node = false;
    meeting->verdict = RS_DONE;
    /* After a vote against messages the gate, which sends both ways too, has to do. */
    for (int64_t distance = 1; meeting->votes && distance < meeting->ending->ranks; distance *= 2)
        if (!exchange(meeting, distance))
            break;
}

void rs_meeting_close(struct rs_meeting *meeting)
{
    if (meeting->gave_up && meeting->verdict < RS_DONE)
        tell_children(meeting, RS_UNDELIVERED);
    cancel(&meeting->listening);
    if (!meeting->gave_up)
        leave_together(meeting);
    if (meeting->gave_up)
        rs_presence_withdraw(meeting->ending);
    rs_restore_handler(MPI_COMM_WORLD, meeting->programs_handler);
}
