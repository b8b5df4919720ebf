/*
 * A rank that waits in MPI_Finalize cannot tell a late rank from one that will never come. So a
 * node with a running rank touches the hint, and the others pass that on to their waiting ranks.
 */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/close.h"
#include "runtime/base/orphan.h"
#include "runtime/format/node.h"
#include "watcher/watch.h"

static void tell_ranks(const struct rs_watched_node *node, const char *name)
{
    int fd = node->waiting ? rs_node_open(node, name, O_RDONLY | O_CREAT) : -1;

    if (fd >= 0) {
        futimens(fd, NULL);
        close(fd);
    }
}

/* Each visitor has memory of its own, since one that was given up may yet wake. */
static void send_visitor(struct rs_watch *watch, enum rs_errand errand)
{
    struct rs_signs *signs = &watch->signs;
    struct rs_sight *seen =
        mmap(NULL, sizeof *seen, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (seen == MAP_FAILED)
        rs_fail("out of memory");
    *seen = signs->sight;

    pid_t visitor = rs_fork_dependent();
    if (visitor == 0) {
        rs_close_from(STDERR_FILENO + 1);
        rs_output_visit(&watch->node, errand, watch->use_spare, seen);
        _exit(0);
    }
    signs->visitor = visitor;
    signs->errand = errand;
    signs->seen = seen;
    signs->left_ns = watch->now;
}

static void hear(struct rs_watch *watch, const struct rs_sight *seen)
{
    struct rs_signs *signs = &watch->signs;

    if (seen->touched_ns != signs->sight.touched_ns && seen->touched_ns) {
        signs->heard_ns = watch->now;
        tell_ranks(&watch->node, RS_NODE_PROGRESS);
    }
    if (seen->has_final_part)
        tell_ranks(&watch->node, RS_NODE_NO_MPI);
    signs->sight = *seen;
}

static void await_visitor(struct rs_watch *watch)
{
    struct rs_signs *signs = &watch->signs;
    int status = -1;

    if (signs->visitor > 0 && waitpid(signs->visitor, &status, WNOHANG) == 0) {
        if (watch->now - signs->left_ns < watch->deadline_ns)
            return;
        kill(signs->visitor, SIGKILL);
        signs->stuck = signs->visitor;
    }
    if (status == 0)
        hear(watch, signs->seen);
    signs->has_tidied = signs->errand == RS_ERRAND_TIDY;
    munmap(signs->seen, sizeof *signs->seen);
    signs->visitor = 0;
}

/*
 * A node whose ranks are dead counts as alive until it has stored its part, for which a checkpoint
 * may have to end first. So nobody writes the file without it.
 */
static bool is_alive(const struct rs_watch *watch)
{
    const struct rs_watched_node *node = &watch->node;

    return node->running || watch->ending.stage == RS_STORING ||
           (watch->ending.stage == RS_WATCHING && node->spools && !node->waiting);
}

/* Mostly another node writes the file soon after ours has ended, and then we can end too. */
static int64_t next_beat(const struct rs_watch *watch)
{
    int64_t beat = rs_next_beat(watch->deadline_ns / 4);
    int64_t soon = watch->now + RS_MAX(watch->now - watch->node.changed_ns, 50 * RS_MILLISECOND);

    return watch->ending.stage == RS_LISTENING ? RS_MIN(beat, soon) : beat;
}

/* On a dead file system a process may outlast SIGKILL, and more would only pile up behind it. */
static bool may_send(struct rs_signs *signs)
{
    if (signs->stuck && waitpid(signs->stuck, NULL, WNOHANG) != 0)
        signs->stuck = 0;
    return !signs->visitor && !signs->stuck;
}

static void beat(struct rs_watch *watch)
{
    struct rs_signs *signs = &watch->signs;
    const struct rs_watched_node *node = &watch->node;
    bool is_due = watch->now >= signs->due_ns;
    bool has_errand = !rs_node_is_alone(node) || watch->ending.stage == RS_LISTENING ||
                      !rs_sight_is_placed(&signs->sight, node, watch->use_spare);

    if (is_due && node->running)
        tell_ranks(node, RS_NODE_PROGRESS);
    if (is_due && has_errand && may_send(signs))
        send_visitor(watch, is_alive(watch) ? RS_ERRAND_TOUCH : RS_ERRAND_LOOK);
    signs->due_ns = is_due ? next_beat(watch) : RS_MIN(signs->due_ns, next_beat(watch));
    rs_wake_by(watch, signs->due_ns);
}

void rs_tend_signs(struct rs_watch *watch)
{
    struct rs_signs *signs = &watch->signs;

    if (signs->visitor)
        await_visitor(watch);
    if (watch->ending.stage == RS_TIDYING && !signs->visitor && !signs->has_tidied)
        send_visitor(watch, RS_ERRAND_TIDY);
    else if (watch->ending.stage < RS_CONCLUDING)
        beat(watch);
}
