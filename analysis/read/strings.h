/* Keeps one copy of each text of a profile, as valid UTF-8. A zeroed set is empty. */
#ifndef RS_STRINGS_H
#define RS_STRINGS_H

#include "runtime/base/command.h"
#include "runtime/base/map.h"

struct rs_strings {
    RS_LIST(char *) copies;
    struct rs_map by_hash; /* to 1 + the index of a copy */
};

/* The kept copy of `text`, with '?' for each byte that is not UTF-8. NULL reads as "". */
const char *rs_strings_keep(struct rs_strings *strings, const char *text);

void rs_strings_free(struct rs_strings *strings);

#endif
