/* 2 ranks spawn one more, and each sends it a message. */
#include <mpi.h>

int main(int argc, char **argv)
{
    int numbers[8] = {0};
    MPI_Comm parents, child;

    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&parents);
    if (parents == MPI_COMM_NULL) {
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &child,
                       MPI_ERRCODES_IGNORE);
        MPI_Send(numbers, 3, MPI_INT, 0, 0, child);
        MPI_Comm_disconnect(&child);
    } else {
        for (int i = 0; i < 2; i++)
            MPI_Recv(numbers, 8, MPI_INT, MPI_ANY_SOURCE, 0, parents, MPI_STATUS_IGNORE);
        MPI_Comm_disconnect(&parents);
    }
    return MPI_Finalize();
}
