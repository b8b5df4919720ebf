add_library(rs_base STATIC map.c options.c say.c spelling.c)
target_include_directories(rs_base PUBLIC ${PROJECT_SOURCE_DIR})
