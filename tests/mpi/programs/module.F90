! A module for modules.c, which alone needs the MPI's Fortran library.
integer function meet() bind(C)
    include 'mpif.h'
    call MPI_Barrier(MPI_COMM_WORLD, meet)
end function
