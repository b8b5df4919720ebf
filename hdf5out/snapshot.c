/* Lends `rankscope report --running` a profile of one of the user's jobs on this node. */
#include <sys/stat.h>
#include <unistd.h>

#include "hdf5out/commands.h"
#include "hdf5out/convert.h"
#include "hdf5out/job_ids.h"
#include "hdf5out/listing.h"
#include "hdf5out/removal.h"
#include "runtime/base/output.h"
#include "runtime/base/say.h"
#include "runtime/base/staging.h"
#include "runtime/format/node.h"
#include "runtime/format/pack.h"

enum { POLL_US = 5000, MOST_POLLS = 600 };

/* Root could read the others' too, in a spool directory that users share. */
static bool is_users(const struct rs_found_job *job)
{
    struct stat file;

    return !lstat(job->files.items->path, &file) && file.st_uid == geteuid();
}

static struct rs_found_job *choose_job(const struct rs_jobs *all, const char *typed)
{
    struct rs_jobs running = {0};

    RS_EACH(job, all->list)
        if (job->live && is_users(job))
            *RS_APPEND(running.list) = *job;
    RS_EACH(job, all->list)
        if (!running.list.count && !job->program && job->sources.count && is_users(job))
            rs_say("%s: %s", job->sources.items->path, rs_format_error(job->sources.items->error));
    if (!running.list.count)
        rs_fail("found no running job of yours on this node; run this on one of the "
                "job's nodes, with its RANKSCOPE_SPOOL if it has one");
    if (!typed && running.list.count > 1) {
        rs_jobs_print(&running, stderr);
        rs_fail("%zu jobs of yours are running; name one after --running", running.list.count);
    }

    const char *id = (typed ? rs_jobs_find(&running, typed) : running.list.items)->id;
    free(running.list.items);
    return rs_jobs_find(all, id);
}

/* If the watcher does not answer, the profile says how much of the run its samples cover. */
static void ask_for_fresh_samples(const struct rs_found_job *job)
{
    const char *spool = job->files.items->path;
    char *request = rs_need(rs_beside(spool, RS_NODE_REFRESH));
    char *directory = rs_directory_of(spool);

    if (rs_found_job_is_watched(job) && (!mknod(request, S_IFREG | 0600, 0) || errno == EEXIST)) {
        for (int i = 0; i < MOST_POLLS && !access(request, F_OK); i++)
            usleep(POLL_US);
        /* If the job has just ended, the request may have kept its directory in place. */
        if (!unlink(request))
            rs_remove_if_spent(directory);
    }
    free(directory);
    free(request);
}

int rs_write_snapshot(int argc, char **argv)
{
    const char *scratch = getenv("TMPDIR");
    char *wanted = rs_format("%s/rankscope-snapshot.h5", scratch && *scratch ? scratch : "/tmp");
    struct rs_draft draft;
    struct rs_jobs jobs;

    rs_jobs_search(&jobs, NULL, 0, NULL);

    struct rs_found_job *job = choose_job(&jobs, argc > 1 ? argv[1] : NULL);
    const char *spool = job->files.items->path;
    ask_for_fresh_samples(job);
    rs_draft_open(&draft, wanted, job->id, false);
    draft.abstract_ns = 0;

    int error = rs_convert_spools(&draft, &job->sources, 0, NULL);
    if (error < 0 && access(spool, F_OK) < 0)
        rs_fail("job %s has just ended; its profile is where its output was to go", job->id);
    if (error < 0)
        rs_fail("%s: %s", spool, rs_format_error(error));
    rs_draft_close(&draft);
    printf("%s%c", rs_staging_file(wanted), '\0');
    fflush(stdout);
    getchar();
    rs_draft_free(&draft);
    rs_jobs_free(&jobs);
    free(wanted);
    return RS_EXIT_OK;
}
