/* The job's names and places on disk: its output, its spools, and the hint for recovering it. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pmpi/job/job.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/record/arena.h"
#include "runtime/record/clock.h"
#include "runtime/record/notes.h"

enum { NOT_PRIVATE = -ELOOP, MOST_TRIES = 16 };

/* The application may change directory later. */
static char *absolute(const char *path)
{
    char *here = path[0] == '/' ? NULL : getcwd(NULL, 0);
    char *whole = here ? rs_text("%s/%s", here, path) : strdup(path);

    free(here);
    return whole;
}

/* A batch job's number comes first, since that is how people look for it. */
static void choose_id(struct rs_job *job)
{
    const char *batch = getenv("SLURM_JOB_ID");
    int digits = batch ? (int)strspn(batch, "0123456789") : 0;
    uint64_t key = job->launch.key;

    if (job->together || job->ranks == 1)
        key = rs_hash(rs_hash(key, getpid()), rs_clock_ns(CLOCK_REALTIME));
    snprintf(job->id, sizeof job->id, "%.*s%s%08x", RS_MIN(digits, 20), digits ? batch : "",
             digits ? "-" : "", (uint32_t)rs_hash(key, 0));
    if (job->together)
        PMPI_Bcast(job->id, sizeof job->id, MPI_CHAR, 0, job->all);
}

void rs_files_name(struct rs_job *job)
{
    const char *given = job->options.output ? job->options.output : "";
    bool is_directory = !*given || given[strlen(given) - 1] == '/';
    struct stat status;

    choose_id(job);

    const char *slash =
        !is_directory && stat(given, &status) == 0 && S_ISDIR(status.st_mode) ? "/" : "";
    char *name = is_directory || *slash ? rs_text("%s%srankscope-%.100s-%s.h5", given, slash,
                                                  program_invocation_short_name, job->id)
                                        : strdup(given);
    job->output = name ? absolute(name) : NULL;
    free(name);
}

/*
 * Opens a directory that is ours alone, making it if need be. Its parent may be open to everybody,
 * so neither a link nor another user's directory will do.
 */
static int open_private(const char *path, bool *made)
{
    struct stat status;

    *made = mkdir(path, 0700) == 0;
    if (!*made && errno != EEXIST)
        return -errno;

    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOTDIR || errno == ELOOP ? NOT_PRIVATE : -errno;
    if (fstat(fd, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & 022))
        return fd;
    close(fd);
    return NOT_PRIVATE;
}

static const char *explain(int error)
{
    return error == NOT_PRIVATE ? "it is a link, or not a directory that only you can write to"
                                : strerror(-error);
}

/* A root that the user gave may be shared, or a link; the job's directory in it is private. */
static int prepare_root(const char *root, bool given)
{
    bool made;

    if (given)
        return mkdir(root, 0700) == 0 || errno == EEXIST ? 0 : -errno;

    int fd = open_private(root, &made);
    return fd < 0 ? fd : close(fd);
}

