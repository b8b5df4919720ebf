target_sources(papi PRIVATE counting.c info.c)

set(include_dir ${PROJECT_BINARY_DIR}/include/rankscope)
set(includes ${include_dir}/fpapi.h ${include_dir}/f77papi.h ${include_dir}/f90papi.h)
set(headers ${CMAKE_CURRENT_SOURCE_DIR}/../include)
separate_arguments(compiler UNIX_COMMAND "${CMAKE_C_COMPILER_ARG1}")
list(PREPEND compiler ${CMAKE_C_COMPILER})
if(CMAKE_SYSROOT)
  list(APPEND compiler --sysroot=${CMAKE_SYSROOT})
endif()
add_custom_command(
  OUTPUT ${includes}
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/write_includes.py
          ${headers}/papi.h ${include_dir} ${compiler}
  DEPENDS write_includes.py ${headers}/papi.h ${headers}/papiStdEventDefs.h
  COMMENT "Writing PAPI's Fortran include files" VERBATIM)
add_custom_target(papi-fortran-includes DEPENDS ${includes})
add_dependencies(papi papi-fortran-includes)
install(FILES ${includes} DESTINATION include/rankscope)
