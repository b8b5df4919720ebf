/* A watcher removes a job's spools only after it has stored them, and the hint last of all. */
#include "hdf5out/written.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <strings.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "hdf5out/store.h"
#include "runtime/base/clock.h"
#include "runtime/base/options.h"
#include "runtime/base/output.h"
#include "runtime/base/say.h"
#include "runtime/base/staging.h"
#include "runtime/format/hdf5.h"

enum { POLL_US = 20000, MOST_POLLS = 500, AT_WORK_S = 30, RECENT_S = 600 };

struct profile {
    char *path, *id, *program;
    int64_t started_ns, written_ns, recorded, complete;
};

struct search {
    const char *id;
    char *places[3];
    bool is_early; /* some job has yet to get its file */
    RS_LIST(struct profile) found;
};

void rs_written_await(const struct rs_found_job *job)
{
    const char *last = job->files.items[job->files.count - 1].path;

    for (int i = 0; i < MOST_POLLS && !access(last, F_OK) && rs_found_job_is_watched(job); i++)
        usleep(POLL_US);
}

static bool read_profile(struct profile *profile)
{
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), text = H5Tcopy(H5T_C_S1);

    H5Pset_file_locking(access, false, true);
    H5Tset_size(text, H5T_VARIABLE);
    H5Tset_cset(text, H5T_CSET_UTF8);
    hid_t file = H5Fopen(profile->path, H5F_ACC_RDONLY, access);
    bool is_profile =
        rs_h5_read_attribute(file, "started_ns", H5T_NATIVE_INT64, &profile->started_ns) &&
        rs_h5_read_attribute(file, "recorded", H5T_NATIVE_INT64, &profile->recorded) &&
        rs_h5_read_attribute(file, "complete", H5T_NATIVE_INT64, &profile->complete) &&
        rs_h5_read_attribute(file, "job", text, (void *)&profile->id) &&
        rs_h5_read_attribute(file, "program", text, (void *)&profile->program);
    H5Fclose(file);
    H5Tclose(text);
    H5Pclose(access);
    return is_profile && profile->id && profile->program;
}

static void free_profile(struct profile *profile)
{
    free(profile->path);
    H5free_memory(profile->id);
    H5free_memory(profile->program);
}

static bool is_wanted(const struct search *search, const char *id)
{
    return !search->id || !strncasecmp(id, search->id, strlen(search->id));
}

static void note_hint(struct search *search, const char *path, const struct stat *file)
{
    const char *name = basename(path);

    search->is_early |= !fnmatch("rankscope-*.recover.txt", name, 0) &&
                        is_wanted(search, strchr(name, '-') + 1) &&
                        time(NULL) - file->st_mtime < AT_WORK_S;
}

static void note_profile(struct search *search, const char *path, const struct stat *file)
{
    bool is_recent = time(NULL) - file->st_mtime < RECENT_S;

    if (!fnmatch("*.shard-*.h5", basename(path), 0) ||
        !(is_recent || (search->id && !fnmatch("*.h5", path, 0))))
        return;

    struct profile profile = {.path = realpath(path, NULL), .written_ns = rs_ns_of(file->st_mtim)};
    if (profile.path && read_profile(&profile) && is_wanted(search, profile.id))
        *RS_APPEND(search->found) = profile;
    else
        free_profile(&profile);
}

static void visit_own_files(struct search *search,
                            void (*visit)(struct search *, const char *, const struct stat *))
{
    for (size_t i = 0; i < RS_COUNT(search->places); i++) {
        DIR *entries = opendir(search->places[i]);

        for (const struct dirent *entry; entries && (entry = readdir(entries));) {
            char *path = rs_need(rs_beside(search->places[i], entry->d_name));
            struct stat file;

            if (!lstat(path, &file) && S_ISREG(file.st_mode) && file.st_uid == geteuid())
                visit(search, path, &file);
            free(path);
        }
        if (entries)
            closedir(entries);
    }
}

static char *place_of(const char *output)
{
    char *name = rs_need(rs_output_name(output ? output : "", "", ""));
    char *place = rs_need(rs_beside(name, "."));

    free(name);
    return place;
}

