add_library(rs_h5types STATIC types.c)
target_link_libraries(rs_h5types PUBLIC rs_tables rs::hdf5)
