/* Polls in vain a known number of times, at two sites in turn, then makes many ordinary calls. */
#include <mpi.h>

enum { POLLS = 50000, CALLS = 20000 };

int main(int argc, char **argv)
{
    MPI_Request request;
    int flag, in, out = 1;

    MPI_Init(&argc, &argv);
    MPI_Irecv(&in, 1, MPI_INT, 0, 1, MPI_COMM_SELF, &request);
    for (int i = 0; i < POLLS; i++) {
        MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
        MPI_Iprobe(0, 2, MPI_COMM_SELF, &flag, MPI_STATUS_IGNORE);
    }
    MPI_Send(&out, 1, MPI_INT, 0, 1, MPI_COMM_SELF);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < CALLS; i++)
        MPI_Sendrecv(&out, 1, MPI_INT, 0, 3, &in, 1, MPI_INT, 0, 3, MPI_COMM_SELF,
                     MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
