/* A thread, since one that waits on a dead file system runs no signal handler. */
#include "hdf5out/abandoned.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "runtime/base/clock.h"
#include "runtime/base/options.h"
#include "runtime/base/orphan.h"
#include "runtime/base/thread.h"

enum { STACK_SIZE = 256 << 10, LEAST_WORK_NS = 100 * RS_MICROSECOND };

static int64_t deadline_ns;

static int64_t work_of_others_ns(void)
{
    return rs_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - rs_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static void *keep_watch(void *unused)
{
    struct timespec pause = rs_timespec_of(deadline_ns / 8);

    TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, -1));
    for (;;) {
        int64_t before = work_of_others_ns();

        rs_signal_after(SIGKILL, deadline_ns);
        do
            nanosleep(&pause, NULL);
        while (work_of_others_ns() - before < LEAST_WORK_NS);
    }
    return unused;
}

void rs_watch_if_abandoned(void)
{
    pthread_t thread;

    deadline_ns = rs_options_deadline_ns();
    prctl(PR_SET_PDEATHSIG, SIGCONT); /* or the thread might be stopped too */
    rs_thread_create(&thread, STACK_SIZE, keep_watch, NULL);
}
