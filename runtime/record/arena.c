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
#include <unistd.h>

#include "runtime/base/base.h"
#include "runtime/base/descriptor.h"
#include "runtime/base/file.h"
#include "runtime/base/guard.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* Linux 5.14 */
#endif

enum {
    LINE = 64,
    STEP = 64 << 10,          /* a multiple of every page size */
    TOTALS_LIMIT = 256 << 20, /* for everything but the trace */
    SMALLEST_BLOCK = 512,     /* holds several records of the trace */
};

/* When room runs out, the trace stops first and notes last. Each leaves this much of the spool. */
enum {
    TRACE_SPARE = 128 << 10,
    TOTALS_SPARE = 48 << 10,
    OVERFLOW_SPARE = 8 << 10,
    NOTES_SPARE = 0
};

/* LeakSanitizer does not look for pointers in mapped memory, and would fail a clean program. */
void __lsan_register_root_region(const void *start, size_t size) __attribute__((weak));

struct rs_spool_header *rs_spool;
void (*rs_arena_faulted)(long faults);

static struct {
    pthread_mutex_t lock;
    pid_t owner;
    struct rs_descriptor file;
    const char *path; /* NULL in plain memory */
    struct rs_arena_limits limits;
    const char *cause; /* the limit of ours that last refused room */
    uint64_t mapped, backed, populated;
    uint64_t trace_left;
} arena = {.lock = RS_LOCK_INITIALIZER};

static uint64_t round_up(uint64_t size, uint64_t unit)
{
    return (size + unit - 1) & ~(unit - 1);
}

static int refuse(const char *cause)
{
    arena.cause = cause;
    return -EDQUOT;
}

static int extend(int fd, uint64_t size, bool for_trace)
{
    uint64_t growth = size - arena.backed;
    int error;

    if (rs_room_is_crowded(fd, growth, for_trace))
        return for_trace ? refuse("its file system is filling up, and MPI may need the rest")
                         : -ENOSPC;
    if (for_trace && arena.limits.root && rs_room_is_taken(arena.limits.root, growth))
        return refuse("your jobs' spools on this node take a sixteenth of their file system "
                      "(`rankscope spools` lists them)");
    do
        error = posix_fallocate(fd, (off_t)arena.backed, (off_t)growth);
    while (error == EINTR);
    arena.cause = NULL; /* an EDQUOT is now the disk's */
    return -error;
}

/*
 * If the application has closed our descriptor, the file is opened anew each time. The mapping
 * keeps the first open file alive, and with it the lock which says that we are.
 */
static int extend_file(uint64_t size, bool for_trace)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
        return -EFBIG; /* trying would raise SIGXFSZ */
    if (rs_descriptor_is_ours(&arena.file))
        return extend(arena.file.fd, size, for_trace);

    int fd = open(arena.path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return -errno;

    int error = rs_descriptor_matches(&arena.file, fd) ? extend(fd, size, for_trace) : -EBADF;
    close(fd);
    return error;
}

/* Makes the first `size` bytes safe to store to. */
static int back(uint64_t size, bool for_trace)
{
    size = round_up(size, STEP);
    if (size <= arena.backed)
        return 0;
    if (size > arena.mapped)
        return for_trace ? refuse("the spool has used up its address space; see `ulimit -v`")
                         : -ENOMEM;

    int error = arena.path ? extend_file(size, for_trace) : 0;
    if (!error && rs_spool && mprotect(rs_spool, size, PROT_READ | PROT_WRITE) < 0)
        error = -errno;
    if (!error)
        arena.backed = size;
    return error;
}

static long minor_faults(void)
{
    struct rusage usage = {0};

    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt;
}

/* In one go it is cheaper, and we can tell these page faults from the application's. */
static void fault_in(char *start, size_t size)
{
    long before = minor_faults();

    if (madvise(start, size, MADV_POPULATE_WRITE) < 0 && errno == EINVAL)
        for (size_t at = 0; at < size; at += getpagesize())
            __atomic_fetch_or((volatile char *)start + at, 0, __ATOMIC_RELAXED);
    if (rs_arena_faulted)
        rs_arena_faulted(minor_faults() - before);
}

static void populate(uint64_t size)
{
    char *start = (char *)rs_spool + arena.populated;

    if (size <= arena.populated)
        return;
    size = round_up(size, STEP) - arena.populated;
    arena.populated += size;
    fault_in(start, size);
    if (__lsan_register_root_region)
        __lsan_register_root_region(start, size);
}

static void *take(size_t size, size_t alignment, size_t spare, bool for_trace)
{
    uint64_t used, start;

    /* A signal handler may come through here as a system call returns. */
    do {
        used = __atomic_load_n(&rs_spool->used, __ATOMIC_RELAXED);
        start = round_up(used, alignment);
        errno = -back(start + size + spare, for_trace);
        if (errno)
            return NULL;
    } while (!__atomic_compare_exchange_n(&rs_spool->used, &used, start + size, false,
                                          __ATOMIC_RELEASE, __ATOMIC_RELAXED));
    populate(start + size);
    return rs_at(start);
}

/* Under `ulimit -v` the mapping counts in full, so it takes a sixteenth of what is left at most. */
static uint64_t affordable_address_space(void)
{
    struct rlimit limit;
    uint64_t taken = rs_address_space();

    getrlimit(RLIMIT_AS, &limit);
    return (limit.rlim_cur - RS_MIN(taken, limit.rlim_cur)) / 16;
}

/* Valgrind's leak check reads all readable memory, and would take minutes past the file's end. */
static void hide_unused(void)
{
    madvise(rs_spool, arena.mapped, MADV_DONTDUMP);
    mprotect((char *)rs_spool + arena.backed, arena.mapped - arena.backed, PROT_NONE);
}

