/*
 * modules STEP...: a program that is not linked to MPI, and loads modules as Python does. A step
 * is a module to load, the name of a function to call in the last one, or "close". "global" makes
 * the next module's symbols global.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    void *module = NULL;

    for (char **step = argv + 1; step < argv + argc; step++) {
        int (*function)(void);

        if (strchr(*step, '/'))
            module = dlopen(*step, RTLD_NOW | (strcmp(step[-1], "global") ? 0 : RTLD_GLOBAL));
        else if (!strcmp(*step, "global"))
            continue;
        else if (module && !strcmp(*step, "close"))
            dlclose(module);
        else if (module && (function = dlsym(module, *step)))
            printf("%s %d\n", *step, function());
        else
            return 1;
    }
    return 0;
}
