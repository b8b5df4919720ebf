/* The only way in which code inside the application speaks. */
#ifndef RS_SAY_H
#define RS_SAY_H

#include "runtime/base/base.h"

/* One line on stderr, after "rankscope: ", in one write. Keeps errno and raises no SIGPIPE. */
RS_PRINTF(1) void rs_say(const char *format, ...);

/* The same without malloc, for a signal handler. Changes `text`, and may change errno. */
void rs_say_text(char *text);

/* From now on nothing is said if descriptor 2 has become another file, which may hold results. */
void rs_say_remember_stderr(void);

#endif
