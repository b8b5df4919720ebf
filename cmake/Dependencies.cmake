# The libraries that we build on. MPI is found in pmpi/, once per backend.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

# rs_require(NAME HEADER LIBRARY PACKAGE): the imported target rs::NAME, or an error that says what
# to install.
function(rs_require name header library package)
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${library})
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    message(FATAL_ERROR "Rankscope needs ${name} (${header} and lib${library}). "
                        "Install it (Debian: ${package}) or add its prefix to CMAKE_PREFIX_PATH.")
  endif()
  add_library(rs::${name} UNKNOWN IMPORTED)
  set_target_properties(rs::${name} PROPERTIES
    IMPORTED_LOCATION ${${name}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

rs_require(libpfm4 perfmon/pfmlib.h pfm libpfm4-dev)
rs_require(hwloc hwloc.h hwloc libhwloc-dev)
rs_require(libdeflate libdeflate.h deflate libdeflate-dev)
rs_require(libdw elfutils/libdwfl.h dw libdw-dev)
rs_require(jansson jansson.h jansson libjansson-dev)

find_package(HDF5 1.10.7 COMPONENTS C)
if(NOT HDF5_FOUND)
  message(FATAL_ERROR "Rankscope needs HDF5 1.10.7 or later. "
                      "Install it (Debian: libhdf5-dev) or set HDF5_ROOT.")
endif()
add_library(rs::hdf5 INTERFACE IMPORTED)
target_link_libraries(rs::hdf5 INTERFACE HDF5::HDF5)

pkg_check_modules(cmocka QUIET IMPORTED_TARGET cmocka)
option(RANKSCOPE_TESTS "Build the tests and benchmarks" ${cmocka_FOUND})
if(RANKSCOPE_TESTS AND NOT cmocka_FOUND)
  message(FATAL_ERROR "The tests need cmocka (Debian: libcmocka-dev).")
endif()
add_feature_info(tests RANKSCOPE_TESTS "tests and benchmarks (needs cmocka)")
