# Cross-compiles for the guest. Needs -DCMAKE_SYSROOT=DIR/sysroot, from `pmu-guest prepare DIR`.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_Fortran_COMPILER NOTFOUND)
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CMAKE_SYSROOT)

set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)

set(guest_libraries ${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${CMAKE_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR} ${guest_libraries}/pkgconfig)

# The host's h5cc and mpicc would answer for the host.
set(HDF5_C_COMPILER_EXECUTABLE "" CACHE FILEPATH "")
set(HDF5_ROOT ${guest_libraries}/hdf5/serial)
if(NOT RANKSCOPE_MPI_COMPILERS)
  set(guest_mpicc ${CMAKE_BINARY_DIR}/guest/mpicc)
  configure_file(${CMAKE_CURRENT_LIST_DIR}/mpicc.in ${guest_mpicc} @ONLY)
  set(RANKSCOPE_MPI_COMPILERS ${guest_mpicc} CACHE STRING "")
endif()

set(RANKSCOPE_TESTS OFF CACHE BOOL "")
set(CMAKE_PROJECT_rankscope_INCLUDE ${CMAKE_CURRENT_LIST_DIR}/programs.cmake)
