// leaves throw|longjmp: an error handler leaves an MPI call; later calls come from deeper frames.
#include <mpi.h>

#include <csetjmp>
#include <cstring>

static std::jmp_buf place;
static bool throws;

static void leave(MPI_Comm *, int *error, ...)
{
    if (throws)
        throw *error;
    std::longjmp(place, 1);
}

static void go_on()
{
    double work[1000] = {0};

    for (int i = 0; i < 100; i++)
        MPI_Allreduce(work, work + 1, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
}

int main(int argc, char **argv)
{
    MPI_Errhandler handler;

    throws = !std::strcmp(argv[1], "throw");
    MPI_Init(&argc, &argv);
    MPI_Comm_create_errhandler(leave, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    try {
        if (!setjmp(place))
            MPI_Send(&argc, 1, MPI_INT, 99, 0, MPI_COMM_WORLD);
    } catch (int) {
    }
    go_on();
}
