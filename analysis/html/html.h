/* A profile as one self-contained web page. */
#ifndef RS_HTML_H
#define RS_HTML_H

#include "analysis/read/file.h"

#include <jansson.h>

/*
 * `report` is what `rankscope report --json` prints; it is left as it was. Messages are matched
 * among no more than `trace_calls`. Exits on failure.
 */
void rs_html_write(const struct rs_file *profile, json_t *report, int64_t trace_calls,
                   const char *path);

#endif
