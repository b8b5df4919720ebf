/* Preloaded, it stands in for a file system that hangs: that of every path with "/hung" in it. */
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

/* None of these takes more than three arguments, and the first is a path. */
#define HANGS(name)                                                                \
    long name(const char *path, long second, long third)                           \
    {                                                                              \
        while (strstr(path, "/hung"))                                              \
            pause();                                                               \
        return ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))(path, second, third); \
    }

#ifdef AT_REMOVAL /* it answers until a file has been written */
HANGS(remove)
#else
HANGS(open)
HANGS(open64)
HANGS(opendir)
HANGS(mkdir)
HANGS(mkdtemp)
HANGS(stat)
HANGS(lstat)
HANGS(statfs)
#endif