static int create_spool(int directory, const char *name, uint64_t budget)
{
    int fd = openat(directory, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return -errno;

    /* The lock only tells others that we are alive. */
    if (flock(fd, LOCK_EX | LOCK_NB) < 0)
        rs_note("locks",
                "spools cannot be locked (%s), so `rankscope spools` and `recover` take "
                "this job for dead while it runs",
                strerror(errno));

    int error = rs_arena_open(fd, budget);
    if (error) {
        unlinkat(directory, name, 0);
        close(fd);
    }
    return error;
}

/* Returns a descriptor of the directory, or a negative errno. */
static int open_with_spool(const char *directory, const char *name, uint64_t budget, bool *made)
{
    int fd = open_private(directory, made);
    if (fd < 0)
        return fd;

    int error = create_spool(fd, name, budget);
    if (error && close(fd) == 0)
        rmdir(directory);
    return error ? error : fd;
}

static int open_spool_in(struct rs_job *job, const char *root, bool given, uint64_t budget)
{
    char name[32];
    bool made = false;

    int error = prepare_root(root, given);
    if (error)
        return error;
    snprintf(name, sizeof name, RS_SPOOL_FILE, job->rank);

    char *directory = rs_text("%s/" RS_SPOOL_JOB_PREFIX "%s", root, job->id);
    char *file = directory ? rs_text("%s/%s", directory, name) : NULL;
    int fd = -ENOMEM;

    /* A rank that fails removes the directory, perhaps under another that has just found it. */
    for (int tries = 0; file && tries < MOST_TRIES && (!tries || fd == -ENOENT); tries++)
        fd = open_with_spool(directory, name, budget, &made);
    if (fd < 0) {
        free(directory);
        free(file);
        return fd;
    }
    job->spool_directory = directory;
    job->spool_file = file;
    if (job->together) {
        close(fd);
        return 0;
    }
    job->speaks = made;
    job->directory_fd = fd;
    job->directory_is_locked = flock(fd, LOCK_SH | LOCK_NB) == 0;
    return 0;
}

/* The spool goes where the user said, or else to the default place, or else into memory. */
int rs_files_open_spool(struct rs_job *job)
{
    uint64_t budget = rs_options_trace_budget(&job->options, job->ranks);
    char *given = job->options.spool ? absolute(job->options.spool) : NULL, usual[64];

    snprintf(usual, sizeof usual, RS_SPOOL_DEFAULT_ROOT, geteuid());

    const char *wanted = given ? given : usual, *instead = usual;
    int refusal = open_spool_in(job, wanted, given, budget), error = refusal;
    if (error && given)
        error = open_spool_in(job, usual, false, budget);
    if (error && job->together) {
        error = rs_arena_open(-1, budget);
        instead = "memory, which would not survive a crash";
    }
    if (refusal)
        rs_note("spool", "cannot keep a spool in %s (%s): %s%s", wanted, explain(refusal),
                error ? "this rank is not profiled" : "recording in ", error ? "" : instead);
    free(given);
    return error;
}

/* Without locks, the rank that made the directory counts as the last. */
bool rs_files_leave_last(struct rs_job *job)
{
    if (!job->spool_directory)
        return false;
    if (!job->directory_is_locked)
        return job->speaks;
    flock(job->directory_fd, LOCK_UN);
    return flock(job->directory_fd, LOCK_EX | LOCK_NB) == 0;
}

static char *recover_command(const struct rs_job *job)
{
    char *output = rs_shell_word(job->output), *spools = rs_shell_word(job->spool_directory);
    char *command = output && spools ? rs_text("rankscope recover -o %s %s", output, spools) : NULL;

    free(output);
    free(spools);
    return command;
}

enum { FAREWELL_WORDS = 160 }; /* bytes, for all of the line but the command */

void rs_files_prepare_farewell(struct rs_job *job)
{
    job->recover_command = job->spool_directory ? recover_command(job) : NULL;
    if (job->recover_command)
        job->farewell = malloc(strlen(job->recover_command) + FAREWELL_WORDS);
}

void rs_files_say_how_to_recover(const struct rs_job *job, const char *why)
{
    if (!job->farewell || !rs_rollcall_claim(job, "farewell"))
        return;
    snprintf(job->farewell, strlen(job->recover_command) + FAREWELL_WORDS,
             "rank %d %s; for the profile so far, run on its node: %s", job->rank, why,
             job->recover_command);
    rs_say_text(job->farewell);
}

static char *hint_path(const struct rs_job *job)
{
    return rs_text("%.*srankscope-%s.recover.txt", (int)(basename(job->output) - job->output),
                   job->output, job->id);
}

/* Nothing can be printed at SIGKILL, so the way to recover lies where the file would have been. */
void rs_files_leave_hint(const struct rs_job *job)
{
    struct rlimit limit;

    if (!job->speaks || !job->recover_command ||
        (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < 65536))
        return;

    char *path = hint_path(job);
    int fd = path ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
    if (fd >= 0) {
        dprintf(fd,
                "Rankscope removes this file when the job has ended and its profile is written.\n"
                "If the job has died or hangs, this makes a profile of what it has done, on %s:\n\n"
                "    %s\n\n"
                "Each node has such a directory: copy them together, or name them all.\n",
                (const char *)rs_at(rs_spool->host), job->recover_command);
        close(fd);
    }
    free(path);
}

void rs_files_remove_hint(const struct rs_job *job)
{
    char *path = hint_path(job);

    if (path)
        unlink(path);
    free(path);
}

/* The shim has loaded us as PREFIX/lib/rankscope/backend-SONAME. */
char *rs_files_helper(void)
{
    Dl_info self;

    if (!dladdr(rs_files_helper, &self))
        return NULL;

    char *helper = rs_text("%.*s../../libexec/rankscope/rankscope-write",
                           (int)(basename(self.dli_fname) - self.dli_fname), self.dli_fname);
    /* The attempt to run it makes the line. */
    if (helper && access(helper, X_OK) < 0)
        rs_note_quietly("helper", "the job could not run %s: %s", helper, strerror(errno));
    return helper;
}
