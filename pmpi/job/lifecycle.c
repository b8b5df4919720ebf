/*
 * Starts the profile when MPI starts, and ends it when MPI ends.
 *
 * MPI_Finalize first runs the delete callbacks of MPI_COMM_SELF, newest first, and those may still
 * communicate. Ours is the oldest, so the profile ends there, after the application's last call.
 * But MPICH reports only the result of a communicator's last callback, so there ours would hide the
 * application's failure. It deletes the attributes of MPI_COMM_WORLD next, and ours is their
 * newest.
 *
 * A program that starts with a Session has no such moment, nor a communicator that all ranks are
 * sure to make: its ranks never communicate for us, and its profile ends at exit.
 */
#include "pmpi/job/lifecycle.h"

#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "pmpi/calls/completion.h"
#include "pmpi/calls/unseen.h"
#include "pmpi/deliver/presence.h"
#include "pmpi/io/io.h"
#include "pmpi/job/annex.h"
#include "pmpi/job/job.h"
#include "pmpi/job/watcher.h"
#include "runtime/base/guard.h"
#include "runtime/base/say.h"
#include "runtime/format/node.h"
#include "runtime/record/notes.h"
#include "runtime/record/procfs.h"

enum { MOST_LINES = 20, LAST_WORDS = 200 /* bytes, besides the command */ };

static _Atomic enum phase { NOT_STARTED, STARTING, RUNNING, FINALIZING, STOPPED, ENDED } phase;

static struct rs_job job;
static bool by_session;
static _Atomic int open_sessions; /* counting MPI_Init as one, if by_session */

/* The call that starts or ends the profile. It is recorded only once it can be. */
static struct {
    const struct rs_function *function;
    const void *caller;
} lifecycle_call;

static void disown(void)
{
    RS_GUARD;

    phase = ENDED;
    rs_node_lower_all(&job.ending.node);
    rs_recorder_disown();
}

/* Returns true for the one call that is to start the profile. */
static bool prepare(struct rs_mpi_call *call, const struct rs_function *function,
                    const void *caller)
{
    RS_GUARD;
    enum phase expected = NOT_STARTED;

    if (!atomic_compare_exchange_strong(&phase, &expected, STARTING))
        return false;
    call->record.site = NULL;
    lifecycle_call.function = function;
    lifecycle_call.caller = caller;
    rs_options_read(&job.options, environ, rs_complain_of_option);
    job.launch = rs_launch_read();
    rs_launch_dismiss_witness();
    rs_io_prepare();
    rs_recorder_prepare();
    job.began_ns = rs_clock_ns(CLOCK_REALTIME);
    job.age_ns = rs_process_age_ns();
    job.ending.node = (struct rs_node){.key = job.launch.key, .ranks = job.launch.local_ranks};
    rs_node_raise(&job.ending.node, RS_FLAG_PLACING, 1);
    rs_node_raise(&job.ending.node, RS_FLAG_STARTING, 1);
    rs_spools_probe(&job);
    return true;
}

bool rs_lifecycle_has_started(void)
{
    return phase != NOT_STARTED;
}

/* What other ranks have to say besides, the writer says at the end, once for all of them. */
static void say_notes(void)
{
    const char *message;
    uint64_t hash;

    for (int line = 0; line < MOST_LINES && (message = rs_notes_unsaid(&hash)); line++) {
        rs_say("%s", message);
        rs_notes_mark_said(hash);
    }
}

static void start_recording(MPI_Group world)
{
    struct rs_ending *ending = &job.ending;
    struct rs_recorder_setup setup = {
        .events = job.options.events,
        .traced = rs_options_trace_budget(&job.options, ending->ranks) > 0,
    };

    rs_describe_job(&job);
    if (ending->recover_command)
        job.last_words = malloc(strlen(ending->recover_command) + LAST_WORDS);
    if (job.options.merge == RS_MERGE_OFFLINE || by_session)
        rs_node_claim(&ending->node, RS_NODE_NO_MPI);
    rs_presence_prepare(ending, job.launch.is_hydra && !job.launch.key_is_local);
    rs_placement_start(&job, &setup);
    rs_describe_owner();
    rs_presence_check(ending, job.options.merge == RS_MERGE_MPI);
    rs_comms_start(world);
    rs_datatypes_start();
    rs_requests_start();
    rs_recorder_choose(&setup);
    if (job.options.io)
        rs_io_start();
    rs_note_unseen_calls();
    rs_watcher_start(ending->node.directory);
    if (ending->rank == 0)
        say_notes();
    pthread_atfork(NULL, NULL, disown);
    phase = RUNNING;
    rs_recorder_start();
    rs_call_record_first(lifecycle_call.function, lifecycle_call.caller);
}

