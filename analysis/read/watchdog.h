/*
 * HDF5 and hwloc can crash or loop on damaged input. Between these two calls, a crash or 10 seconds
 * of processor time end the command with a message that names the file.
 */
#ifndef RS_WATCHDOG_H
#define RS_WATCHDOG_H

void rs_watchdog_start(const char *path);
void rs_watchdog_stop(void);

#endif
