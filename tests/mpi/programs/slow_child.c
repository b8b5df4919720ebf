/*
 * Preloaded, it lets a child ask for a signal at its parent's end only after that has come. Such a
 * child makes the file $MARK.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PR_SET_PDEATHSIG = 1 };

int prctl(int option, long second, long third, long fourth, long fifth)
{
    const char *mark = getenv("MARK");

    if (mark && option == PR_SET_PDEATHSIG && second == SIGKILL) {
        pid_t parent = getppid();

        close(creat(mark, 0600));
        while (getppid() == parent)
            usleep(10000);
    }
    return (int)syscall(SYS_prctl, option, second, third, fourth, fifth);
}
