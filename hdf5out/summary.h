/* summary/calls and summary/counters, from one pass over rows that come in rank order. */
#ifndef RS_SUMMARY_H
#define RS_SUMMARY_H

#include "hdf5out/store.h"

struct rs_summary;

struct rs_summary *rs_summary_create(size_t sites, size_t events);

/* Both return 0, or -EBADMSG for a row that names no site or event. */
int rs_summary_add_calls(struct rs_summary *summary, const struct rs_call_row *rows, size_t count);
int rs_summary_add_counters(struct rs_summary *summary, const struct rs_counter_row *rows,
                            size_t count);

/* Stores both tables and frees the summary. */
void rs_summary_finish(struct rs_summary *summary, struct rs_store *store);

#endif
