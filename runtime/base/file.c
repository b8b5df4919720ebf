/* The kernel gives such a file whole in one read. */
#include "runtime/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

ssize_t rs_read_file(const char *path, char *text, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;

    ssize_t length = read(fd, text, size - 1);
    if (length < 0)
        length = -errno;
    else
        text[length] = '\0';
    close(fd);
    return length;
}

uint64_t rs_address_space(void)
{
    char pages[32] = "";

    rs_read_file("/proc/self/statm", pages, sizeof pages);
    return strtoull(pages, NULL, 10) * getpagesize();
}
