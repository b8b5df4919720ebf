/* Prepares output in a hidden directory and renames it into place. */
#include "analysis/staging.h"

#include "runtime/base/command.h"

#include <ftw.h>
#include <libgen.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char staged_name[] = "output";
static char *stage;
static pid_t sweeper;
static int sweeper_pipe;

void rs_staging_fail(const char *path)
{
    rs_fail("cannot write %s: %s", path, strerror(errno));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void await_sweeper(void)
{
    close(sweeper_pipe);
    waitpid(sweeper, NULL, 0);
}

/*
 * A stage can hold gigabytes, and a signal handler cannot walk a directory. So a child, out of the
 * terminal's reach, removes it once this process has closed their pipe, however it came to end.
 */
static int start_sweeper(void)
{
    int ends[2];

    if (pipe(ends) < 0 || (sweeper = fork()) < 0)
        return -1;
    if (!sweeper) {
        setsid();
        close(ends[1]);
        if (!read(ends[0], &(char){0}, 1))
            nftw(stage, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
        _exit(0);
    }
    close(ends[0]);
    sweeper_pipe = ends[1];
    return atexit(await_sweeper);
}

const char *rs_staging_directory(const char *path)
{
    char *copy = rs_format("%s", path);

    stage = rs_format("%s/.rankscope-XXXXXX", dirname(copy));
    free(copy);
    if (!mkdtemp(stage) || start_sweeper())
        rs_staging_fail(path);
    return stage;
}

void rs_staging_publish(const char *name, const char *path)
{
    char *staged = rs_format("%s/%s", stage, name);

    if (rename(staged, path) < 0)
        rs_staging_fail(path);
    free(staged);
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
    char *name = direct ? rs_format("%s", path)
                        : rs_format("%s/%s", rs_staging_directory(path), staged_name);
    FILE *out = fopen(name, "w");
    if (!out)
        rs_staging_fail(path);
    free(name);
    return out;
}

void rs_staging_close(FILE *out, const char *path)
{
    if (out == stdout)
        return;
    if (ferror(out) || fclose(out))
        rs_staging_fail(path);
    if (stage)
        rs_staging_publish(staged_name, path);
}
