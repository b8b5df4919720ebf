/* Makes a file appear whole or not at all. */
#include "hdf5out/output.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/command.h"

/* It stays after the rename: by then it names nothing. */
static char *temporary;

static void discard(void)
{
    unlink(temporary);
}

static void discard_and_die(int number)
{
    discard();
    signal(number, SIG_DFL);
    raise(number);
}

static void discard_at_any_end(void)
{
    static const int signals[] = {SIGHUP, SIGINT, SIGTERM};

    atexit(discard);
    for (size_t i = 0; i < RS_COUNT(signals); i++)
        if (signal(signals[i], discard_and_die) == SIG_IGN)
            signal(signals[i], SIG_IGN);
}

char *rs_output_name(const char *output, const char *program, const char *job)
{
    struct stat existing;

    if (stat(output, &existing) != 0 || !S_ISDIR(existing.st_mode))
        return rs_format("%s", output);
    /* Both texts come from a file, and must not lead out of the directory. */
    return rs_format("%s/rankscope-%.100s-%.64s.h5", output, basename(program), basename(job));
}

/* Unlike mkstemp it leaves the permissions to the umask and the directory's ACL. */
static int create_beside(const char *wanted, mode_t mode, char **name)
{
    struct stat existing;
    uint64_t random;

    if (stat(wanted, &existing) == 0 && !S_ISREG(existing.st_mode))
        rs_fail("cannot write %s: it is not a regular file", wanted);
    if (getrandom(&random, sizeof random, 0) < 0)
        rs_fail("getrandom: %s", strerror(errno));

    int directory_length = basename(wanted) - wanted;
    *name = rs_format("%.*srankscope-%016" PRIx64 ".part", directory_length, wanted, random);
    int fd = open(*name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        rs_fail("cannot write %s: %s", wanted, strerror(errno));
    return fd;
}

const char *rs_output_begin(const char *wanted)
{
    close(create_beside(wanted, 0666, &temporary));
    discard_at_any_end();
    return temporary;
}

int rs_output_scratch(const char *wanted)
{
    char *name;
    int fd = create_beside(wanted, 0600, &name);

    unlink(name);
    free(name);
    return fd;
}

/* NFS and Lustre refuse the flag, and some other file systems have no hard links. */
static int take_name(const char *name)
{
    if (renameat2(AT_FDCWD, temporary, AT_FDCWD, name, RENAME_NOREPLACE) == 0)
        return 0;
    if (errno == EEXIST || link(temporary, name) != 0)
        return -errno;
    discard();
    return 0;
}

char *rs_output_publish(const char *wanted, bool may_differ)
{
    const char *extension = strrchr(basename(wanted), '.');
    int stem = extension ? extension - wanted : (int)strlen(wanted), error;
    char *name = rs_format("%s", wanted);

    for (int number = 2; (error = take_name(name)) == -EEXIST && may_differ; number++) {
        free(name);
        name = rs_format("%.*s-%d%s", stem, wanted, number, wanted + stem);
    }
    if (error)
        rs_fail("cannot write %s: %s", name, strerror(-error));

    char *absolute = realpath(name, NULL);
    if (!absolute)
        return name;
    free(name);
    return absolute;
}
