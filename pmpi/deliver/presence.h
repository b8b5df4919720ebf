/* Where an unanswered gate would hang the job: whether all ranks will come to it. */
#ifndef RS_PRESENCE_H
#define RS_PRESENCE_H

#include "pmpi/deliver/ending.h"

/*
 * At the start, before and after the rank is placed. They may rule out MPI. Without Hydra only the
 * user can tell that all ranks are profiled, and `is_promised` if they have.
 */
void rs_presence_prepare(struct rs_ending *ending, bool has_hydra);
void rs_presence_check(struct rs_ending *ending, bool is_promised);

/*
 * For a rank whose patience has run out: whether some other is only late or stopped. The real
 * MPI_Finalize would wait for that one too, and going there first is what hangs it.
 */
bool rs_presence_is_awaited(struct rs_ending *ending, const struct rs_wait *wait,
                            bool is_past_gate);

/* For a rank that goes to the real MPI_Finalize while others may still wait for it. */
void rs_presence_withdraw(const struct rs_ending *ending);

#endif