static void start(MPI_Group world)
{
    RS_GUARD_FLOATS;

    rs_say_remember_stderr(); /* MPI_Init may have redirected it */
    PMPI_Group_rank(world, &job.ending.rank);
    PMPI_Group_size(world, &job.ending.ranks);
    job.ending.ends_together = !by_session;
    rs_describe_id(&job);
    if (rs_spools_open(&job) == 0) {
        start_recording(world);
    } else {
        phase = ENDED;
        say_notes();
        PMPI_Group_free(&world);
    }
    rs_node_lower_all(&job.ending.node);
}

/* Notes and the annex follow the last reading, so the node's finisher waits for `finalizing`. */
static void stop(void)
{
    RS_GUARD;

    rs_publish(&rs_spool->finalizing, 1);
    rs_io_stop();
    rs_recorder_stop();
    rs_watcher_check(job.ending.node.directory);
    phase = STOPPED;
}

static void close_spool(void)
{
    struct rs_node *node = &job.ending.node;

    rs_note_unseen_calls();
    /* The mapping outlives a spool that was removed, as by a cleaner of /dev/shm. */
    if (node->spool && access(node->spool, F_OK) < 0)
        node->directory = node->spool = NULL;
    rs_annex_collect(&job);
    rs_publish(&rs_spool->finalizing, 0);
    rs_arena_close();
}

/* Where ranks must not linger, what can wait does: the watcher serves one rank after another. */
static void end_within_finalize(void)
{
    RS_GUARD;

    if (job.ending.may_use_mpi || !job.ending.must_not_linger)
        close_spool();
    rs_ending_within_finalize(&job.ending);
}

static void set_paused(bool paused)
{
    rs_io_settle();
    rs_recorder_pause(paused);
}

static int on_finalize(MPI_Comm self, int key, void *value, void *extra)
{
    RS_GUARD_WITH_CALLBACKS;
    RS_GUARD_FLOATS;
    struct rs_mpi_call call;
    struct rs_few few;

    (void)self, (void)key, (void)value, (void)extra;
    if (phase >= STOPPED)
        return MPI_SUCCESS;
    rs_call_check_returned();
    set_paused(false);
    rs_recorder_read_now();
    rs_prepare(&call, RS_C, &few);
    if (lifecycle_call.function &&
        rs_enter(&call, lifecycle_call.function, lifecycle_call.caller)) {
        rs_leave(&call, MPI_SUCCESS);
        rs_after_lifecycle(&call);
        rs_freed_requests_settle(&call.record);
        rs_requests_note_open();
    }
    stop();
    rs_comms_stop();
    end_within_finalize();
    return MPI_SUCCESS;
}

static void call_at_finalize(MPI_Comm comm)
{
    int key;

    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, NULL);
    PMPI_Comm_set_attr(comm, key, NULL);
    PMPI_Comm_free_keyval(&key);
}

/* A later MPI_Init or Session is an ordinary call, but for its kind. */
static bool enter_again(struct rs_mpi_call *call, const struct rs_function *function,
                        const void *caller, int opened)
{
    if (!rs_enter(call, function, caller))
        return false;
    open_sessions += opened;
    return true;
}

bool rs_enter_init(struct rs_mpi_call *call, const struct rs_function *function, const void *caller)
{
    return prepare(call, function, caller) || enter_again(call, function, caller, 1);
}

/* Returns whether this is the call that prepared the profile, and MPI has started. */
static bool is_first(struct rs_mpi_call *call)
{
    if (call->record.site)
        rs_after_lifecycle(call);
    else if (call->error)
        disown();
    return !call->record.site && !call->error;
}

void rs_after_init(struct rs_mpi_call *call)
{
    RS_GUARD;
    MPI_Group world;
    int level;

    if (!is_first(call))
        return;
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    PMPI_Query_thread(&level);
    rs_threaded = level == MPI_THREAD_MULTIPLE;
    rs_freed_requests_allowed = true;
    if (!rs_library_is_mpich())
        call_at_finalize(MPI_COMM_SELF);
    start(world);
    lifecycle_call.function = NULL;
}

