/*
 * HDF5 and hwloc can crash or loop on damaged input. Between these two calls, a crash or 10 seconds
 * of processor time end the command with a message that names the file.
 */
#ifndef RS_GUARD_H
#define RS_GUARD_H

void rs_guard_begin(const char *path);
void rs_guard_end(void);

#endif
