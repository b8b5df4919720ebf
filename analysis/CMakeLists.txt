add_library(rs_analysis STATIC command.c)
target_link_libraries(rs_analysis PUBLIC rs_base)

add_executable(rankscope main.c)
target_link_libraries(rankscope PRIVATE rs_analysis)
rs_place(rankscope ${RS_BIN_DIR})

# A command in a folder of its own adds to the target rankscope.
add_subdirectory(recover)
add_subdirectory(python)
