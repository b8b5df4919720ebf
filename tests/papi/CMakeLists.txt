add_subdirectory(outer)