int rs_arena_open(int fd, const char *path, const struct rs_arena_limits *limits)
{
    uint64_t wanted = limits->budget.bytes + TOTALS_LIMIT;

    arena.file = rs_descriptor_keep(fd);
    arena.owner = getpid();
    arena.path = path;
    arena.limits = *limits;
    arena.mapped = round_up(RS_MIN(wanted, affordable_address_space()), STEP);
    arena.backed = 0;
    arena.trace_left = limits->budget.bytes;

    int error = back(STEP + TOTALS_SPARE, false);
    int flags = path ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *memory =
        error ? MAP_FAILED : mmap(NULL, arena.mapped, PROT_READ | PROT_WRITE, flags, fd, 0);
    if (memory == MAP_FAILED) {
        arena.file.open = false;
        return error ? error : -errno;
    }
    rs_spool = memory;
    hide_unused();
    populate(STEP);
    rs_spool->used = sizeof *rs_spool;
    rs_spool->capacity = arena.mapped;
    rs_spool->annex_room = limits->annex_bytes;
    return 0;
}

/* A forked child's mapping would keep the lock, and a dead job would seem to be running. */
static void map_without_lock(void)
{
    int fd = open(arena.path, O_RDWR | O_NOFOLLOW | O_CLOEXEC), flags = MAP_SHARED | MAP_FIXED;

    if (rs_descriptor_matches(&arena.file, fd) &&
        mmap(rs_spool, arena.mapped, PROT_READ | PROT_WRITE, flags, fd, 0) != MAP_FAILED)
        hide_unused();
    if (fd >= 0)
        close(fd);
}

void rs_arena_close(void)
{
    if (arena.file.open && arena.owner != getpid())
        map_without_lock();
    rs_descriptor_close(&arena.file);
}

bool rs_arena_hold(void)
{
    struct timespec limit;

    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += 2;
    return pthread_mutex_timedlock(&arena.lock, &limit) == 0;
}

void rs_arena_release(void)
{
    pthread_mutex_unlock(&arena.lock);
}

static void *add(rs_ref *list, const void *content, size_t size, size_t alignment, size_t spare)
{
    RS_GUARD;

    pthread_mutex_lock(&arena.lock);
    void *object = take(size, alignment, spare, false);
    if (object && content)
        memcpy(object, content, size);
    if (object && list)
        rs_link(list, object);
    pthread_mutex_unlock(&arena.lock);
    return object;
}

void *rs_arena_alloc(size_t size)
{
    return add(NULL, NULL, round_up(size, LINE), LINE, TOTALS_SPARE);
}

void *rs_arena_alloc_reserved(size_t size)
{
    return add(NULL, NULL, round_up(size, LINE), LINE, OVERFLOW_SPARE);
}

static rs_ref add_text(const char *text, size_t spare)
{
    return text ? rs_ref_of(add(NULL, text, strlen(text) + 1, sizeof(rs_ref), spare)) : 0;
}

rs_ref rs_arena_text(const char *text)
{
    return add_text(text, OVERFLOW_SPARE);
}

void *rs_arena_add(rs_ref *list, const void *object, size_t size)
{
    return add(list, object, size, LINE, TOTALS_SPARE);
}

void *rs_arena_alloc_last(size_t size)
{
    return add(NULL, NULL, size, sizeof(rs_ref), NOTES_SPARE);
}

/* The size of a block's whole pages. In plain memory there is no file to keep what they hold. */
static size_t pages_of(const struct rs_spool_block *block, char **start)
{
    uintptr_t page = getpagesize(), first = round_up((uintptr_t)block->words, page);
    uintptr_t end = (uintptr_t)(block->words + block->capacity) & -page;

    *start = (char *)first;
    return arena.path && first < end ? end - first : 0;
}

void rs_arena_rest(const struct rs_spool_block *block)
{
    char *start;
    size_t size = pages_of(block, &start);

    if (size)
        madvise(start, size, MADV_DONTNEED);
}

void rs_arena_wake(const struct rs_spool_block *block)
{
    char *start;
    size_t size = pages_of(block, &start);

    if (size)
        fault_in(start, size);
}

uint64_t rs_arena_trace_room(void)
{
    return RS_MIN(RS_MIN(arena.limits.budget.bytes, arena.limits.share.bytes), arena.mapped);
}

/* The last eighth of the share is left for totals that are still to come. */
static bool fits_share(size_t size)
{
    return round_up(rs_spool->used + size + TRACE_SPARE, STEP) <= arena.limits.share.bytes / 8 * 7;
}

struct rs_spool_block *rs_arena_add_block(rs_ref *list, size_t words, uint64_t keep)
{
    struct rs_spool_block *block = NULL;

    pthread_mutex_lock(&arena.lock);
    uint64_t left = arena.trace_left - RS_MIN(keep, arena.trace_left);
    size_t size = RS_MIN(words * sizeof(uint64_t), left) & -(size_t)LINE;
    if (size < SMALLEST_BLOCK)
        errno = -refuse(arena.limits.budget.cause);
    else if (!fits_share(size))
        errno = -refuse(arena.limits.share.cause);
    else
        block = take(size, LINE, TRACE_SPARE, true);
    if (block) {
        arena.trace_left -= size;
        rs_spool->trace_bytes += size;
        block->capacity = (size - sizeof *block) / sizeof *block->words;
        rs_link(list, block);
    }
    pthread_mutex_unlock(&arena.lock);
    return block;
}

const char *rs_arena_why_cut(int error)
{
    return error == EDQUOT && arena.cause ? arena.cause : NULL;
}
