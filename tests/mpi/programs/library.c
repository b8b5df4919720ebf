/* A shared library that calls MPI, and with -DPROGRAM the program that uses it. */
#include <mpi.h>
#include <unistd.h>

void synchronize(void);

#ifdef PROGRAM
int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    if (argc > 1 && chdir(argv[1]))
        return 1;
    synchronize();
    MPI_Barrier(MPI_COMM_WORLD); /* in the program */
    MPI_Finalize();
    return 0;
}
#else
void synchronize(void)
{
    MPI_Barrier(MPI_COMM_WORLD); /* in the library */
}
#endif
