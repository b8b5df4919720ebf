/* Asks by weak references which MPI functions there are. It is a program, or a library for one. */
#include <dlfcn.h>
#include <stdio.h>

#define WEAK(name) int name() __attribute__((weak))
WEAK(MPI_Init);
WEAK(MPI_Finalize);
WEAK(MPI_Isendrecv);
WEAK(MPI_Session_init);

int (*in_a_table[])() = {MPI_Isendrecv};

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
    void (*ask)(void) = argc > 1 ? dlsym(dlopen(argv[1], RTLD_NOW), "probe") : probe;

    ask();
    return 0;
}
