/* Chooses between the output and its spare, and keeps the hint beside it. */
#include "watcher/output.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/orphan.h"
#include "runtime/base/output.h"
#include "watcher/clock.h"

static char *name_of(const struct rs_watched_job *job, const char *output)
{
    return rs_need(rs_output_name(output, job->program, job->header.job));
}

/* Prints a line if the output will not do. */
static void choose(const struct rs_watched_job *job, bool use_spare, struct rs_sight *sight)
{
    bool has_spare = *job->spare_output;
    char *wanted = name_of(job, use_spare && has_spare ? job->spare_output : job->output);
    const char *trouble = rs_output_obstacle(wanted);
    char *spare = trouble && has_spare ? name_of(job, job->spare_output) : NULL;
    bool spare_will_do = spare && !rs_output_obstacle(spare);

    if (spare_will_do)
        dprintf(STDOUT_FILENO, "cannot write %s (%s): the profile will be %s\n", wanted, trouble,
                spare);
    else if (trouble)
        dprintf(STDOUT_FILENO, "cannot write %s (%s), nor to the working directory\n", wanted,
                trouble);
    snprintf(sight->output, sizeof sight->output, "%s", spare_will_do ? spare : wanted);
    sight->chosen_by = job->header.rank;
    sight->avoids_output = use_spare;
    free(wanted);
    free(spare);
}

/* Nothing can be printed at SIGKILL, so the way to recover lies where the file would have been. */
static void write_hint(int fd, const struct rs_watched_node *node, const char *output)
{
    char *file = rs_need(rs_shell_word(output)), *spools = rs_need(rs_shell_word(node->directory));

    dprintf(fd,
            "Rankscope removes this file when the job has ended and its profile is written.\n"
            "If the job hangs, or is over and has left no profile, this makes one:\n\n"
            "    rankscope recover -o %s %s\n\n"
            "It reads the checkpoints that lie here. On %s it also reads that node's\n"
            "spools, which are newer, if they still exist. Each node has such a directory.\n",
            file, spools, node->job.host);
    free(file);
    free(spools);
}

static void touch_hint(const char *hint, const struct rs_watched_node *node, const char *output)
{
    if (utimensat(AT_FDCWD, hint, NULL, AT_SYMLINK_NOFOLLOW) == 0)
        return;

    int fd = open(hint, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd >= 0) {
        write_hint(fd, node, output);
        close(fd);
    }
}

/* NFS brings a file's times up to date only when it is opened. */
static int64_t time_of(const char *path)
{
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat file = {0};

    if (fd >= 0) {
        fstat(fd, &file);
        close(fd);
    }
    return rs_ns_of(file.st_mtim);
}

static char *hint_of(const struct rs_watched_job *job, const struct rs_sight *sight)
{
    return rs_need(rs_output_hint(sight->output, job->header.job));
}

static void move_hint(const struct rs_watched_job *job, bool use_spare, struct rs_sight *sight)
{
    char *before = *sight->output && !use_spare ? hint_of(job, sight) : NULL;

    choose(job, use_spare, sight);

    char *hint = hint_of(job, sight);
    if (before && strcmp(before, hint) != 0)
        unlink(before);
    free(before);
    free(hint);
}

static void look_at_parts(const char *directory, struct rs_sight *sight)
{
    DIR *parts = opendir(directory);

    sight->has_parts = parts;
    sight->has_final_part = false;
    for (const struct dirent *entry; parts && !sight->has_final_part && (entry = readdir(parts));)
        sight->has_final_part = !strncmp(entry->d_name, RS_FINAL_PART, strlen(RS_FINAL_PART));
    if (parts)
        closedir(parts);
}

/*
 * Finalized ranks whose spools are gone, and who have stored no part, have delivered through MPI.
 * Rank 0 has tidied up, but perhaps not here: its output may be another, and so may its id.
 */
static void tidy(const struct rs_watched_node *node, const char *parts, const char *hint,
                 struct rs_sight *sight)
{
    if (sight->has_parts && !sight->has_final_part && !node->died && !node->spools) {
        RS_EACH(rank, node->ranks) {
            char *checkpoint = rs_format("%s/" RS_CHECKPOINT_PART "%d.part", parts, rank->rank);

            unlink(checkpoint);
            free(checkpoint);
        }
        rmdir(parts);
        sight->has_parts = false;
    }

    char *pack = rs_need(rs_output_pack(sight->output, node->job.header.job));
    if (!sight->has_parts && access(pack, F_OK) < 0)
        unlink(hint);
    free(pack);
}

void rs_output_visit(const struct rs_watched_node *node, enum rs_errand errand, bool use_spare,
                     struct rs_sight *sight)
{
    const struct rs_watched_job *job = &node->job;

    if (!rs_sight_is_placed(sight, node, use_spare))
        move_hint(job, use_spare, sight);

    char *hint = hint_of(job, sight);
    char *parts = rs_need(rs_output_parts(sight->output, job->header.job));
    if (errand == RS_ERRAND_TOUCH)
        touch_hint(hint, node, sight->output);
    else
        sight->touched_ns = time_of(hint);
    if (errand != RS_ERRAND_TOUCH || node->waiting)
        look_at_parts(parts, sight);
    if (errand == RS_ERRAND_TIDY)
        tidy(node, parts, hint, sight);
    free(parts);
    free(hint);
}

/* Rank 0 does not wait long, so the job may be over by the time that the hint is there. */
void rs_output_check(const char *directory)
{
    struct rs_watched_node node = {.directory = directory};
    struct rs_sight sight = {0};
    char *name = rs_format(RS_SPOOL_FILE, 0);
    int fd = rs_node_open(&node, name, O_RDONLY);

    free(name);
    if (!rs_watched_job_read(&node.job, fd))
        return;
    rs_signal_after(SIGKILL, RS_SECOND + node.job.header.deadline_ns);
    rs_output_visit(&node, RS_ERRAND_TOUCH, false, &sight);

    struct stat spool;
    if (fstat(fd, &spool) == 0 && !spool.st_nlink)
        rs_output_visit(&node, RS_ERRAND_TIDY, false, &sight);
}
