/*
 * The one file that this process writes. It grows under a temporary name, which goes if the process
 * exits first, and it never replaces another file.
 */
#ifndef RS_OUTPUT_H
#define RS_OUTPUT_H

#include <stdbool.h>

/* `output` or, if that is a directory, the job's usual name in it. The caller frees it. */
char *rs_output_name(const char *output, const char *program, const char *job);

/* Creates an empty file in the directory of `wanted`, and returns its name. */
const char *rs_output_begin(const char *wanted);

/* A descriptor for a nameless file in the same directory. */
int rs_output_scratch(const char *wanted);

/*
 * Gives the file the wanted name or, if that is taken and `may_differ`, the first free one of
 * NAME-2.h5, NAME-3.h5 and so on. Returns the absolute name, which the caller frees.
 */
char *rs_output_publish(const char *wanted, bool may_differ);

#endif