/* A tool that calls MPI at the end is about to write its own results. */
static bool is_not_the_programs(const void *caller)
{
    if (!rs_is_mpi_or_tool(caller))
        return false;
    rs_io_ignore_new_files();
    return true;
}

/* The thread is not marked as inside MPI, so that the calls of the callbacks are recorded. */
bool rs_enter_finalize(struct rs_mpi_call *call, const struct rs_function *function,
                       const void *caller)
{
    if (by_session)
        return enter_again(call, function, caller, -1);
    if (phase != RUNNING)
        return false;
    phase = FINALIZING;
    rs_publish(&rs_spool->finalizing, 1);
    if (rs_library_is_mpich()) {
        RS_GUARD;
        call_at_finalize(MPI_COMM_WORLD);
    }
    rs_call_ignore(is_not_the_programs);
    lifecycle_call.function = function;
    lifecycle_call.caller = caller;
    return true;
}

static void finish(void)
{
    RS_GUARD;
    RS_GUARD_FLOATS;

    if (phase != STOPPED)
        return;
    phase = ENDED;
    if (rs_spool->finalizing)
        close_spool();
    rs_ending_after_finalize(&job.ending);
}

/* A signal handler may lead here, so nothing allocates. */
static void say_recovery_message(const char *why)
{
    RS_GUARD;

    rs_recorder_read_all(0);
    if (!job.last_words || !rs_node_claim(&job.ending.node, ".last-words"))
        return;
    snprintf(job.last_words, strlen(job.ending.recover_command) + LAST_WORDS,
             "rank %d %s; the profile so far is written when its node's ranks have ended, or else "
             "by running there: %s",
             job.ending.rank, why, job.ending.recover_command);
    rs_say_text(job.last_words);
}

void rs_after_finalize(struct rs_mpi_call *call)
{
    if (by_session) {
        rs_after_lifecycle(call);
        return;
    }
    if (phase == FINALIZING) /* MPI runs no further callback after one that fails */
        stop();
    finish();
}

bool rs_enter_session_init(struct rs_mpi_call *call, const struct rs_function *function,
                           const void *caller)
{
    return prepare(call, function, caller) || enter_again(call, function, caller, 1);
}

bool rs_enter_session_finalize(struct rs_mpi_call *call, const struct rs_function *function,
                               const void *caller)
{
    return enter_again(call, function, caller, -1);
}

#ifdef MPI_SESSION_NULL /* Open MPI 5 has Sessions, but says that it is MPI 3.1 */
void rs_after_session_init(struct rs_mpi_call *call, const void *session)
{
    RS_GUARD;
    MPI_Group world;

    rs_threaded = true; /* a Session has its own thread level, whatever MPI_Init's was */
    if (!is_first(call))
        return;

    MPI_Session handle = call->binding == RS_C ? *(const MPI_Session *)session
                                               : PMPI_Session_f2c(*(const MPI_Fint *)session);
    if (PMPI_Group_from_session_pset(handle, "mpi://WORLD", &world) != MPI_SUCCESS) {
        disown();
        return;
    }
    by_session = true;
    open_sessions = 1;
    start(world);
}
#endif

void rs_after_lifecycle(struct rs_mpi_call *call)
{
    rs_call_record_init(&call->record);
}

void rs_before_abort(void)
{
    if (phase < STOPPED)
        say_recovery_message("called MPI_Abort");
}

/* Levels above 1 are for other tools. */
void rs_after_pcontrol(struct rs_mpi_call *call, int level)
{
    rs_after(call);
    if (level == 0 || level == 1)
        set_paused(level == 0);
}

static void at_the_very_end(int status, void *unused)
{
    (void)status, (void)unused;
    if (phase == RUNNING && by_session && !open_sessions)
        stop();
    else if (phase == RUNNING)
        say_recovery_message("exited without MPI_Finalize");
    finish();
}

/* Another library's destructor may yet call MPI_Finalize; a handler added now runs after all. */
__attribute__((destructor)) static void at_exit(void)
{
    if (phase != NOT_STARTED)
        on_exit(at_the_very_end, NULL);
}
