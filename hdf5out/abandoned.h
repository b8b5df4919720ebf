/* Whoever starts the writer kills it if it stands still. This takes over when that one is gone. */
#ifndef RS_ABANDONED_H
#define RS_ABANDONED_H

/*
 * Once nobody reads stdout, the process goes on only while it computes, and is killed after
 * RANKSCOPE_DEADLINE without that.
 */
void rs_watch_if_abandoned(void);

#endif
