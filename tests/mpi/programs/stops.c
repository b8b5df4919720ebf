/* Preloaded, it stops a writer that is about to stage its file. */
#include <dlfcn.h>
#include <signal.h>

char *mkdtemp(char *pattern)
{
    raise(SIGSTOP);
    return ((__typeof__(mkdtemp) *)dlsym(RTLD_NEXT, "mkdtemp"))(pattern);
}
