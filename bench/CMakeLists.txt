add_subdirectory(scale)
add_subdirectory(papi)
add_subdirectory(report)
