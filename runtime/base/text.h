/* Strings to be freed by the caller. NULL when out of memory. */
#ifndef RS_TEXT_H
#define RS_TEXT_H

#include "runtime/base/base.h"

RS_PRINTF(1) char *rs_text(const char *format, ...);

/* The path as one word of a command that can be pasted into a shell. */
char *rs_shell_word(const char *path);

#endif
