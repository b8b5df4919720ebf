option(RANKSCOPE_FUZZ "Build the libFuzzer targets (needs clang)" OFF)
if(NOT RANKSCOPE_FUZZ)
  return()
elseif(NOT CMAKE_C_COMPILER_ID MATCHES Clang)
  message(FATAL_ERROR "RANKSCOPE_FUZZ needs clang: add -DCMAKE_C_COMPILER=clang.")
endif()

foreach(library rs_format rs_papi)
  target_compile_options(${library} PRIVATE -fsanitize=fuzzer-no-link)
  target_link_options(${library} INTERFACE -fsanitize=fuzzer-no-link)
endforeach()

# rs_fuzzer(NAME RUNS LIBRARY): the target NAME.c, and a test of RUNS seeded runs.
add_custom_target(fuzzers)
function(rs_fuzzer name runs library)
  add_executable(fuzz-${name} ${name}.c)
  target_compile_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz-${name} PRIVATE ${library})
  add_dependencies(fuzzers fuzz-${name})
  add_test(NAME fuzz/${name}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR} ${name} -seed=1 -runs=${runs})
  set_tests_properties(fuzz/${name} PROPERTIES LABELS fuzz TIMEOUT 120)
endfunction()

rs_fuzzer(spool 5000 rs_test_spools)
rs_fuzzer(pack 5000 "rs_test_spools;rs::libdeflate")
rs_fuzzer(event_list 1000 rs_papi)
rs_fuzzer(user_events 5000 rs_papi)
