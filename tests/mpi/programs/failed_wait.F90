! On 2 ranks: one of two receives is truncated, and the statuses still hold those of other messages.
program failed_wait
    use mpi
    implicit none
    integer :: error, other, i, requests(2), statuses(MPI_STATUS_SIZE, 2), out(100) = 0, in(100, 2)

    call MPI_Init(error)
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, error)
    call MPI_Comm_rank(MPI_COMM_WORLD, other, error)
    other = 1 - other
    do i = 1, 2
        call MPI_Sendrecv(out, 100, MPI_INTEGER, other, 0, in(:, i), 100, MPI_INTEGER, other, 0, &
                          MPI_COMM_WORLD, statuses(:, i), error)
        call MPI_Irecv(in(:, i), 3, MPI_INTEGER, other, i, MPI_COMM_WORLD, requests(i), error)
        call MPI_Send(out, 3 * i, MPI_INTEGER, other, i, MPI_COMM_WORLD, error)
    end do
    call MPI_Barrier(MPI_COMM_WORLD, error)
    call MPI_Waitall(2, requests, statuses, error)
    print *, error == MPI_ERR_IN_STATUS
    call MPI_Finalize(error)
end program
