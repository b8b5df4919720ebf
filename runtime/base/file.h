/* Small files of /proc and /sys, read with no allocation and little stack. */
#ifndef RS_FILE_H
#define RS_FILE_H

#include <stdint.h>
#include <sys/types.h>

/* Reads the start of a file and ends it with NUL. Returns its length or a negative errno. */
ssize_t rs_read_file(const char *path, char *text, size_t size);

/* The bytes of this process that count against `ulimit -v`, or 0 if that is unknown. */
uint64_t rs_address_space(void);

#endif
