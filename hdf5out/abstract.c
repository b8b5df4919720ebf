/*
 * The job waits while its file is analysed, so that gets a small share of the run's time. It is
 * done by a child that only reads: whatever becomes of the child, the file is whole.
 */
#include "hdf5out/abstract.h"

#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analysis/findings/abstract.h"
#include "runtime/base/close.h"
#include "runtime/base/orphan.h"
#include "runtime/base/staging.h"

/* The time for the trace: this share of the run, within these bounds. */
#define SHARE_OF_RUN 0.002
#define LEAST_NS 25e6
#define MOST_NS 2e9

/* About what it takes to pass over a row of the trace, and to analyse a call. */
enum { ROW_NS = 30, CALL_NS = 1000 };

/* In a trace with windows, a thread's rows are read in 32 places, of two tables. */
enum { ROWS_OF_WINDOWS = 32 * 2 * RS_CHUNK_ROWS };

enum { MOST_MEMORY = 256 << 20 };

/* None, if the rows between the calls would take too long. The totals then serve alone. */
static int64_t affordable_calls(const struct rs_file *profile)
{
    double run_ns = 0, rows = 0;

    RS_EACH(rank, profile->ranks)
        run_ns = fmax(run_ns, rank->wall_ns);
    RS_EACH(trace, profile->traces)
        rows += fmin(trace->rows + trace->messages, trace->cut_ns < 0 ? INFINITY : ROWS_OF_WINDOWS);

    double allowed_ns = fmin(fmax(SHARE_OF_RUN * run_ns, LEAST_NS), MOST_NS);
    return rows * ROW_NS <= allowed_ns ? (int64_t)(allowed_ns / CALL_NS) : 0;
}

/* The writer's own handlers would remove the file, or start the writer afresh. */
static void leave(void)
{
    _exit(RS_EXIT_FAILURE);
}

/* It keeps none of the writer's locks, nor its line to the job. */
static _Noreturn void analyse(const char *path, char *text, int sign_of_life)
{
    if (atexit(leave))
        leave();
    dup2(sign_of_life, STDIN_FILENO);
    dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
    dup2(STDOUT_FILENO, STDERR_FILENO);
    rs_close_from(STDERR_FILENO + 1);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    rs_limit_growth(MOST_MEMORY);
    setenv("HWLOC_PLUGINS_PATH", "", true); /* they would take longer than all the rest */

    struct rs_file *profile = rs_file_open(path);
    json_t *abstract = rs_abstract_make(profile, affordable_calls(profile));
    size_t size = json_dumpb(abstract, text, RS_LONGEST_ABSTRACT, JSON_COMPACT);
    _exit(size && size < RS_LONGEST_ABSTRACT ? RS_EXIT_OK : RS_EXIT_FAILURE);
}

/* The pipe carries nothing. It ends when the child does. */
static bool analyse_apart(const char *path, char *text, int64_t patience_ns)
{
    int ends[2], status = -1;

    if (pipe(ends) < 0)
        return false;

    pid_t child = rs_fork_dependent();
    if (!child)
        analyse(path, text, ends[1]);
    close(ends[1]);
    if (child > 0) {
        if (poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, (int)(patience_ns / 1000000)) < 1)
            kill(child, SIGKILL);
        waitpid(child, &status, 0);
    }
    close(ends[0]);
    return status == 0;
}

static void amend(const struct rs_draft *draft)
{
    const char *path = rs_staging_file(draft->wanted);
    char *text = mmap(NULL, RS_LONGEST_ABSTRACT, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (text == MAP_FAILED)
        return;
    if (analyse_apart(path, text, draft->abstract_ns))
        rs_store_amend(path, draft->wanted, RS_ABSTRACT_NAME, text);
    munmap(text, RS_LONGEST_ABSTRACT);
}

void rs_close_with_abstract(struct rs_draft *draft)
{
    json_t *known = rs_abstract_of_moment(draft->longest_ns, draft->job.ranks);
    char *text = json_dumps(known, JSON_COMPACT);

    if (text)
        rs_store_describe(draft->store, RS_ABSTRACT_NAME, text);
    rs_store_close(draft->store, &draft->job);
    if (!text && draft->abstract_ns)
        amend(draft);
    free(text);
    json_decref(known);
}
