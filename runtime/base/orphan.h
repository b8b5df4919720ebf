/* Keeps a helper from staying behind, stopped or stuck, when nobody is left to end it. */
#ifndef RS_ORPHAN_H
#define RS_ORPHAN_H

#include <stdint.h>
#include <sys/types.h>

/* As fork, but the child is killed when the calling thread ends. */
pid_t rs_fork_dependent(void);

/*
 * As alarm, but with any signal: SIGKILL and SIGCONT also reach a process that is stopped. A call
 * replaces the one before, and must name the same signal. A child of fork starts without.
 */
void rs_signal_after(int signal, int64_t ns);

#endif
