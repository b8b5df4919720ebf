rs_unit_test(info rs_papi rs::hwloc ${CMAKE_DL_LIBS})

# The rate calls count presets, for which the test substitutes events that need no PMU.
set(highlevel ${PROJECT_SOURCE_DIR}/runtime/papi/highlevel)
rs_unit_test(rates rs_papi Threads::Threads)
target_sources(outer-rates PRIVATE ${highlevel}/implicit.c ${highlevel}/rates.c)
set_property(TEST outer/rates APPEND PROPERTY LABELS threads)
target_link_options(outer-rates PRIVATE LINKER:--wrap=PAPI_add_event,--wrap=PAPI_get_event_component)

add_executable(region-steps region_steps.c)
target_include_directories(region-steps PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(region-steps PRIVATE papi Threads::Threads)
add_library(region-hooks MODULE region_hooks.c)

rs_python_test(abi fortran regions tools)
