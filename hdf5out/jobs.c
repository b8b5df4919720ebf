/* Walks spool directories, in which other users may be able to write. */
#include "hdf5out/jobs.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "hdf5out/earlier.h"
#include "hdf5out/job_ids.h"
#include "hdf5out/local_ids.h"
#include "runtime/base/clock.h"
#include "runtime/base/options.h"
#include "runtime/base/output.h"
#include "runtime/base/room.h"
#include "runtime/base/say.h"
#include "runtime/format/merge.h"
#include "runtime/format/node.h"
#include "runtime/format/pack.h"
#include "runtime/format/part.h"

static bool is_known(const struct rs_jobs *jobs, const char *id)
{
    return rs_map_get(&jobs->numbers, rs_hash_text(0, id));
}

static struct rs_found_job *job_called(struct rs_jobs *jobs, const char *id)
{
    uint64_t key = rs_hash_text(0, id), number = rs_map_get(&jobs->numbers, key);

    if (number)
        return &jobs->list.items[number - 1];

    struct rs_found_job *job = RS_APPEND(jobs->list);
    job->id = rs_format("%s", id);
    rs_put(&jobs->numbers, key, jobs->list.count);
    return job;
}

static bool is_new(struct rs_jobs *jobs, const char *path)
{
    uint64_t key = rs_hash_text(0, path);

    if (rs_map_get(&jobs->files, key))
        return false;
    rs_put(&jobs->files, key, 1);
    return true;
}

static void add_file(struct rs_found_job *job, struct rs_leftover leftover, const struct stat *file)
{
    *RS_APPEND(job->files) = leftover;
    job->bytes += file->st_blocks * 512;
    job->changed = RS_MAX(job->changed, file->st_mtime);
}

void rs_found_job_add(struct rs_found_job *job, struct rs_source *source)
{
    const struct rs_spool_identity *spool = &source->spool;

    *RS_APPEND(job->sources) = *source;
    source->pieces = NULL;
    job->spools += !source->error || !fnmatch(RS_SPOOL_PATTERN, basename(source->path), 0);
    if (source->error)
        return;
    job->live += spool->live;
    if (job->program && spool->ranks != job->ranks)
        return;
    if (!job->program)
        job->program = rs_format("%s", spool->program);
    /* Writes through a mapping need not change a file's time. */
    job->changed = RS_MAX(job->changed, spool->seen_ns / RS_SECOND);
    job->ranks = spool->ranks;
    job->finalized += spool->finalized;
    job->copied += source->copied;
}

const struct rs_source *rs_lowest_rank(const struct rs_sources *sources)
{
    const struct rs_source *lowest = NULL;

    RS_EACH(source, *sources)
        if (!source->error && (!lowest || source->spool.rank < lowest->spool.rank))
            lowest = source;
    return lowest;
}

/* A spool or a part. One that cannot be read belongs to the job that its place is named after. */
static void add_spools(struct rs_jobs *jobs, const char *path, const struct stat *file,
                       const char *unread_id)
{
    struct rs_leftover leftover = {.kind = RS_LEFT_SPOOLS};
    struct rs_sources found = {0};

    if (!is_new(jobs, path))
        return;
    leftover.path = rs_format("%s", path);
    if (rs_sources_add(&found, leftover.path))
        rs_fail("out of memory");

    const struct rs_source *lowest = rs_lowest_rank(&found);
    const char *id = lowest && !strstr(unread_id, RS_EARLIER) ? lowest->spool.job : unread_id;
    if (lowest || *id) {
        struct rs_found_job *job = job_called(jobs, id);
        add_file(job, leftover, file);
        RS_EACH(source, found)
            rs_found_job_add(job, source);
    } else {
        rs_say("%s: %s", path, rs_format_error(found.count ? found.items->error : -ENODATA));
        free(leftover.path);
    }
    rs_sources_free(&found);
}

bool rs_names_part(const char *path)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool is_part = fd >= 0 && rs_is_part(fd);

    if (fd >= 0)
        close(fd);
    return is_part;
}

static int check_pack(const char *path)
{
    struct rs_pack *pack;
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return -errno;

    int error = rs_pack_open(&pack, fd);
    if (!error)
        rs_pack_close(pack);
    close(fd);
    return error;
}

/*
 * Its name is rankscope-ID.pack, and it holds a part with all ranks. Version 1 stored rows under
 * that name, and under rankscope-ID.shard-N.pack.
 */
static void add_pack(struct rs_jobs *jobs, const char *path, const struct stat *file, bool any_job)
{
    char *id = rs_format("%s", strchr(basename(path), '-') + 1);
    char *shard = strstr(id, ".shard-");

    *(shard ? shard : strrchr(id, '.')) = '\0';
    bool wanted = any_job || is_known(jobs, id);
    if (wanted && rs_names_part(path)) {
        add_spools(jobs, path, file, id);
    } else if (wanted && is_new(jobs, path)) {
        struct rs_found_job *job = job_called(jobs, id);
        struct rs_leftover pack = {rs_format("%s", path), shard ? RS_LEFT_SHARD_PACK : RS_LEFT_PACK,
                                   check_pack(path)};
        add_file(job, pack, file);
        if (!shard && !pack.error)
            job->pack = pack.path;
    }
    free(id);
}

/* Beside an output lie packs and directories of parts. */
enum reach { KNOWN_JOBS, ALL_JOBS, ONE_JOB, EVERYTHING };

