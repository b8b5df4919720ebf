/* A workload with a known count on any machine: page faults. */
#ifndef RS_TESTS_FAULTS_H
#define RS_TESTS_FAULTS_H

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Out of the sanitizers' sight, since their shadow memory would fault as well. */
__attribute__((no_sanitize("address", "thread"))) static inline void cause_faults(size_t count)
{
    size_t page = sysconf(_SC_PAGESIZE), bytes = count * page;
    char *pages = (char *)syscall(SYS_mmap, NULL, bytes, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS, -1L, 0L);
    if (pages == MAP_FAILED)
        abort();
    madvise(pages, bytes, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++)
        ((volatile char *)pages)[i * page] = 1;
    syscall(SYS_munmap, pages, bytes);
}

#endif
