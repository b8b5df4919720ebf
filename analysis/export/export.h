/* `rankscope export`: a profile in the formats of other tools. Each writer exits on failure. */
#ifndef RS_EXPORT_H
#define RS_EXPORT_H

#include "analysis/read/file.h"

int rs_command_export(int argc, char **argv);

void rs_csv_write(const struct rs_file *profile, enum rs_table_id table, const char *path);

/* Writes the ranks from `first` to `last`, and the messages among them. */
void rs_perfetto_write(const struct rs_file *profile, int32_t first, int32_t last,
                       const char *path);

/* `path` names the anchor file if it ends in ".otf2", else a directory for "traces.otf2". */
void rs_otf2_write(const struct rs_file *profile, const char *path);

#endif
