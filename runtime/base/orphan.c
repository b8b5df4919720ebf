/* Leaves it to the kernel, since a process that is stopped or stuck can do nothing itself. */
#include "runtime/base/orphan.h"

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "runtime/base/clock.h"

/* The parent may end before the child first runs, and then no signal comes. */
pid_t rs_fork_dependent(void)
{
    pid_t parent = getpid(), child = fork();

    if (!child) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent)
            raise(SIGKILL);
    }
    return child;
}

void rs_signal_after(int signal, int64_t ns)
{
    static timer_t timer;
    static pid_t owner;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = signal};

    if (owner != getpid() && timer_create(CLOCK_MONOTONIC, &event, &timer) < 0)
        return;
    owner = getpid();
    timer_settime(timer, 0, &(struct itimerspec){.it_value = rs_timespec_of(ns)}, NULL);
}
