/* What a job says at its end. */
#ifndef RS_CLOSING_H
#define RS_CLOSING_H

#include <stdbool.h>

struct rs_tally {
    int ranks, recorded;
    double longest_ns, wall_ns, mpi_ns; /* the last two are sums over ranks */
};

/* The closing lines. That `file` is not the one `wanted` is said even when `quiet`. */
void rs_say_written(const struct rs_tally *tally, const char *wanted, const char *file, bool quiet);

/*
 * Says why there is no file, and the command that makes `output` from `input`, where `what` is
 * kept. An output whose directory cannot be written is named without it. Returns the line, to be
 * freed, or NULL.
 */
char *rs_say_how_to_recover(const char *why, const char *what, const char *input,
                            const char *output);

#endif
