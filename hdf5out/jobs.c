/* Walks spool directories, in which other users may be able to write. */
#include "hdf5out/jobs.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <strings.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "runtime/base/options.h"
#include "runtime/base/say.h"
#include "runtime/format/merge.h"
#include "runtime/format/spool.h"

/* What follows the prefix in the name of a job's directory, or NULL for any other. */
static const char *job_of_directory(const char *path)
{
    const char *name = basename(path);
    size_t length = strlen(RS_SPOOL_JOB_PREFIX);
    return strncmp(name, RS_SPOOL_JOB_PREFIX, length) == 0 ? name + length : NULL;
}

/* `path` is absolute. */
static char *directory_of(const char *path)
{
    return rs_format("%.*s", (int)RS_MAX(basename(path) - path - 1, 1), path);
}

static struct rs_job *job_called(struct rs_jobs *jobs, const char *id)
{
    uint64_t key = rs_hash_text(0, id);

    if (!rs_map_get(&jobs->numbers, key)) {
        RS_APPEND(jobs->list)->id = rs_format("%s", id);
        if (rs_map_put(&jobs->numbers, key, jobs->list.count) < 0)
            rs_fail("out of memory");
    }
    return &jobs->list.items[rs_map_get(&jobs->numbers, key) - 1];
}

static void add_spool(struct rs_jobs *jobs, const char *path, const struct stat *file)
{
    struct rs_spool_identity identity;

    if (rs_map_get(&jobs->files, rs_hash_text(0, path)))
        return;
    if (rs_map_put(&jobs->files, rs_hash_text(0, path), 1) < 0)
        rs_fail("out of memory");

    int error = rs_spool_identify(path, &identity);
    char *directory = directory_of(path);
    const char *id = error ? job_of_directory(directory) : identity.job;
    struct rs_job *job = id ? job_called(jobs, id) : NULL;
    free(directory);
    if (!job) {
        rs_say("%s: %s", path, rs_format_error(error));
        return;
    }

    *RS_APPEND(job->spools) = (struct rs_found_spool){rs_format("%s", path), error};
    job->bytes += file->st_blocks * 512;
    job->changed = RS_MAX(job->changed, file->st_mtime);
    if (error)
        return;
    if (!job->program)
        job->program = rs_format("%s", identity.program);
    job->ranks = identity.ranks;
    job->finalized += identity.finalized;
    job->live += identity.live;
}

/* Below `path`, job directories are entered if it is a `root`. */
static void add_directory(struct rs_jobs *jobs, const char *path, bool root)
{
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, versionsort);

    /* In a shared root, other users' jobs are closed to us. */
    if (count < 0 && root)
        rs_fail("%s: %s", path, strerror(errno));
    for (int i = 0; i < count; i++) {
        char *child = rs_format("%s/%s", path, entries[i]->d_name);
        struct stat file;

        if (lstat(child, &file) == 0) {
            if (S_ISREG(file.st_mode) && fnmatch("rank-*.spool", entries[i]->d_name, 0) == 0)
                add_spool(jobs, child, &file);
            else if (S_ISDIR(file.st_mode) && root && job_of_directory(child))
                add_directory(jobs, child, false);
        }
        free(child);
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
}

void rs_jobs_add(struct rs_jobs *jobs, const char *path)
{
    char *real = realpath(path, NULL);
    struct stat file;

    if (!real || stat(real, &file) != 0)
        rs_fail("%s: %s", path, strerror(errno));
    if (S_ISDIR(file.st_mode))
        add_directory(jobs, real, true);
    else if (S_ISREG(file.st_mode))
        add_spool(jobs, real, &file);
    else
        rs_fail("%s is neither a file nor a directory", path);
    free(real);
}

/* Anyone could have made something of this name, so it counts only if it is the user's own. */
static void add_default_root(struct rs_jobs *jobs)
{
    char *root = rs_format(RS_SPOOL_DEFAULT_ROOT, geteuid());
    struct stat file;

    if (lstat(root, &file) == 0) {
        if (!S_ISDIR(file.st_mode) || file.st_uid != geteuid())
            rs_fail("%s is not a directory of yours", root);
        rs_jobs_add(jobs, root);
    }
    free(root);
}

static void ignore(const char *complaint)
{
    (void)complaint;
}

