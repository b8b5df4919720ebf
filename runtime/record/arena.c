/*
 * A bump allocator over the spool's mapping.
 *
 * Address space for the largest spool is mapped at the start, and the file grows beneath it. Every
 * byte is allocated on the file system before it is handed out: a store to a hole in a full file
 * system would raise SIGBUS in the application.
 */
#include "runtime/record/arena.h"

#include <fcntl.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/base.h"
#include "runtime/base/guard.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* Linux 5.14; older kernels refuse it, and fault page by page */
#endif

enum {
    LINE = 64,
    STEP = 64 << 10,          /* a multiple of every page size */
    RESERVE = 128 << 10,      /* the trace leaves this much of a full file system to the totals */
    LAST_ROOM = 32 << 10,     /* and the totals this much to overflow sites and notes */
    TOTALS_LIMIT = 256 << 20, /* for everything but the trace */
    SMALLEST_BLOCK = 1 << 10, /* holds the longest record */
};

struct rs_spool_header *rs_spool;

static struct {
    pthread_mutex_t lock;
    int fd;
    bool in_file;
    struct stat identity;
    uint64_t mapped, backed, populated;
    uint64_t trace_left;
} arena = {.lock = PTHREAD_MUTEX_INITIALIZER, .fd = -1};

static uint64_t round_up(uint64_t size, uint64_t unit)
{
    return (size + unit - 1) & ~(unit - 1);
}

/* The application may have closed our descriptor, and opened a file of its own in its place. */
static bool file_is_ours(void)
{
    struct stat now;

    return fstat(arena.fd, &now) == 0 && now.st_dev == arena.identity.st_dev &&
           now.st_ino == arena.identity.st_ino;
}

static int extend_file(uint64_t size)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
        return -EFBIG; /* trying would raise SIGXFSZ */
    if (!file_is_ours())
        return -EBADF;

    int error;
    do
        error = posix_fallocate(arena.fd, (off_t)arena.backed, (off_t)(size - arena.backed));
    while (error == EINTR);
    return -error;
}

/* Makes the first `size` bytes safe to store to. */
static int back(uint64_t size)
{
    size = round_up(size, STEP);
    if (size <= arena.backed)
        return 0;

    int error = size > arena.mapped ? -EFBIG : arena.in_file ? extend_file(size) : 0;
    if (!error)
        arena.backed = size;
    return error;
}

static void *take(size_t size, size_t alignment, size_t spare)
{
    uint64_t start = round_up(rs_spool->used, alignment), end = start + size;

    int error = back(end + spare);
    if (error) {
        errno = -error;
        return NULL;
    }
    /* In one go it is cheaper, and is not counted among the thread's page faults. */
    if (end > arena.populated) {
        uint64_t populated = round_up(end, STEP);
        madvise(rs_at(arena.populated), populated - arena.populated, MADV_POPULATE_WRITE);
        arena.populated = populated;
    }
    rs_publish(&rs_spool->used, end);
    return rs_at(start);
}

int rs_arena_open(int fd, uint64_t trace_budget)
{
    arena.fd = fd;
    arena.in_file = fd >= 0;
    arena.mapped = round_up(trace_budget + TOTALS_LIMIT, STEP);
    arena.backed = 0;
    arena.populated = STEP;
    arena.trace_left = trace_budget;

    int error = arena.in_file && fstat(fd, &arena.identity) < 0 ? -errno : back(STEP + RESERVE);
    if (error)
        return error;

    int flags = arena.in_file ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *memory = mmap(NULL, arena.mapped, PROT_READ | PROT_WRITE, flags, fd, 0);
    if (memory == MAP_FAILED)
        return -errno;
    madvise(memory, arena.mapped, MADV_DONTDUMP);
    madvise(memory, STEP, MADV_POPULATE_WRITE);
    rs_spool = memory;
    rs_spool->used = sizeof *rs_spool;
    return 0;
}

void rs_arena_close(void)
{
    if (arena.in_file && file_is_ours())
        close(arena.fd);
    arena.fd = -1;
}

static void *add(rs_ref *list, const void *content, size_t size, size_t alignment, size_t spare)
{
    RS_GUARD;

    pthread_mutex_lock(&arena.lock);
    void *object = take(size, alignment, spare);
    if (object && content)
        memcpy(object, content, size);
    if (object && list)
        rs_link(list, object);
    pthread_mutex_unlock(&arena.lock);
    return object;
}

void *rs_arena_alloc(size_t size)
{
    return add(NULL, NULL, round_up(size, LINE), LINE, LAST_ROOM);
}

void *rs_arena_alloc_reserved(size_t size)
{
    return add(NULL, NULL, round_up(size, LINE), LINE, 0);
}

rs_ref rs_arena_text(const char *text)
{
    return text ? rs_ref_of(add(NULL, text, strlen(text) + 1, sizeof(rs_ref), 0)) : 0;
}

void *rs_arena_add(rs_ref *list, const void *object, size_t size)
{
    return add(list, object, size, LINE, size > LINE ? LAST_ROOM : 0);
}

struct rs_spool_block *rs_arena_add_block(rs_ref *list, size_t words)
{
    struct rs_spool_block *block = NULL;

    pthread_mutex_lock(&arena.lock);
    size_t size = RS_MIN(words * sizeof(uint64_t), arena.trace_left) & -(size_t)LINE;
    errno = EDQUOT;
    if (size >= SMALLEST_BLOCK)
        block = take(size, LINE, RESERVE);
    if (block) {
        arena.trace_left -= size;
        rs_spool->trace_bytes += size;
        block->capacity = (size - sizeof *block) / sizeof *block->words;
        rs_link(list, block);
    }
    pthread_mutex_unlock(&arena.lock);
    return block;
}
