/* A workload with a known count on any machine: page faults. */
#ifndef RS_TESTS_FAULTS_H
#define RS_TESTS_FAULTS_H

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Not instrumented, since a sanitizer's shadow memory would fault as well. */
__attribute__((no_sanitize("address", "thread"))) static inline void cause_faults(size_t count)
{
    size_t page = sysconf(_SC_PAGESIZE), bytes = count * page;
    char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        abort();
    madvise(pages, bytes, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++)
        ((volatile char *)pages)[i * page] = 1;
    munmap(pages, bytes);
}

#endif
