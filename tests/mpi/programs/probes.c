/* Asks by weak references which MPI functions there are. It is a program, or a library for one. */
#include <dlfcn.h>
#include <stdio.h>

#define WEAK __attribute__((weak))

WEAK int MPI_Init(int *argc, char ***argv), MPI_Finalize(void);
WEAK int MPI_Isendrecv(void), MPI_Session_init(void); /* of MPI 4; never called */

int (*in_a_table[])(void) = {MPI_Isendrecv};

void probe(void)
{
#ifndef LIBRARY
    printf("before: %d %d\n", !!MPI_Init, !!MPI_Session_init);
#endif
    if (!MPI_Init)
        return;
    MPI_Init(NULL, NULL);
    printf("after: %d %d\n", !!MPI_Isendrecv, !!in_a_table[0]);
    MPI_Finalize();
}

int main(int argc, char **argv)
{
    void (*ask)(void) = argc > 1 ? dlsym(dlopen(argv[1], RTLD_NOW), "probe") : (void *)probe;

    ask();
    return 0;
}