static void add_directory(struct rs_jobs *jobs, const char *path, enum reach reach)
{
    struct rs_job_id own = rs_job_of_directory(path);
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, versionsort);

    /* In a shared root, other users' jobs are closed to us. */
    if (count < 0 && reach == EVERYTHING && errno != ENOENT)
        rs_fail("%s: %s", path, strerror(errno));
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        bool pack = fnmatch("rankscope-?*.pack", name, 0) == 0;
        bool spool = reach >= ONE_JOB && (!fnmatch(RS_SPOOL_PATTERN, name, 0) ||
                                          (*own.text && !fnmatch("*.part", name, 0)));
        struct rs_job_id id = rs_job_of_directory(reach == ONE_JOB ? "" : name);
        bool job = *id.text && (reach >= ALL_JOBS || is_known(jobs, id.text));
        char *child = rs_format("%s/%s", path, name);
        struct stat file;

        if ((pack || spool || job) && lstat(child, &file) == 0) {
            if (pack && S_ISREG(file.st_mode))
                add_pack(jobs, child, &file, reach >= ALL_JOBS);
            else if (spool && S_ISREG(file.st_mode))
                add_spools(jobs, child, &file, own.text);
            else if (job && S_ISDIR(file.st_mode))
                add_directory(jobs, child, ONE_JOB);
        }
        free(child);
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
}

static void add_named(struct rs_jobs *jobs, const char *path, const struct stat *file)
{
    char *directory = rs_directory_of(path);

    if (S_ISDIR(file->st_mode))
        add_directory(jobs, path, EVERYTHING);
    else if (S_ISREG(file->st_mode))
        add_spools(jobs, path, file, rs_job_of_directory(directory).text);
    else
        rs_fail("%s is neither a file nor a directory", path);
    free(directory);
}

/* The name of a job's directory makes the job known, even if the directory is gone. */
static void add_path(struct rs_jobs *jobs, const char *path)
{
    char *real = realpath(path, NULL);
    struct stat file = {0};
    int error = !real || stat(real, &file) != 0 ? errno : 0;
    struct rs_job_id id = rs_job_of_directory(real ? real : path);

    if (error == ENOENT && !*id.text) {
        char *directory = rs_directory_of(path);
        if (access(directory, F_OK) != 0)
            id = rs_job_of_directory(directory);
        free(directory);
    }
    if (error && (error != ENOENT || !*id.text))
        rs_fail("%s: %s", path, strerror(error));
    if (*id.text && (error || S_ISDIR(file.st_mode)))
        job_called(jobs, id.text);
    if (real && !error)
        add_named(jobs, real, &file);
    free(real);
}

/* Anyone could have made something of this name, so it counts only if it is the user's own. */
static void add_default_root(struct rs_jobs *jobs, char *root, bool needed)
{
    struct stat file;

    if (lstat(root, &file) == 0) {
        if (S_ISDIR(file.st_mode) && file.st_uid == geteuid())
            add_path(jobs, root);
        else if (needed)
            rs_fail("%s is not a directory of yours", root);
    }
    free(root);
}

static void add_beside(struct rs_jobs *jobs, const char *output, enum reach reach)
{
    char *file = rs_need(rs_output_name(output, "", ""));

    *basename(file) = '\0';
    char *directory = realpath(*file ? file : ".", NULL);
    if (directory)
        add_directory(jobs, directory, reach);
    free(directory);
    free(file);
}

static void free_job(struct rs_found_job *job)
{
    RS_EACH(file, job->files)
        free(file->path);
    free(job->files.items);
    rs_sources_free(&job->sources);
    free(job->id);
    free(job->program);
}

/* Keeps the jobs that have files; only the first `named` of them, unless that is 0. */
static void drop_jobs(struct rs_jobs *jobs, size_t named)
{
    size_t kept = 0;

    for (size_t i = 0; i < jobs->list.count; i++)
        if (jobs->list.items[i].files.count && (!named || i < named))
            jobs->list.items[kept++] = jobs->list.items[i];
        else
            free_job(&jobs->list.items[i]);
    jobs->list.count = kept;
}

void rs_jobs_search(struct rs_jobs *jobs, char *const paths[], int count, const char *output)
{
    struct rs_options options;

    *jobs = (struct rs_jobs){0};
    rs_options_read(&options, environ, NULL);
    for (int i = 0; i < count; i++)
        add_path(jobs, paths[i]);
    if (!count && options.spool) {
        add_path(jobs, options.spool);
    } else if (!count) {
        add_default_root(jobs, rs_format(RS_SPOOL_DEFAULT_ROOT, geteuid()), true);
        add_default_root(jobs, rs_format(RS_ROOM_SECOND_ROOT, geteuid()), false);
    }
    /* Other nodes of a job with a local id can be found only by looking at all. */
    size_t named = count ? jobs->list.count : 0;
    bool needs_all = !named;
    for (size_t i = 0; i < named; i++)
        needs_all |= rs_has_local_id(&jobs->list.items[i]) || !jobs->list.items[i].files.count;
    if (output)
        add_beside(jobs, output, needs_all ? ALL_JOBS : KNOWN_JOBS);

    rs_join_local_ids(jobs);
    drop_jobs(jobs, named);
    rs_map_clear(&jobs->numbers);
    rs_map_clear(&jobs->files);
    rs_options_free(&options);
}

bool rs_found_job_is_watched(const struct rs_found_job *job)
{
    char *path = rs_need(rs_beside(job->files.items->path, RS_NODE_WATCHER));
    int claim = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool is_held = flock(claim, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;

    if (claim >= 0)
        close(claim);
    free(path);
    return is_held;
}

void rs_jobs_free(struct rs_jobs *jobs)
{
    RS_EACH(job, jobs->list)
        free_job(job);
    free(jobs->list.items);
}
