/* An empty program whose rank 1 is slow to make its spool. */
#include <fcntl.h>
#include <mpi.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved names
int mkdir(const char *path, mode_t mode)
{
    int rank = 0;

    if (strstr(path, "/spool/job-"))
        PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1)
        usleep(700000);
    return mkdirat(AT_FDCWD, path, mode);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    MPI_Finalize();
    return 0;
}