static void look(struct search *search, const char *output)
{
    struct rs_options options;

    rs_options_read(&options, environ, NULL);
    search->places[0] = place_of(output);
    search->places[1] = place_of(".");
    search->places[2] = place_of(options.output);
    rs_options_free(&options);
    for (int i = 0; i < MOST_POLLS; i++, usleep(POLL_US)) {
        search->is_early = false;
        visit_own_files(search, note_hint);
        if (!search->is_early)
            break;
    }
    rs_hdf5_start();
    visit_own_files(search, note_profile);
}

/* The latest job comes first, and of its files the fullest and newest. */
static int best_first(const void *a, const void *b)
{
    const struct profile *x = a, *y = b;

    if (x->started_ns != y->started_ns)
        return RS_ORDER(y->started_ns, x->started_ns);
    if (x->recorded != y->recorded)
        return RS_ORDER(y->recorded, x->recorded);
    return RS_ORDER(y->written_ns, x->written_ns);
}

/* Another job is as likely to be meant if it had no file yet when the latest one started. */
static bool is_rival(const struct search *search, const struct profile *other)
{
    const struct profile *latest = search->found.items;

    if (!strcmp(other->id, latest->id))
        return false;
    if (search->id)
        return true;
    RS_EACH(file, search->found)
        if (!strcmp(file->id, other->id) && file->written_ns < latest->started_ns)
            return false;
    return other->complete != 1;
}

static const struct profile *choose(struct search *search)
{
    const struct profile *latest = search->found.items;
    bool is_unclear = search->is_early && !search->id;

    if (!search->found.count)
        return NULL;
    qsort(search->found.items, search->found.count, sizeof *latest, best_first);
    RS_EACH(other, search->found)
        is_unclear |= is_rival(search, other);
    if (!is_unclear)
        return search->id || latest->complete != 1 ? latest : NULL;
    RS_EACH(file, search->found)
        if ((search->id || file->complete != 1) &&
            (file == latest || strcmp(file->id, file[-1].id) != 0))
            rs_say("job %s has the profile %s", file->id, file->path);
    rs_fail("found no spools, and cannot tell which job you mean; choose one with --job ID");
}

/* A profile looks for its shards beside itself. Their names have the job's id. */
static void link_shards(const struct profile *profile, const char *copy)
{
    char *pattern = rs_format("*%s*.shard-*.h5", profile->id), *place = place_of(profile->path);
    DIR *entries = opendir(place);

    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        char *shard = rs_need(rs_beside(place, entry->d_name));
        char *link = rs_need(rs_beside(copy, entry->d_name));

        if (!fnmatch(pattern, entry->d_name, 0) && symlink(shard, link) < 0 && errno != EEXIST)
            rs_staging_fail(link);
        free(link);
        free(shard);
    }
    if (entries)
        closedir(entries);
    free(place);
    free(pattern);
}

static char *copy_to(const struct profile *profile, const char *wanted)
{
    char *staged = rs_format("%s/copy", rs_staging_directory(wanted));
    int from = open(profile->path, O_RDONLY | O_CLOEXEC);
    int to = open(staged, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    ssize_t moved = -1;

    while (from >= 0 && to >= 0 && (moved = sendfile(to, from, NULL, 1 << 30)) > 0)
        continue;
    if (moved < 0 || close(to) < 0)
        rs_staging_fail(wanted);
    close(from);
    link_shards(profile, wanted);

    char *name = rs_staging_publish_new(staged, wanted, true);
    if (strcmp(basename(name), basename(wanted)) != 0)
        rs_say("%s exists and stays as it is", wanted);
    free(staged);
    return name;
}

static char *adopt(const struct profile *profile, const char *output)
{
    char *wanted = rs_need(rs_output_name(output, profile->program, profile->id));
    char *name = realpath(wanted, NULL);
    bool is_there = name && !strcmp(name, profile->path);

    if (!is_there) {
        free(name);
        name = copy_to(profile, wanted);
    }
    rs_say("job %s has no spools left: its profile was written %lld s ago, as %s%s", profile->id,
           (long long)RS_MAX(time(NULL) - profile->written_ns / RS_SECOND, 0), profile->path,
           is_there ? "" : "; this is a copy");
    free(wanted);
    return name;
}

char *rs_written_adopt(const char *output, const char *id)
{
    struct search search = {.id = id};

    look(&search, output);
    const struct profile *profile = choose(&search);
    char *name = profile ? adopt(profile, output) : NULL;

    RS_EACH(file, search.found)
        free_profile(file);
    free(search.found.items);
    for (size_t i = 0; i < RS_COUNT(search.places); i++)
        free(search.places[i]);
    return name;
}
