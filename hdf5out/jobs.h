/* Finds spools and sorts them into jobs. */
#ifndef RS_JOBS_H
#define RS_JOBS_H

#include <stdbool.h>
#include <stdio.h>

#include "analysis/command.h"
#include "runtime/base/map.h"

struct rs_found_spool {
    char *path; /* absolute, and without links when it was found */
    int error;  /* from rs_spool_identify */
};

struct rs_job {
    char *id, *program; /* the program is NULL if no spool is readable */
    int ranks, finalized, live;
    int64_t bytes;
    time_t changed; /* the latest that any of its spools was */
    RS_LIST(struct rs_found_spool) spools;
};

/* A zeroed one is empty. */
struct rs_jobs {
    RS_LIST(struct rs_job) list;
    struct rs_map numbers; /* from 1, by the hash of the id */
    struct rs_map files;   /* the hashes of the paths found so far */
};

/*
 * Adds the spools at `path`: one spool, a job's directory, or a directory of those. A link is
 * followed in `path`, which the user named, but not below it.
 */
void rs_jobs_add(struct rs_jobs *jobs, const char *path);

/* Adds the given paths or, without any, the directory where this user's jobs keep their spools. */
void rs_jobs_add_arguments(struct rs_jobs *jobs, char *const paths[], int count);

/* The job whose id is `id`, or the only one that starts with it. Fails if there is none. */
struct rs_job *rs_jobs_find(const struct rs_jobs *jobs, const char *id);

void rs_jobs_print(const struct rs_jobs *jobs, FILE *out);

/*
 * Removes the job's spools and the directories that this empties; with `readable_only`, not those
 * that hold something that this version cannot read. Returns false after saying what failed.
 */
bool rs_job_remove(const struct rs_job *job, bool readable_only);

void rs_jobs_free(struct rs_jobs *jobs);

#endif
