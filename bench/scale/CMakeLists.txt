add_executable(scale-merge merge.c)
target_link_libraries(scale-merge PRIVATE rs_test_spools m)
