add_subdirectory(scale)
