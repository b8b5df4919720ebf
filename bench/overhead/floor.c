/* The least a tool can do and still time every call: two reads of the cycle counter and two adds.
 *
 * Preload it under callcost to get the baseline that overhead figures are quoted against:
 *   mpicc -O2 -shared -fPIC floor.c -o libfloor.so
 */
#include <mpi.h>
#include <stdint.h>

static inline uint64_t ticks(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t now;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(now));
    return now;
#else
#error "no cycle counter known for this architecture"
#endif
}

uint64_t floor_calls, floor_ticks;

#define TIMED(name, parameters, arguments)  \
    int MPI_##name parameters               \
    {                                       \
        uint64_t start = ticks();           \
        int result = PMPI_##name arguments; \
        floor_ticks += ticks() - start;     \
        floor_calls++;                      \
        return result;                      \
    }

TIMED(Send, (const void *b, int n, MPI_Datatype t, int to, int tag, MPI_Comm c),
      (b, n, t, to, tag, c))
TIMED(Recv, (void *b, int n, MPI_Datatype t, int from, int tag, MPI_Comm c, MPI_Status *s),
      (b, n, t, from, tag, c, s))
TIMED(Isend, (const void *b, int n, MPI_Datatype t, int to, int tag, MPI_Comm c, MPI_Request *r),
      (b, n, t, to, tag, c, r))
TIMED(Irecv, (void *b, int n, MPI_Datatype t, int from, int tag, MPI_Comm c, MPI_Request *r),
      (b, n, t, from, tag, c, r))
TIMED(Waitall, (int n, MPI_Request r[], MPI_Status *s), (n, r, s))
TIMED(Iprobe, (int from, int tag, MPI_Comm c, int *flag, MPI_Status *s), (from, tag, c, flag, s))
TIMED(Allreduce, (const void *in, void *out, int n, MPI_Datatype t, MPI_Op op, MPI_Comm c),
      (in, out, n, t, op, c))
