/* A shared library that calls MPI, and with -DPROGRAM the program that uses it. */
#include <mpi.h>

void synchronize(void);

#ifdef PROGRAM
int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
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
