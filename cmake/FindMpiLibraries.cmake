# Finds every MPI to build a backend for, by asking its compiler wrapper for its flags. CMake's own
# FindMPI knows of one MPI only.
#
# Sets RS_MPI_SONAMES and, for each, the target mpi::SONAME and RS_MPI_FLAGS_SONAME. Writes
# mpi-libraries.txt for the tests: a line of "SONAME WRAPPER" for each.

set(RANKSCOPE_MPI_COMPILERS "" CACHE STRING
    "The mpicc of each MPI to build a backend for (default: all on PATH)")

function(rs_add_mpi wrapper)
  execute_process(COMMAND ${wrapper} -show OUTPUT_VARIABLE shown RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "`${wrapper} -show` failed; RANKSCOPE_MPI_COMPILERS takes MPI's mpicc.")
  endif()
  separate_arguments(words UNIX_COMMAND "${shown}")
  foreach(word ${words})
    if(word MATCHES "^-I(.+)")
      list(APPEND includes ${CMAKE_MATCH_1})
      list(APPEND flags ${word})
    elseif(word MATCHES "^-L(.+)")
      list(APPEND directories ${CMAKE_MATCH_1})
    elseif(word MATCHES "^-l(mpi|mpich|mpi_[a-z_0-9]+)$" AND NOT name)
      set(name ${CMAKE_MATCH_1})
    endif()
  endforeach()
  find_library(library ${name} PATHS ${directories} NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE)
  find_library(library ${name} NO_CACHE REQUIRED)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${library} OUTPUT_VARIABLE headers)
  if(NOT headers MATCHES "SONAME +([^\n ]+)")
    message(FATAL_ERROR "${library} is not a shared library, so nothing can be preloaded over it.")
  endif()
  set(soname ${CMAKE_MATCH_1})
  if(TARGET mpi::${soname})
    return()
  endif()

  add_library(mpi::${soname} SHARED IMPORTED GLOBAL)
  set_target_properties(mpi::${soname} PROPERTIES
    IMPORTED_LOCATION ${library} INTERFACE_INCLUDE_DIRECTORIES "${includes}")
  set(RS_MPI_FLAGS_${soname} ${flags} PARENT_SCOPE)
  set(RS_MPI_SONAMES ${RS_MPI_SONAMES} ${soname} PARENT_SCOPE)
  file(APPEND ${PROJECT_BINARY_DIR}/mpi-libraries.txt "${soname} ${wrapper}\n")
  add_feature_info(${soname} ON "backend for the MPI of ${wrapper}")
endfunction()

set(wrappers ${RANKSCOPE_MPI_COMPILERS})
if(NOT wrappers)
  foreach(name mpicc mpicc.openmpi mpicc.mpich)
    unset(wrapper)
    find_program(wrapper ${name} NO_CACHE)
    if(wrapper)
      list(APPEND wrappers ${wrapper})
    endif()
  endforeach()
endif()
if(NOT wrappers)
  message(FATAL_ERROR "Rankscope needs an MPI, and there is no mpicc on PATH. Install one "
                      "(Debian: libopenmpi-dev or libmpich-dev) or set RANKSCOPE_MPI_COMPILERS.")
endif()
file(WRITE ${PROJECT_BINARY_DIR}/mpi-libraries.txt "")
foreach(wrapper ${wrappers})
  rs_add_mpi(${wrapper})
endforeach()