void rs_jobs_add_arguments(struct rs_jobs *jobs, char *const paths[], int count)
{
    struct rs_options options;

    rs_options_read(&options, environ, ignore);
    for (int i = 0; i < count; i++)
        rs_jobs_add(jobs, paths[i]);
    if (!count && options.spool)
        rs_jobs_add(jobs, options.spool);
    else if (!count)
        add_default_root(jobs);
    rs_options_free(&options);
}

struct rs_job *rs_jobs_find(const struct rs_jobs *jobs, const char *id)
{
    struct rs_job *found = NULL;
    int matches = 0;

    id = job_of_directory(id) ? job_of_directory(id) : id;
    for (size_t i = 0; i < jobs->list.count; i++) {
        struct rs_job *job = &jobs->list.items[i];
        if (strcasecmp(job->id, id) == 0)
            return job;
        if (*id && strncasecmp(job->id, id, strlen(id)) == 0) {
            found = job;
            matches++;
        }
    }
    if (matches == 1)
        return found;
    rs_jobs_print(jobs, stderr);
    rs_fail("%s job's id starts with \"%s\"", matches ? "more than one" : "no", id);
}

static const char *state(const struct rs_job *job)
{
    if (job->live)
        return "running";
    if (!job->program)
        return "unreadable";
    return (size_t)job->finalized == job->spools.count ? "finalized" : "died";
}

static void print_job(const struct rs_job *job, int id_width, FILE *out)
{
    char changed[32] = "";
    struct tm local;

    if (localtime_r(&job->changed, &local))
        strftime(changed, sizeof changed, "%Y-%m-%d %H:%M", &local);

    char *directory = directory_of(job->spools.items[0].path);
    char *line =
        rs_format("%-*s  %-10s  %6zu  %6d  %8.1f  %-16s  %-12s  %s", id_width, job->id, state(job),
                  job->spools.count, job->ranks, (double)job->bytes / (1 << 20), changed,
                  job->program ? job->program : "-", directory);
    for (char *at = line; *at; at++)
        fputc(iscntrl((unsigned char)*at) ? '?' : *at, out);
    fputc('\n', out);
    free(line);
    free(directory);
}

void rs_jobs_print(const struct rs_jobs *jobs, FILE *out)
{
    int id_width = strlen("JOB");

    if (!jobs->list.count)
        return;
    for (size_t i = 0; i < jobs->list.count; i++)
        id_width = RS_MAX(id_width, (int)strlen(jobs->list.items[i].id));
    fprintf(out, "%-*s  %-10s  %6s  %6s  %8s  %-16s  %-12s  %s\n", id_width, "JOB", "STATE",
            "SPOOLS", "RANKS", "MiB", "CHANGED", "PROGRAM", "DIRECTORY");
    for (size_t i = 0; i < jobs->list.count; i++)
        print_job(&jobs->list.items[i], id_width, out);
}

/* The directory is opened first, in case it has become a link since it was found. */
static int remove_spool(const char *path)
{
    char *directory = directory_of(path);
    int fd = open(directory, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    int error = fd < 0 || unlinkat(fd, basename(path), 0) != 0 ? -errno : 0;

    if (fd >= 0)
        close(fd);
    if (job_of_directory(directory))
        rmdir(directory); /* succeeds after its last file */
    free(directory);
    return error == -ENOENT ? 0 : error;
}

bool rs_job_remove(const struct rs_job *job, bool readable_only)
{
    for (size_t i = 0; i < job->spools.count; i++) {
        const struct rs_found_spool *spool = &job->spools.items[i];
        bool kept = readable_only && spool->error && spool->error != -ENODATA;
        int error = kept ? 0 : remove_spool(spool->path);
        if (error) {
            rs_say("cannot remove %s: %s", spool->path, strerror(-error));
            return false;
        }
    }
    return true;
}

void rs_jobs_free(struct rs_jobs *jobs)
{
    for (size_t i = 0; i < jobs->list.count; i++) {
        struct rs_job *job = &jobs->list.items[i];
        for (size_t j = 0; j < job->spools.count; j++)
            free(job->spools.items[j].path);
        free(job->spools.items);
        free(job->id);
        free(job->program);
    }
    free(jobs->list.items);
    rs_map_clear(&jobs->numbers);
    rs_map_clear(&jobs->files);
}
