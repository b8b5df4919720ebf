# rs_papi is the core, linked privately into our own programs; papi is the same code as libpapi.

add_library(rs_papi STATIC errors.c)
target_include_directories(rs_papi PUBLIC include)
target_link_libraries(rs_papi PUBLIC rs_base PRIVATE rs::libpfm4 Threads::Threads)
# An application's own PAPI calls must never bind to our private copy, nor ours to its libpapi.
target_link_options(rs_papi INTERFACE LINKER:--exclude-libs,$<TARGET_FILE_NAME:rs_papi>)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/libpapi.map)
add_library(papi SHARED $<TARGET_OBJECTS:rs_papi>)
target_link_libraries(papi PRIVATE rs_papi)
target_include_directories(papi INTERFACE include)
# nodelete: threads that end after a dlclose still run our destructor.
target_link_options(papi PRIVATE LINKER:--version-script,${exports},-Bsymbolic,-z,nodelete)
set_target_properties(papi PROPERTIES SOVERSION 7.1 LINK_DEPENDS ${exports})
rs_place(papi ${RS_PRIVATE_LIB_DIR})

# Binaries built for these versions look for these names; compat.c adapts to each.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${RS_PRIVATE_LIB_DIR})
foreach(version 6.0 7.0 7.2)
  set(link ${PROJECT_BINARY_DIR}/${RS_PRIVATE_LIB_DIR}/libpapi.so.${version})
  file(CREATE_LINK libpapi.so.7.1 ${link} SYMBOLIC)
  install(FILES ${link} DESTINATION ${RS_PRIVATE_LIB_DIR})
endforeach()

foreach(header papi.h papiStdEventDefs.h)
  configure_file(include/${header} ${PROJECT_BINARY_DIR}/include/rankscope/${header} COPYONLY)
  install(FILES include/${header} DESTINATION include/rankscope)
endforeach()

add_subdirectory(info)
add_subdirectory(highlevel)
add_subdirectory(fortran)
