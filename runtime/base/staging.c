/* Prepares output in a hidden directory and renames it into place. */
#include "runtime/base/staging.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/close.h"
#include "runtime/base/command.h"
#include "runtime/base/options.h"
#include "runtime/base/orphan.h"
#include "runtime/base/output.h"

static char *stage, *staged_file;
static pid_t sweeper;
static int64_t deadline_ns; /* the sweeper's, for each entry */

void rs_staging_fail(const char *path)
{
    rs_fail("cannot write %s: %s", path, strerror(errno));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

/* It may be a hung file system that has left the stage to the sweeper. */
static int remove_in_time(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    rs_signal_after(SIGKILL, deadline_ns);
    return remove_entry(path, status, type, walk);
}

static _Noreturn void sweep_at_end_of(int pipe)
{
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGCONT); /* in case it has been stopped by then */
    dup2(pipe, STDIN_FILENO);
    rs_close_from(STDERR_FILENO + 1); /* or it would hold the command's locks */
    if (!read(STDIN_FILENO, &(char){0}, 1)) {
        deadline_ns = rs_options_deadline_ns();
        rs_signal_after(SIGKILL, deadline_ns);
        nftw(stage, remove_in_time, 4, FTW_DEPTH | FTW_PHYS);
    }
    _exit(0);
}

static void sweep_at_exit(void)
{
    nftw(stage, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    if (sweeper > 0 && kill(sweeper, SIGKILL) == 0)
        waitpid(sweeper, NULL, 0);
}

/*
 * A stage can hold gigabytes, and a signal handler cannot walk a directory. So a child, out of the
 * terminal's reach, removes it once this process has closed their pipe, however it came to end.
 * The output matters more than that, so it is written also where no child can be had.
 */
static void start_sweeper(void)
{
    int ends[2];

    if (pipe(ends) < 0 || (sweeper = fork()) < 0)
        return;
    if (!sweeper)
        sweep_at_end_of(ends[0]);
    close(ends[0]);
}

const char *rs_staging_directory(const char *path)
{
    if (stage)
        return stage;

    /* The sweeper comes first, so that no kill falls between the two. It sees the name change. */
    char *pattern = rs_need(rs_beside(path, ".rankscope-XXXXXX"));
    size_t size = strlen(pattern) + 1;
    stage = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (stage == MAP_FAILED)
        rs_fail("out of memory");
    memcpy(stage, pattern, size);
    free(pattern);
    start_sweeper();
    atexit(sweep_at_exit);
    if (!mkdtemp(stage))
        rs_staging_fail(path);
    return stage;
}

const char *rs_staging_file(const char *path)
{
    struct stat existing;

    if (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode))
        rs_fail("cannot write %s: it is not a regular file", path);
    if (!staged_file)
        staged_file = rs_format("%s/output", rs_staging_directory(path));
    return staged_file;
}

static void check(int error, const char *path)
{
    errno = -error;
    if (error)
        rs_staging_fail(path);
}

void rs_staging_publish(const char *name, const char *path)
{
    char *staged = rs_format("%s/%s", stage, name);

    check(rs_sync(staged), path);
    if (rename(staged, path) < 0)
        rs_staging_fail(path);
    free(staged);
}

/* NFS and Lustre refuse the flag, and some other file systems have no hard links. */
static int take_name(const char *staged, const char *name)
{
    if (renameat2(AT_FDCWD, staged, AT_FDCWD, name, RENAME_NOREPLACE) == 0)
        return 0;
    return errno == EEXIST || link(staged, name) < 0 ? -errno : 0;
}

char *rs_staging_publish_new(const char *staged, const char *path, bool may_differ)
{
    char *name = rs_format("%s", path);
    int error;

    check(rs_sync(staged), path);
    for (int number = 2; (error = take_name(staged, name)) == -EEXIST && may_differ; number++) {
        free(name);
        name = rs_need(rs_output_numbered(path, number));
    }
    if (!error && (error = rs_sync_name(name)))
        unlink(name);
    check(error, name);

    char *absolute = realpath(name, NULL);
    if (!absolute)
        return name;
    free(name);
    return absolute;
}

/* `--html *.h5` is an easy slip, and a profile may have cost a day of machine time. */
static bool is_hdf5(const char *path)
{
    struct stat status;
    char signature[5] = "";

    FILE *file = !stat(path, &status) && S_ISREG(status.st_mode) ? fopen(path, "r") : NULL;
    if (!file)
        return false;
    bool found = fgets(signature, sizeof signature, file) && !strcmp(signature, "\211HDF");
    fclose(file);
    return found;
}

FILE *rs_staging_open(const char *path)
{
    struct stat status;

    if (!strcmp(path, "-"))
        return stdout;
    if (is_hdf5(path))
        rs_fail("will not overwrite the HDF5 file %s; name another output", path);

    bool direct = !lstat(path, &status) && !S_ISREG(status.st_mode);
    FILE *out = fopen(direct ? path : rs_staging_file(path), "w");
    if (!out)
        rs_staging_fail(path);
    return out;
}

void rs_staging_close(FILE *out, const char *path)
{
    if (out == stdout)
        return;
    if (ferror(out) || fclose(out))
        rs_staging_fail(path);
    if (staged_file)
        rs_staging_publish(basename(staged_file), path);
}
