/* The time axis that the timeline and the counters share. */
#include "analysis/html/views.h"

struct rs_axis rs_axis_of(const struct rs_file *profile, int64_t most_bins)
{
    struct rs_axis axis = {0};

    for (size_t i = 0; i < profile->ranks.count; i++) {
        const struct rs_rank_row *rank = &profile->ranks.items[i];
        axis.start_ns = i ? RS_MIN(axis.start_ns, rank->start_ns) : rank->start_ns;
        axis.end_ns = RS_MAX(axis.end_ns, rank->start_ns + rank->wall_ns + rank->paused_ns);
    }
    axis.end_ns = RS_MAX(axis.end_ns, axis.start_ns + 1);
    axis.step_ns = rs_divide_up(axis.end_ns - axis.start_ns, most_bins);
    axis.bins = rs_divide_up(axis.end_ns - axis.start_ns, axis.step_ns);
    return axis;
}

void rs_axis_spread(const struct rs_axis *axis, double *sums, int64_t start_ns, int64_t end_ns,
                    double weight)
{
    end_ns = RS_MIN(end_ns, axis->end_ns);
    for (int64_t at = RS_MAX(start_ns, axis->start_ns); at < end_ns;) {
        int64_t bin = rs_axis_bin(axis, at);
        int64_t next = RS_MIN(end_ns, axis->start_ns + (bin + 1) * axis->step_ns);
        sums[bin] += weight * (next - at);
        at = next;
    }
}
