/* Another PMPI tool, which says how often the size was asked for, and with -DWRONG lies about it.
 */
#include <mpi.h>
#include <stdio.h>

static int asked;

int MPI_Init(int *argc, char ***argv)
{
    return PMPI_Init(argc, argv);
}

int MPI_Comm_size(MPI_Comm comm, int *size)
{
    int error = PMPI_Comm_size(comm, size);

    asked++;
#ifdef WRONG
    *size = 55;
#endif
    return error;
}

int MPI_Finalize(void)
{
    printf("the tool saw %d\n", asked);
    return PMPI_Finalize();
}
