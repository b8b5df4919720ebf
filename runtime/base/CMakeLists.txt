add_library(rs_base STATIC file.c launch.c libraries.c map.c options.c say.c spelling.c text.c)
target_include_directories(rs_base PUBLIC ${PROJECT_SOURCE_DIR})
