/*
 * rankscope-watch: does for one job on one node what needs a clock, or has to outlive the ranks.
 *
 *     rankscope-watch watch DIRECTORY    started by the first rank whose spool is in it
 *     rankscope-watch check DIRECTORY    started by rank 0, to hear whether the output will do
 */
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "runtime/base/close.h"
#include "runtime/base/options.h"
#include "runtime/base/orphan.h"
#include "runtime/format/annex.h"
#include "runtime/format/node.h"
#include "watcher/watch.h"

struct alarms {
    int signals;
    int changes; /* in the directory; without it, they are found at the next tick */
    int64_t rang_ns;
};

/* Schedulers send these before they kill. None of them ends the watcher. */
static const int warnings[] = {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2, SIGURG, SIGALRM, SIGXCPU};

/* A spool is closed for the last time when its rank dies. */
static struct alarms set_alarms(const char *directory)
{
    struct alarms alarms = {.changes = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    for (size_t i = 0; i < RS_COUNT(warnings); i++)
        sigaddset(&signals, warnings[i]);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    alarms.signals = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    inotify_add_watch(alarms.changes, directory, IN_CREATE | IN_DELETE | IN_CLOSE_WRITE);
    return alarms;
}

/* Our own annexes are no reason to look again. */
static bool has_changed(int changes)
{
    _Alignas(struct inotify_event) char events[4096];
    bool changed = false;

    for (ssize_t size; (size = read(changes, events, sizeof events)) > 0;)
        for (const struct inotify_event *event = (void *)events; (char *)event < events + size;
             event = (void *)(event->name + event->len))
            changed |= !event->len || fnmatch(RS_ANNEX_PATTERN, event->name, 0) != 0;
    return changed;
}

static void sleep_until_due(struct rs_watch *watch, struct alarms *alarms)
{
    struct pollfd either[] = {{alarms->signals, POLLIN, 0}, {alarms->changes, POLLIN, 0}};
    struct timespec span = rs_timespec_of(RS_MAX(watch->wake_ns - rs_now(), 0));
    struct signalfd_siginfo received;

    ppoll(either, 2, &span, NULL);
    watch->is_warned = false;
    while (either[0].revents && read(alarms->signals, &received, sizeof received) > 0)
        watch->is_warned |= received.ssi_signo != SIGCHLD;
    if (either[1].revents && has_changed(alarms->changes))
        alarms->rang_ns = rs_now();
}

/*
 * One change brings others that ring no alarm: a new spool gets its header, and a closed one loses
 * its lock. So looks follow it at doubling intervals, until those have grown to a tick.
 */
static void plan_next_look(struct rs_watch *watch, const struct alarms *alarms)
{
    int64_t tick = rs_node_tick(&watch->node);
    int64_t calm = watch->now - RS_MAX(watch->node.changed_ns, alarms->rang_ns);

    watch->wake_ns = rs_next_beat(tick);
    if (calm < tick)
        rs_wake_by(watch, watch->now + RS_MAX(calm, 2 * RS_MILLISECOND));
}

/* Returns false when nothing is left to do. */
static bool tend(struct rs_watch *watch)
{
    const struct rs_watched_node *node = &watch->node;

    if (!node->has_job)
        return node->running || (node->spools && watch->now - node->changed_ns < RS_SECOND);
    watch->deadline_ns = node->job.header.deadline_ns;
    rs_tend_annexes(watch);
    rs_tend_checkpoints(watch);
    rs_tend_signs(watch);
    rs_tend_ending(watch);
    rs_tend_sweep(watch);
    return watch->ending.stage != RS_OVER || !watch->sweep.is_over;
}

/* We keep nothing of the rank's: no session, no descriptor, and no directory that is to be
 * unmounted. */
static void leave_rank(void)
{
    int null = open("/dev/null", O_RDWR);
    struct rlimit files;

    setsid();
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    rs_close_from(STDERR_FILENO + 1);
    if (chdir("/") < 0)
        rs_fail("cannot leave the working directory");
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max; /* each rank takes one */
    setrlimit(RLIMIT_NOFILE, &files);
}

/* A sign or an annex may have come just as the ranks removed the directory, and kept it in place.
 */
static void remove_directory(const char *directory)
{
    static const char *const names[] = {RS_NODE_PROGRESS, RS_NODE_NO_MPI, RS_NODE_WATCHER,
                                        RS_ANNEX_PATTERN};
    DIR *entries = opendir(directory);

    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));)
        for (size_t i = 0; i < RS_COUNT(names); i++)
            if (fnmatch(names[i], entry->d_name, 0) == 0)
                unlinkat(dirfd(entries), entry->d_name, 0);
    closedir(entries);
    rmdir(directory);
}

/* Nobody else would see to it that the job gets its file, and that we end. */
static void go_on_if_stopped(const struct rs_watch *watch)
{
    rs_signal_after(SIGCONT, watch->deadline_ns / 2);
}

static void watch_job(const char *directory)
{
    static struct rs_watch watch;

    watch.node = (struct rs_watched_node){.directory = directory, .stamps = true};
    watch.deadline_ns = rs_options_deadline_ns(); /* until a spool has the job's */
    go_on_if_stopped(&watch);
    mallopt(M_ARENA_MAX, 1); /* or each thread would take 64 MiB of what `ulimit -v` allows */
    leave_rank();
    watch.annexes.directory = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);

    struct alarms alarms = set_alarms(directory);
    int claim = rs_node_open(&watch.node, RS_NODE_WATCHER, O_RDWR);

    flock(claim, LOCK_EX | LOCK_NB);
    fcntl(claim, F_SETLK, &(struct flock){.l_type = F_WRLCK}); /* this one tells ranks our id */
    for (;; sleep_until_due(&watch, &alarms)) {
        go_on_if_stopped(&watch);
        rs_node_look(&watch.node);
        watch.now = watch.node.looked_ns;
        plan_next_look(&watch, &alarms);
        if (!tend(&watch))
            break;
    }
    if (!watch.node.spools && !watch.node.is_replaced)
        remove_directory(directory);
}

int main(int argc, char **argv)
{
    signal(SIGXFSZ, SIG_IGN);
    rs_writer_run_locate(argv[0]);
    if (argc == 3 && strcmp(argv[1], "watch") == 0)
        watch_job(argv[2]);
    else if (argc == 3 && strcmp(argv[1], "check") == 0)
        rs_output_check(argv[2]);
    else
        rs_fail("this program is for librankscope.so to start");
    return RS_EXIT_OK;
}
