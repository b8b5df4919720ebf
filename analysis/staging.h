/* Output that appears under its name only once it is whole. One at a time; failures exit. */
#ifndef RS_STAGING_H
#define RS_STAGING_H

#include <stdio.h>

/*
 * A stream whose contents rs_staging_close puts at `path`, in place of any file but a profile.
 * "-" is standard output; it, devices, pipes and links are written directly.
 */
FILE *rs_staging_open(const char *path);
void rs_staging_close(FILE *out, const char *path);

/* A new directory beside `path` in which to prepare output. It goes when the command ends. */
const char *rs_staging_directory(const char *path);

/* Moves `name` from that directory to `path`. */
void rs_staging_publish(const char *name, const char *path);

_Noreturn void rs_staging_fail(const char *path);

#endif
