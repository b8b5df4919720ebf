/* From a pack to the HDF5 file. Any failure ends the process, and leaves no file. */
#ifndef RS_CONVERT_H
#define RS_CONVERT_H

#include <stdbool.h>

/*
 * Converts the pack in `fd`, which messages call `input`. `output` is the name that the file should
 * get, or a directory for it. With `verbose` it says what the file lacks, and if it took another
 * name. Returns the absolute name, which the caller frees.
 */
char *rs_convert(int fd, const char *input, const char *output, bool verbose);

#endif
