/* One-sided calls and MPI-IO, on 2 ranks. -DNO_IALL leaves out nonblocking collectives. */
#include "expect.h"

static int out[64], in[64];
static MPI_Request request;

static void finish(void)
{
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void one_sided(int other)
{
    MPI_Win window;
    int *memory;

    MPI_Win_allocate(sizeof in, sizeof *in, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    MPI_Win_lock_all(0, window);
    MOVES(12, 0, MPI_Put(out, 3, MPI_INT, other, 0, 3, MPI_INT, window));
    MOVES(0, 0, MPI_Put(out, 3, MPI_INT, MPI_PROC_NULL, 0, 3, MPI_INT, window));
    MOVES(0, 16, MPI_Get(in, 4, MPI_INT, other, 4, 4, MPI_INT, window));
    MOVES(8, 0, MPI_Accumulate(out, 2, MPI_INT, other, 8, 2, MPI_INT, MPI_SUM, window));
    MOVES(8, 8,
          MPI_Get_accumulate(out, 2, MPI_INT, in + 4, 2, MPI_INT, other, 10, 2, MPI_INT, MPI_SUM,
                             window));
    MOVES(0, 8,
          MPI_Get_accumulate(NULL, 9, MPI_INT, in + 6, 2, MPI_INT, other, 12, 2, MPI_INT, MPI_NO_OP,
                             window));
    MOVES(4, 4, MPI_Fetch_and_op(out, in + 8, MPI_INT, other, 14, MPI_SUM, window));
    MOVES(0, 4, MPI_Fetch_and_op(NULL, in + 9, MPI_INT, other, 15, MPI_NO_OP, window));
    MOVES(8, 4, MPI_Compare_and_swap(out, out + 1, in + 10, MPI_INT, other, 16, window));
    MOVES(20, 0, MPI_Rput(out, 5, MPI_INT, other, 20, 5, MPI_INT, window, &request));
    finish();
    MOVES(0, 24, MPI_Rget(in + 20, 6, MPI_INT, other, 30, 6, MPI_INT, window, &request));
    finish();
    MOVES(4, 0, MPI_Raccumulate(out, 1, MPI_INT, other, 40, 1, MPI_INT, MPI_SUM, window, &request));
    finish();
    MOVES(4, 4,
          MPI_Rget_accumulate(out, 1, MPI_INT, in + 30, 1, MPI_INT, other, 41, 1, MPI_INT, MPI_SUM,
                              window, &request));
    finish();
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

static void write_each_way(MPI_File file, int count, MPI_Status *status)
{
    MPI_Offset at = 100 * rank;
    int bytes = 4 * count;

    MOVES(bytes, 0, MPI_File_write(file, out, count, MPI_INT, status));
    MOVES(bytes, 0, MPI_File_write_all(file, out, count, MPI_INT, status));
    MOVES(bytes, 0, MPI_File_write_at(file, at, out, count, MPI_INT, status));
    MOVES(bytes, 0, MPI_File_write_at_all(file, at, out, count, MPI_INT, status));
    MOVES(bytes, 0, MPI_File_write_shared(file, out, count, MPI_INT, status));
    MOVES(bytes, 0, MPI_File_write_ordered(file, out, count, MPI_INT, status));
    MOVES(0, 0, MPI_File_write_at_all_begin(file, at, out, count, MPI_INT));
    MOVES(bytes, 0, MPI_File_write_at_all_end(file, out, status));
    MOVES(bytes, 0, MPI_File_iwrite_at(file, at, out, count, MPI_INT, &request));
    finish();
#ifndef NO_IALL
    MOVES(bytes, 0, MPI_File_iwrite_at_all(file, at, out, count, MPI_INT, &request));
    finish();
#endif
}

static void read_each_way(MPI_File file, int count, MPI_Status *status)
{
    MPI_Offset at = 100 * rank;
    int bytes = 4 * count;

    MOVES(0, bytes, MPI_File_read(file, in, count, MPI_INT, status));
    MOVES(0, bytes, MPI_File_read_all(file, in, count, MPI_INT, status));
    MOVES(0, bytes, MPI_File_read_at(file, at, in, count, MPI_INT, status));
    MOVES(0, bytes, MPI_File_read_at_all(file, at, in, count, MPI_INT, status));
    MOVES(0, bytes, MPI_File_read_shared(file, in, count, MPI_INT, status));
    MOVES(0, bytes, MPI_File_read_ordered(file, in, count, MPI_INT, status));
    MOVES(0, 0, MPI_File_read_at_all_begin(file, at, in, count, MPI_INT));
    MOVES(0, bytes, MPI_File_read_at_all_end(file, in, status));
    MOVES(0, bytes, MPI_File_iread_at(file, at, in, count, MPI_INT, &request));
    finish();
#ifndef NO_IALL
    MOVES(0, bytes, MPI_File_iread_at_all(file, at, in, count, MPI_INT, &request));
    finish();
#endif
}

static void files(void)
{
    MPI_Status status;
    MPI_File file;

    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_set_size(file, 1000);
    for (int count = 0; count <= 6; count += 3) {
        memset(&status, 0x11, sizeof status);
        write_each_way(file, count, count == 3 ? MPI_STATUS_IGNORE : &status);
        memset(&status, 0x11, sizeof status);
        read_each_way(file, count, count == 3 ? MPI_STATUS_IGNORE : &status);
    }
    MOVES(0, 8, MPI_File_read_at(file, 992, in, 64, MPI_INT, MPI_STATUS_IGNORE));
    MPI_File_close(&file);
}

int main(void)
{
    start();
    one_sided(1 - rank);
    files();
    return MPI_Finalize();
}
