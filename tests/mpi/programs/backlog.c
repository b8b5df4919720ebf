/* backlog N: N messages to itself, all in flight at once. Message i has tag i, and i % 100 bytes.
 */
#include <mpi.h>
#include <stdlib.h>

enum { MOST = 5000, ROOM = 100 };

int main(int argc, char **argv)
{
    static char in[MOST][ROOM], out[ROOM];
    static MPI_Request requests[2 * MOST];
    int count = atoi(argv[1]);

    MPI_Init(&argc, &argv);
    for (int i = 0; i < count; i++)
        MPI_Irecv(in[i], ROOM, MPI_BYTE, 0, i, MPI_COMM_SELF, &requests[i]);
    for (int i = 0; i < count; i++)
        MPI_Issend(out, i % ROOM, MPI_BYTE, 0, i, MPI_COMM_SELF, &requests[count + i]);
    MPI_Waitall(2 * count, requests, MPI_STATUSES_IGNORE);
    MPI_Finalize();
    return 0;
}
