! Nested regions from Fortran.
program phases
  use mpi_f08
  implicit none
  integer :: check, i

  call MPI_Init()
  call PAPIF_hl_region_begin('time loop   ', check)
  do i = 1, 3
    call PAPIF_hl_region_begin('exchange', check)
    call MPI_Barrier(MPI_COMM_WORLD)
    call PAPIF_hl_region_end('exchange', check)
  end do
  call PAPIF_hl_region_end('time loop', check)
  call MPI_Finalize()
end
