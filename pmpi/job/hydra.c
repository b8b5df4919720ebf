/*
 * MPICH's launcher does not tell a rank whether the launch has other programs. But it keeps a store
 * of keys for each job, which MPI_Init brings up to date on all nodes, so ranks can sign there.
 * This is the PMI-1 wire protocol: a line of "name=value" words, and one in reply.
 */
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "pmpi/job/job.h"
#include "runtime/base/base.h"

/* Programs have adjoining ranks, so a few ranks, evenly spread, stand for a job of any size. */
enum { WITNESSES = 16, LINE = 512 };

static char store[257]; /* its name; empty unless we have signed */

/* Returns the reply, which is empty if there was none. MPI must not be using the socket. */
static RS_PRINTF(2) const char *ask(const struct rs_job *job, const char *format, ...)
{
    static char line[LINE];
    struct pollfd launcher = {job->launch.hydra_fd, POLLIN, 0};
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (TEMP_FAILURE_RETRY(send(launcher.fd, line, length, MSG_NOSIGNAL)) != length)
        return "";
    for (length = 0; !length || line[length - 1] != '\n';) {
        TEMP_FAILURE_RETRY(poll(&launcher, 1, -1));

        ssize_t got = recv(launcher.fd, line + length, sizeof line - 1 - length, 0);
        if (got <= 0)
            return "";
        length += got;
    }
    line[length] = '\0';
    return line;
}

void rs_hydra_sign(const struct rs_job *job)
{
    if (job->launch.hydra_fd < 0)
        return;
    ask(job, "cmd=init pmi_version=1 pmi_subversion=1\n");

    const char *name = strstr(ask(job, "cmd=get_my_kvsname\n"), "kvsname=");
    if (name && sscanf(name, "kvsname=%256s", store) == 1)
        ask(job, "cmd=put kvsname=%s key=rankscope-%d value=1\n", store, job->launch.rank);
}

static bool has_signed(const struct rs_job *job, int rank)
{
    return strstr(ask(job, "cmd=get kvsname=%s key=rankscope-%d\n", store, rank), " rc=0");
}

/* A store that lacks our own key says nothing of the others. */
bool rs_hydra_misses_ranks(const struct rs_job *job)
{
    int witnesses = RS_MIN(WITNESSES, job->ranks);

    if (!*store || witnesses < 2 || !has_signed(job, job->rank))
        return false;
    for (int64_t i = 0; i < witnesses; i++)
        if (!has_signed(job, (int)(i * (job->ranks - 1) / (witnesses - 1))))
            return true;
    return false;
}
