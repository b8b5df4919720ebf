/* Small files of /proc and /sys, read with no allocation and little stack. */
#ifndef RS_FILE_H
#define RS_FILE_H

#include <sys/types.h>

/* Reads the start of a file and ends it with NUL. Returns its length or a negative errno. */
ssize_t rs_read_file(const char *path, char *text, size_t size);

#endif
