/* The driver for counters that the kernel shows as a number in a file. */
#include "runtime/papi/counters/counters.h"

#include <fcntl.h>
#include <time.h>

#include "runtime/base/clock.h"

/* What a group, which is one file, keeps in its buffer. */
enum { READ_AT };

static int read_number(struct rs_group *group)
{
    char text[32] = "";
    struct rs_system_call call =
        RS_CALL(pread64, group->members[0]->fd, (long)text, sizeof text - 1);
    long length = rs_group_call(group, rs_with_buffer(call, 1, sizeof text));
    if (length <= 0)
        return length ? (int)length : -EIO;
    /* A driver says "N/A" for a counter that its device lacks. */
    if (*text < '0' || *text > '9')
        return -ENODEV;
    text[length] = '\0';
    group->members[0]->previous = strtoull(text, NULL, 10);

    group->buffer[READ_AT] = rs_clock_ns(CLOCK_MONOTONIC);
    return 0;
}

/*
 * One that wraps may have gone all the way round. One that does not may have been reset, or have
 * stopped at the end of its 32 bits, as on old InfiniBand adapters.
 */
static bool is_whole(const struct rs_native_counter *source, uint64_t before, uint64_t now,
                     uint64_t ns)
{
    return source->range ? ns < source->wrap_ns : now >= before && now != UINT32_MAX;
}

/* An interval that cannot be trusted is left out, as time in which the counter did not run. */
static int read_increase(struct rs_group *group)
{
    struct rs_counter *counter = group->members[0];
    uint64_t before = counter->previous;
    uint64_t then = group->buffer[READ_AT];
    int error = read_number(group);
    if (error)
        return error;

    uint64_t now = counter->previous, passed = group->buffer[READ_AT] - then;
    group->enabled_ns += passed;
    if (is_whole(counter->source, before, now, passed)) {
        group->running_ns += passed;
        counter->value += now - before + (now < before ? counter->source->range : 0);
    }
    return 0;
}

static int open_file(struct rs_group *group, const struct rs_scope *scope __attribute__((unused)))
{
    struct rs_counter *counter = group->members[0];
    counter->fd = (int)rs_group_call(
        group, RS_CALL(openat, AT_FDCWD, (long)counter->source->file, O_RDONLY | O_CLOEXEC));
    return RS_MIN(counter->fd, 0);
}

const struct rs_driver rs_file_driver = {
    .open = open_file,
    .start = read_number,
    .stop = read_increase,
    .read = read_increase,
};
