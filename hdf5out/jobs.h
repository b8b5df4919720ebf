/* Finds spools, parts and packs, and sorts them into jobs. */
#ifndef RS_JOBS_H
#define RS_JOBS_H

#include <stdbool.h>

#include "runtime/base/command.h"
#include "runtime/base/map.h"
#include "runtime/format/source.h"

struct rs_leftover {
    char *path; /* absolute, and without links when it was found */
    enum { RS_LEFT_SPOOLS, RS_LEFT_PACK, RS_LEFT_SHARD_PACK } kind;
    int error; /* why a pack cannot be read */
};

struct rs_found_job {
    char *id, *program; /* the program is NULL if no spool is readable */
    int ranks, spools, finalized, live, copied;
    int64_t bytes;
    time_t changed;   /* the latest that any of its files was */
    const char *pack; /* a whole one, which has all that the spools have or had; or NULL */
    RS_LIST(struct rs_leftover) files;
    struct rs_sources sources; /* what its spools and parts hold */
};

struct rs_jobs {
    RS_LIST(struct rs_found_job) list;

    /* Used during the search. */
    struct rs_map numbers; /* from 1, by the hash of the id */
    struct rs_map files;   /* the hashes of the paths found so far */
};

/*
 * Adds what is at each path: a spool, a part, a job's directory of either, or a directory of those.
 * A link is followed in a path, which the user named, but not below it. Without paths, it adds the
 * directory where this user's jobs keep their spools.
 *
 * What these jobs have stored beside `output`, unless that is NULL, is added too; any job's, if no
 * path has led to a job. Nodes whose ids are their own become one job where they fit together.
 */
void rs_jobs_search(struct rs_jobs *jobs, char *const paths[], int count, const char *output);

/* The job takes over the source's pieces. */
void rs_found_job_add(struct rs_found_job *job, struct rs_source *source);

/* Whether the watcher of the directory that holds its first file lives. */
bool rs_found_job_is_watched(const struct rs_found_job *job);

/* The readable source of the lowest rank, or NULL. */
const struct rs_source *rs_lowest_rank(const struct rs_sources *sources);

bool rs_names_part(const char *path);

void rs_jobs_free(struct rs_jobs *jobs);

#endif
